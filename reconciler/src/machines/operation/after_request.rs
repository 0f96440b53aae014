//! The next action once the node has moved: was that our request, and how did it end?

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{Cause, Phase, Request, Task, Values};

use super::cause::explain;
use super::inputs::{Action, Inputs};
use super::rounds::{Round, up_to};
use super::running::{Running, count};
use super::stored::Operation;
use crate::machines::gate::Obstacle;

const DID_NOT_STICK: &str = "Ironic applied the settings, and some did not stick or undid another";
const WRONG_VERSION: &str = "Ironic flashed the file, and the version did not become the wanted one, or that of another component changed; see status.components of the host";
const WAS_RESET: &str = "the settings were applied, and were gone once the node was available again; \
                         most likely the site's automated cleaning resets the BIOS";

impl Running<'_> {
    pub fn after_request(&self) -> Action {
        let (node, operation) = (self.node, self.operation);
        // Release 0.1 did not record the request, and stored a phase only just before it.
        let was_sent = matches!(operation.request, Some(Request::Sent) | None);
        let target = node.target_provision_state.as_deref().unwrap_or(&node.provision_state);
        if operation.phase == Phase::Returning && target != "manageable" {
            return self.returned(was_sent);
        }
        if !was_sent {
            let mut moved = self.moved_by_others();
            if moved.cause != Some(Cause::Values) {
                moved.values.clear();
            }
            return Action::Store(Some(moved));
        }
        let work = if self.is_inspecting() { &["inspect"][..] } else { &["clean", "servic"] };
        let is_working = work.iter().any(|it| node.provision_state.starts_with(it));
        let is_ours = is_working && target == self.working_state();
        match operation.phase {
            // Ironic may still be writing down how it has ended.
            Phase::Applying if is_ours && node.reservation.is_some() => Action::Wait,
            Phase::Applying
                if is_ours && node.has_failed() && !self.has_other_work_been_done(1) =>
            {
                Action::Store(Some(self.ironics_failure(Cause::Values)))
            }
            Phase::Applying if self.has_failed_unseen() => {
                let failure = self.ironics_failure(Cause::Values);
                Action::Store(Some(Operation { stays_manageable: true, ..failure }))
            }
            // Ironic pauses the work for as long as that lasts.
            Phase::Applying if is_ours && node.is_moving() && node.maintenance => {
                Action::Blocked(Obstacle::Maintenance)
            }
            Phase::Applying if is_ours && node.is_moving() => Action::Wait,
            _ if node.is_moving() || node.provision_state != self.working_state() => {
                self.interrupted()
            }
            Phase::Applying if self.has_other_work_been_done(1) => self.interrupted(),
            Phase::Applying if self.is_inspecting() && node.inspection_finished_at.is_none() => {
                self.interrupted()
            }
            Phase::Applying if operation.task != Task::Bios && self.still_differs() => {
                if node.reservation.is_some() { Action::Wait } else { Action::RecordSuccess }
            }
            Phase::Applying if self.still_differs() => {
                let why = if self.has_flashed() { WRONG_VERSION } else { DID_NOT_STICK };
                self.put_node_back(self.not_as_sent(why))
            }
            Phase::Applying if self.has_flashed() && self.inputs.goal.is_pending() => {
                self.next_round()
            }
            Phase::Applying => self.put_node_back(operation.clone()),
            Phase::Managing | Phase::Recovering if !self.has_other_work_been_done(0) => {
                self.next_round()
            }
            _ => self.interrupted(),
        }
    }

    fn next_round(&self) -> Action {
        Action::Store(Some(Operation { has_begun: true, ..self.applying() }))
    }

    fn is_inspecting(&self) -> bool {
        self.operation.task == Task::Inspection && self.operation.phase == Phase::Applying
    }

    fn has_flashed(&self) -> bool {
        Round::first(&self.operation.values) != Round::Rest
    }

    /// Whether our step failed, and someone recovered the node before we looked. If the machine has
    /// all that we sent, the failure was someone else's.
    fn has_failed_unseen(&self) -> bool {
        let (Inputs { node, history, goal, .. }, Operation { values, stamp, .. }) =
            (self.inputs, self.operation);
        let has_all = !self.still_differs() && goal.wants_all(values);
        history.error_since(stamp).is_some() && !history.is_ahead_of(node) && !has_all
            || node.last_error.is_some() && !node.has_failed() && self.still_differs()
    }

    /// The node is available, on its way there, or already being deployed.
    fn returned(&self, was_sent: bool) -> Action {
        let (node, operation) = (self.node, self.operation);
        if node.provision_state == "clean failed" {
            return match (was_sent, &node.reservation) {
                (false, _) => self.interrupted(),
                (true, Some(_)) => Action::Wait,
                (true, None) => Action::Store(Some(self.ironics_failure(Cause::Node))),
            };
        }
        if was_sent && node.provision_state.starts_with("clean") {
            return Action::Wait;
        }
        Action::Store(match operation.error {
            Some(_) => Some(self.in_phase(Phase::Failed)),
            None if !operation.values.is_empty() && self.still_differs() => {
                Some(self.not_as_sent(WAS_RESET))
            }
            None => None,
        })
    }

    /// Someone else has moved the node after our request.
    fn interrupted(&self) -> Action {
        let mut moved = self.moved_by_others();
        if self.operation.phase == Phase::Applying && self.still_differs() {
            moved.values = self.sent_values();
            let outcome = match self.operation.task {
                Task::Bios => ", and the settings did not stick or were never applied",
                _ => ", and how the run ended is not known",
            };
            moved.error = moved.error.map(|it| it + outcome);
        } else if moved.cause == Some(Cause::Moved) {
            moved.values.clear();
        }
        Action::Store(Some(moved))
    }

    /// A value that has got lost counts as failed too, or the next round would send that one.
    fn not_as_sent(&self, why: &str) -> Operation {
        let mut failure = self.failure(Cause::Values, why);
        failure.values.extend(self.lost_values());
        failure
    }

    fn ironics_failure(&self, cause: Cause) -> Operation {
        let Inputs { node, history, .. } = self.inputs;
        let stamp = &self.operation.stamp;
        let said = if self.is_inspecting() {
            history.any_error_since(stamp)
        } else {
            history.error_since(stamp)
        };
        let said = said.or(node.last_error.as_deref());
        let is_aborted = said.is_some_and(|said| said.starts_with("By request"));
        let why = said.map_or_else(|| "Ironic gave no reason".into(), explain);
        let mut failure = self.failure(if is_aborted { Cause::Moved } else { cause }, &why);
        if self.operation.phase == Phase::Applying {
            failure.values = self.sent_values();
        }
        failure
    }

    /// Release 0.1 did not store them, so what the machine still lacks stands in for them.
    fn sent_values(&self) -> Values {
        let stored = &self.operation.values;
        if stored.is_empty() { self.inputs.goal.pending } else { stored }.clone()
    }

    /// Whether the machine lacks a value that was sent, or any other that was wanted then.
    fn still_differs(&self) -> bool {
        self.inputs.goal.lacks_any(&self.operation.values) || !self.lost_values().is_empty()
    }

    /// The values that the machine should have by now and lacks, unless the goal has changed. Those of
    /// other profiles count if they have become more, or two profiles could undo each other for ever.
    fn lost_values(&self) -> Values {
        let (goal, operation) = (self.inputs.goal, self.operation);
        if goal.digest != operation.goal {
            return Values::new();
        }
        let mut lost = up_to(goal.pending, Round::first(&operation.values));
        let deferred = goal.deferred_beside(&operation.values);
        if count(&deferred) > operation.deferred {
            lost.extend(deferred);
        }
        lost
    }

    /// Whether the node has been inspected, or cleaned more often than by our `own_runs`.
    fn has_other_work_been_done(&self, own_runs: usize) -> bool {
        let (stamp, time) = (&self.operation.stamp, |text: &str| text.parse::<Timestamp>().ok());
        // An inspection that was the node's last move before ours ends a moment after that move's time.
        let inspected_at = self.node.inspection_finished_at.as_deref().and_then(time);
        let is_later =
            |at: Timestamp| time(stamp).is_none_or(|stamp| at.duration_since(stamp).as_secs() > 0);
        match (self.inputs.history.runs_since(stamp), self.is_inspecting()) {
            (runs, true) => runs > 0,
            (runs, false) => runs > own_runs || inspected_at.is_some_and(is_later),
        }
    }
}
