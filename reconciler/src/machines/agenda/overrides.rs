//! The node's record of the values that have won over a profile's.
//!
//! In a rebuilt cluster a profile may be applied before the manifest that overrides it. Without this
//! record it would reboot the machine, and the override would then reboot it again.

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::host::Values;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::machines::bios::BiosDiff;
use crate::machines::node::Node;

const OVERRIDES_KEY: &str = "_openstack_sync_overrides";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    /// The UID of the host that had them. For that host, one that is gone was removed on purpose.
    host: String,
    values: Values,
}

impl Overrides {
    pub fn read(node: &Node) -> Self {
        let stored =
            node.extra.mentions(OVERRIDES_KEY).then(|| node.extra.get().remove(OVERRIDES_KEY));
        stored.flatten().and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    /// The recorded values that this host has not been given yet. `is_retried` is a person's word that
    /// they will not come.
    pub fn missing(&self, host_uid: &str, diff: &BiosDiff, is_retried: bool) -> Values {
        let mut missing = self.values.clone();
        missing.retain(|name, value| {
            self.host != host_uid && !is_retried && diff.wanted.get(name) != Some(value)
        });
        missing
    }

    /// What the node is to record, if that differs.
    pub fn updated(&self, host_uid: &str, diff: &BiosDiff, is_retried: bool) -> Option<Self> {
        let mut new = Self { host: host_uid.to_owned(), values: diff.overrides.clone() };
        // The profile that they override may be yet to come too.
        if self.host != host_uid
            && !is_retried
            && self.values.iter().any(|(name, value)| new.values.get(name) != Some(value))
        {
            new = Self {
                host: self.host.clone(),
                values: new.values.into_iter().chain(self.values.clone()).collect(),
            };
        }
        (new != *self && !(new.values.is_empty() && self.values.is_empty())).then_some(new)
    }

    pub fn write(&self, extra: &mut Map) {
        extra.remove(OVERRIDES_KEY);
        extra.extend((!self.values.is_empty()).then(|| (OVERRIDES_KEY.to_owned(), json!(self))));
    }
}
