//! What the status of an `IronicNode` says of its steps. Pure.

use openstack_sync_common::base::shorten;
use openstack_sync_common::kinds::node::{Enrolment, Level, Step};
use openstack_sync_common::model::PREFIX;

use crate::machines::enrolment;
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;

pub fn progress(enrolment: Option<&Enrolment>, node: &Node) -> String {
    let doing = match enrolment
        .filter(|it| it.is_under_way())
        .map(|it| (enrolment::request(it), it.is_recovery()))
    {
        None => "",
        Some((_, true)) => "recovering from the failure; ",
        Some((Step::Manage, _)) => "Ironic logs in to the BMC; ",
        Some((Step::Inspect, _)) => "the machine is being inspected; ",
        Some((Step::Provide, _)) => "the machine is being made available; ",
    };
    format!("{doing}the node is {}", node.provision_state)
}

pub fn blocked(obstacle: &Obstacle, level: Level) -> String {
    match obstacle {
        Obstacle::NoSlot { .. } => "other nodes are being enrolled first (--max-enrolling)".into(),
        obstacle => format!("the node is to become {level}, but {obstacle}"),
    }
}

/// It leads with the cause, and ends with the way out.
pub fn failed(enrolment: &Enrolment, node: &Node) -> String {
    let why = shorten(enrolment.error.as_deref().unwrap_or_default(), 800);
    let step = enrolment.step.unwrap_or(Step::Manage);
    let change = match step {
        _ if enrolment.goal.is_empty() => "",
        Step::Manage => "correct spec.bmc or its Secret, or ",
        _ => "correct the spec, or ",
    };
    format!(
        "{why}; the node is {}. The step {step} waits for you; to go on, {change}give this object a new value of the annotation {PREFIX}retry",
        node.provision_state
    )
}

pub fn stays(node: &Node, level: Level) -> String {
    format!(
        "someone else has moved the node, so it stays {}, and is not brought to {level}; do that by hand",
        node.provision_state
    )
}
