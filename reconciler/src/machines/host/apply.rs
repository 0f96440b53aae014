//! Advancing a host's operation by one action, and keeping its status in step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{Cause, HostSpec, Request, Task as TaskKind};
use openstack_sync_common::model::PendingWrite;
use openstack_sync_openstack::Listed;

use super::messages;
use super::metrics::ApplyCounter;
use super::task::HostTask;
use super::{describe, rollouts};
use crate::machines::failures::FailedList;
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::operation::{Action, Operation, Verb};
use crate::machines::sender::{self, Job, Task};
use crate::machines::shared::Shared;
use crate::machines::slots::Slot;
use crate::machines::{agenda, polling};
use crate::resources::Cloud;
use crate::runtime::{Abort, Pass, Progress, Retry};

/// With more hosts waiting, each updates `status.waitingFor` only once in a resync. Otherwise every
/// change in a fleet's rollout would rewrite the status of every host that has yet to start.
const MAX_WAITING_UPDATED_AT_ONCE: usize = 20;

pub struct Applier {
    pub shared: Arc<Shared>,
    pub applies: ApplyCounter,
    /// Each host that waits for a slot holds a clone, so that they can be counted.
    pub waiting: Arc<()>,
}

/// What is kept in memory for one host's operation between passes.
#[derive(Default)]
pub struct ApplyState {
    pub slot: Option<Arc<Slot>>,
    /// Whether this pass has set `status.rollouts`.
    pub has_reported: bool,
    /// When the last request was sent.
    sent_at: Option<Instant>,
    /// While it waits for a slot: its clone of [`Applier::waiting`], and when it last said for whom.
    waiting: Option<(Arc<()>, Instant)>,
}

impl Applier {
    /// It is done, with notes for the status, when nothing is under way or left to do.
    pub async fn advance(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut ApplyState,
        task: &mut HostTask<'_>,
        node: &mut Arc<Node>,
        cloud: &Cloud,
    ) -> Result<Progress<Vec<String>>, Abort> {
        let (fleet, object) = (&self.shared.fleet, pass.object.clone());
        let (stored, retried_at) = (task.facts.operation.clone(), describe::retry(pass));
        let is_unanswered =
            |pass: &Pass<_>| pass.writes.still_expected() == Some(PendingWrite::StateChange);
        let job = Job {
            object: &object,
            instance: &pass.runtime.config.instance,
            stored: stored.as_ref(),
            retried_at,
            may_still_arrive: is_unanswered(pass),
            is_repeat: pass.failures > 0,
            task,
            node,
            slot: &mut state.slot,
        };
        let action = sender::advance(job, fleet, cloud).await;
        describe::node(pass, node);
        let (action, work) = (action?, task.work());
        let is_start = !stored.as_ref().is_some_and(Operation::is_under_way)
            && matches!(&action, Action::Store(Some(new)) if new.is_under_way());
        if is_start && work.rollout.is_some() && pass.is_namespace_deleted().await? {
            return Err(Abort::Stale);
        }
        // The cache has misled the choice. A run that waits must not hide how the host itself stands.
        if work.task != TaskKind::Bios
            && stored.is_none()
            && matches!(action, Action::Blocked(_))
            && task.agenda.tied.is_none()
        {
            return Err(Abort::Stale);
        }
        if !object.is_deleting() {
            pass.status.components.clone_from(&task.facts.components);
            rollouts::report(pass, task, &action, node, cloud);
            state.has_reported = true;
        }
        if action != Action::Wait {
            pass.writes.forget_state_change();
        }
        self.update_failed_values(pass, task, stored.as_ref(), &action, (node, cloud));
        self.update_waiting_for(pass, state, &action);

        if let Action::Send(_) = action {
            state.sent_at = Some(Instant::now());
        }
        let (poll, at_once) = (
            polling::next(state.sent_at, pass.runtime.config.resync),
            Retry::After(Duration::ZERO),
        );
        let retry = match action {
            Action::Done => return Ok(Progress::Done(Vec::new())),
            Action::LeftManageable => return Ok(Progress::Done(vec![messages::left_manageable()])),
            Action::Blocked(obstacle) => {
                return Err(messages::blocked(
                    &work.explain(obstacle),
                    stored.as_ref(),
                    work,
                    &task.agenda.diff.findings,
                    node,
                    poll,
                )
                .into());
            }
            Action::Failed(why) => {
                return Err(
                    messages::failed(&why, stored.as_ref(), node, cloud.service.version).into()
                );
            }
            Action::Wait => poll,
            Action::Send(verb) => {
                pass.status.apply.iter_mut().for_each(|apply| apply.request = Some(Request::Sent));
                let mut note = format!("asked Ironic to {verb} node {}", node.id());
                let changes =
                    if verb == Verb::Manage { &work.changes[..] } else { work.next_changes() };
                if matches!(verb, Verb::Manage | Verb::Clean | Verb::Service) && !changes.is_empty()
                {
                    note += &format!(", to change {}", agenda::describe(changes));
                }
                note.extend(
                    work.origin.iter().map(|it| format!(", for the {} {}", it.kind, it.name)),
                );
                pass.report_change("NodeStateRequested", note);
                poll
            }
            Action::EndMaintenance => {
                let note = format!(
                    "ended the maintenance that a failed step caused on node {}",
                    node.id()
                );
                pass.report_change("MaintenanceEnded", note);
                at_once
            }
            Action::RecordSuccess if work.task == TaskKind::Inspection => {
                // The node's own object need not wait for the resync.
                let _ = self.shared.node_objects.check_applied(node);
                at_once
            }
            Action::CopyToNode(_) | Action::RecordSuccess => at_once,
            // The next pass acts on it, and only if it has reached the API server.
            Action::Store(new) => {
                self.applies.count(stored.as_ref(), new.as_ref());
                pass.status.apply = new.as_ref().map(Operation::for_status);
                if let Some(why) = new
                    .as_ref()
                    .filter(|it| it.cause == Some(Cause::Moved))
                    .and_then(|it| it.error.clone())
                {
                    pass.warn("NodeMoved", format!("{why}, so it is left where it is"));
                }
                let wait = messages::progress(
                    new.as_ref(),
                    node,
                    pass.status.step.as_ref(),
                    false,
                    at_once,
                );
                return Ok(Progress::Waiting(wait));
            }
        };
        let (operation, step) = (stored.as_ref(), pass.status.step.as_ref());
        Ok(Progress::Waiting(messages::progress(operation, node, step, is_unanswered(pass), retry)))
    }

