//! A node's port: its fields and its rules.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, quote, suggestion};
use crate::rules::text::{
    MAX_TEXT_LENGTH, check_length, check_required, warn_of_4_byte_characters,
};

const LINK_KEYS: [&str; 7] = [
    "switch_id",
    "port_id",
    "switch_info",
    "hostname",
    "network_type",
    "vtep-logical-switch",
    "vtep-physical-switch",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// The NIC's MAC address.
    pub address: String,
    /// The physical network that it is cabled to; 1 to 64 characters. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_network: Option<String>,
    /// Whether the machine may boot from it. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pxe_enabled: Option<bool>,
    /// Its switch port, with Ironic's keys: `switch_id`, `port_id` and `switch_info`. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_link_connection: Option<BTreeMap<String, String>>,
}

impl Port {
    pub(super) fn normalise(&mut self, path: &Path, findings: &mut Findings) {
        if let Some(address) = mac_address(&self.address) {
            findings.normalise_field(path.key("address"), &mut self.address, address);
        }
        if let Some(id) =
            self.local_link_connection.as_mut().and_then(|link| link.get_mut("switch_id"))
        {
            let canonical = switch_id(id).unwrap_or_else(|| id.clone());
            findings.normalise_field(
                path.key("localLinkConnection").key("switch_id"),
                id,
                canonical,
            );
        }
    }

    pub(super) fn validate(&self, path: &Path, findings: &mut Findings) {
        if mac_address(&self.address).is_none() {
            let text = format!(
                "{} is not a MAC address; give one such as \"52:54:00:12:34:56\"",
                quote(&self.address)
            );
            findings.fault(path.key("address"), text);
        }
        if let Some(network) = &self.physical_network {
            check_required(path.key("physicalNetwork"), network, 64, "", findings);
            warn_of_4_byte_characters(path.key("physicalNetwork"), network, findings);
        }
        if let Some(link) = &self.local_link_connection {
            check_link(&path.key("localLinkConnection"), link, findings);
        }
    }
}

fn check_link(path: &Path, link: &BTreeMap<String, String>, findings: &mut Findings) {
    for (key, value) in link {
        check_length(path.key(key), value, MAX_TEXT_LENGTH, "", findings);
        let text = match key.as_str() {
            "switch_id" if switch_id(value).is_none() => {
                format!(
                    "{} is not a MAC address or a datapath id; a switch's name goes into switch_info",
                    quote(value)
                )
            }
            "network_type" if !["managed", "unmanaged"].contains(&&**value) => {
                format!("{} is not supported; use managed or unmanaged", quote(value))
            }
            key if LINK_KEYS.contains(&key) => continue,
            key => match suggestion(key, LINK_KEYS) {
                hint if hint.is_empty() => {
                    format!("Ironic refuses this key; use {}", LINK_KEYS.join(", "))
                }
                hint => format!("Ironic refuses this key{hint}"),
            },
        };
        findings.fault(path.key(key), text);
    }
    let has = |key| link.contains_key(key);
    let is_whole =
        has("port_id") && (has("switch_id") || has("hostname") || has("vtep-logical-switch"));
    if has("vtep-logical-switch") != has("vtep-physical-switch") {
        findings.fault(
            path.clone(),
            "has only one of vtep-logical-switch and vtep-physical-switch; give both",
        );
    } else if !is_whole
        && !link.is_empty()
        && link.get("network_type").is_none_or(|it| it != "unmanaged")
    {
        findings.fault(path.clone(), "is not complete; give switch_id and port_id");
    }
}

/// As Ironic stores it, from any of the ways in which vendors print one.
fn mac_address(text: &str) -> Option<String> {
    let groups: Vec<_> = text.trim().split([':', '-', '.']).collect();
    let digits = groups.concat().to_lowercase();
    let is_one = digits.len() == 12
        && digits.bytes().all(|b| b.is_ascii_hexdigit())
        && groups.iter().all(|group| group.len() % 2 == 0 && group.len() == groups[0].len());
    is_one.then(|| (0..6).map(|n| &digits[n * 2..][..2]).collect::<Vec<_>>().join(":"))
}

/// A MAC address, or an OpenFlow datapath id.
fn switch_id(text: &str) -> Option<String> {
    let is_datapath = text.len() == 16 && text.bytes().all(|b| b.is_ascii_hexdigit());
    mac_address(text).or_else(|| is_datapath.then(|| text.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mac_address_is_read_in_each_vendors_form() {
        for text in ["52:54:00:AB:CD:EF", "52-54-00-ab-cd-ef", "5254.00ab.cdef", " 525400abcdef"] {
            assert_eq!(mac_address(text).unwrap(), "52:54:00:ab:cd:ef");
        }
        for text in ["", "52:54:00:ab:cd", "5:254:00:ab:cd:ef", "52:54:00:ab:cd:eg", "éééééé"]
        {
            assert_eq!(mac_address(text), None, "{text}");
        }
    }
}
