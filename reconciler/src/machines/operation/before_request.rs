//! The next action while the node has not moved: send the phase's request, wait, or give up.

use jiff::SignedDuration;
use openstack_sync_common::kinds::host::{Cause, Phase, Request, Task, Values};

use super::inputs::{Action, Inputs, Verb};
use super::running::{Running, count};
use super::stored::{Operation, STALLS_AFTER};
use crate::machines::gate::{self, Obstacle};

/// How long an operation that has stalled leaves its slot to the others.
const STALL_PAUSE: SignedDuration = SignedDuration::from_secs(10);

pub(super) fn begin(Inputs { node, consent, retry, goal, fleet, now, .. }: &Inputs) -> Action {
    if !goal.is_pending() {
        return Action::Done;
    }
    if let Err(obstacle) = gate::may_start(*consent, node, fleet) {
        return Action::Blocked(obstacle);
    }
    let (from, values) = (node.provision_state.clone(), goal.next_values());
    Action::Store(Some(Operation {
        node: node.uuid.clone(),
        phase: if from == "available" { Phase::Managing } else { Phase::Applying },
        from,
        stamp: node.provision_updated_at.clone(),
        goal: goal.digest.to_owned(),
        task: goal.task,
        rollout: goal.rollout.cloned(),
        has_begun: false,
        deferred: count(&goal.deferred_beside(&values)),
        values,
        since: Some(*now),
        request: Some(Request::Pending),
        error: None,
        cause: None,
        retry: retry.map(str::to_owned),
        stays_manageable: false,
    }))
}

impl Running<'_> {
    pub fn before_request(&self) -> Action {
        let (Inputs { node, goal, fleet, .. }, operation) = (self.inputs, self.operation);
        if let Some(why) = self.inputs.refusal {
            return self.refused(why);
        }
        // It is neither sent again nor forgotten.
        if node.is_moving() || self.inputs.may_still_arrive {
            return Action::Wait;
        }
        let pool = if operation.phase == Phase::Returning { fleet.pool.clone() } else { Ok(()) };
        let (gate, state) = (self.ask_gate().and(pool), &node.provision_state);
        let is_to_be_sent = goal.is_pending() && fleet.failures.is_ok();
        let may_wait = matches!(gate, Ok(()) | Err(Obstacle::Paused | Obstacle::Locked));
        if operation.from == *state && !(is_to_be_sent && may_wait) {
            // Nothing has been done to the node, so the operation is simply dropped.
            return Action::Store(None);
        }
        // `provide` runs automated cleaning, which may erase the disks. So it needs the policy too.
        let stopped = match gate {
            // The node is still as our failure left it, so the retry only waits.
            _ if operation.phase == Phase::Recovering => None,
            Err(Obstacle::Maintenance) => Some("in maintenance"),
            Err(Obstacle::Policy { .. }) if operation.rollout.is_some() => {
                Some("while rollout.policy or firmwarePolicy does not allow the change")
            }
            Err(Obstacle::Policy { .. }) => Some("while firmwarePolicy does not allow the change"),
            _ => None,
        };
        if let Some(why) = stopped {
            let why = format!("the node is left {state}, {why}");
            return Action::Store(Some(self.failure(Cause::Stopped, &why)));
        }
        if let Some(action) = self.give_up_or_regain_slot(&gate) {
            return action;
        }
        let send = |action| gate.clone().map_or_else(Action::Blocked, |()| action);
        match operation.phase {
            Phase::Managing => send(Action::Send(Verb::Manage)),
            Phase::Applying if !is_to_be_sent => {
                self.put_node_back(Operation { values: Values::new(), ..operation.clone() })
            }
            Phase::Applying if !self.is_for_present_goal() => Action::Store(Some(self.applying())),
            Phase::Applying if operation.task == Task::Inspection => {
                send(Action::Send(Verb::Inspect))
            }
            Phase::Applying if self.was_active() => send(Action::Send(Verb::Service)),
            Phase::Applying => send(Action::Send(Verb::Clean)),
            Phase::Recovering if node.maintenance => send(Action::EndMaintenance),
            Phase::Recovering if self.was_active() => send(Action::Send(Verb::Abort)),
            Phase::Recovering => send(Action::Send(Verb::Manage)),
            Phase::Returning | Phase::Failed => send(Action::Send(Verb::Provide)),
        }
    }

    fn is_for_present_goal(&self) -> bool {
        let (now, stored) = (self.applying(), self.operation);
        (&now.goal, &now.values, now.deferred) == (&stored.goal, &stored.values, stored.deferred)
    }

    /// An operation that cannot send its request must not hold up the fleet. `None` if it has a slot
    /// for long enough to send it now.
    fn give_up_or_regain_slot(&self, gate: &Result<(), Obstacle>) -> Option<Action> {
        let (Inputs { fleet, now, .. }, operation) = (self.inputs, self.operation);
        let since = operation.since.unwrap_or(*now);
        let (age, store) = (now.duration_since(since).abs(), |request, since| {
            Action::Store(Some(Operation {
                request: Some(request),
                since: Some(since),
                ..operation.clone()
            }))
        });
        Some(match operation.request {
            Some(Request::Stalled) => match gate.clone().and(fleet.slot.clone()) {
                Err(obstacle) => Action::Blocked(obstacle),
                Ok(()) if age < STALL_PAUSE => Action::Wait,
                Ok(()) => store(Request::Pending, *now),
            },
            // The passes have only been slow, and nobody has taken the slot.
            Some(Request::Pending)
                if !self.inputs.is_repeat && gate.is_ok() && fleet.slot.is_ok() =>
            {
                return None;
            }
            _ if age >= STALLS_AFTER => store(Request::Stalled, *now),
            Some(Request::Pending) => return None,
            // It never arrived. So a move from now on is someone else's.
            Some(Request::Sent) | None => store(Request::Pending, since),
        })
    }

    /// If we took the node from `available`, it still goes back.
    fn refused(&self, why: &str) -> Action {
        let failure = self.failure(Cause::Node, why);
        match self.operation.phase {
            Phase::Applying => self.put_node_back(failure),
            _ => Action::Store(Some(failure)),
        }
    }
}
