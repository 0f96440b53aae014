//! The one place that decides whether a machine may be disturbed. Pure.

use openstack_sync_common::base::{ObjectKey, quote};
use openstack_sync_common::kinds::host::{FailedValue, FirmwarePolicy};
use openstack_sync_common::model::{PREFIX, Reason};

use super::node::Node;
use super::rollout::{Hold, RolloutId};
use crate::runtime::Stall;

/// What the object that asks allows.
#[derive(Clone, Copy, Debug)]
pub struct Consent {
    pub policy: FirmwarePolicy,
    pub is_paused: bool,
}

/// A reason to wait. Its text completes a sentence in a status.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Obstacle {
    #[error("the host or its HostFirmwareSettings is paused")]
    Paused,
    /// No policy allows work in this provision state.
    #[error("the node is {0}")]
    State(String),
    #[error(
        "a change that starts from {state} takes firmwarePolicy {needed}, and this host has {given}"
    )]
    Policy { state: String, needed: FirmwarePolicy, given: FirmwarePolicy },
    #[error(
        "a change that starts from {state} takes the policy {needed}, and {rollout} has {given}"
    )]
    RolloutPolicy {
        state: String,
        needed: FirmwarePolicy,
        rollout: RolloutId,
        given: FirmwarePolicy,
    },
    /// With the word that is missing.
    #[error("this host's annotation {PREFIX}allow does not list {0}")]
    NotAllowed(&'static str),
    /// The host is ready to start, and its profile or its run is not.
    #[error("{0}")]
    Rollout(Hold),
    #[error("the profile or the run has been deleted, or is no longer for this host")]
    RolloutGone,
    /// Settings that do not fit the BIOS.
    #[error("{0}")]
    Invalid(String),
    /// Profiles of one priority that disagree.
    #[error("{0}")]
    Conflict(String),
    /// What this node or this Ironic cannot do.
    #[error("{0}")]
    Unsupported(String),
    #[error("the node's BIOS has not been read; see the host's status")]
    FirmwareNotReady,
    #[error("the node has none of the runbook's traits ({0}); add one to it")]
    LacksTraits(String),
    /// With the value.
    #[error(
        "the node records that {0} once overrode a profile, and this host has not had that; apply the \
         manifest that has it, or if none does, give this host a new value of the annotation {PREFIX}retry"
    )]
    OverrideMissing(String),
    /// With whose they are.
    #[error("the values that differ are also those of {0}, which carries them out")]
    Covered(String),
    #[error(
        "that has failed here before; correct the profile, or give it or this host a new value of the annotation {PREFIX}retry"
    )]
    FailedBefore,
    #[error("another change has failed or stopped on this host; see its status")]
    OtherFailure,
    #[error("the IronicNode {0} has yet to put back what the inspection overwrote; see its status")]
    NodeNotRestored(ObjectKey),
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
    /// The text is the key in `extra`.
    #[error(
        "an IronicNode is enrolling the node; if there is none, remove {0} from the node's extra"
    )]
    Enrolling(&'static str),
    #[error("an IronicHost is changing the node's BIOS, or has failed to; see its status")]
    HostAtWork,
    #[error("waitForHost is set, and {0}")]
    HostNotReady(String),
    #[error("the node does not equal the spec yet")]
    NotSynced,
    /// With that node's name and id.
    #[error("{0} has the same BMC; delete one of the two nodes")]
    SameBmc(String),
    /// Other operations use all slots, or this node's. `stuck` names those that make no progress.
    #[error("other hosts are being changed first{stuck}")]
    NoSlot { hosts: Vec<String>, stuck: String },
    /// Some of the values to send. There is at least one.
    #[error(
        "{}; change the value, or to send it here all the same, give this host a new value of the \
         annotation {PREFIX}retry",
        describe(.0)
    )]
    FailedValues(Vec<FailedValue>),
    /// The hosts that have failed.
    #[error(
        "no change starts while the number of failed hosts is {} (--max-firmware-failures); for one of \
         {}, change the value if it is wrong, and set the annotation {PREFIX}retry",
        .0.len(),
        .0[..(.0.len().min(MAX_NAMED))].join(", ")
    )]
    Halted(Vec<String>),
}

