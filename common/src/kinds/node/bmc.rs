//! A node's BMC: its fields, the entries of `driver_info` that they stand for, and when two are one.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::base::json::{Map, describe};
use crate::base::{Findings, Path, quote};
use crate::rules::references::check_secret_name;
use crate::rules::text::{MAX_TEXT_LENGTH, check_characters, check_length};

const IPMI_PORT: u16 = 623;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bmc {
    /// For Redfish a URL, such as `https://bmc.example.com`. For IPMI, `host` or `host:port`.
    pub address: String,
    /// The machine's path in Redfish, such as `/redfish/v1/Systems/1`. Unset: the BMC's only system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_id: Option<String>,
    /// A Secret with the keys `username` and `password`, and the label `send-to-ironic`. Unset: the
    /// node's login is left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials_ref: Option<SecretRef>,
    /// Whether Ironic checks the Redfish BMC's certificate. Unset: left as it is; Ironic's default is true.
    #[serde(rename = "verifyCA", skip_serializing_if = "Option::is_none")]
    pub verify_ca: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretRef {
    /// A Secret in this object's namespace.
    pub secret_name: String,
}

/// How Ironic talks to a BMC. Its name starts the keys in `driver_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Protocol {
    Redfish,
    Ipmi,
}

impl Protocol {
    pub fn of_driver(driver: &str) -> Option<Self> {
        match driver {
            "redfish" | "idrac" => Some(Self::Redfish),
            "ipmi" | "intel-ipmi" => Some(Self::Ipmi),
            _ => None,
        }
    }

    /// A key of `driver_info`, such as `redfish_password` for `password`.
    pub fn key(self, name: &str) -> String {
        format!("{self}_{name}")
    }

    /// `address` as a URL. Ironic takes one without a scheme for HTTPS.
    fn url(self, address: &str) -> Option<Url> {
        let url = match self {
            Self::Redfish if address.contains("://") => address.to_owned(),
            Self::Redfish => format!("https://{address}"),
            Self::Ipmi if address.parse::<std::net::Ipv6Addr>().is_ok() => {
                format!("ipmi://[{address}]")
            }
            Self::Ipmi => format!("ipmi://{address}"),
        };
        Url::parse(&url).ok().filter(Url::has_host)
    }
}

impl Bmc {
    /// The entries of `driver_info` that the fields stand for, apart from the login. A null is an entry
    /// that must be absent.
    pub fn driver_info(&self, protocol: Protocol) -> Map {
        let entries = match protocol {
            Protocol::Redfish => {
                let verify = self.verify_ca.map(|it| ("verify_ca", json!(it)));
                [("address", json!(self.address)), ("system_id", json!(self.system_id))]
                    .into_iter()
                    .chain(verify)
                    .collect()
            }
            Protocol::Ipmi => {
                let port = protocol.url(&self.address).and_then(|url| url.port());
                let host =
                    port.and(self.address.rsplit_once(':')).map_or(&*self.address, |it| it.0);
                vec![("address", json!(host.trim_matches(['[', ']']))), ("port", json!(port))]
            }
        };
        entries.into_iter().map(|(name, value)| (protocol.key(name), value)).collect()
    }

    /// The fields that a node's `driver_info` already equals. `None` if it has no address.
    pub fn from_driver_info(protocol: Protocol, info: &Map) -> Option<Self> {
        let get = |name| info.get(&protocol.key(name));
        let mut address = get("address")?.as_str()?.to_owned();
        if let Some(port) = get("port").filter(|_| protocol == Protocol::Ipmi).and_then(as_text) {
            address = if address.contains(':') {
                format!("[{address}]:{port}")
            } else {
                format!("{address}:{port}")
            };
        }
        let system_id = get("system_id").and_then(as_text);
        Some(Self {
            address,
            system_id,
            credentials_ref: None,
            verify_ca: get("verify_ca").and_then(Value::as_bool),
        })
    }

    pub(super) fn validate(&self, protocol: Protocol, findings: &mut Findings) {
        let path = Path::field("bmc");
        self.validate_address(protocol, path.key("address"), findings);
        if let Some(SecretRef { secret_name }) = &self.credentials_ref {
            check_secret_name(path.key("credentialsRef").key("secretName"), secret_name, findings);
        }
        let given =
            [("systemId", self.system_id.is_some()), ("verifyCA", self.verify_ca.is_some())];
        for (field, _) in given.into_iter().filter(|it| it.1 && protocol == Protocol::Ipmi) {
            findings.fault(path.key(field), "means nothing to IPMI; remove it");
        }
        let Some(id) = self.system_id.as_ref().filter(|_| protocol == Protocol::Redfish) else {
            return;
        };
        check_length(path.key("systemId"), id, MAX_TEXT_LENGTH, "", findings);
        check_characters(
            path.key("systemId"),
            id,
            |c| c.is_ascii_graphic(),
            "write it as in a URL",
            findings,
        );
        if !id.to_lowercase().contains("systems/") {
            let text = format!(
                "{} is not a system's path; give one such as /redfish/v1/Systems/1",
                quote(id)
            );
            findings.fault(path.key("systemId"), text);
        }
    }

