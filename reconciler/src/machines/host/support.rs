//! The conditions that warn of an old agent or a retired driver, and block nothing. Pure.

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::host::{AgentVersion, HostSpec};
use openstack_sync_common::model::ConditionStatus;

use crate::machines::node::Node;
use crate::runtime::NewCondition;

pub const AGENT_SUPPORTED: &str = "AgentSupported";
pub const DRIVER_SUPPORTED: &str = "DriverSupported";

/// Hardware types that Ironic has removed, by its release notes. Their interfaces have their
/// names, or start with them. `redfish` replaces them all.
const REMOVED: &[&str] = &[
    "ibmc",
    "xclarity",
    "ilo",
    "ilo5",
    "irmc",
    "snmp",
    "oneview",
    "cisco-ucs-managed",
    "cisco-ucs-standalone",
];

pub fn agent(spec: &HostSpec, node: &Node) -> NewCondition {
    let reported = node.driver_internal_info.agent_version.as_str();
    let version = |text: &str| text.parse::<AgentVersion>().ok();
    let (status, reason, message) = match (reported, spec.minimum_agent_version.as_deref()) {
        (None, _) => {
            (ConditionStatus::Unknown, "NotReported", "no agent has reported from this node".into())
        }
        (Some(reported), Some(_)) if version(reported).is_none() => (
            ConditionStatus::Unknown,
            "NotReported",
            format!("{} is not a version", quote(reported)),
        ),
        (Some(reported), Some(least)) if version(reported) < version(least) => (
            ConditionStatus::False,
            "TooOld",
            format!(
                "agent {} is older than {}; rebuild the node's ramdisk",
                quote(reported),
                quote(least)
            ),
        ),
        _ => (ConditionStatus::True, "Supported", String::new()),
    };
    NewCondition { kind: AGENT_SUPPORTED, status, reason, message }
}

pub fn driver(node: &Node) -> NewCondition {
    let interfaces = [
        ("bios", &node.bios_interface),
        ("boot", &node.boot_interface),
        ("inspect", &node.inspect_interface),
        ("management", &node.management_interface),
        ("power", &node.power_interface),
        ("raid", &node.raid_interface),
        ("vendor", &node.vendor_interface),
    ];
    let retired: Vec<_> = match REMOVED.contains(&&*node.driver) {
        true => vec![format!("Ironic has removed the hardware type {}; use redfish", node.driver)],
        false => interfaces
            .into_iter()
            .filter_map(|(interface, name)| retired_interface(interface, name.as_deref()?))
            .collect(),
    };
    let (status, reason) = if retired.is_empty() {
        (ConditionStatus::True, "Supported")
    } else {
        (ConditionStatus::False, "Retired")
    };
    NewCondition { kind: DRIVER_SUPPORTED, status, reason, message: retired.join(". ") }
}

fn retired_interface(interface: &str, name: &str) -> Option<String> {
    let replaced_by_generic_redfish = matches!(interface, "bios" | "power" | "vendor");
    let (what_happened, replacement) = match name {
        "idrac" | "idrac-wsman" => {
            ("removed", if replaced_by_generic_redfish { "redfish" } else { "idrac-redfish" })
        }
        "idrac-redfish" if replaced_by_generic_redfish => ("deprecated", "redfish"),
        _ if REMOVED.contains(&name.split('-').next()?) => {
            ("removed", if interface == "boot" { "redfish-virtual-media" } else { "redfish" })
        }
        _ => return None,
    };
    Some(format!(
        "Ironic has {what_happened} the {interface} interface {}; use {replacement}",
        name.escape_debug()
    ))
}
