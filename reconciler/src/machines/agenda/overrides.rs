//! The node's record of the values that have won over a profile's, and of the profiles that hold another back.
//!
//! In a rebuilt cluster a profile may be applied before the manifest that overrides it. Without this
//! record it would reboot the machine, and the override would then reboot it again.

use std::collections::BTreeSet;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::host::Values;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::machines::bios::{BiosDiff, Change};
use crate::machines::node::Node;

const OVERRIDES_KEY: &str = "_openstack_sync_overrides";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    /// The UID of the host that had them. For that host, one that is gone was removed on purpose.
    host: String,
    values: Values,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    profiles: BTreeSet<String>,
}

impl Overrides {
    pub fn read(node: &Node) -> Self {
        let stored =
            node.extra.mentions(OVERRIDES_KEY).then(|| node.extra.get().remove(OVERRIDES_KEY));
        stored.flatten().and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    /// Names what a profile's `changes` must wait for, since this host has not been given it yet.
    /// `is_retried` is a person's word that it will not come.
    pub fn missing(
        &self,
        host_uid: &str,
        diff: &BiosDiff,
        changes: &[&Change],
        is_retried: bool,
    ) -> Option<String> {
        if self.host == host_uid || is_retried {
            return None;
        }
        let value = changes.iter().find_map(|Change { name, .. }| {
            let value = self.values.get(name).filter(|it| diff.wanted.get(name) != Some(it))?;
            Some(format!("{} = {}", quote(name), quote(value)))
        });
        let profile = self.profiles.difference(&diff.profiles).next();
        value.or(profile.map(|it| format!("the IronicHostProfile {}", quote(it))))
    }

    /// What the node is to record, if that differs.
    pub fn updated(&self, host_uid: &str, diff: &BiosDiff, is_retried: bool) -> Option<Self> {
        let (values, profiles) = (diff.overrides.clone(), diff.holding_back.clone());
        let mut new = Self { host: host_uid.to_owned(), values, profiles };
        // The profile that they override may be yet to come too.
        let has_all = self.values.iter().all(|(name, value)| new.values.get(name) == Some(value))
            && self.profiles.is_subset(&diff.profiles);
        if self.host != host_uid && !is_retried && !has_all {
            new.host = self.host.clone();
            new.values.extend(self.values.clone());
            new.profiles.extend(self.profiles.clone());
        }
        (new != *self && !(new.is_empty() && self.is_empty())).then_some(new)
    }

    pub fn write(&self, extra: &mut Map) {
        extra.remove(OVERRIDES_KEY);
        extra.extend((!self.is_empty()).then(|| (OVERRIDES_KEY.to_owned(), json!(self))));
    }

    fn is_empty(&self) -> bool {
        self.values.is_empty() && self.profiles.is_empty()
    }
}
