//! An allocation as a plain resource: who may have it, and how it is marked, released and exported.

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::model::{EXTRA_KEY, Origin, Reason};
use openstack_sync_openstack::Error;
use serde_json::{Value, json};

use super::allocation::{Allocation, GOAL_KEY};
use super::messages;
use crate::resources::{Cloud, Export, Plan, PlanContext, Resource, ResourceSpec, extra};
use crate::runtime::{Conflict, Problem, Retry};
use crate::sync::Kind;

impl Kind for InstanceSpec {
    type Facts = ();
    /// A JSON patch.
    type Change = Vec<Value>;

    const IS_DELETED_IN_STEPS: bool = true;

    /// It never creates an allocation, since that takes a node. Where one is needed, the reason is
    /// `NoNodeAvailable`, and the caller looks for a node.
    fn plan(
        &self,
        found: Option<&Allocation>,
        (): &(),
        context: &PlanContext,
    ) -> Result<Plan<Vec<Value>>, Problem> {
        let Some(found) = found else {
            return Err(match &self.allocation_uuid {
                None => Problem::new(Reason::NoNodeAvailable, "it has no node yet"),
                Some(uuid) => Problem::new(Reason::InstanceLost, messages::no_allocation(uuid))
                    .retry(Retry::AtResync),
            });
        };
        check_right(self, found, context)?;
        let (old, mut plan) = (found.extra.get(), Plan::default());
        let mut patch = extra::patch(&old, &extra::plan(&old, None, &[], context, &mut plan));
        if !self.names(found) && plan.differs("name", &*found.name, &*self.hostname) {
            patch.push(extra::set("name", &*self.hostname));
        }
        plan.changes.extend((!patch.is_empty()).then_some(patch));
        plan.unmanaged.clear();
        Ok(plan)
    }

    async fn apply(
        patch: Vec<Value>,
        allocation: Arc<Allocation>,
        cloud: &Cloud,
    ) -> Result<Arc<Allocation>, Error> {
        cloud.update(&*allocation, patch.into()).await
    }

    fn unmark(allocation: &Allocation) -> Vec<Vec<Value>> {
        let old = allocation.extra.get();
        let mut new = old.clone();
        new.retain(|key, _| key != EXTRA_KEY && key != GOAL_KEY);
        vec![extra::patch(&old, &new)]
    }

    /// It has no image, so nothing can ever be deployed from it.
    async fn export(allocation: &Allocation, _: &Cloud) -> Result<Export, Error> {
        let hostname = match &*allocation.name {
            "" => format!("server-{}", &allocation.uuid.as_str()[..8]),
            name => name.to_owned(),
        };
        Ok(Export::new(json!({"hostname": hostname, "allocationUUID": allocation.uuid})))
    }
}

/// An object gets a server that it has not deployed only by its UUID, or with the spec that deployed it.
fn check_right(
    spec: &InstanceSpec,
    found: &Allocation,
    context: &PlanContext,
) -> Result<(), Problem> {
    let (title, id, holder) =
        (found.title(), &found.uuid, found.mark().marker().map(|it| it.holder.clone()));
    let is_own = holder.as_ref() == Some(&context.marker.holder);
    let (conflict, message) = match (&spec.allocation_uuid, holder) {
        (Some(_), _) if !spec.names(found) => (Conflict::Immutable, messages::edited(&title)),
        (Some(_), _) if is_own => return Ok(()),
        (Some(_), _)
            if !found.name.is_empty() && !found.name.eq_ignore_ascii_case(&spec.hostname) =>
        {
            let name = quote(&spec.hostname);
            (
                Conflict::Immutable,
                format!(
                    "spec.allocationUUID is that of {title}, and spec.hostname is {name}; correct one of them"
                ),
            )
        }
        (Some(_), _) => return Ok(()),
        (None, None) if context.marker.origin == Origin::Adopted => (
            Conflict::Owned,
            format!(
                "the allocation {title} is someone else's; choose another hostname, or to adopt its server, set allocationUUID: {id}"
            ),
        ),
        (None, _) if found.goal() == spec.goal() => return Ok(()),
        (None, Some(holder)) if !is_own => (
            Conflict::Immutable,
            format!(
                "{holder} has deployed {title} from another spec; choose another hostname, or to have that server \
                 as it is, set allocationUUID: {id}"
            ),
        ),
        (None, _) if !spec.names(found) => (Conflict::Immutable, messages::edited(&title)),
        // Whether this edit came too late depends on how far the deployment is.
        (None, _) => return Ok(()),
    };
    Err(Problem::conflict(conflict, message))
}
