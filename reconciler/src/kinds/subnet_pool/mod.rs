//! `NeutronSubnetPool` in Neutron.

mod change;
mod facts;
mod nautobot;
mod refusals;
mod resource;
mod scope;
mod tags;

pub use nautobot::NautobotOptions;

use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::subnet_pool::{
    Addresses, PYTHON_TAG, SubnetPoolSpec, SubnetPoolStatus, default_lengths,
};
use openstack_sync_common::model::{self, InstanceName};
use openstack_sync_common::rules::text::MAX_TEXT_LENGTH;
use openstack_sync_openstack::Error;
use serde_json::{Value, json};

use super::description;
use super::fields::{check_immutable, line_to_keep, unless};
use crate::resources::{
    Cloud, Export, Outlook, Plan, PlanContext, Refusals, Resource, ResourceSpec, Visibility,
};
use crate::runtime::{Conflict, Problem};
use crate::sync::Kind;
use change::Change;
use facts::Resolved;
use resource::SubnetPool;
use scope::Placement;

const LENGTHS: [&str; 3] = ["min_prefixlen", "default_prefixlen", "max_prefixlen"];

impl ResourceSpec for SubnetPoolSpec {
    type Resource = SubnetPool;

    const NAMES_ARE_UNIQUE: bool = false;
    const VISIBILITY: Visibility = Visibility::OwnProject;

    fn keys(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn accepts(&self, pool: &SubnetPool) -> bool {
        self.project_id.as_ref().is_none_or(|project| *project == pool.project_id)
    }

    /// Neutron's check for overlap within a scope takes no lock.
    fn lock_name(&self) -> Option<String> {
        let scope = self.address_scope.as_ref()?;
        Some(format!("address scope {}", scope.id.as_ref().or(scope.name.as_ref())?))
    }

    fn project_id(&self) -> Option<&str> {
        self.project_id.as_deref()
    }
}

impl super::Plain for SubnetPoolSpec {}

impl Kind for SubnetPoolSpec {
    type Facts = Resolved;
    type Change = Change;

    fn unset_fields(&self, found: &SubnetPool, _: &Resolved) -> Vec<String> {
        let text = model::without_markers(&found.description);
        let scope = found.address_scope_id.as_ref().map(|id| json!({"id": id}));
        let [minimum, default, maximum] = self.lengths(found.ip_version).map(Value::from);
        // An unset default length equals the minimum, so a line for the minimum may keep both.
        let default =
            if self.minimum_prefix_length.is_some() { default } else { found.min_prefixlen.into() };
        let lines = [
            line_to_keep("description", &self.description, json!(text), json!("")),
            line_to_keep("address_scope", &self.address_scope, json!(scope), Value::Null),
            line_to_keep("is_default", &self.is_default, json!(found.is_default), json!(false)),
            line_to_keep(
                "minimum_prefix_length",
                &self.minimum_prefix_length,
                json!(found.min_prefixlen),
                minimum,
            ),
            line_to_keep(
                "default_prefix_length",
                &self.default_prefix_length,
                json!(found.default_prefixlen),
                default,
            ),
            line_to_keep(
                "maximum_prefix_length",
                &self.maximum_prefix_length,
                json!(found.max_prefixlen),
                maximum,
            ),
        ];
        lines.into_iter().flatten().collect()
    }

    fn plan(
        &self,
        found: Option<&SubnetPool>,
        resolved: &Resolved,
        context: &PlanContext,
    ) -> Result<Plan<Change>, Problem> {
        found.map_or(Ok(()), |found| check_fixed_fields(self, found, resolved.ip_version))?;
        found.map_or(Ok(()), |found| check_rename(self, found, resolved))?;
        let mut plan = Plan::default();
        let mut fields = plan.changed([
            ("name", json!(found.map(|found| &found.name)), json!(self.name)),
            (
                "is_default",
                json!(found.is_some_and(|found| found.is_default)),
                json!(self.is_default.unwrap_or(false)),
            ),
        ]);
        plan_addresses(self, found, resolved, &mut fields, &mut plan);
        let (old, new) =
            (found.map_or("", |found| &found.description), self.description.as_deref());
        fields.extend(description::plan(
            old,
            new.unwrap_or_default(),
            "",
            MAX_TEXT_LENGTH,
            context,
            &mut plan,
        )?);

        let old_scope = json!(found.and_then(|found| found.address_scope_id.as_ref()));
        match &resolved.scope {
            Placement::None => {
                fields.extend(plan.changed([("address_scope_id", old_scope, Value::Null)]))
            }
            Placement::In(id) => {
                fields.extend(plan.changed([("address_scope_id", old_scope, json!(id))]))
            }
            Placement::InNew(scope) => {
                plan.differs(
                    "address_scope_id",
                    old_scope,
                    format!("(a new scope, {})", scope.name),
                );
                let instance = context.marker.instance.clone();
                plan.changes.push(Change::MoveToNewScope(scope.clone(), instance));
            }
        }
        if found.is_none() {
            let fixed = [
                ("shared", Value::Null, json!(self.shared)),
                ("project_id", Value::Null, json!(self.project_id)),
            ];
            fields.extend(plan.changed(fixed));
            plan.create = Some(fields.into());
        } else if !fields.is_empty() {
            plan.changes.insert(0, Change::Put(fields.into()));
        }
        let old_tags = found.map(|found| found.tags.clone()).unwrap_or_default();
        tags::plan(
            &old_tags,
            self.tags.as_deref().unwrap_or_default(),
            context.managed,
            &mut plan,
        )?;
        Ok(plan)
    }

