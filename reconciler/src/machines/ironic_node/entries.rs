//! Which of a node's traits, ports and free-form entries are ours. Pure.
//!
//! The list is kept in the node's `extra`, so that `plan` and a rebuilt cluster know it too.

use std::collections::BTreeSet;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::node::NodeSpec;
use serde::{Deserialize, Serialize};

pub const ENTRIES_KEY: &str = "_openstack_sync_node_entries";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entries {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub traits: BTreeSet<String>,
    /// By their MAC addresses.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub ports: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub driver_info: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub properties: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub extra: BTreeSet<String>,
    /// The name of the Secret with the BMC's login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
}

impl Entries {
    pub fn of_spec(spec: &NodeSpec) -> Self {
        let keys = |map: &Option<Map>| map.iter().flat_map(Map::keys).cloned().collect();
        Self {
            traits: spec.traits().iter().cloned().collect(),
            ports: spec.ports().iter().map(|it| it.address.clone()).collect(),
            driver_info: keys(&spec.driver_info),
            properties: keys(&spec.properties),
            extra: keys(&spec.extra),
            login: spec.login_secret().map(str::to_owned),
        }
    }

    pub fn of_extra(extra: &Map) -> Self {
        extra.get(ENTRIES_KEY).and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }
}