/// Whether it takes a person to remove what blocks a host. `reason` is [`Obstacle::reason`], or the
/// reason of a host that has not come to its work.
pub fn stall_for(reason: &str) -> Stall {
    match reason {
        "Policy"
        | "NotAllowed"
        | "LacksTraits"
        | "OverrideMissing"
        | "Protected"
        | "UnknownOperation"
        | "FailedBefore"
        | "OtherFailure"
        | "FailedValues"
        | "MaxFirmwareFailures"
        | "Halted"
        | "RunbookEdited"
        | "SameBmc"
        | "Deleted" => Stall::IfItLasts,
        other if other.parse().is_ok_and(|it: Reason| Stall::from(it) != Stall::No) => {
            Stall::IfItLasts
        }
        _ => Stall::No,
    }
}

/// How many hosts or values a status names.
const MAX_NAMED: usize = 10;

fn describe(values: &[FailedValue]) -> String {
    let describe = |FailedValue { setting, value, host, .. }: &FailedValue| {
        format!("{} = {} has failed on {host}", quote(setting), quote(value))
    };
    values.iter().take(MAX_NAMED).map(describe).collect::<Vec<_>>().join(", ")
}

impl Obstacle {
    /// One word for it.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Rollout(hold) => hold.into(),
            Self::RolloutPolicy { .. } => "Policy",
            Self::NoSlot { .. } => "MaxFirmwareApplies",
            Self::Halted(_) => "MaxFirmwareFailures",
            other => other.into(),
        }
    }

    /// Whether the host only waits for its turn.
    pub fn is_turn(&self) -> bool {
        matches!(self, Self::Rollout(..) | Self::NoSlot { .. } | Self::Halted(_) | Self::Locked)
    }

    /// Some of the hosts that are in the way.
    pub fn hosts(&self) -> Vec<String> {
        let mut hosts = match self {
            Self::NoSlot { hosts, .. } | Self::Halted(hosts) => hosts.clone(),
            Self::FailedValues(values) => values.iter().map(|it| it.host.clone()).collect(),
            _ => Vec::new(),
        };
        hosts.sort();
        hosts.dedup();
        hosts.truncate(MAX_NAMED);
        hosts
    }
}

/// What the operations on other machines allow.
#[derive(Clone, Debug)]
pub struct Fleet {
    /// Whether earlier failures allow sending the values.
    pub failures: Result<(), Obstacle>,
    /// Whether there is a slot for the operation.
    pub slot: Result<(), Obstacle>,
    /// Whether the node may go back to `available`.
    pub pool: Result<(), Obstacle>,
}

impl Fleet {
    /// Nothing is under way, and nothing has failed.
    pub const IDLE: Self = Self { failures: Ok(()), slot: Ok(()), pool: Ok(()) };
}

/// Whether an operation may begin on the node.
pub fn may_start(consent: Consent, node: &Node, fleet: &Fleet) -> Result<(), Obstacle> {
    may_continue(consent, node, &node.provision_state)?;
    fleet.failures.clone().and(fleet.slot.clone())
}

/// Whether the next request may be sent, in an operation that found the node in the state `from`.
/// It is asked before every request, since the policy may have been lowered.
pub fn may_continue(consent: Consent, node: &Node, from: &str) -> Result<(), Obstacle> {
    if consent.is_paused {
        return Err(Obstacle::Paused);
    }
    check_policy(consent.policy, from)?;
    check_free(node, from)
}