    async fn apply(
        change: Change,
        pool: Arc<SubnetPool>,
        cloud: &Cloud,
    ) -> Result<Arc<SubnetPool>, Error> {
        match change {
            Change::Put(fields) => cloud.update(&*pool, fields).await,
            Change::MoveToNewScope(scope, instance) => {
                let scope = scope.find_or_create(&instance, cloud).await?;
                cloud.update(&*pool, json!({"address_scope_id": scope})).await
            }
            Change::AddTags(tags) => tags::add(tags, &pool, cloud).await,
            Change::ReplaceTags(tags) => tags::replace(tags, &pool, cloud).await,
        }
    }

    async fn delete_unused(
        instance: &InstanceName,
        _: Option<&SubnetPool>,
        cloud: &Cloud,
    ) -> Result<(), Error> {
        scope::delete_unfinished(instance, cloud).await
    }

    async fn foresee_refusals(
        outlooks: &[Outlook<SubnetPool>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error> {
        refusals::foresee(outlooks, cloud).await
    }

    fn update_status(status: &mut SubnetPoolStatus, resolved: &Resolved) {
        status.prefixes = Some(resolved.prefixes.clone());
    }

    fn unmark(pool: &SubnetPool) -> Vec<Change> {
        let others = pool.tags.iter().filter(|tag| *tag != PYTHON_TAG).cloned().collect();
        let mut changes = tags::changes(&pool.tags, &others, &[]);
        changes
            .push(Change::Put(json!({"description": model::without_markers(&pool.description)})));
        changes
    }

    async fn export(pool: &SubnetPool, cloud: &Cloud) -> Result<Export, Error> {
        let has_namesake =
            cloud.cache::<SubnetPool>().await?.index().with_any_key(&pool.keys()).len() > 1;
        let is_own = cloud.service.scope.project() == Some(&pool.project_id);
        let project = (has_namesake || !is_own).then_some(&pool.project_id);
        let scope = match &pool.address_scope_id {
            Some(id) => scope::export(id, cloud).await?,
            None => Value::Null,
        };
        let (shortest, longest) = default_lengths(pool.ip_version);
        Ok(Export::new(json!({
            "name": pool.name,
            "description": model::without_markers(&pool.description),
            "prefixes": Addresses::of(&pool.prefixes).prefixes(),
            "minimum_prefix_length": unless(shortest, pool.min_prefixlen),
            "default_prefix_length": unless(pool.min_prefixlen, pool.default_prefixlen),
            "maximum_prefix_length": unless(longest, pool.max_prefixlen),
            "address_scope": scope,
            "project_id": project,
            "is_default": unless(false, pool.is_default),
            "shared": unless(false, pool.shared),
            "tags": pool.tags.iter().filter(|tag| *tag != PYTHON_TAG).collect::<Vec<_>>(),
        })))
    }
}

fn check_fixed_fields(
    spec: &SubnetPoolSpec,
    found: &SubnetPool,
    ip_version: u8,
) -> Result<(), Problem> {
    check_immutable(spec, found, &[&found.shared.to_string(), &found.project_id])?;
    if found.ip_version == ip_version {
        return Ok(());
    }
    let message = format!(
        "the prefixes are IPv{ip_version}, and subnet pool {} is IPv{}; give this one another name",
        found.id, found.ip_version
    );
    Err(Problem::conflict(Conflict::Immutable, message))
}

/// A spec with another name and other addresses means another pool. Taken as a rename, it would add
/// those addresses to this pool, and Neutron never removes any.
fn check_rename(
    spec: &SubnetPoolSpec,
    found: &SubnetPool,
    resolved: &Resolved,
) -> Result<(), Problem> {
    let (old, wanted) = (Addresses::of(&found.prefixes), resolved.addresses());
    if spec.name == found.name
        || old.not_covered_by(&wanted).is_empty()
        || wanted.not_covered_by(&old).is_empty()
    {
        return Ok(());
    }
    let message = format!(
        "the spec has another name and other addresses than subnet pool {}; to rename it, keep its \
         prefixes; to replace it, delete this object and create it again",
        found.title()
    );
    Err(Problem::conflict(Conflict::Immutable, message))
}

/// Addresses are only ever added.
fn plan_addresses(
    spec: &SubnetPoolSpec,
    found: Option<&SubnetPool>,
    resolved: &Resolved,
    fields: &mut Map,
    plan: &mut Plan<Change>,
) {
    let old = Addresses::of(found.iter().flat_map(|found| &found.prefixes));
    let wanted = resolved.addresses();
    let new = json!(old.union(&wanted).prefixes());
    fields.extend(plan.changed([("prefixes", json!(found.map(|_| old.prefixes())), new)]));
    let surplus = old.not_covered_by(&wanted);
    if !surplus.is_empty() {
        plan.notes.push(format!(
            "Neutron has more addresses in {} than the spec, and they are left",
            surplus.join(", ")
        ));
    }

    let (old, new) = (found.map(SubnetPool::lengths), spec.lengths(resolved.ip_version));
    fields.extend(
        plan.changed(
            [0, 1, 2].map(|at| (LENGTHS[at], json!(old.map(|old| old[at])), json!(new[at]))),
        ),
    );
}

#[cfg(test)]
mod tests;
