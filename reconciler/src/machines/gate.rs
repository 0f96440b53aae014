//! The one place that decides whether a machine may be disturbed. Pure.

use openstack_sync_common::kinds::host::FirmwarePolicy;

use super::node::Node;

/// What the object that asks allows.
#[derive(Clone, Copy, Debug)]
pub struct Consent {
    pub policy: FirmwarePolicy,
    pub is_paused: bool,
}

/// A reason to wait. Its text completes a sentence in a status.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("the object is paused")]
    Paused,
    /// No policy allows work in this provision state.
    #[error("the node is {0}")]
    State(String),
    #[error("the node is {state}, which takes firmwarePolicy {needed} and not {given}")]
    Policy { state: String, needed: FirmwarePolicy, given: FirmwarePolicy },
    #[error("the node is in maintenance")]
    Maintenance,
    #[error("the node is protected")]
    Protected,
    #[error("the node is claimed for an instance")]
    Allocated,
    #[error("the node is busy ({0})")]
    Busy(String),
    #[error("the node is locked")]
    Locked,
    /// A later release or another kind of object may be at work. The text is the key in `extra`.
    #[error(
        "the node's extra has an operation that is not understood; once it has ended, remove {0}"
    )]
    UnknownOperation(&'static str),
    /// Other operations use all slots, or this node's. The text names those that are stuck.
    #[error("other hosts are being changed first{0}")]
    NoSlot(String),
}

/// Whether an operation may begin on the node. `slot` is whether there is a slot for it.
pub fn may_start(
    consent: Consent,
    node: &Node,
    slot: Result<(), Obstacle>,
) -> Result<(), Obstacle> {
    may_continue(consent, node, &node.provision_state).and(slot)
}

/// Whether the next request may be sent, in an operation that found the node in the state `from`.
/// It is asked before every request, since the policy may have been lowered.
pub fn may_continue(consent: Consent, node: &Node, from: &str) -> Result<(), Obstacle> {
    if consent.is_paused {
        return Err(Obstacle::Paused);
    }
    check_policy(consent.policy, from)?;
    if node.maintenance {
        Err(Obstacle::Maintenance)
    } else if node.protected {
        Err(Obstacle::Protected)
    } else if node.instance_uuid.is_some() && node.provision_state != "active" {
        Err(Obstacle::Allocated)
    } else {
        check_idle(node)
    }
}

/// Whether `given` allows work on a node that is, or was, in `state`.
pub fn check_policy(given: FirmwarePolicy, state: &str) -> Result<(), Obstacle> {
    let needed = match state {
        "manageable" => FirmwarePolicy::WhenManageable,
        "available" => FirmwarePolicy::WhenIdle,
        "active" => FirmwarePolicy::Always,
        _ => return Err(Obstacle::State(state.to_owned())),
    };
    if given < needed {
        Err(Obstacle::Policy { state: state.to_owned(), needed, given })
    } else {
        Ok(())
    }
}

/// Whether Ironic would accept a request for the node now, be it only a patch.
pub fn check_idle(node: &Node) -> Result<(), Obstacle> {
    if node.is_moving() {
        Err(Obstacle::Busy(node.provision_state.clone()))
    } else if node.reservation.is_some() {
        Err(Obstacle::Locked)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use FirmwarePolicy::*;
    use serde_json::json;

    use super::*;

    const ALWAYS: Consent = Consent { policy: Always, is_paused: false };

    #[test]
    fn each_policy_allows_its_states_and_no_others() {
        let states = ["manageable", "available", "active", "enroll", "clean failed", "rescue"];
        for (policy, allowed) in [
            (Report, &[][..]),
            (WhenManageable, &["manageable"]),
            (WhenIdle, &["manageable", "available"]),
            (Always, &["manageable", "available", "active"]),
        ] {
            let may_start = |state: &&str| {
                let node = Node::example(json!({"provision_state": state}));
                may_start(Consent { policy, ..ALWAYS }, &node, Ok(())).is_ok()
            };
            assert_eq!(Vec::from_iter(states.into_iter().filter(may_start)), allowed, "{policy}");
        }
    }

    #[test]
    fn node_that_someone_else_has_is_neither_started_nor_continued() {
        for (changes, expected) in [
            (json!({}), None),
            (json!({"maintenance": true}), Some(Obstacle::Maintenance)),
            (json!({"provision_state": "active", "protected": true}), Some(Obstacle::Protected)),
            (json!({"instance_uuid": "i"}), Some(Obstacle::Allocated)),
            (json!({"provision_state": "active", "instance_uuid": "i"}), None),
            (json!({"target_provision_state": "active"}), Some(Obstacle::Busy("available".into()))),
            (json!({"reservation": "conductor"}), Some(Obstacle::Locked)),
        ] {
            let node = Node::example(changes.clone());
            assert_eq!(may_start(ALWAYS, &node, Ok(())).err(), expected, "{changes}");
            assert_eq!(may_continue(ALWAYS, &node, "available").err(), expected, "{changes}");
        }
    }

    #[test]
    fn pause_stops_everything_and_a_lack_of_slots_only_a_start() {
        let (node, no_slot) = (Node::example(json!({})), Err(Obstacle::NoSlot(String::new())));
        let paused = Consent { is_paused: true, ..ALWAYS };
        assert_eq!(may_start(paused, &node, Ok(())), Err(Obstacle::Paused));
        assert_eq!(may_continue(paused, &node, "available"), Err(Obstacle::Paused));
        assert_eq!(may_start(ALWAYS, &node, no_slot.clone()), no_slot);
    }

    #[test]
    fn node_taken_from_available_needs_the_policy_for_that_state_until_it_is_back() {
        let node = Node::example(json!({"provision_state": "manageable"}));
        let lowered = Consent { policy: WhenManageable, ..ALWAYS };
        assert_eq!(may_continue(lowered, &node, "manageable"), Ok(()));
        assert!(matches!(may_continue(lowered, &node, "available"), Err(Obstacle::Policy { .. })));
    }
}
