//! A port as Ironic shows it.

use std::collections::BTreeMap;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::node;
use openstack_sync_openstack::{Collection, Id, Listed, Microversion};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::resources::{RawJson, Resource, or_default};

#[derive(Debug, Deserialize)]
pub struct Port {
    pub uuid: Id,
    pub address: String,
    pub node_uuid: Id,
    pub portgroup_uuid: Option<String>,
    pxe_enabled: Option<bool>,
    physical_network: Option<String>,
    local_link_connection: Option<RawJson<Map>>,
    #[serde(default, deserialize_with = "or_default")]
    internal_info: InternalInfo,
}

/// Ironic keeps each Neutron port that is attached under a key that ends in `vif_port_id`.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Map")]
struct InternalInfo {
    has_vif: bool,
}

impl From<Map> for InternalInfo {
    fn from(info: Map) -> Self {
        Self { has_vif: info.keys().any(|key| key.ends_with("vif_port_id")) }
    }
}

impl Listed for Port {
    const COLLECTION: &'static Collection = &Collection::ironic("ports", Microversion(1, 43));

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for Port {
    fn name(&self) -> &str {
        &self.address
    }

    fn keys(&self) -> Vec<String> {
        vec![self.address.clone(), self.node_uuid.to_string()]
    }
}

impl Port {
    pub fn has_vif(&self) -> bool {
        self.internal_info.has_vif
    }

    /// In the form that a spec has.
    pub fn export(&self) -> node::Port {
        let link = self.local_link_connection.as_ref().map(RawJson::get).unwrap_or_default();
        node::Port {
            address: self.address.clone(),
            physical_network: self.physical_network.clone(),
            pxe_enabled: self.pxe_enabled,
            local_link_connection: BTreeMap::deserialize(Value::from(link))
                .ok()
                .filter(|it| !it.is_empty()),
        }
    }

    /// Each field that `wanted` sets and that differs, with its present and its wanted value.
    pub fn differences(&self, wanted: &node::Port) -> Vec<(&'static str, Value, Value)> {
        let link = self.local_link_connection.as_ref().map(RawJson::get).unwrap_or_default();
        let present = [json!(self.physical_network), json!(self.pxe_enabled), link.into()];
        let all =
            fields(wanted).into_iter().zip(present).map(|((name, to), from)| (name, from, to));
        all.filter(|(_, from, to)| !to.is_null() && from != to).collect()
    }
}

/// The fields that a spec can set, by Ironic's names. Null is unset.
pub fn fields(port: &node::Port) -> [(&'static str, Value); 3] {
    [
        ("physical_network", json!(port.physical_network)),
        ("pxe_enabled", json!(port.pxe_enabled)),
        ("local_link_connection", json!(port.local_link_connection)),
    ]
}
