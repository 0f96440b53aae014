//! `NeutronSegmentRange` in Neutron.

mod in_use;
mod resource;
mod spelling;

use std::sync::Arc;

use openstack_sync_common::kinds::segment_range::{NAME_PREFIX, SegmentRangeSpec, id_space};
use openstack_sync_common::model::{self, Origin, Spec};
use openstack_sync_common::rules::description::marked;
use openstack_sync_common::rules::text::MAX_TEXT_LENGTH;
use openstack_sync_openstack::{Error, ErrorKind};
use serde_json::{Value, json};

use super::description::marker_in;
use super::fields::{check_immutable, unless};
use crate::resources::{
    Cloud, Export, Index, Outlook, Plan, PlanContext, Refusals, Resource, ResourceSpec,
};
use crate::runtime::{Conflict, Problem};
use crate::sync::Kind;
use resource::{SegmentRange, keys};
use spelling::CheckedSpelling;

impl ResourceSpec for SegmentRangeSpec {
    type Resource = SegmentRange;

    const NAMES_ARE_UNIQUE: bool = false;

    fn keys(&self) -> Vec<String> {
        keys(&self.name, self.id_range())
    }

    fn accepts(&self, range: &SegmentRange) -> bool {
        self.is_shared() || range.shared || range.project_id == self.project()
    }

    fn project_id(&self) -> Option<&str> {
        Some(self.project())
    }
}

impl super::Plain for SegmentRangeSpec {}

impl Kind for SegmentRangeSpec {
    type Facts = CheckedSpelling;
    /// The fields of a PUT.
    type Change = Value;

    fn plan(
        &self,
        found: Option<&SegmentRange>,
        _: &CheckedSpelling,
        context: &PlanContext,
    ) -> Result<Plan<Value>, Problem> {
        let mut plan = Plan::default();
        let prefixed = format!("{NAME_PREFIX}{}", self.name);
        let Some(found) = found else {
            let mut body = json!({
                "name": prefixed, "network_type": self.network_type.get().as_ref(),
                "minimum": self.minimum, "maximum": self.maximum, "shared": self.is_shared(),
            });
            for (field, value) in
                [("physical_network", self.physical_network()), ("project_id", self.project())]
            {
                if !value.is_empty() {
                    body[field] = value.into();
                }
            }
            plan.creates(&body);
            body["description"] = context.marker.to_string().into();
            plan.create = Some(body);
            return Ok(plan);
        };

        let project = if found.shared { "" } else { &found.project_id };
        let stored =
            [&found.network_type, &found.physical_network, &found.shared.to_string(), project];
        check_immutable(self, found, &stored)?;

        // A name without the prefix stays so, since the Python operator prunes by that prefix.
        let has_prefix =
            found.name.starts_with(NAME_PREFIX) || context.marker.origin == Origin::Created;
        let name = if has_prefix && found.name != self.name { &prefixed } else { &self.name };
        let mut fields = plan.changed([
            ("name", json!(found.name), json!(name)),
            ("minimum", json!(found.minimum), json!(self.minimum)),
            ("maximum", json!(found.maximum), json!(self.maximum)),
        ]);
        let text = model::without_markers(&found.description);
        let description = marked(&text, "", context.marker, MAX_TEXT_LENGTH).map_err(|room| {
            let message = format!(
                "the description of {} has {} characters, and the limit beside the marker is \
                 {room}; shorten it in Neutron",
                found.title(),
                text.chars().count()
            );
            Problem::conflict(Conflict::Adoption, message)
        })?;
        if plan.differs("marker", marker_in(&found.description), marker_in(&description)) {
            fields.insert("description".into(), description.into());
        }
        plan.changes.extend((!fields.is_empty()).then(|| fields.into()));
        Ok(plan)
    }

    async fn apply(
        fields: Value,
        range: Arc<SegmentRange>,
        cloud: &Cloud,
    ) -> Result<Arc<SegmentRange>, Error> {
        match cloud.update(&*range, fields.clone()).await {
            Err(error @ Error { kind: ErrorKind::InUse, .. }) => {
                in_use::explain(error, &fields, range, cloud).await
            }
            updated => updated,
        }
    }

