//! A stored operation with its node's present state, and the ways to store its next phase.

use openstack_sync_common::kinds::host::{Cause, Phase, Request, Values};

use super::inputs::{Action, Inputs};
use super::stored::Operation;
use crate::machines::gate::{self, Obstacle};
use crate::machines::node::Node;

pub(super) struct Running<'a> {
    pub inputs: &'a Inputs<'a>,
    pub node: &'a Node,
    pub operation: &'a Operation,
}

/// As `status.apply.deferred` has it.
pub(super) fn count(values: &Values) -> Option<i64> {
    values.len().try_into().ok().filter(|it| *it > 0)
}

impl Running<'_> {
    /// Whether the node has moved since the phase was stored.
    pub fn has_moved(&self) -> bool {
        let state = &self.node.provision_state;
        let is_as_before_request = match self.operation.phase {
            Phase::Managing => state == "available",
            Phase::Applying => state == self.working_state(),
            Phase::Recovering => self.operation.can_fail_in(state),
            Phase::Returning | Phase::Failed => state == "manageable",
        };
        // MySQL keeps whole seconds, so a quick move can leave the time as it was.
        self.node.provision_updated_at != self.operation.stamp || !is_as_before_request
    }

    /// The state in which the cleaning or the servicing starts and ends.
    pub fn working_state(&self) -> &'static str {
        if self.was_active() { "active" } else { "manageable" }
    }

    pub fn was_active(&self) -> bool {
        self.operation.from == "active"
    }

    pub fn was_available(&self) -> bool {
        self.operation.from == "available"
    }

    /// Whether a node that was available is now manageable.
    pub fn is_out_of_pool(&self) -> bool {
        self.was_available() && self.node.provision_state == "manageable"
    }

    /// A maintenance that our own failure has caused does not stop the recovery from it.
    pub fn ask_gate(&self) -> Result<(), Obstacle> {
        let Inputs { consent, history, .. } = self.inputs;
        let is_ours = self.node.has_failed() && history.is_maintenance_from_failed_step(self.node);
        let node = Node { maintenance: self.node.maintenance && !is_ours, ..self.node.clone() };
        gate::may_continue(*consent, &node, &self.operation.from)
    }

    /// The operation as it begins a phase now.
    pub fn in_phase(&self, phase: Phase) -> Operation {
        let Inputs { node, retry, now, goal, .. } = self.inputs;
        Operation {
            phase,
            stamp: node.provision_updated_at.clone(),
            since: Some(*now),
            request: (phase != Phase::Failed).then_some(Request::Pending),
            retry: retry.map(str::to_owned),
            rollout: self.operation.rollout_now(goal.rollout),
            ..self.operation.clone()
        }
    }

    /// The operation as it begins to apply what is asked for now.
    pub fn applying(&self) -> Operation {
        let goal = self.inputs.goal;
        let values = goal.next_values();
        Operation {
            task: goal.task,
            rollout: goal.rollout.cloned(),
            goal: goal.digest.to_owned(),
            deferred: count(&goal.deferred_beside(&values)),
            values,
            error: None,
            cause: None,
            ..self.in_phase(Phase::Applying)
        }
    }

    /// Values that have already failed stay the cause, so that they are not sent again.
    pub fn failure(&self, cause: Cause, why: &str) -> Operation {
        let (cause, error) = match (&self.operation.error, self.operation.cause) {
            (Some(earlier), first) if earlier.ends_with(why) => {
                (first.unwrap_or(cause), earlier.clone())
            }
            (Some(earlier), first) => (first.unwrap_or(cause), format!("{earlier}; {why}")),
            (None, _) => (cause, why.to_owned()),
        };
        Operation { cause: Some(cause), error: Some(error), ..self.in_phase(Phase::Failed) }
    }

    /// For a node that someone else has moved. From now on only `retry` makes it available.
    pub fn moved_by_others(&self) -> Operation {
        let why = format!("someone else has moved the node to {}", self.node.provision_state);
        Operation { stays_manageable: true, ..self.failure(Cause::Moved, &why) }
    }

    /// Ends `operation`, after its node has gone back to `available` if it came from there.
    pub fn put_node_back(&self, operation: Operation) -> Action {
        let phase = match &operation.error {
            None if !self.was_available() => return Action::Store(None),
            None if operation.stays_manageable => {
                return Action::Store(Some(Operation {
                    values: Values::new(),
                    ..self.moved_by_others()
                }));
            }
            _ if self.was_available() && !operation.stays_manageable => Phase::Returning,
            _ => Phase::Failed,
        };
        let Operation { values, error, cause, .. } = operation;
        Action::Store(Some(Operation { values, error, cause, ..self.in_phase(phase) }))
    }
}
