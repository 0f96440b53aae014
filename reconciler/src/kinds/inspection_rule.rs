//! `IronicInspectionRule` in Ironic.

use std::sync::Arc;

use openstack_sync_common::base::secrets::MASK;
use openstack_sync_common::kinds::inspection_rule::{
    DESCRIPTION_LIMIT, InspectionRuleSpec, Operation,
};
use openstack_sync_common::model::Spec;
use openstack_sync_openstack::{Collection, Error, Id, Listed, Microversion};
use serde::Deserialize;
use serde_json::{Value, json};

use super::description;
use super::fields::{check_immutable, line_to_keep, unless};
use crate::resources::extra::set;
use crate::resources::{
    Cloud, Export, Plan, PlanContext, RawJson, Resend, Resource, ResourceSpec, or_default,
};
use crate::runtime::{Conflict, Problem};
use crate::sync::Kind;

#[derive(Debug, Deserialize)]
pub struct Rule {
    uuid: Id,
    #[serde(deserialize_with = "or_default")]
    description: String,
    #[serde(deserialize_with = "or_default")]
    priority: i64,
    #[serde(deserialize_with = "or_default")]
    sensitive: bool,
    // These two are null for a sensitive rule.
    conditions: Option<RawJson<Vec<Value>>>,
    actions: Option<RawJson<Vec<Value>>>,
    updated_at: Option<Box<str>>,
}

impl Rule {
    /// The conditions and the actions, as a spec has them.
    fn body(&self) -> [Vec<Operation>; 2] {
        let read =
            |list: &RawJson<Vec<Value>>| list.get().iter().map(Operation::from_ironic).collect();
        [&self.conditions, &self.actions].map(|list| list.as_ref().map(read).unwrap_or_default())
    }
}

impl Listed for Rule {
    const COLLECTION: &'static Collection =
        &Collection::ironic("inspection_rules", Microversion(1, 96));

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for Rule {
    /// A rule has none, so the start of its description stands in.
    fn name(&self) -> &str {
        let start = self.description.split(['[', '\n']).next().unwrap_or_default().trim();
        if start.is_empty() { self.uuid.as_str() } else { start }
    }

    fn name_in_spec(&self) -> &str {
        self.uuid.as_str()
    }

    fn keys(&self) -> Vec<String> {
        vec![self.uuid.as_str().to_lowercase()]
    }

    fn marker_field(&self) -> &str {
        &self.description
    }

    fn updated_at(&self) -> Option<&str> {
        self.sensitive.then(|| self.updated_at.as_deref().unwrap_or("never"))
    }
}

impl ResourceSpec for InspectionRuleSpec {
    type Resource = Rule;

    const NAMES_ARE_UNIQUE: bool = true;
    const CAN_BE_RENAMED: bool = false;

    fn id_to_create(&self) -> Option<Id> {
        Id::parse(self.name())
    }
}

impl super::Plain for InspectionRuleSpec {}

impl Kind for InspectionRuleSpec {
    type Facts = ();
    /// A JSON patch.
    type Change = Vec<Value>;

    /// A rule that lost its conditions would apply to every node.
    fn unset_fields(&self, found: &Rule, (): &()) -> Vec<String> {
        let (text, [conditions, _]) = (description::text(&found.description, ""), found.body());
        let may_have_conditions = found.sensitive || !conditions.is_empty();
        let lines = [
            line_to_keep("description", &self.description, json!(text), json!("")),
            line_to_keep("priority", &self.priority, json!(found.priority), json!(0)),
            (self.conditions.is_none() && may_have_conditions)
                .then(|| "conditions, or [] for none".into()),
        ];
        lines.into_iter().flatten().collect()
    }

    fn plan(
        &self,
        found: Option<&Rule>,
        (): &(),
        context: &PlanContext,
    ) -> Result<Plan<Vec<Value>>, Problem> {
        found.map_or(Ok(()), |found| check_fixed_fields(self, found))?;
        let mut plan = Plan::default();
        let (old, text) = (
            found.map_or("", |it| &it.description),
            self.description.as_deref().unwrap_or_default(),
        );
        let description = description::plan(old, text, "", DESCRIPTION_LIMIT, context, &mut plan)?;
        let mut fields = plan.changed([
            ("priority", json!(found.map(|it| it.priority)), json!(self.priority.unwrap_or(0))),
            ("sensitive", json!(found.map(|it| it.sensitive)), json!(self.is_sensitive())),
        ]);
        fields.extend(description);

        let wanted = [self.conditions(), &self.actions]
            .map(|list| Vec::from_iter(list.iter().cloned().map(Operation::canonical)));
        let stored = found.map(Rule::body).unwrap_or_default();
        for ((field, wanted), stored) in
            ["conditions", "actions"].into_iter().zip(wanted).zip(stored)
        {
            let is_due = if found.is_some_and(|it| it.sensitive) {
                plan.masked.push(field.into());
                context.resend != Resend::No
            } else {
                compare(field, &stored, &wanted, self.is_sensitive(), &mut plan)
            };
            // Without `conditions`, a create gives a 500 and is carried out all the same.
            if is_due || found.is_none() {
                fields.insert(field.into(), json!(wanted));
            }
        }
        match found {
            None => plan.create = Some(fields.into()),
            Some(_) if fields.is_empty() => {}
            Some(_) => plan
                .changes
                .push(fields.into_iter().map(|(field, value)| set(&field, value)).collect()),
        }
        Ok(plan)
    }

