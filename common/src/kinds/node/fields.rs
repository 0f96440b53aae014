//! The rules for a node's interfaces, traits and free-form fields.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::json::{self, Map, describe};
use crate::base::secrets::{self, MASK, is_secret_name};
use crate::base::{Findings, Path, suggestion};
use crate::model::EXTRA_KEY;
use crate::rules::ironic::{self, MAX_TRAITS};
use crate::rules::text::{MAX_TEXT_LENGTH, check_count, check_required};

/// Each is a node's field with `_interface` added.
pub const INTERFACES: [&str; 13] = [
    "bios",
    "boot",
    "console",
    "deploy",
    "firmware",
    "inspect",
    "management",
    "network",
    "power",
    "raid",
    "rescue",
    "storage",
    "vendor",
];

/// The most ports, and the most entries of one free-form field. Their names are listed in `extra`.
pub(super) const MAX_ENTRIES: usize = 100;
/// What that list, the markers and the records of operations can take in `extra`.
const OURS_IN_EXTRA: usize = 45_000;
const MAX_KEY: usize = 64;

/// The keys of `driver_info` that `spec.bmc` sets.
const KEYS_OF_BMC: [&str; 8] = [
    "redfish_address",
    "redfish_system_id",
    "redfish_username",
    "redfish_password",
    "ipmi_address",
    "ipmi_port",
    "ipmi_username",
    "ipmi_password",
];

/// Whether a patch can set this key alone. For any other, the whole field would have to be written back,
/// over what others have changed since, and with Ironic's mask in place of a password.
pub fn is_plain_key(key: &str) -> bool {
    (1..=MAX_KEY).contains(&key.len())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Whether `spec.driverInfo` may have this entry.
pub fn is_free_in_driver_info(key: &str, value: &Value) -> bool {
    is_plain_key(key) && !KEYS_OF_BMC.contains(&key) && !is_secret(key, value)
}

fn is_secret(key: &str, value: &Value) -> bool {
    is_secret_name(key)
        || key.ends_with("_key")
        || json::leaves(value).any(|leaf| leaf.as_str().is_some_and(|text| text.contains(MASK)))
        || !secrets::redact(&Path::default(), &mut json!({key: value})).is_empty()
}

pub(super) fn check_interfaces(interfaces: &BTreeMap<String, String>, findings: &mut Findings) {
    for (interface, name) in interfaces {
        let path = Path::field("interfaces").key(interface);
        if INTERFACES.contains(&&**interface) {
            check_required(path, name, MAX_TEXT_LENGTH, "", findings);
            continue;
        }
        let hint = match suggestion(interface.trim_end_matches("_interface"), INTERFACES) {
            hint if hint.is_empty() => format!("; use one of {}", INTERFACES.join(", ")),
            hint => hint,
        };
        findings.fault(path, format!("is not an interface{hint}"));
    }
}

pub(super) fn check_traits(traits: &[String], findings: &mut Findings) {
    check_count(Path::field("traits"), traits.len(), MAX_TRAITS, findings);
    for (index, name) in traits.iter().enumerate() {
        ironic::check_trait(Path::field("traits").index(index), name, findings);
    }
}

pub(super) fn check_driver_info(info: &Map, findings: &mut Findings) {
    let path = Path::field("driverInfo");
    check_entries(&path, info, 2000, findings);
    for (key, value) in info {
        if KEYS_OF_BMC.contains(&&**key) {
            findings.fault(
                path.key(key),
                "is set through spec.bmc and its credentialsRef; move it there",
            );
        } else if is_secret(key, value) {
            let text = "holds a secret, which anyone who can read this object could see; remove it, and set it in Ironic";
            findings.fault(path.key(key), text);
        }
    }
}

pub(super) fn check_properties(properties: &Map, findings: &mut Findings) {
    let path = Path::field("properties");
    check_entries(&path, properties, 2000, findings);
    let is_count =
        |it: &Value| it.is_u64() || it.as_str().is_some_and(|text| text.parse::<u64>().is_ok());
    for key in ["local_gb", "memory_mb"] {
        if let Some(value) = properties.get(key).filter(|it| !is_count(it)) {
            findings.fault(
                path.key(key),
                format!("{} does not fit; give a whole number from 0", describe(value)),
            );
        }
    }
}

pub(super) fn check_extra(extra: &Map, findings: &mut Findings) {
    let path = Path::field("extra");
    check_entries(&path, extra, OURS_IN_EXTRA, findings);
    for key in extra.keys().filter(|key| key.starts_with(EXTRA_KEY)) {
        findings.fault(
            path.key(key),
            format!("keys that start with {EXTRA_KEY} hold our markers; remove it"),
        );
    }
}

fn check_entries(path: &Path, map: &Map, spare: usize, findings: &mut Findings) {
    check_count(path.clone(), map.len(), MAX_ENTRIES, findings);
    ironic::check_field(path.clone(), map, spare, findings);
    for key in map.keys().filter(|key| !is_plain_key(key)) {
        let text =
            format!("Ironic cannot change such a key by itself; use 1 to {MAX_KEY} of A-Za-z0-9_-");
        findings.fault(path.key(key), text);
    }
}
