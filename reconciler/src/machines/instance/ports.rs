//! The Neutron ports of a deployment, and their attachment to its node.
//!
//! Neutron lets no client choose a port's id, and takes any number of one name. So each port names its
//! allocation in its description, and is looked for before it is created.

use std::net::IpAddr;

use openstack_sync_common::kinds::instance::{Address, Deployment};
use openstack_sync_openstack::{Call, Error, Id, Listed, Service};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::neutron::{self, Network, Port};
use crate::machines::node::Node;

pub enum WantedPort {
    Existing(Port),
    New(NewPort),
}

pub struct NewPort {
    pub network: Id,
    pub subnet: Option<Id>,
    pub address: Option<IpAddr>,
    /// In a routed network, a port gets its address only once it has a host.
    pub is_routed: bool,
}

pub fn description(allocation: &str) -> String {
    format!("Created by openstack-sync for the Ironic allocation {allocation}")
}

/// The ports that were created for a deployment, and still exist.
pub async fn created_for(deployment: &Deployment, neutron: &Service) -> Result<Vec<Port>, Error> {
    let description = description(&deployment.allocation);
    let mut ports = neutron.find::<Port>(&[("description", &description)]).await?;
    // They are about to be deleted, so this does not rest on the filter alone.
    ports.retain(|it| it.description == description);
    for id in deployment.ports.iter().filter_map(|it| Id::parse(it)) {
        if ports.iter().all(|it| it.id != id) {
            ports.extend(neutron.get_if_visible(&id).await?);
        }
    }
    Ok(ports)
}

pub async fn create(
    name: &str,
    new: &NewPort,
    deployment: &Deployment,
    neutron: &Service,
) -> Result<Port, Error> {
    let mut port = json!({
        "name": name, "description": description(&deployment.allocation),
        "network_id": new.network, "binding:vnic_type": "baremetal",
    });
    let subnet = new.subnet.iter().map(|it| ("subnet_id", json!(it)));
    let fixed: Value = subnet.chain(new.address.map(|it| ("ip_address", json!(it)))).collect();
    if fixed != json!({}) {
        port["fixed_ips"] = json!([fixed]);
    }
    if new.is_routed {
        port["binding:host_id"] = json!(deployment.node);
    }
    neutron.create(port).await
}

/// The ids of the ports that are attached to the node.
pub async fn attached(node: &Node, ironic: &Service) -> Result<Vec<Id>, Error> {
    #[derive(Deserialize)]
    struct Vif {
        id: String,
    }
    #[derive(Deserialize)]
    struct Vifs {
        vifs: Vec<Vif>,
    }
    let call =
        Call { below: &["vifs"], ..Call::new(Method::GET, Node::COLLECTION, Some(node.id())) };
    let Vifs { vifs } = ironic.send(&call).await?.json()?;
    Ok(vifs.iter().filter_map(|it| Id::parse(&it.id)).collect())
}

/// Whether the node has port groups, which Ironic prefers to single ports when it attaches one.
pub async fn has_bonds(node: &Node, ironic: &Service) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Groups {
        portgroups: Vec<IgnoredAny>,
    }
    let call = Call {
        below: &["portgroups"],
        ..Call::new(Method::GET, Node::COLLECTION, Some(node.id()))
    };
    Ok(!ironic.send(&call).await?.json::<Groups>()?.portgroups.is_empty())
}

pub async fn attach(port: &Id, node: &Node, ironic: &Service) -> Result<(), Error> {
    let call = Call::new(Method::POST, Node::COLLECTION, Some(node.id()));
    ironic.send(&Call { below: &["vifs"], body: Some(json!({"id": port})), ..call }).await.map(drop)
}

pub async fn detach(port: &Id, node: &Node, ironic: &Service) -> Result<(), Error> {
    let call = Call::new(Method::DELETE, Node::COLLECTION, Some(node.id()));
    ironic.send(&Call { below: &["vifs", port.as_str()], ..call }).await.map(drop)
}

/// The addresses of these ports, in their order. One that has been deleted has none.
pub async fn addresses(ids: &[Id], neutron: &Service) -> Result<Vec<Address>, Error> {
    let mut addresses = Vec::new();
    for id in ids {
        let Some(port) = neutron.get_if_visible::<Port>(id).await? else { continue };
        addresses.extend(addresses_of(&port, &neutron::get(&port.network_id, neutron).await?));
    }
    Ok(addresses)
}

pub fn addresses_of(port: &Port, network: &Network) -> Vec<Address> {
    let address = |ip: IpAddr| Address { network: network.label().into(), ip: ip.to_string() };
    port.fixed_ips.iter().map(|it| address(it.ip_address)).collect()
}
