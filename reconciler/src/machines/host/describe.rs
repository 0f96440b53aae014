//! What a host's status says of its node, and of its annotation `retry`.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{HostSpec, RetrySeen, Step};

use super::support;
use crate::machines::node::Node;
use crate::runtime::{Pass, timestamp};

pub const NO_BIOS: &str = "the node's BIOS interface is no-bios, so its BIOS cannot be read or changed; \
                           set it with: openstack baremetal node set --bios-interface redfish";

pub fn node(pass: &mut Pass<'_, HostSpec>, node: &Node) {
    if node.has_no_bios() && pass.status.bios_interface != node.bios_interface {
        pass.warn("NoBiosInterface", NO_BIOS.into());
    }
    let status = &mut pass.status;
    status.node_name = Some(node.name.clone()).filter(|name| !name.is_empty());
    status.provision_state = Some(node.provision_state.clone());
    status.power_state.clone_from(&node.power_state);
    status.traits.clone_from(&node.traits);
    status.traits.sort();
    status.maintenance = Some(node.maintenance);
    status.bios_interface.clone_from(&node.bios_interface);
    status.agent_version = node.driver_internal_info.agent_version.as_str().map(str::to_owned);
    status.step = node.step().map(|name| {
        let known = status.step.take().filter(|step| step.name == name);
        known.unwrap_or_else(|| Step { name, since: timestamp(Timestamp::now()) })
    });
    if let Ok(spec) = &pass.object.spec {
        pass.conditions = vec![support::agent(spec, node), support::driver(node)];
    }
}

/// Records a new value of `retry`. Returns when it got its value, unless the host was created with it.
pub fn retry(pass: &mut Pass<'_, HostSpec>) -> Option<Timestamp> {
    RetrySeen::update(&mut pass.status.retry, &pass.object, Timestamp::now());
    RetrySeen::time(pass.status.retry.as_ref())
}
