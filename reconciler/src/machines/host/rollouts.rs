//! A host's part in profiles and runs: whose turn it is, and what `status.rollouts` says.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{HostRollout, HostSpec, Request};
use openstack_sync_common::model::{Object, Reason};
use openstack_sync_openstack::Listed;

use super::describe;
use super::task::HostTask;
use crate::machines::agenda::{Standing, Work, entry, entry_after_error};
use crate::machines::fleet::{Asker, stored_operation};
use crate::machines::gate::{self, Fleet, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::{Action, Operation};
use crate::machines::rollout::{Hold, Rollout};
use crate::machines::sender::check_no_other_record;
use crate::machines::shared::Shared;
use crate::machines::slots::Slot;
use crate::resources::Cloud;
use crate::runtime::{Abort, Pass};

/// Whether a piece of work could start now, going by the cache.
pub fn may_start(
    shared: &Shared,
    pass: &mut Pass<'_, HostSpec>,
    work: &Work,
    node: &Node,
    cloud: &Cloud,
) -> Result<(), Obstacle> {
    // A lock lasts a moment, and the cache may show one that has long ended.
    let node = &Node { reservation: None, ..node.clone() };
    gate::may_continue(work.consent, node, &node.provision_state)?;
    let slot = Slot::new(&pass.object, cloud.service.cloud.as_str(), node.id());
    let asker =
        Asker { slot: &slot, work, operation: None, node, retried_at: describe::retry(pass) };
    let on_nodes = shared.fleet.look_at_nodes(&asker, cloud, &pass.runtime.config.instance);
    let Fleet { failures, slot, .. } =
        shared.fleet.lock().check(&asker, &on_nodes, Timestamp::now());
    failures.and(check_no_other_record(node)).and(slot)
}

/// Sets the entries after `action` was taken for the chosen work.
pub fn report(
    pass: &mut Pass<'_, HostSpec>,
    task: &HostTask,
    action: &Action,
    node: &Node,
    cloud: &Cloud,
) {
    let stored = task.facts.operation.as_ref();
    let operation = if let Action::Store(new) = action { new.as_ref() } else { stored };
    let mut entries = Vec::new();
    for (n, work) in task.agenda.works.iter().enumerate() {
        let Some(rollout) = &work.rollout else { continue };
        let is_chosen = n == task.chosen;
        let own = operation.filter(|it| work.is_for(it.rollout.as_ref()));
        let failure = own.filter(|it| it.is_failure());
        let fails_now = failure.is_some() && !stored.is_some_and(Operation::is_failure);
        let standing = match (own, action) {
            _ if work.has_failed || fails_now => {
                Standing::Failed(failure.and_then(|it| it.error.clone()))
            }
            (Some(it), _) if it.is_under_way() && is_chosen => Standing::Running,
            // It is to be recovered.
            (Some(_), Action::Blocked(obstacle)) if is_chosen => {
                Standing::Waiting(obstacle.clone())
            }
            _ if !work.is_pending() => match task.agenda.unfulfilled(work) {
                Some(obstacle) => Standing::Waiting(obstacle),
                None if is_chosen && has_succeeded(stored, action) => Standing::Succeeded,
                None => Standing::Idle,
            },
            (_, Action::Blocked(obstacle)) if is_chosen => Standing::Waiting(obstacle.clone()),
            _ => match operation {
                Some(it) if it.is_under_way() => Standing::Waiting(
                    work.obstacle.clone().err().unwrap_or(Obstacle::Rollout(Hold::Busy)),
                ),
                Some(_) if task.agenda.tied.is_some() || matches!(action, Action::Failed(_)) => {
                    let stopped = own.and_then(|_| {
                        gate::may_continue(work.consent, node, &node.provision_state).err()
                    });
                    Standing::Waiting(
                        stopped.filter(|it| !it.is_turn()).unwrap_or(Obstacle::OtherFailure),
                    )
                }
                _ => may_start(task.shared, pass, work, node, cloud)
                    .map_or_else(Standing::Waiting, |()| Standing::Next),
            },
        };
        entries.push(entry(rollout, work, standing, old_entry(pass, rollout), Timestamp::now()));
    }
    set(pass, &task.facts.rollouts, entries);
}

/// Notes for the host's message, about the runs that will never start on it.
pub fn missed_runs(shared: &Shared, host: &Object<HostSpec>) -> Result<Vec<String>, Abort> {
    let (key, now) = (host.key(), Timestamp::now());
    let all = shared.catalog.of_namespace(&key.namespace)?;
    let missed = all.iter().filter(|it| it.has_left_out(&key.name, host.labels(), now));
    Ok(missed
        .map(|it| format!("{} had started before this host matched, and leaves it out", it.id))
        .collect())
}

fn has_succeeded(stored: Option<&Operation>, action: &Action) -> bool {
    let was_carried_out = |it: &Operation| {
        it.is_under_way()
            && it.error.is_none()
            && !it.values.is_empty()
            && it.request == Some(Request::Sent)
    };
    *action == Action::Store(None) && stored.is_some_and(was_carried_out)
}

/// Sets the entries for a pass that ended with `reason` before it came to the host's work.
pub fn report_error(shared: &Shared, pass: &mut Pass<'_, HostSpec>, reason: Reason) {
    let Ok(rollouts) = shared.catalog.of_host(&pass.object) else { return };
    let operation = stored_operation(&pass.object).filter(|_| pass.status.apply.is_some());
    let entry = |rollout: &Arc<Rollout>| {
        let (own, old) = (
            operation.as_ref().filter(|it| rollout.is_origin(it.rollout.as_ref())),
            old_entry(pass, rollout),
        );
        match old {
            Some(old) if own.is_some_and(Operation::is_under_way) => old.clone(),
            _ => entry_after_error(rollout, old, reason, own.is_some_and(Operation::has_failed)),
        }
    };
    let entries = rollouts.iter().map(entry).collect();
    set(pass, &rollouts, entries);
}

fn old_entry<'a>(pass: &'a Pass<'_, HostSpec>, rollout: &Rollout) -> Option<&'a HostRollout> {
    pass.status.rollouts.iter().find(|it| rollout.is(it.kind, &it.name))
}

fn set(pass: &mut Pass<'_, HostSpec>, rollouts: &[Arc<Rollout>], entries: Vec<HostRollout>) {
    let profiles = rollouts.iter().filter(|it| it.profile().is_some());
    pass.status.profiles = profiles.map(|it| it.name().to_owned()).collect();
    pass.status.rollouts = entries;
}