    /// A failure and its values reach the status in one write, which also frees the slot.
    fn update_failed_values(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        task: &HostTask,
        stored: Option<&Operation>,
        action: &Action,
        (node, cloud): (&Node, &Cloud),
    ) {
        let retried_at = describe::retry(pass);
        let (host, uid, node_id) =
            (pass.object.key().to_string(), pass.object.uid(), node.id().as_str());
        let mut failed =
            FailedList { list: &mut pass.status.failed_values, host, uid, node: node_id };
        let blames_values =
            |it: &Operation| it.cause == Some(Cause::Values) && it.task == TaskKind::Bios;
        if let Action::Store(Some(new)) = action
            && blames_values(new)
            && !stored.is_some_and(blames_values)
        {
            failed.add(&new.values, Timestamp::now());
        }
        let (diff, pending) = (&task.agenda.diff, &task.agenda.works[0].pending);
        if task.facts.host.is_deleting() || diff.findings.has_faults() {
            return;
        }
        let has_ended = matches!(action, Action::Done | Action::LeftManageable)
            || stored.is_none() && matches!(action, Action::Blocked(_));
        if has_ended && !task.agenda.works[0].is_pending() {
            let mut good = diff.wanted.clone();
            diff.changes.iter().for_each(|it| drop(good.remove(&it.name)));
            failed.forget(&good);
            if self.shared.fleet.lock().failures.forget_of_deleted(node_id, &good) {
                pass.store.wake_siblings();
            }
        }
        failed.copy(&match pending.is_empty() {
            true => Ok(()),
            false => {
                let on_nodes =
                    self.shared.fleet.failed_on_nodes(cloud, node, &pass.runtime.config.instance);
                self.shared.fleet.lock().failures.check(uid, pending, &on_nodes, retried_at)
            }
        });
    }

    fn update_waiting_for(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut ApplyState,
        action: &Action,
    ) {
        let obstacle = if let Action::Blocked(obstacle) = action { Some(obstacle) } else { None };
        let waits_for_slot = matches!(obstacle, Some(Obstacle::NoSlot { .. }));
        let is_recent =
            state.waiting.as_ref().is_some_and(|(_, at)| at.elapsed() < pass.runtime.config.resync);
        if waits_for_slot
            && is_recent
            && Arc::strong_count(&self.waiting) > MAX_WAITING_UPDATED_AT_ONCE
        {
            return;
        }
        state.waiting = waits_for_slot.then(|| (self.waiting.clone(), Instant::now()));
        pass.status.waiting_for = obstacle.map(Obstacle::hosts).unwrap_or_default();
    }
}
