//! Reading an enrolment from an object's status, and describing its node there.

use openstack_sync_common::kinds::node::{Enrolment, Level, NodeSpec, Phase};
use openstack_sync_common::model::{Object, PendingWrite, Reason};
use openstack_sync_openstack::Id;

use crate::machines::enrolment;
use crate::machines::node::Node;
use crate::machines::slots::Slot;
use crate::runtime::Pass;

/// The enrolment in an object's stored status.
pub fn stored(object: &Object<NodeSpec>) -> Option<Enrolment> {
    let mut enrolment = object.own_status().enrollment?;
    // This is stored just before a request is sent, so it is there even after a crash.
    if object.status.unanswered == Some(PendingWrite::StateChange)
        && enrolment.phase == Phase::Pending
    {
        enrolment.phase = Phase::Sent;
    }
    Some(enrolment)
}

/// An object that is paused leaves its slot to others. So does one that cannot reach Ironic, until it has
/// sent something.
pub fn slot_of(object: &Object<NodeSpec>) -> Option<Slot> {
    let enrolment = stored(object).filter(|it| match object.status.reason() {
        Some(Reason::Enrolling) => it.is_under_way(),
        Some(Reason::Paused) => false,
        _ => it.is_sent(),
    })?;
    Some(Slot::new(object, object.status.record.cloud.as_deref()?, &Id::parse(&enrolment.node)?))
}

pub fn describe(pass: &mut Pass<'_, NodeSpec>, node: &Node) {
    // No move leads back to `enroll`, so a node that is there has never been further.
    let is_same_node =
        pass.object.status.record.has_id(node.uuid.as_str()) && node.provision_state != "enroll";
    let status = &mut pass.status;
    let earlier = status.reached.filter(|_| is_same_node).unwrap_or(Level::Enrolled);
    status.reached = Some(earlier.max(enrolment::reached(node)));
    status.provision_state = Some(node.provision_state.clone());
    status.power_state.clone_from(&node.power_state);
    status.maintenance = Some(node.maintenance);
}
