//! An operation as it is stored: in a status, and in a node's `extra`.

use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::kinds::host::{Apply, Cause, Origin, Phase, Request, Task, Values};
use openstack_sync_common::model::InstanceName;
use openstack_sync_openstack::Id;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cause::explain;
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::runtime::timestamp;

/// The key of a node's `extra` that holds the operation.
pub const OPERATION_KEY: &str = "_openstack_sync_operation";

/// More people may read `extra` than the status, so it gets this in place of Ironic's error.
const ERROR_IN_EXTRA: &str = "an earlier change failed; see the node's history";

const INTERRUPTED: &str = "the node records a change whose outcome is not known";

/// A phase whose request has failed or been blocked for this long gives up its slot.
pub(super) const STALLS_AFTER: SignedDuration = SignedDuration::from_secs(30);
/// Its slot lasts a little longer, so that the request is recorded as sent by then.
const SLOT_LASTS: SignedDuration = SignedDuration::from_secs(50);

/// [`Apply`] describes the fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    /// An operation never continues on another node, even one of the same name.
    pub node: Id,
    pub task: Task,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Origin>,
    pub phase: Phase,
    pub from: String,
    pub stamp: String,
    /// The digest of the goal, which the status calls `settings`.
    pub goal: String,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub values: Values,
    // These two change within a phase, and only the status has them.
    #[serde(skip)]
    pub since: Option<Timestamp>,
    #[serde(skip)]
    pub request: Option<Request>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays_manageable: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_begun: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferred: Option<i64>,
}

impl Operation {
    pub fn from_status(node: Id, apply: Apply) -> Self {
        let Apply {
            phase,
            from,
            stamp,
            settings: goal,
            values,
            request,
            cause,
            retry,
            stays_manageable,
            task,
            rollout,
            has_begun,
            deferred,
            ..
        } = apply;
        // Release 0.1 stored no cause, and Ironic's error as it came, step arguments included.
        let is_raw = |error: &str| cause.is_none() && error.contains('{');
        let error = apply.error.map(|error| if is_raw(&error) { explain(&error) } else { error });
        let since = apply.since.and_then(|since| since.parse().ok());
        Self {
            node,
            phase,
            from,
            stamp,
            goal,
            values,
            since,
            request,
            error,
            cause,
            retry,
            stays_manageable,
            task: task.unwrap_or_default(),
            rollout,
            has_begun,
            deferred,
        }
    }

    pub fn for_status(&self) -> Apply {
        let Self {
            phase,
            from,
            stamp,
            goal: settings,
            values,
            request,
            error,
            cause,
            retry,
            stays_manageable,
            task,
            rollout,
            has_begun,
            deferred,
            ..
        } = self.clone();
        let since = self.since.map(timestamp);
        Apply {
            phase,
            from,
            stamp,
            settings,
            values,
            since,
            request,
            error,
            cause,
            retry,
            stays_manageable,
            task: (task != Task::Bios).then_some(task),
            rollout,
            has_begun,
            deferred,
        }
    }

    /// What the node's `extra` holds. It is an error if that cannot be read, as with a task that is unknown.
    pub fn from_extra(node: &Node) -> Result<Option<Self>, Obstacle> {
        let stored =
            node.extra.mentions(OPERATION_KEY).then(|| node.extra.get().remove(OPERATION_KEY));
        stored
            .flatten()
            .map(Self::deserialize)
            .transpose()
            .map_err(|_| Obstacle::UnknownOperation(OPERATION_KEY))
    }

    /// The value for the node's `extra`.
    pub fn to_json(&self, instance: &InstanceName) -> Value {
        let mut stored = json!(self);
        stored["instance"] = instance.as_str().into();
        stored
    }

    /// Whether the node's `extra` holds an operation that this instance has put there.
    pub fn is_recorded_by(node: &Node, instance: &InstanceName) -> bool {
        node.extra.mentions(OPERATION_KEY)
            && node
                .extra
                .get()
                .get(OPERATION_KEY)
                .is_some_and(|it| it["instance"] == instance.as_str())
    }

    /// The same operation as the node's `extra` has it.
    pub fn for_extra(&self) -> Self {
        let error = self.error.as_ref().map(|_| ERROR_IN_EXTRA.into());
        Self { error, since: None, request: None, ..self.clone() }
    }

    /// What the status gets for an operation that only the node remembers. It counts as failed,
    /// since nothing shows who has moved the node since. The present `retry` may be old, so it does not count.
    pub fn restored(&self, retry: Option<&str>, rollout: Option<&Origin>) -> Self {
        let error = if self.error.is_some() { ERROR_IN_EXTRA } else { INTERRUPTED };
        let likely_cause = if self.phase == Phase::Applying { Cause::Values } else { Cause::Node };
        let (error, cause) = (Some(error.into()), self.cause.or(Some(likely_cause)));
        Self {
            phase: Phase::Failed,
            error,
            cause,
            retry: retry.map(str::to_owned),
            rollout: self.rollout_now(rollout),
            stays_manageable: true,
            ..self.clone()
        }
    }

