//! The `OS_*` variables, as the `openstack` command takes them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::login::AUTH_KEYS;

/// These, and those for `auth`, override an entry of a file. Any other counts only without one.
const OVERRIDING: [&str; 7] =
    ["auth_type", "region_name", "interface", "cacert", "cert", "key", "service_provider"];

/// These choose an entry or a file, or concern the `openstack` command alone.
const NOT_KEYS: [&str; 5] =
    ["cloud", "cloud_name", "client_config_file", "client_secure_file", "profile"];

/// The variables that are set, by the keys that they stand for. The reconciler's has none.
#[derive(Default)]
pub struct Environment {
    keys: BTreeMap<String, String>,
    is_command_line: bool,
}

impl Environment {
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let as_key = |(name, value): (String, String)| {
            let key = name.strip_prefix("OS_")?.to_lowercase();
            (!value.is_empty() && !NOT_KEYS.contains(&&*key)).then_some((key, value))
        };
        Self { keys: variables.into_iter().filter_map(as_key).collect(), is_command_line: true }
    }

    /// Whether the variables name a cloud by themselves, as those of an `openrc` file do.
    pub fn is_an_entry(&self) -> bool {
        ["auth_url", "auth_type"].iter().any(|key| self.keys.contains_key(*key))
    }

    /// The entry that the variables make.
    pub(super) fn as_entry(&self) -> Value {
        json!(self.keys)
    }

    pub(super) fn is_command_line(&self) -> bool {
        self.is_command_line
    }

    pub(super) fn region(&self) -> Option<&str> {
        self.keys.get("region_name").map(String::as_str)
    }

    /// The keys and values that replace those of an entry.
    pub(super) fn overrides(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.keys.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        all.filter(|(key, _)| OVERRIDING.contains(key) || AUTH_KEYS.contains(key))
    }

    /// For a message about an entry: the variables that changed it, if any did.
    pub(super) fn describe(&self) -> String {
        let name = |(key, _): (&str, _)| format!("OS_{}", key.to_uppercase());
        match self.overrides().map(name).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => names,
            names => format!(", with {names}"),
        }
    }
}
