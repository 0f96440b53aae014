//! The phases of an operation, and what leads from each to the next.

use openstack_sync_common::kinds::host::Phase;
use openstack_sync_openstack::without_quotations;

use super::stored::Operation;
use crate::machines::gate::{self, Consent, Obstacle};
use crate::machines::node::Node;

/// What the operation is for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// Changes whenever what is asked for does.
    pub digest: &'a str,
    /// Whether the machine still differs from what is asked for.
    pub is_pending: bool,
}

#[derive(Clone)]
pub struct Inputs<'a> {
    pub in_status: Option<&'a Operation>,
    pub in_extra: Option<&'a Operation>,
    /// As last read.
    pub node: &'a Node,
    pub consent: Consent,
    pub goal: Goal<'a>,
    /// Whether there is a slot for the operation.
    pub slot: Result<(), Obstacle>,
    /// Ironic's reason, if it has just refused the request of the stored phase.
    pub refusal: Option<&'a str>,
    /// Whether that request was sent without an answer, and may still reach Ironic.
    pub may_still_arrive: bool,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Nothing is under way, and nothing is to be done.
    Done,
    /// There is work, and it may not begin.
    Blocked(Obstacle),
    /// Put this into the status, or clear that, and ask again once it is stored.
    Store(Option<Operation>),
    /// The same for the node's `extra`.
    CopyToNode(Option<Operation>),
    Send(Verb),
    Wait,
    /// It has failed for this reason, and nothing has changed since.
    Failed(String),
}

/// A change of provision state that Ironic can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Manage,
    Clean,
    Service,
    Provide,
}

/// The next action by the status alone.
pub(super) fn next(inputs: &Inputs) -> Action {
    let Some(operation) = inputs.in_status else { return begin(inputs) };
    let node = inputs.node;
    let state_before_request = match operation.phase {
        Phase::Managing => "available",
        Phase::Applying if operation.from == "active" => "active",
        _ => "manageable",
    };
    // MySQL keeps whole seconds, so a quick move can leave the time as it was.
    let has_moved = node.provision_updated_at != operation.stamp
        || node.provision_state != state_before_request;
    Running { inputs, node, operation, has_moved }.next()
}

fn begin(Inputs { node, consent, goal, slot, .. }: &Inputs) -> Action {
    if !goal.is_pending {
        return Action::Done;
    }
    if let Err(obstacle) = gate::may_start(*consent, node, slot.clone()) {
        return Action::Blocked(obstacle);
    }
    let from = node.provision_state.clone();
    Action::Store(Some(Operation {
        node: node.uuid.clone(),
        phase: if from == "available" { Phase::Managing } else { Phase::Applying },
        from,
        stamp: node.provision_updated_at.clone(),
        goal: goal.digest.to_owned(),
        error: None,
    }))
}

/// A stored operation, with the node's current state.
struct Running<'a> {
    inputs: &'a Inputs<'a>,
    node: &'a Node,
    operation: &'a Operation,
    /// Whether the node has moved since the phase was stored, and so has had its request.
    has_moved: bool,
}

