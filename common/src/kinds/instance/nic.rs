//! The Neutron ports of an instance.

use std::collections::HashMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, quote};
use crate::rules::text::{MAX_TEXT_LENGTH, check_count, check_required};

pub(super) const MAX_NICS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nic {
    /// The name or UUID of the network to create a port on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// The name or UUID of the subnet to take the port's address from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subnet: Option<String>,
    /// The port's address. Unset: Neutron chooses one.
    #[serde(rename = "fixedIP", skip_serializing_if = "Option::is_none")]
    pub fixed_ip: Option<String>,
    /// The name or UUID of a port that exists, in place of the other fields. It is never deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<String>,
}

pub(super) fn normalise(nics: &mut [Nic], findings: &mut Findings) {
    for (index, nic) in nics.iter_mut().enumerate() {
        let Some(text) = &mut nic.fixed_ip else { continue };
        let Ok(address) = text.parse::<IpAddr>() else { continue };
        let path = Path::field("nics").index(index).key("fixedIP");
        findings.normalise_field(path, text, address.to_string());
    }
}

pub(super) fn validate(nics: &[Nic], findings: &mut Findings) {
    let (list, mut seen) = (Path::field("nics"), HashMap::new());
    check_count(list.clone(), nics.len(), MAX_NICS, findings);
    for (index, nic @ Nic { network, subnet, fixed_ip, port }) in nics.iter().enumerate() {
        let path = list.index(index);
        for (field, name) in [("network", network), ("subnet", subnet), ("port", port)] {
            let Some(name) = name else { continue };
            check_required(path.key(field), name, MAX_TEXT_LENGTH, "", findings);
        }
        if port.is_some() && [network, subnet, fixed_ip].iter().any(|it| it.is_some()) {
            findings.fault(path.clone(), "has a port, which has its own address; give only port");
        } else if [network, subnet, port].iter().all(|it| it.is_none()) {
            findings.fault(path.clone(), "needs a network, a subnet or a port");
        }
        if let Some(text) = fixed_ip.as_ref().filter(|it| it.parse::<IpAddr>().is_err()) {
            let text = format!("{} is not an IP address; give one, without a prefix", quote(text));
            findings.fault(path.key("fixedIP"), text);
        }
        let Some((field, text)) = nic.exclusive() else { continue };
        let first = *seen.entry(text.clone()).or_insert(index);
        if first != index {
            findings.fault(
                path.key(field),
                format!("{text} is in {} too; change one", list.index(first)),
            );
        }
    }
}

impl Nic {
    /// What only one NIC of a cloud can have, as its field and in words.
    pub(super) fn exclusive(&self) -> Option<(&'static str, String)> {
        if let Some(port) = &self.port {
            return Some(("port", format!("the port {}", quote(port))));
        }
        let (address, place) =
            (self.fixed_ip.as_ref()?, self.network.as_ref().or(self.subnet.as_ref())?);
        Some(("fixedIP", format!("the address {} on {}", quote(address), quote(place))))
    }
}
