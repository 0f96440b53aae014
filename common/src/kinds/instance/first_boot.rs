//! What goes into an instance's config drive: its host name, keys, users and user data.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::Map;
use crate::base::{Findings, Path, is_dns_label, quote};
use crate::rules::ironic;
use crate::rules::references::{check_secret_key, check_secret_name};
use crate::rules::text::{check_characters, check_count, check_required};

const MAX_KEYS: usize = 100;
/// An RSA certificate of 16,384 bits is shorter.
const MAX_KEY_BYTES: usize = 16_384;
const MAX_USERS: usize = 50;
/// A port's name is this and a number, within Neutron's 255 characters.
const MAX_HOSTNAME: usize = 250;
/// The entries of the meta data that come from other fields, or from the node.
const OWN_META_DATA: [&str; 4] = ["hostname", "name", "public_keys", "uuid"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct User {
    /// The login name: up to 32 of `A-Za-z0-9._-`, starting with a letter or `_`.
    pub name: String,
    /// Whether the user may run anything with sudo, without a password. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sudo: Option<bool>,
    /// Whether the user is in the group `wheel`. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admin: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserDataRef {
    /// A Secret in this object's namespace, with the label `send-to-ironic`.
    pub secret_name: String,
    /// The key that has the user data. Default: `user-data`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl UserDataRef {
    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or("user-data")
    }

    pub(super) fn validate(&self, findings: &mut Findings) {
        let path = Path::field("userDataRef");
        check_secret_name(path.key("secretName"), &self.secret_name, findings);
        check_secret_key(path.key("key"), self.key(), findings);
    }
}

pub(super) fn check_hostname(name: &str, findings: &mut Findings) {
    let (path, mut faults) = (Path::field("hostname"), Findings::default());
    ironic::check_name(path.clone(), name, &mut faults);
    let is_host_name =
        name.len() <= MAX_HOSTNAME && name.to_lowercase().split('.').all(is_dns_label);
    if !faults.has_faults() && !is_host_name {
        let text = format!(
            "{} is not a host name; use letters, digits and inner hyphens, up to 63 between two dots and {MAX_HOSTNAME} in all",
            quote(name)
        );
        faults.fault(path, text);
    }
    findings.extend(faults);
}

/// A YAML block ends in a newline, and so does a `.pub` file.
pub(super) fn normalise_keys(keys: &mut [String], findings: &mut Findings) {
    for (index, key) in keys.iter_mut().enumerate().filter(|(_, it)| it.trim() != *it) {
        *key = key.trim().to_owned();
        let text = "is stored without the white space at its ends; write it so";
        findings.warn(Path::field("sshKeys").index(index), text);
    }
}

/// No message quotes a key, which may be a private one.
pub(super) fn check_keys(keys: &[String], findings: &mut Findings) {
    check_count(Path::field("sshKeys"), keys.len(), MAX_KEYS, findings);
    for (index, key) in keys.iter().enumerate() {
        let words: Vec<_> = key.split_ascii_whitespace().collect();
        // Options may come first. The encoded key starts with the length of its type's name.
        let is_key = |pair: &[&str]| {
            ["ssh-", "ecdsa-", "sk-"].iter().any(|it| pair[0].starts_with(it))
                && pair[1].starts_with("AAAA")
        };
        let breaks_line = |c: char| {
            c.is_control() && c != '\t'
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
        };
        let fault = if key.contains("PRIVATE KEY") {
            "is a private key; give the public one, and replace this pair if it has reached Git"
                .into()
        } else if key.len() > MAX_KEY_BYTES {
            format!("has {} bytes; the limit is {MAX_KEY_BYTES}, so shorten it", key.len())
        } else if key.contains(breaks_line) {
            "has a line break or a control character; give one key for each entry, on one line"
                .into()
        } else if !words.windows(2).any(is_key) {
            "is not an SSH public key; give the line of a .pub file, such as ssh-ed25519 AAAA..."
                .to_owned()
        } else {
            continue;
        };
        findings.fault(Path::field("sshKeys").index(index), fault);
    }
}

pub(super) fn check_users(users: &[User], findings: &mut Findings) {
    let mut seen = HashSet::new();
    check_count(Path::field("users"), users.len(), MAX_USERS, findings);
    for (index, User { name, .. }) in users.iter().enumerate() {
        let path = Path::field("users").index(index).key("name");
        check_required(path.clone(), name, 32, "", findings);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        check_characters(path.clone(), name, allowed, "use only A-Za-z0-9._-", findings);
        if name.starts_with(|c: char| c.is_ascii_digit() || ".-".contains(c)) {
            findings.fault(path, format!("{} must start with a letter or _", quote(name)));
        } else if !seen.insert(name) {
            findings.fault(path, format!("{} is given twice; remove one", quote(name)));
        }
    }
}

pub(super) fn check_meta_data(entries: &Map, findings: &mut Findings) {
    let path = Path::field("metaData");
    for key in OWN_META_DATA.iter().filter(|key| entries.contains_key(**key)) {
        findings.fault(path.key(key), "comes from hostname, sshKeys or the node; remove it");
    }
    ironic::check_field(path, entries, 0, findings);
}
