//! The next step of changing a BIOS. Pure.
//!
//! Each phase is stored before its one request is sent. The node's `provision_updated_at` then
//! tells whether that request has arrived, so a restart neither skips nor repeats it.

use openstack_sync_common::kinds::host::{Apply, FirmwarePolicy, HostSpec, HostStatus, Phase};
use openstack_sync_common::model::Object;
use openstack_sync_openstack::without_quotations;
use serde::Deserialize;

use super::Node;

pub struct Situation<'a> {
    pub node: &'a Node,
    pub policy: FirmwarePolicy,
    /// Whether there are valid settings that the BIOS lacks.
    pub has_work: bool,
    /// A digest of all wanted settings.
    pub settings: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Nothing is under way, and nothing is to be done.
    Rest,
    /// There is work, and this is why it is not begun.
    Withhold(String),
    /// Store this, or that there is no apply, and look again.
    Store(Option<Apply>),
    Send(Target),
    Wait,
    /// It has failed, and nothing has changed since.
    Failed(String),
}

/// A provision state to ask Ironic for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    Manage,
    Clean,
    Service,
    Provide,
}

pub fn stored_apply(host: &Object<HostSpec>) -> Option<Apply> {
    HostStatus::deserialize(&host.status.details).ok()?.apply
}

pub fn is_under_way(apply: &Apply) -> bool {
    apply.phase != Phase::Failed
}

pub fn is_applying(host: &Object<HostSpec>) -> bool {
    stored_apply(host).is_some_and(|apply| is_under_way(&apply))
}

impl Node {
    fn has_failed(&self) -> bool {
        self.provision_state.ends_with("failed") || self.provision_state == "error"
    }

    /// A failed node keeps its target.
    pub fn is_moving(&self) -> bool {
        self.target_provision_state.is_some() && !self.has_failed()
    }

    fn hindrance(&self) -> Option<String> {
        let state = &self.provision_state;
        match () {
            () if self.maintenance => Some("the node is in maintenance".into()),
            () if self.is_moving() => Some(format!("the node is busy ({state})")),
            () if self.reservation.is_some() => Some("the node is locked".into()),
            () if self.instance_uuid.is_some() && state != "active" => {
                Some("the node is claimed for an instance".into())
            }
            () => None,
        }
    }
}

impl Situation<'_> {
    /// Why the policy does not allow changing a node that is, or was, in `state`.
    fn prohibition(&self, state: &str) -> Option<String> {
        let needed = match state {
            "manageable" => FirmwarePolicy::WhenManageable,
            "available" => FirmwarePolicy::WhenIdle,
            "active" => FirmwarePolicy::Always,
            _ => return Some(format!("the node is {state}")),
        };
        (self.policy < needed).then(|| {
            format!(
                "the node is {state}, which takes firmwarePolicy {needed} and not {}",
                self.policy
            )
        })
    }

    pub fn next(&self, apply: Option<&Apply>) -> Step {
        let Some(apply) = apply else { return self.begin() };
        let before = match apply.phase {
            Phase::Managing => "available",
            Phase::Applying if apply.from == "active" => "active",
            _ => "manageable",
        };
        // MySQL keeps whole seconds, so a quick move can leave the stamp as it was.
        let is_sent =
            self.node.provision_updated_at != apply.stamp || self.node.provision_state != before;
        // The policy is asked before every request, since it may have been lowered.
        let is_prohibited = self.prohibition(&apply.from).is_some();
        Progress { now: self, apply, is_sent, is_prohibited }.next()
    }

    fn begin(&self) -> Step {
        let state = &self.node.provision_state;
        if !self.has_work {
            return Step::Rest;
        }
        if let Some(why) = self.prohibition(state).or_else(|| self.node.hindrance()) {
            return Step::Withhold(why);
        }
        Step::Store(Some(Apply {
            phase: if state == "available" { Phase::Managing } else { Phase::Applying },
            from: state.clone(),
            stamp: self.node.provision_updated_at.clone(),
            settings: self.settings.to_owned(),
            error: None,
        }))
    }
}

/// A stored apply, beside how things are now.
struct Progress<'a> {
    now: &'a Situation<'a>,
    apply: &'a Apply,
    /// Whether the node has moved since the phase was stored.
    is_sent: bool,
    is_prohibited: bool,
}