    async fn foresee_refusals(
        outlooks: &[Outlook<SegmentRange>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error> {
        in_use::foresee(outlooks, cloud).await
    }

    fn check_deletion(range: &SegmentRange, all: &Index<SegmentRange>) -> Result<(), Error> {
        spelling::check_deletion(range, all)
    }

    /// The name stays, prefix and all, since people and programs know the range by it.
    fn unmark(range: &SegmentRange) -> Vec<Value> {
        vec![json!({"description": model::without_markers(&range.description)})]
    }

    async fn export(range: &SegmentRange, _: &Cloud) -> Result<Export, Error> {
        let SegmentRange { network_type, minimum, maximum, .. } = range;
        // A range without a name is found by its ids, and then given this one.
        let by_ids = format!(
            "{}-{minimum}-{maximum}",
            id_space(network_type, &range.physical_network).replace(' ', "-")
        );
        Ok(Export::new(json!({
            "name": unless("", range.name_in_spec()).unwrap_or(&by_ids),
            "network_type": network_type,
            "physical_network": range.physical_network,
            "minimum": minimum,
            "maximum": maximum,
            "shared": unless(true, range.shared),
            "project_id": range.project_id,
        })))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;
    use crate::kinds::testing::{ID, merged, plan_with, seeded, spec};

    fn wanted(changes: Value) -> SegmentRangeSpec {
        spec(merged(
            json!({"name": "a", "network_type": "vxlan", "minimum": 1, "maximum": 9}),
            changes,
        ))
    }

    fn stored(changes: Value) -> Value {
        let range = json!({"id": ID, "name": "a", "description": "", "default": false, "shared": true,
            "network_type": "vxlan", "physical_network": "", "minimum": 1, "maximum": 9});
        merged(range, changes)
    }

    fn plan(
        spec: &SegmentRangeSpec,
        stored: &Value,
        origin: Origin,
    ) -> Result<Plan<Value>, Problem> {
        plan_with(
            spec,
            Some(&SegmentRange::deserialize(stored).unwrap()),
            &CheckedSpelling,
            origin,
            false,
            &[],
        )
    }

    #[test]
    fn name_keeps_its_style() {
        for (name, origin, becomes) in [
            ("a", Origin::Created, None),
            ("understack-sr:a", Origin::Adopted, None),
            ("understack-sr:old", Origin::Adopted, Some("understack-sr:a")),
            ("old", Origin::Adopted, Some("a")),
            ("old", Origin::Created, Some("understack-sr:a")),
        ] {
            let plan = plan(&wanted(json!({})), &stored(json!({"name": name})), origin).unwrap();
            assert_eq!(plan.changes[0]["name"].as_str(), becomes, "{name}");
        }
    }

    #[test]
    fn immutable_field_that_differs_is_a_conflict() {
        let spec = wanted(json!({"shared": false, "project_id": "p"}));
        let problem = plan(&spec, &stored(json!({})), Origin::Adopted).unwrap_err();
        assert_eq!(problem.conflict, Some(Conflict::Immutable));
        assert!(
            problem.message.contains(r#"spec.shared is "false", and "true" in"#),
            "{}",
            problem.message
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn applying_a_plan_leaves_nothing_to_plan(
            name in "(understack-sr:)?[ab]?", description in "[ a\\]]{0,216}", maximum in 1..12,
            origin in prop_oneof![Just(Origin::Created), Just(Origin::Adopted)],
        ) {
            let spec = wanted(json!({}));
            let before = stored(json!({"name": name, "description": description, "maximum": maximum}));
            let after = plan(&spec, &before, origin).unwrap().changes.into_iter().fold(before, merged);
            prop_assert!(after["description"].as_str().unwrap().chars().count() <= MAX_TEXT_LENGTH);
            prop_assert!(plan(&spec, &after, origin).unwrap().is_empty());
        }
    }
}
