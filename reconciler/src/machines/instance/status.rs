//! Reading a deployment from an object's status, and describing its node there.

use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec, InstanceStatus, Phase};
use openstack_sync_common::model::{Object, PendingWrite, Reason};
use openstack_sync_openstack::Id;

use crate::machines::node::Node;
use crate::machines::slots::Slot;
use crate::resources::Resource;

/// The deployment in an object's stored status.
pub fn stored(object: &Object<InstanceSpec>) -> Option<Deployment> {
    let mut deployment = object.own_status().deployment?;
    // This is stored just before a request is sent, so it is there even after a crash.
    deployment.sent |= object.status.unanswered == Some(PendingWrite::StateChange)
        && matches!(deployment.phase, Phase::Deploying | Phase::Undeploying);
    Some(deployment)
}

/// One that waits for a person, or for a slot, has none. Nor has one that cannot reach OpenStack, until it
/// has sent its request.
pub fn slot_of(object: &Object<InstanceSpec>) -> Option<Slot> {
    let deployment = stored(object).filter(|it| it.phase == Phase::Deploying)?;
    let is_at_work = match object.status.reason()? {
        Reason::Deploying => true,
        Reason::Unavailable => deployment.sent,
        _ => false,
    };
    let cloud = object.status.record.cloud.as_deref().filter(|_| is_at_work)?;
    Some(Slot::new(object, cloud, &Id::parse(&deployment.node)?))
}

/// `node` is the one that the instance holds.
pub fn describe(status: &mut InstanceStatus, node: Option<&Node>) {
    status.node = node.map(|it| it.name().to_owned());
    status.provision_state = node.map(|it| it.provision_state.clone());
    status.power_state = node.and_then(|it| it.power_state.clone());
    status.maintenance = node.map(|it| it.maintenance);
    status.addresses.take_if(|_| node.is_none());
}
