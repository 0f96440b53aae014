//! A node with all the fields that an `IronicNode` can set, and with that object's marker.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::node::{BmcAddress, NodeSpec};
use openstack_sync_openstack::{Collection, Id, Listed};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::machines::node::Node;
use crate::resources::{RawJson, Resource, ResourceSpec, or_default};

/// It is not a host's key, so that both can hold one node.
pub const MARKER_KEY: &str = "_openstack_sync_node";

#[derive(Clone, Debug)]
pub struct WholeNode {
    pub node: Arc<Node>,
    pub fields: Fields,
    /// By the name that a spec has for each, such as `boot`.
    pub interfaces: RawJson<BTreeMap<String, String>>,
    pub bmc: Option<BmcAddress>,
    marker: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Fields {
    pub description: Option<String>,
    pub allocation_uuid: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub traits: BTreeSet<String>,
    driver_info: Option<RawJson<Map>>,
    properties: Option<RawJson<Map>>,
}

impl Fields {
    /// Ironic masks the passwords in it.
    pub fn driver_info(&self) -> Map {
        self.driver_info.as_ref().map(RawJson::get).unwrap_or_default()
    }

    pub fn properties(&self) -> Map {
        self.properties.as_ref().map(RawJson::get).unwrap_or_default()
    }
}

impl WholeNode {
    fn parse(text: &str) -> serde_json::Result<Self> {
        let (node, fields) = (Node::shared(text)?, serde_json::from_str::<Fields>(text)?);
        let all: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
        let interfaces: BTreeMap<_, _> = (all.iter())
            .filter_map(|(key, value)| {
                Some((
                    key.strip_suffix("_interface")?,
                    serde_json::from_str::<String>(value.get()).ok()?,
                ))
            })
            .collect();
        Ok(Self {
            interfaces: serde_json::from_str(&serde_json::to_string(&interfaces)?)?,
            bmc: BmcAddress::of(&node.driver, &fields.driver_info()),
            marker: node
                .extra
                .get()
                .get(MARKER_KEY)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
            node,
            fields,
        })
    }

    /// Whether it may control the machine at `address`. Without a system, a node has the BMC's only one.
    pub fn has_bmc(&self, address: &BmcAddress) -> bool {
        self.bmc.as_ref().is_some_and(|own| {
            own.host == address.host
                && (own.system == address.system
                    || own.system.is_none()
                    || address.system.is_none())
        })
    }
}

/// The search terms of the nodes that may have the BMC at `address`.
pub fn terms_for(address: &BmcAddress) -> Vec<String> {
    match &address.system {
        Some(system) => vec![bmc_term(address, system), bmc_term(address, "only")],
        None => vec![bmc_term(address, "any")],
    }
}

fn bmc_term(address: &BmcAddress, system: &str) -> String {
    format!("BMC {} {system}", address.host)
}

impl<'de> Deserialize<'de> for WholeNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(D::Error::custom)
    }
}

impl Listed for WholeNode {
    const COLLECTION: &'static Collection = Node::COLLECTION;

    fn id(&self) -> &Id {
        &self.node.uuid
    }

    fn size(&self, sent: usize) -> usize {
        let Fields { driver_info, properties, .. } = &self.fields;
        let kept: usize =
            [driver_info, properties].into_iter().flatten().map(|it| it.text().len()).sum();
        self.node.size(sent) + kept
    }
}

impl Resource for WholeNode {
    fn name(&self) -> &str {
        self.node.name()
    }

    fn keys(&self) -> Vec<String> {
        vec![self.name().to_lowercase()]
    }

    fn search_terms(&self) -> Vec<String> {
        let terms = |it: &BmcAddress| {
            [bmc_term(it, "any"), bmc_term(it, it.system.as_deref().unwrap_or("only"))]
        };
        self.bmc.iter().flat_map(terms).collect()
    }

    fn marker_field(&self) -> &str {
        &self.marker
    }

    fn private_to(&self) -> Option<&str> {
        self.node.private_to()
    }
}

impl ResourceSpec for NodeSpec {
    type Resource = WholeNode;

    const NAMES_ARE_UNIQUE: bool = true;
    /// Ironic lets two nodes have one BMC.
    const MAY_BE_DUPLICATED: bool = true;
    const MAY_BE_PRUNED_AS_ORPHAN: bool = false;

    fn lock_name(&self) -> Option<String> {
        Some(format!("BMC {}", self.bmc_address(Map::new())?))
    }
}