impl Running<'_> {
    fn next(&self) -> Action {
        let (node, state) = (self.node, &self.node.provision_state);
        if let Some(why) = self.inputs.refusal {
            return self.refused(why);
        }
        match self.operation.phase {
            Phase::Failed => self.failed(),
            _ if node.is_moving() => Action::Wait,
            // It is neither sent again nor forgotten.
            _ if !self.has_moved && self.inputs.may_still_arrive => Action::Wait,
            _ if self.has_moved && node.has_failed() => {
                let why = node.last_error.as_deref().unwrap_or("Ironic gave no reason");
                self.fail_until_recovered(format!(
                    "the node is {state}: {}",
                    without_quotations(why)
                ))
            }
            Phase::Managing | Phase::Applying if self.may_be_dropped() => Action::Store(None),
            // Maintenance may last for weeks, and other hosts wait for the slot.
            _ if !self.has_moved && node.maintenance => {
                self.fail_until_recovered(format!("the node is left {state}, in maintenance"))
            }
            Phase::Managing => self.managing(),
            Phase::Applying => self.applying(),
            Phase::Returning => self.returning(),
        }
    }

    fn managing(&self) -> Action {
        if !self.has_moved {
            self.send(Verb::Manage)
        } else if self.is_manageable() {
            self.enter(Phase::Applying, None)
        } else {
            // Someone else moved the node first.
            Action::Store(None)
        }
    }

    fn applying(&self) -> Action {
        let goal = self.inputs.goal;
        let is_same_goal = goal.digest == self.operation.goal;
        match self.has_moved {
            false if !self.is_permitted() || !goal.is_pending => self.put_node_back(None),
            false if !is_same_goal => self.enter(Phase::Applying, None),
            false if self.operation.from == "active" => self.send(Verb::Service),
            false => self.send(Verb::Clean),
            // Someone else has moved the node on.
            true if self.was_available() && !self.is_manageable() => Action::Store(None),
            true if goal.is_pending && is_same_goal => {
                let why = "Ironic applied the settings, and some did not stick";
                self.put_node_back(Some(why.into()))
            }
            true => self.put_node_back(None),
        }
    }

    fn returning(&self) -> Action {
        if self.has_moved {
            self.end(self.operation.error.clone())
        } else if self.is_permitted() {
            self.send(Verb::Provide)
        } else {
            // `provide` runs automated cleaning, which may erase the disks.
            let why = "the node is left manageable, since firmwarePolicy was lowered";
            self.fail_until_recovered(why.into())
        }
    }

    fn failed(&self) -> Action {
        let (Inputs { node, goal, slot, .. }, operation) = (self.inputs, self.operation);
        let is_obsolete = goal.digest != operation.goal
            || !goal.is_pending && operation.from == node.provision_state;
        // This object took it from `available`, and nobody has moved it since. Returning it may erase
        // its disks, so a record that was only found on the node is not enough.
        let is_ours_to_return = !self.has_moved
            && self.was_available()
            && self.is_manageable()
            && !operation.is_restored();
        let must_stay = is_ours_to_return && (node.maintenance || !self.is_permitted());
        if !is_obsolete || node.has_failed() || must_stay {
            Action::Failed(operation.error.clone().unwrap_or_default())
        } else if !is_ours_to_return {
            Action::Store(None)
        } else {
            slot.clone().map_or_else(Action::Blocked, |()| self.enter(Phase::Applying, None))
        }
    }

    /// The node has not moved. If we took it from `available`, it still goes back.
    fn refused(&self, why: &str) -> Action {
        let is_out = self.operation.phase == Phase::Applying && self.was_available();
        let phase = if is_out { Phase::Returning } else { Phase::Failed };
        Action::Store(Some(Operation { phase, error: Some(why.into()), ..self.operation.clone() }))
    }

    /// Whether to cancel: no request has reached the node, and the work is no longer needed or
    /// allowed.
    fn may_be_dropped(&self) -> bool {
        let may_wait = matches!(
            self.ask_gate(),
            Ok(()) | Err(Obstacle::Paused | Obstacle::Busy(_) | Obstacle::Locked)
        );
        !self.has_moved
            && self.operation.from == self.node.provision_state
            && !(may_wait && self.inputs.goal.is_pending)
    }

    fn send(&self, verb: Verb) -> Action {
        self.ask_gate().map_or(Action::Wait, |()| Action::Send(verb))
    }

    fn ask_gate(&self) -> Result<(), Obstacle> {
        gate::may_continue(self.inputs.consent, self.node, &self.operation.from)
    }

    fn is_permitted(&self) -> bool {
        gate::check_policy(self.inputs.consent.policy, &self.operation.from).is_ok()
    }

    fn was_available(&self) -> bool {
        self.operation.from == "available"
    }

    fn is_manageable(&self) -> bool {
        self.node.provision_state == "manageable"
    }

    fn put_node_back(&self, error: Option<String>) -> Action {
        if self.was_available() { self.enter(Phase::Returning, error) } else { self.end(error) }
    }

    fn end(&self, error: Option<String>) -> Action {
        if error.is_some() { self.enter(Phase::Failed, error) } else { Action::Store(None) }
    }

    /// After `Applying`, the digest stays that of what was sent. So a failure keeps those values
    /// from being retried, and not others that are asked for by then.
    fn enter(&self, phase: Phase, error: Option<String>) -> Action {
        let goal =
            if phase == Phase::Applying { self.inputs.goal.digest } else { &self.operation.goal };
        self.store(phase, goal, error)
    }

    /// Stores no digest, so the same values are tried again once a person has recovered the node.
    /// Values that had already failed keep their digest.
    fn fail_until_recovered(&self, why: String) -> Action {
        match &self.operation.error {
            Some(earlier) if !self.has_moved => {
                self.enter(Phase::Failed, Some(format!("{earlier}; {why}")))
            }
            _ => self.store(Phase::Failed, "", Some(why)),
        }
    }

    fn store(&self, phase: Phase, goal: &str, error: Option<String>) -> Action {
        let (stamp, goal) = (self.node.provision_updated_at.clone(), goal.to_owned());
        Action::Store(Some(Operation { phase, stamp, goal, error, ..self.operation.clone() }))
    }
}