impl Progress<'_> {
    fn next(&self) -> Step {
        let (node, state) = (self.now.node, &self.now.node.provision_state);
        match self.apply.phase {
            Phase::Failed => self.failed(),
            _ if node.is_moving() => Step::Wait,
            _ if self.is_sent && node.has_failed() => {
                let why = node.last_error.as_deref().unwrap_or("Ironic gave no reason");
                self.park(format!("the node is {state}: {}", without_quotations(why)))
            }
            Phase::Managing | Phase::Applying if self.may_be_dropped() => Step::Store(None),
            // That may last for weeks, and others wait for the turn.
            _ if !self.is_sent && node.maintenance => {
                self.park(format!("the node is left {state}, in maintenance"))
            }
            Phase::Managing => self.managing(),
            Phase::Applying => self.applying(),
            Phase::Returning => self.returning(),
        }
    }

    fn managing(&self) -> Step {
        if !self.is_sent {
            self.send(Target::Manage)
        } else if self.is_manageable() {
            self.enter(Phase::Applying, None)
        } else {
            // Someone else got to it first.
            Step::Store(None)
        }
    }

    fn applying(&self) -> Step {
        let is_same_wish = self.now.settings == self.apply.settings;
        match self.is_sent {
            false if self.is_called_off() => self.go_back(None),
            false if !is_same_wish => self.enter(Phase::Applying, None),
            false if self.apply.from == "active" => self.send(Target::Service),
            false => self.send(Target::Clean),
            true if self.was_available() && !self.is_manageable() => Step::Store(None),
            true if self.now.has_work && is_same_wish => {
                self.go_back(Some("Ironic applied the settings, and some did not stick".into()))
            }
            true => self.go_back(None),
        }
    }

    fn returning(&self) -> Step {
        if self.is_sent {
            self.end(self.apply.error.clone())
        } else if self.is_prohibited {
            // The way back may erase the disks.
            self.park("the node is left manageable, since firmwarePolicy was lowered".into())
        } else {
            self.send(Target::Provide)
        }
    }

    fn failed(&self) -> Step {
        let (Situation { node, settings, has_work, .. }, apply) = (self.now, self.apply);
        let is_over =
            *settings != apply.settings || !has_work && apply.from == node.provision_state;
        // We took it out of the pool, and nobody has moved it since.
        let is_stranded = !self.is_sent && self.was_available() && self.is_manageable();
        let must_stay = is_stranded && (node.maintenance || self.is_prohibited);
        if !is_over || node.has_failed() || must_stay {
            Step::Failed(apply.error.clone().unwrap_or_default())
        } else if is_stranded {
            self.enter(Phase::Applying, None)
        } else {
            Step::Store(None)
        }
    }

    /// So far the node is untouched, and need not keep others waiting.
    fn may_be_dropped(&self) -> bool {
        let (node, from) = (self.now.node, &self.apply.from);
        let is_claimed = node.instance_uuid.is_some() && from != "active";
        !self.is_sent
            && *from == node.provision_state
            && (self.is_called_off() || node.maintenance || is_claimed)
    }

    fn is_called_off(&self) -> bool {
        self.is_prohibited || !self.now.has_work
    }

    fn was_available(&self) -> bool {
        self.apply.from == "available"
    }

    fn is_manageable(&self) -> bool {
        self.now.node.provision_state == "manageable"
    }

    fn send(&self, target: Target) -> Step {
        if self.now.node.hindrance().is_some() { Step::Wait } else { Step::Send(target) }
    }

    fn go_back(&self, error: Option<String>) -> Step {
        if self.was_available() { self.enter(Phase::Returning, error) } else { self.end(error) }
    }

    fn end(&self, error: Option<String>) -> Step {
        if error.is_some() { self.enter(Phase::Failed, error) } else { Step::Store(None) }
    }

    /// A failure is held against the settings that were sent, whatever is wanted by then.
    fn enter(&self, phase: Phase, error: Option<String>) -> Step {
        let settings =
            if phase == Phase::Applying { self.now.settings } else { &self.apply.settings };
        self.store(phase, settings, error)
    }

    /// Here the node needs a person, and no settings are to blame.
    fn park(&self, why: String) -> Step {
        self.store(Phase::Failed, "", Some(why))
    }

    fn store(&self, phase: Phase, settings: &str, error: Option<String>) -> Step {
        let (stamp, from) = (self.now.node.provision_updated_at.clone(), self.apply.from.clone());
        Step::Store(Some(Apply { phase, stamp, settings: settings.to_owned(), error, from }))
    }
}

/// What follows when Ironic refuses a request. A node that we took out of the pool goes back.
pub fn refused(apply: Apply, why: String) -> Apply {
    let is_out = apply.phase == Phase::Applying && apply.from == "available";
    Apply {
        phase: if is_out { Phase::Returning } else { Phase::Failed },
        error: Some(why),
        ..apply
    }
}

#[cfg(test)]
mod tests;