    fn validate_address(&self, protocol: Protocol, path: Path, findings: &mut Findings) {
        let address = &self.address;
        if address.contains('@') {
            return findings
                .fault(path, "has a login in it; put that into the Secret of credentialsRef");
        }
        check_length(path.clone(), address, MAX_TEXT_LENGTH, "", findings);
        let is_plain = |url: &Url| {
            ["http", "https", "ipmi"].contains(&url.scheme())
                && (url.scheme() == "ipmi") == (protocol == Protocol::Ipmi)
                && (url.query(), url.fragment()) == (None, None)
                && address.chars().all(|c| c.is_ascii_graphic())
        };
        let remedy = match (protocol, protocol.url(address).filter(is_plain)) {
            (Protocol::Redfish, Some(url)) if url.path().to_lowercase().contains("/systems") => {
                "move the part from /redfish on to systemId"
            }
            (Protocol::Redfish, Some(_)) => return,
            (Protocol::Redfish, None) => "give a URL such as https://bmc.example.com",
            (Protocol::Ipmi, Some(url)) if url.path().is_empty() => return,
            (Protocol::Ipmi, _) => "give host or host:port",
        };
        let shown = describe(&address.as_str().into());
        findings.fault(path, format!("{shown} is not the address of a BMC; {remedy}"));
    }
}

/// Which machine a node controls, however its `driver_info` spells that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BmcAddress {
    /// With the port, unless that is the protocol's usual one.
    pub host: String,
    /// Where one BMC has several machines: the Redfish system, or the target of an IPMI bridge.
    pub system: Option<String>,
}

impl BmcAddress {
    /// `None` for a driver that we do not know, and for a node without an address.
    pub fn of(driver: &str, driver_info: &Map) -> Option<Self> {
        let protocol = Protocol::of_driver(driver)?;
        let Bmc { address, system_id, .. } = Bmc::from_driver_info(protocol, driver_info)?;
        let url = protocol.url(&address)?;
        let port = url.port().filter(|port| protocol == Protocol::Redfish || *port != IPMI_PORT);
        let host = url.host_str()?.trim_end_matches('.').to_lowercase();
        // A proxy may tell BMCs apart by the start of the path.
        let prefix = url.path().split("/redfish").next().unwrap_or_default().trim_end_matches('/');
        let bridge = ["target_channel", "target_address"]
            .map(|it| driver_info.get(&protocol.key(it)).and_then(as_text));
        let system = match bridge {
            [Some(channel), Some(target)] => Some(format!("{channel}/{target}")),
            _ => system_id.map(|id| id.trim_matches('/').to_owned()),
        };
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        Some(Self {
            host: format!("{host}{port}{prefix}"),
            system: system.map(|it| it.to_lowercase()),
        })
    }
}

impl Display for BmcAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.host.escape_debug())?;
        self.system.iter().try_for_each(|system| write!(f, "/{}", system.escape_debug()))
    }
}

/// Ironic takes a number in `driver_info` with or without quotes.
fn as_text(value: &Value) -> Option<String> {
    let text = value.as_str().map(str::to_owned).or_else(|| Some(value.as_number()?.to_string()));
    text.filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(driver: &str, info: Value) -> String {
        BmcAddress::of(driver, info.as_object().unwrap()).unwrap().to_string()
    }

    #[test]
    fn spellings_of_one_bmc_are_one_address() {
        for url in ["bmc", "https://BMC.:443/", "http://bmc:80", "https://me:pw@bmc/redfish/v1"] {
            let info =
                json!({"redfish_address": url, "redfish_system_id": "/redfish/v1/Systems/A/"});
            assert_eq!(address("idrac", info), "bmc/redfish/v1/systems/a", "{url}");
        }
        assert_eq!(
            address("redfish", json!({"redfish_address": "proxy:8000/u12/"})),
            "proxy:8000/u12"
        );
        assert_eq!(address("ipmi", json!({"ipmi_address": "BMC", "ipmi_port": "623"})), "bmc");
        let blade =
            json!({"ipmi_address": "a", "ipmi_target_channel": 7, "ipmi_target_address": "0x72"});
        assert_eq!(address("ipmi", blade), "a/7/0x72");
    }

    #[test]
    fn ipmi_address_is_split_for_ironic_and_joined_again() {
        for (given, host, port) in [
            ("10.0.0.7", "10.0.0.7", None),
            ("bmc:6230", "bmc", Some(6230)),
            ("fd00::7", "fd00::7", None),
            ("[fd00::7]:6230", "fd00::7", Some(6230)),
        ] {
            let bmc = Bmc {
                address: given.into(),
                system_id: None,
                credentials_ref: None,
                verify_ca: None,
            };
            let info = bmc.driver_info(Protocol::Ipmi);
            assert_eq!(json!(info), json!({"ipmi_address": host, "ipmi_port": port}));
            assert_eq!(Bmc::from_driver_info(Protocol::Ipmi, &info), Some(bmc));
        }
    }
}
