//! A subnet pool as Neutron shows it.

use std::collections::BTreeSet;

use openstack_sync_common::kinds::subnet_pool::PYTHON_TAG;
use openstack_sync_openstack::{Collection, Id, Listed};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::resources::{Resource, or_default};

pub type Tags = BTreeSet<String>;

#[derive(Clone, Debug, Deserialize)]
pub struct SubnetPool {
    pub id: Id,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    pub prefixes: Vec<String>,
    pub ip_version: u8,
    #[serde(deserialize_with = "number")]
    pub min_prefixlen: i64,
    #[serde(deserialize_with = "number")]
    pub default_prefixlen: i64,
    #[serde(deserialize_with = "number")]
    pub max_prefixlen: i64,
    pub is_default: bool,
    pub shared: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub project_id: String,
    pub address_scope_id: Option<Id>,
    #[serde(default)]
    pub tags: Tags,
    pub revision_number: Option<u64>,
}

/// A length is a number in the answer to a PUT, and a string in all others.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let value = Value::deserialize(deserializer)?;
    value
        .as_i64()
        .or_else(|| value.as_str()?.parse().ok())
        .ok_or_else(|| de::Error::custom("not a length"))
}

impl SubnetPool {
    pub fn lengths(&self) -> [i64; 3] {
        [self.min_prefixlen, self.default_prefixlen, self.max_prefixlen]
    }
}

impl Listed for SubnetPool {
    const COLLECTION: &'static Collection = &Collection::neutron("subnetpools", "subnetpool");

    fn id(&self) -> &Id {
        &self.id
    }

    fn revision(&self) -> Option<u64> {
        self.revision_number
    }
}

impl Resource for SubnetPool {
    fn name(&self) -> &str {
        &self.name
    }

    fn marker_field(&self) -> &str {
        &self.description
    }

    fn has_python_marker(&self) -> bool {
        self.tags.contains(PYTHON_TAG)
    }

    fn project(&self) -> Option<&str> {
        Some(&self.project_id)
    }

    fn private_to(&self) -> Option<&str> {
        self.project().filter(|_| !self.shared)
    }
}
