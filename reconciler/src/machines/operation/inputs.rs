//! What the state machine is given, and what it answers.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{Origin, Task, Values};

use super::rounds::{Round, up_to};
use super::stored::Operation;
use crate::machines::gate::{Consent, Fleet, Obstacle};
use crate::machines::history::History;
use crate::machines::node::Node;

/// What the operation is for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// Changes whenever what is asked for does.
    pub digest: &'a str,
    pub wanted: &'a Values,
    /// Those of the wanted values that the machine lacks, and that this operation is to send.
    pub pending: &'a Values,
    /// The others that it lacks. They are another profile's, or the host's own.
    pub deferred: &'a Values,
    pub task: Task,
    /// The profile or the run that it is for.
    pub rollout: Option<&'a Origin>,
    /// Whether the profile no longer asks for what has failed. That recovers the node, as `retry` does.
    pub is_mended: bool,
}

impl<'a> Goal<'a> {
    /// For a host's own settings.
    #[cfg(test)]
    pub fn own(digest: &'a str, wanted: &'a Values, pending: &'a Values) -> Self {
        static NOTHING: Values = Values::new();
        Self {
            digest,
            wanted,
            pending,
            deferred: &NOTHING,
            task: Task::Bios,
            rollout: None,
            is_mended: false,
        }
    }

    /// What the next request sends.
    pub fn next_values(&self) -> Values {
        up_to(self.pending, Round::first(self.pending))
    }

    /// The deferred values that a request with `sent` must not add to. New firmware may reset settings.
    pub fn deferred_beside(&self, sent: &Values) -> Values {
        let mut deferred = self.deferred.clone();
        deferred
            .retain(|name, _| Round::first(sent) == Round::Rest || Round::of(name) != Round::Rest);
        deferred
    }

    pub fn wants_all(&self, values: &Values) -> bool {
        values.iter().all(|(name, value)| self.wanted.get(name) == Some(value))
    }

    pub fn is_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether the machine lacks any of `values`, and is to have it.
    pub fn lacks_any(&self, values: &Values) -> bool {
        values
            .iter()
            .any(|(name, value)| self.pending.get(name).or(self.deferred.get(name)) == Some(value))
    }
}

#[derive(Clone)]
pub struct Inputs<'a> {
    pub in_status: Option<&'a Operation>,
    pub in_extra: Option<&'a Operation>,
    /// As last read.
    pub node: &'a Node,
    /// Read after the node, unless that has not moved.
    pub history: &'a History,
    pub consent: Consent,
    /// A digest of the annotation `retry`.
    pub retry: Option<&'a str>,
    pub goal: Goal<'a>,
    pub fleet: Fleet,
    /// Ironic's reason, if it has just refused the request of the stored phase.
    pub refusal: Option<&'a str>,
    /// Whether that request was sent without an answer, and may still reach Ironic.
    pub may_still_arrive: bool,
    /// Whether the last pass ended in an error.
    pub is_repeat: bool,
    pub now: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Nothing is under way, and nothing is to be done.
    Done,
    /// The same, but the node was available, and is left manageable because someone has moved it.
    LeftManageable,
    /// There is work, and it may not begin or go on.
    Blocked(Obstacle),
    /// Put this into the status, or clear that, and ask again once it is stored.
    Store(Option<Operation>),
    /// The same for the node's `extra`.
    CopyToNode(Option<Operation>),
    Send(Verb),
    /// Record on the node that its run has succeeded. A run leaves nothing else to read back.
    RecordSuccess,
    /// End the maintenance that our failed step has caused.
    EndMaintenance,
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
    Inspect,
    Provide,
    Abort,
}