    /// Whether it came from [`Self::restored`], and so was not seen through by this object.
    pub fn is_restored(&self) -> bool {
        matches!(self.error.as_deref(), Some(ERROR_IN_EXTRA | INTERRUPTED))
    }

    pub fn is_under_way(&self) -> bool {
        self.phase != Phase::Failed
    }

    /// Whether it has failed, as opposed to being stopped by a person, and its node is not recovered yet.
    pub fn has_failed(&self) -> bool {
        matches!(self.phase, Phase::Failed | Phase::Recovering)
            && !matches!(self.cause, Some(Cause::Moved | Cause::Stopped))
    }

    /// Whether it has ended badly, and its host or its rollout has had a new value of `retry` since.
    pub fn is_retried_by(&self, retry: Option<&str>, rollout: Option<&Origin>) -> bool {
        let is_new =
            |now: Option<&str>, then: &Option<String>| now.is_some() && now != then.as_deref();
        let of_rollout = self
            .rollout
            .as_ref()
            .zip(rollout)
            .filter(|(then, now)| then.kind == now.kind && then.name == now.name);
        !self.is_under_way()
            && (is_new(retry, &self.retry)
                || of_rollout.is_some_and(|(then, now)| is_new(now.retry.as_deref(), &then.retry)))
    }

    /// Its rollout, with the `retry` that this has `now`.
    pub fn rollout_now(&self, now: Option<&Origin>) -> Option<Origin> {
        let then = self.rollout.clone()?;
        Some(match now.filter(|it| it.kind == then.kind && it.name == then.name) {
            Some(now) => Origin { retry: now.retry.clone(), ..then },
            None => then,
        })
    }

    /// Whether its work has failed, even if its node is still on the way back.
    pub fn is_failure(&self) -> bool {
        self.has_failed() && self.phase == Phase::Failed
            || self.phase == Phase::Returning
                && matches!(self.cause, Some(Cause::Values | Cause::Node))
    }

    /// Whether the node is in the failed state in which our own step has left it.
    pub fn has_caused_state_of(&self, node: &Node) -> bool {
        self.has_failed()
            && self.can_fail_in(&node.provision_state)
            && (node.provision_updated_at == self.stamp || self.is_restored())
    }

    /// Whether one of its requests can leave a node in this state.
    pub fn can_fail_in(&self, state: &str) -> bool {
        state == if self.from == "active" { "service failed" } else { "clean failed" }
            || state == "inspect failed" && self.task == Task::Inspection
    }

    /// Whether its request is for work on the machine, and not only for a move.
    pub fn sends_values(&self) -> bool {
        self.phase == Phase::Applying && !self.values.is_empty()
    }

    /// When its slot ends, unless its request has been sent by then.
    pub fn slot_expires(&self) -> Option<Timestamp> {
        match self.request? {
            Request::Pending => self.since?.checked_add(SLOT_LASTS).ok(),
            Request::Stalled => Some(Timestamp::MIN),
            Request::Sent => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::testing::{ID, merged};

    // This is stored in users' clouds: every later release must read it.
    #[test]
    fn operation_in_extra_is_written_and_read_exactly() {
        let stored = json!({
            "task": "bios", "instance": "dfw3", "node": ID, "phase": "Returning", "from": "available", "goal": "0123456789ab",
            "stamp": "2026-01-01T00:00:00+00:00", "error": ERROR_IN_EXTRA, "cause": "Values",
            "values": {"BootMode": "Bios"}, "retry": "ba9876543210", "staysManageable": true,
        });
        let node = Node::example(json!({"extra": {"_openstack_sync_operation": stored}}));
        let read = Operation::from_extra(&node).unwrap().unwrap();
        let with_cause = Operation { error: Some("the BMC said no".into()), ..read };
        assert_eq!(with_cause.for_extra().to_json(&"dfw3".parse().unwrap()), stored);

        let with = |changes| merged(stored.clone(), changes);
        let read = |stored| {
            Operation::from_extra(&Node::example(json!({"extra": {OPERATION_KEY: stored}})))
        };
        let rollout =
            json!({"kind": "IronicHostRun", "name": "r", "asked": ["a"], "retry": "0123"});
        let of_run =
            with(json!({"task": "runbook", "rollout": rollout, "hasBegun": true, "deferred": 2}));
        assert_eq!(
            read(of_run.clone()).unwrap().unwrap().to_json(&"dfw3".parse().unwrap()),
            of_run
        );
        assert!(read(with(json!({"task": "another"}))).is_err());
    }
}
