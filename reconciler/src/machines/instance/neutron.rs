//! The networks, subnets and ports that an instance uses, as Neutron shows them.

use std::net::IpAddr;

use openstack_sync_openstack::{Collection, Error, ErrorKind, Id, Listed, Service};
use serde::Deserialize;

use crate::resources::or_default;

#[derive(Clone, Debug, Deserialize)]
pub struct Network {
    pub id: Id,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    pub mtu: Option<u32>,
    pub project_id: String,
    pub shared: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Subnet {
    pub id: Id,
    pub network_id: Id,
    pub project_id: String,
    pub cidr: String,
    pub gateway_ip: Option<IpAddr>,
    pub enable_dhcp: bool,
    pub ipv6_address_mode: Option<String>,
    #[serde(default)]
    pub dns_nameservers: Vec<String>,
    #[serde(default)]
    pub host_routes: Vec<Route>,
    /// Set in a routed network.
    pub segment_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Route {
    pub destination: String,
    pub nexthop: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Port {
    pub id: Id,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    pub network_id: Id,
    pub project_id: String,
    pub mac_address: String,
    pub fixed_ips: Vec<FixedIp>,
    #[serde(default, deserialize_with = "or_default")]
    pub device_id: String,
    /// The UUID of the node that it is bound to. Only an admin sees it.
    #[serde(default, rename = "binding:host_id", deserialize_with = "or_default")]
    pub host: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct FixedIp {
    pub subnet_id: Id,
    pub ip_address: IpAddr,
}

macro_rules! listed {
    ($($type:ty: $plural:literal $singular:literal,)*) => {$(
        impl Listed for $type {
            const COLLECTION: &'static Collection = &Collection::neutron($plural, $singular);

            fn id(&self) -> &Id {
                &self.id
            }
        }
    )*};
}

listed! {
    Network: "networks" "network",
    Subnet: "subnets" "subnet",
    Port: "ports" "port",
}

impl Network {
    pub fn label(&self) -> &str {
        if self.name.is_empty() { self.id.as_str() } else { &self.name }
    }
}

/// For what another resource refers to, so that it is there unless it has just been deleted.
pub async fn get<R: Listed>(id: &Id, neutron: &Service) -> Result<R, Error> {
    let gone = || ErrorKind::Gone.error(format!("Neutron has no {} {id}", R::COLLECTION.singular));
    neutron.get_if_visible(id).await?.ok_or_else(gone)
}