/// Whether nobody else has the node. An enrolment asks only this, since `enrollUntil` is its consent.
pub fn check_free(node: &Node, from: &str) -> Result<(), Obstacle> {
    let is_allocated = node.instance_uuid.is_some() && from != "active";
    match check_holder_may_move(node) {
        Ok(()) | Err(Obstacle::Busy(_) | Obstacle::Locked) if is_allocated => {
            Err(Obstacle::Allocated)
        }
        checked => checked,
    }
}

/// The same for the instance that the node is allocated to.
pub fn check_holder_may_move(node: &Node) -> Result<(), Obstacle> {
    if node.maintenance {
        Err(Obstacle::Maintenance)
    } else if node.protected {
        Err(Obstacle::Protected)
    } else {
        check_idle(node)
    }
}

/// Whether `given` allows work on a node that is, or was, in `state`.
pub fn check_policy(given: FirmwarePolicy, state: &str) -> Result<(), Obstacle> {
    let needed =
        FirmwarePolicy::needed_for(state).ok_or_else(|| Obstacle::State(state.to_owned()))?;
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
                may_start(Consent { policy, ..ALWAYS }, &node, &Fleet::IDLE).is_ok()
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
            assert_eq!(may_start(ALWAYS, &node, &Fleet::IDLE).err(), expected, "{changes}");
            assert_eq!(
                may_continue(ALWAYS, &node, &node.provision_state).err(),
                expected,
                "{changes}"
            );
        }
    }

    #[test]
    fn only_an_obstacle_that_a_person_must_remove_stalls() {
        let (state, policy) = ("active".to_owned(), FirmwarePolicy::Report);
        let lasting = [
            Obstacle::Policy { state, needed: FirmwarePolicy::Always, given: policy },
            Obstacle::NotAllowed("runs"),
            Obstacle::LacksTraits(String::new()),
            Obstacle::OverrideMissing(String::new()),
            Obstacle::Protected,
            Obstacle::SameBmc(String::new()),
            Obstacle::UnknownOperation(""),
            Obstacle::FailedBefore,
            Obstacle::OtherFailure,
            Obstacle::FailedValues(Vec::new()),
            Obstacle::Halted(Vec::new()),
            Obstacle::Unsupported(String::new()),
            Obstacle::Rollout(Hold::Halted(0)),
            Obstacle::Rollout(Hold::RunbookEdited),
        ];
        let passing = [
            Obstacle::NoSlot { hosts: Vec::new(), stuck: String::new() },
            Obstacle::Maintenance,
            Obstacle::Paused,
            Obstacle::State("inspecting".into()),
            Obstacle::Rollout(Hold::Canaries),
        ];
        for (obstacles, stall) in [(&lasting[..], Stall::IfItLasts), (&passing, Stall::No)] {
            obstacles.iter().for_each(|it| assert_eq!(stall_for(it.reason()), stall, "{it:?}"));
        }
    }

    #[test]
    fn pause_stops_everything_and_the_fleet_only_a_start() {
        let node = Node::example(json!({}));
        let paused = Consent { is_paused: true, ..ALWAYS };
        assert_eq!(may_start(paused, &node, &Fleet::IDLE), Err(Obstacle::Paused));
        assert_eq!(may_continue(paused, &node, "available"), Err(Obstacle::Paused));
        let no = Err(Obstacle::Halted(vec!["ns/a".into()]));
        for fleet in [
            Fleet { slot: no.clone(), ..Fleet::IDLE },
            Fleet { failures: no.clone(), ..Fleet::IDLE },
        ] {
            assert_eq!(may_start(ALWAYS, &node, &fleet), no);
        }
    }

    #[test]
    fn node_taken_from_available_needs_the_policy_for_that_state_until_it_is_back() {
        let node = Node::example(json!({"provision_state": "manageable"}));
        let lowered = Consent { policy: WhenManageable, ..ALWAYS };
        assert_eq!(may_continue(lowered, &node, "manageable"), Ok(()));
        assert!(matches!(may_continue(lowered, &node, "available"), Err(Obstacle::Policy { .. })));
    }
}