    async fn apply(patch: Vec<Value>, rule: Arc<Rule>, cloud: &Cloud) -> Result<Arc<Rule>, Error> {
        cloud.update(&*rule, patch.into()).await
    }

    fn unmark(rule: &Rule) -> Vec<Vec<Value>> {
        vec![vec![set("description", description::text(&rule.description, ""))]]
    }

    async fn export(rule: &Rule, _: &Cloud) -> Result<Export, Error> {
        let [conditions, actions] =
            rule.body().map(|list| if rule.sensitive { json!(MASK) } else { json!(list) });
        Ok(Export::new(json!({
            "uuid": rule.uuid,
            "description": description::text(&rule.description, ""),
            "priority": unless(0, rule.priority),
            "sensitive": unless(false, rule.sensitive),
            "conditions": conditions,
            "actions": actions,
        })))
    }
}

fn check_fixed_fields(spec: &InspectionRuleSpec, found: &Rule) -> Result<(), Problem> {
    check_immutable(spec, found, &[&found.keys()[0]])?;
    if found.sensitive && !spec.is_sensitive() {
        let message = format!(
            "{} is sensitive, which cannot be undone; set spec.sensitive to true, or delete the rule first",
            found.title()
        );
        return Err(Problem::conflict(Conflict::Immutable, message));
    }
    Ok(())
}

/// Records each place in which the lists differ, and returns whether there is one.
fn compare<C>(
    field: &str,
    stored: &[Operation],
    wanted: &[Operation],
    is_hidden: bool,
    plan: &mut Plan<C>,
) -> bool {
    for index in (0..stored.len().max(wanted.len())).filter(|n| stored.get(*n) != wanted.get(*n)) {
        let show = |list: &[Operation], hidden| {
            list.get(index).map(|it| if is_hidden { json!(hidden) } else { json!(it) })
        };
        plan.differs(
            &format!("{field}[{index}]"),
            show(stored, "(hidden)"),
            show(wanted, "(changed)"),
        );
    }
    stored != wanted
}

#[cfg(test)]
mod tests {
    use openstack_sync_common::model::Origin;

    use super::*;
    use crate::kinds::testing::{ID, merged, plan_with, spec};

    fn plan(changes: Value, stored: Value, resend: bool) -> Result<Plan<Vec<Value>>, Problem> {
        let action = json!({"op": "log", "args": {"msg": "hunter2"}});
        let wanted: InspectionRuleSpec =
            spec(merged(json!({"uuid": ID, "actions": [action]}), changes));
        let created = plan_with(&wanted, None, &(), Origin::Created, false, &[])?.create.unwrap();
        assert_eq!(created["conditions"], json!([]));
        let found: Rule =
            serde_json::from_str(&merged(merged(created, json!({"uuid": ID})), stored).to_string())
                .unwrap();
        plan_with(&wanted, Some(&found), &(), Origin::Created, resend, &[])
    }

    #[test]
    fn arguments_by_position_equal_those_by_name() {
        let by_position = |text| json!({"actions": [{"op": "log", "args": [text]}]});
        assert!(plan(json!({}), by_position("hunter2"), true).unwrap().is_empty());
        assert_eq!(plan(json!({}), by_position("other"), false).unwrap().fields(), ["actions[0]"]);
    }

    #[test]
    fn sensitive_body_is_never_shown_and_is_sent_only_when_due() {
        let sensitive = || json!({"sensitive": true});
        assert!(plan(sensitive(), json!({}), false).unwrap().is_empty());
        assert_eq!(plan(sensitive(), json!({}), true).unwrap().changes[0].len(), 2);
        let hiding = plan(sensitive(), json!({"sensitive": false, "actions": []}), false).unwrap();
        assert_eq!(hiding.fields(), ["sensitive", "actions[0]"]);
        assert!(!json!(hiding.diffs).to_string().contains("hunter2"));
        assert_eq!(
            plan(json!({}), sensitive(), false).unwrap_err().conflict,
            Some(Conflict::Immutable)
        );
    }
}
