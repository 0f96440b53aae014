//! Reading what a deployment's next action rests on, and asking [`next`] for it.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::instance::{Deployment, Phase};
use openstack_sync_common::model::PendingWrite;

use super::allocation::Allocation;
use super::choice;
use super::job::Job;
use super::next::{self, Action, Inputs};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::operation::explain;
use crate::resources::{NO_CHANGE, Resource, ResourceSpec};
use crate::runtime::Problem;

/// A failure is stored, its node given back, and then its ports released.
const MOST_STORES_IN_A_ROW: usize = 3;

/// An allocation that exists, and its node.
pub struct Held {
    pub allocation: Arc<Allocation>,
    pub node: Arc<Node>,
}

#[derive(Default)]
pub struct Seen {
    pub held: Option<Held>,
    /// These two are from the history of a node that has failed.
    pub error: String,
    has_succeeded: bool,
}

/// As things were at `since` or later.
pub async fn read(job: &Job<'_, '_>, stored: &Deployment, since: Instant) -> Result<Seen, Problem> {
    let mut seen = Seen { held: look(job, stored, since).await?, ..Seen::default() };
    if let Some(Held { node, .. }) = &seen.held
        && node.has_failed()
        && stored.phase != Phase::Active
    {
        let history = History::read(&node.uuid, &job.cloud.service).await?;
        let said = history
            .cause_since(&stored.stamp)
            .or(history.any_error_since(""))
            .or(node.last_error.as_deref());
        seen.error = said.map_or("Ironic gives no reason".into(), explain);
        seen.has_succeeded = history.has_deployed_since(&stored.stamp);
    }
    Ok(seen)
}

/// A node that still names the allocation shows that it exists, which saves a call.
async fn look(
    job: &Job<'_, '_>,
    stored: &Deployment,
    since: Instant,
) -> Result<Option<Held>, Problem> {
    let mut node = job.read::<Node>(&stored.node, since).await?;
    let is_named = |node: &Node| {
        node.instance_uuid.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&stored.allocation))
    };
    let is_confirmed = node.as_deref().is_some_and(is_named);
    let since = if is_confirmed { job.cloud.listed_since } else { since };
    let Some(allocation) = job.allocation(stored, since).await? else {
        return Ok(None);
    };
    if !is_confirmed {
        node = job.read::<Node>(&stored.node, Instant::now()).await?;
    }
    let node = node.filter(|it| it.instance_uuid.is_none() || is_named(it));
    Ok(node.map(|node| Held { allocation, node }))
}

/// A deployment is granted its slot at once, under the lock of the check.
pub fn decide(
    job: &mut Job<'_, '_>,
    stored: &Deployment,
    Seen { held, error, has_succeeded }: &Seen,
) -> Action {
    let (node, mut slots) = (held.as_ref().map(|it| &*it.node), job.shared.slots.lock());
    let slot = node.map(|it| job.slot_for(it));
    let may_take = |(filter, node)| choice::may_take(filter, &job.cloud.service.scope, node);
    let action = next::next(&Inputs {
        spec: job.spec,
        stored,
        node,
        has_other_allocation: has_other_allocation(job, stored),
        may_take: job.spec.node.as_ref().zip(node).is_some_and(may_take),
        error,
        has_succeeded: *has_succeeded,
        retry: job.retry(),
        deletion: job.deletion,
        slot: slot.as_ref().map_or(Ok(()), |it| slots.check_again(it, Timestamp::now())),
        may_still_arrive: job.pass.writes.still_expected() == Some(PendingWrite::StateChange),
    });
    job.memory.slot = slot.filter(|_| action == Action::Deploy).map(|it| slots.grant(it));
    action
}

/// Whether the spec names an allocation that exists, and is not the stored one.
fn has_other_allocation(job: &Job<'_, '_>, stored: &Deployment) -> bool {
    let cache = job.cloud.cache_as_it_is::<Allocation>();
    let (index, instance) = (cache.index(), &job.pass.runtime.config.instance);
    index.with_any_key(&job.spec.keys()).into_iter().any(|it| {
        let is_ours = job.spec.allocation_uuid.is_some()
            || it.mark().marker().is_some_and(|it| it.instance == *instance);
        is_ours && job.spec.names(it) && it.uuid.as_str() != stored.allocation
    })
}

/// For a dry run. It completes "would".
pub async fn foresee(job: &mut Job<'_, '_>, mut stored: Deployment) -> Result<String, Problem> {
    let seen = read(job, &stored, Instant::now()).await?;
    let node = seen.held.as_ref().map(|it| quote(it.node.name())).unwrap_or_default();
    for _ in 0..=MOST_STORES_IN_A_ROW {
        let then =
            if stored.error.is_some() { "" } else { ", and deploy again, which OVERWRITES a disk" };
        match decide(job, &stored, &seen) {
            Action::Store(new) => stored = new,
            Action::Deploy => return Ok(format!("deploy node {node}, and OVERWRITE its disk")),
            Action::Undeploy => {
                return Ok(format!(
                    "give back the failed node {node}, which may ERASE its disks{then}"
                ));
            }
            Action::Release => return Ok(format!("release the ports and the allocation{then}")),
            _ => break,
        }
    }
    Ok(NO_CHANGE.into())
}
