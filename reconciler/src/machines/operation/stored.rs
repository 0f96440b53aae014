//! An operation as it is stored: in a status, and in a node's `extra`.

use openstack_sync_common::kinds::host::{Apply, Phase};
use openstack_sync_openstack::{Id, without_quotations};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::machines::gate::Obstacle;
use crate::machines::node::Node;

/// The key of a node's `extra` that holds the operation.
pub const OPERATION_KEY: &str = "_openstack_sync_operation";

/// More people may read `extra` than the status, so it gets this in place of Ironic's error.
const ERROR_IN_EXTRA: &str = "an earlier change failed; see the node's history";

const INTERRUPTED: &str = "the node records a change whose outcome is not known";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    /// An operation never continues on another node, even one of the same name.
    pub node: Id,
    pub phase: Phase,
    /// The provision state that the node was in, and is to be in again.
    pub from: String,
    /// The node's `provision_updated_at` when the phase began.
    pub stamp: String,
    /// A digest of what was asked for. Empty if that was not the cause of the failure, so that it
    /// may be tried again.
    pub goal: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Operation {
    pub fn from_status(node: Id, Apply { phase, from, stamp, settings, error }: Apply) -> Self {
        // Release 0.1 stored Ironic's error as it came, step arguments included.
        let error = error.as_deref().map(without_quotations);
        Self { node, phase, from, stamp, goal: settings, error }
    }

    pub fn for_status(&self) -> Apply {
        let Self { phase, from, stamp, goal, error, .. } = self.clone();
        Apply { phase, from, stamp, settings: goal, error }
    }

    /// What the node's `extra` holds. It is an error if that is another task's, or cannot be read.
    pub fn from_extra(node: &Node, task: &str) -> Result<Option<Self>, Obstacle> {
        let Some(stored) = node.extra.get().remove(OPERATION_KEY) else { return Ok(None) };
        let read = Self::deserialize(&stored).ok().filter(|_| stored["task"] == task);
        read.map(Some).ok_or(Obstacle::UnknownOperation(OPERATION_KEY))
    }

    /// The value for the node's `extra`.
    pub fn to_json(&self, task: &str) -> Value {
        let mut stored = json!(self);
        stored["task"] = task.into();
        stored
    }

    /// The same operation without its error's text.
    pub fn for_extra(&self) -> Self {
        Self { error: self.error.as_ref().map(|_| ERROR_IN_EXTRA.into()), ..self.clone() }
    }

    /// What the status gets for an operation that only the node remembers. It counts as failed,
    /// since nothing shows who has moved the node since.
    pub fn restored(&self) -> Self {
        let error = if self.error.is_some() { ERROR_IN_EXTRA } else { INTERRUPTED };
        Self { phase: Phase::Failed, error: Some(error.into()), ..self.clone() }
    }

    /// Whether it came from [`Self::restored`], and so was not seen through by this object.
    pub fn is_restored(&self) -> bool {
        matches!(self.error.as_deref(), Some(ERROR_IN_EXTRA | INTERRUPTED))
    }

    pub fn is_under_way(&self) -> bool {
        self.phase != Phase::Failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::testing::ID;

    // This is stored in users' clouds: every later release must read it.
    #[test]
    fn operation_in_extra_is_written_and_read_exactly() {
        let stored = json!({
            "task": "bios", "node": ID, "phase": "Returning", "from": "available", "goal": "0123456789ab",
            "stamp": "2026-01-01T00:00:00+00:00", "error": ERROR_IN_EXTRA,
        });
        let node = Node::example(json!({"extra": {"_openstack_sync_operation": stored}}));
        let read = Operation::from_extra(&node, "bios").unwrap().unwrap();
        let with_cause = Operation { error: Some("the BMC said no".into()), ..read };
        assert_eq!(with_cause.for_extra().to_json("bios"), stored);
        assert!(Operation::from_extra(&node, "another task").is_err());
    }
}
