//! The next action for an operation that has failed or was stopped. The same values are not sent
//! again without a new `retry`, whatever a person does to the node.

use openstack_sync_common::kinds::host::{Cause, Phase, Values};

use super::inputs::{Action, Inputs};
use super::running::Running;
use super::stored::Operation;

impl Running<'_> {
    pub fn after_failure(&self) -> Action {
        let (Inputs { node, goal, retry, .. }, operation) = (self.inputs, self.operation);
        if operation.cause.is_none()
            && operation.goal.is_empty()
            && node.has_failed()
            && goal.is_pending()
        {
            // Release 0.1 did not store what had failed.
            let values = goal.pending.clone();
            return Action::Store(Some(Operation {
                values,
                cause: Some(Cause::Values),
                ..operation.clone()
            }));
        }
        let is_retry = operation.is_retried_by(*retry, goal.rollout);
        let is_mended = goal.is_mended && operation.cause == Some(Cause::Values);
        if node.has_failed() && (is_retry || is_mended) && operation.has_caused_state_of(node) {
            let recovery =
                Operation { stays_manageable: false, ..self.in_phase(Phase::Recovering) };
            // The edit is used up, so that a recovery that fails is not tried again.
            let rollout = if is_mended { goal.rollout.cloned() } else { recovery.rollout.clone() };
            self.resume(Operation { rollout, ..recovery })
        } else if node.has_failed() && is_retry {
            // It is used up, so that it does not take the node later, when its owner recovers it.
            let (retry, rollout) = (retry.map(str::to_owned), operation.rollout_now(goal.rollout));
            Action::Store(Some(Operation { retry, rollout, ..operation.clone() }))
        } else if node.has_failed() || node.is_moving() {
            self.still_failed()
        } else if self.is_out_of_pool() && is_retry {
            self.resume(Operation { stays_manageable: false, ..self.applying() })
        } else if self.is_out_of_pool() {
            self.out_of_pool()
        } else if is_retry || !self.would_repeat() || !goal.is_pending() || self.has_sent_nothing()
        {
            Action::Store(None)
        } else {
            self.still_failed()
        }
    }

    /// We took the node from `available`, and it is manageable.
    fn out_of_pool(&self) -> Action {
        let (Inputs { goal, fleet, .. }, operation) = (self.inputs, self.operation);
        let may_go_on = !self.would_repeat() || operation.cause == Some(Cause::Stopped);
        // Returning it may erase its disks, so nobody else may have touched it.
        if !self.has_moved() && !operation.stays_manageable {
            let is_allowed = may_go_on && self.ask_gate().is_ok();
            return if is_allowed { self.resume(self.applying()) } else { self.still_failed() };
        }
        match (goal.is_pending(), &fleet.failures) {
            (true, _) if !may_go_on => self.still_failed(),
            (true, Err(obstacle)) => Action::Blocked(obstacle.clone()),
            (true, Ok(())) => self.resume(Operation { stays_manageable: true, ..self.applying() }),
            (false, _) if operation.cause == Some(Cause::Moved) => Action::LeftManageable,
            (false, _) => {
                let forgotten =
                    Operation { error: None, values: Values::new(), ..operation.clone() };
                Action::Store(Some(Running { operation: &forgotten, ..*self }.moved_by_others()))
            }
        }
    }

    fn resume(&self, operation: Operation) -> Action {
        match self.ask_gate().and(self.inputs.fleet.slot.clone()) {
            Ok(()) => Action::Store(Some(Operation { has_begun: false, ..operation })),
            Err(obstacle) => Action::Blocked(obstacle),
        }
    }

    fn still_failed(&self) -> Action {
        Action::Failed(self.operation.error.clone().unwrap_or_default())
    }

    /// Whether what is asked for now is what has failed. Adding a setting or raising the policy does
    /// not make a refused value any better.
    fn would_repeat(&self) -> bool {
        let (goal, Operation { values, cause, .. }) = (self.inputs.goal, self.operation);
        if *cause != Some(Cause::Values) || values.is_empty() {
            return goal.digest == self.operation.goal;
        }
        goal.lacks_any(values) && goal.wants_all(values)
    }

    fn has_sent_nothing(&self) -> bool {
        self.operation.cause == Some(Cause::Moved) && self.operation.values.is_empty()
    }
}
