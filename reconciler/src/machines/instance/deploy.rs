//! Making an allocated node ready, and asking Ironic to deploy it. Each step first looks whether it has been
//! taken, so a pass that was cut short is simply made again.

use std::time::Instant;

use openstack_sync_common::kinds::instance::{Deployment, Image};
use openstack_sync_common::model::Spec;
use openstack_sync_openstack::{Error, ErrorKind, Id, Service};
use serde_json::json;

use super::job::{Checked, Job};
use super::needs::Needs;
use super::network_data::{self, Link};
use super::neutron::{self, Port};
use super::ports::{self, WantedPort};
use super::records::{self, Record};
use super::{config_drive, instance_info, nics};
use crate::machines::node::Node;
use crate::machines::sender;
use crate::resources::extra;
use crate::runtime::Abort;

/// Why the request has not been accepted.
pub enum Stop {
    /// The same would happen again, so the deployment has failed.
    Refused(String),
    Other(Abort),
}

/// `deployment` gains the ports that are created, also if a later step fails.
pub async fn run(
    job: &mut Job<'_, '_>,
    deployment: &mut Deployment,
    image: &Image,
    node: &Node,
) -> Result<(), Stop> {
    let checked = job
        .check(image, Some((&deployment.allocation, &deployment.node)), job.pass.changed_at)
        .await;
    let Checked { services, needs, user_data } = checked.map_err(|it| Stop::Other(it.into()))?;
    if !records::has(node, &deployment.allocation) {
        describe_image(job, deployment, &needs, node).await?;
    }
    let mut network_data = None;
    if let Some(neutron) = &services.neutron {
        let ids = attach_ports(job, deployment, &needs.ports, node, neutron).await?;
        let links = read_links(&ids, neutron).await?;
        let addresses = links.iter().flat_map(|it| ports::addresses_of(&it.port, &it.network));
        (job.pass.status.addresses, job.memory.addresses_read_at) =
            (Some(addresses.collect()), Some(Instant::now()));
        // Only Ironic knows how to describe a bond.
        if !ports::has_bonds(node, &job.cloud.service).await? {
            network_data = Some(network_data::build(&links));
        }
    }
    let drive = config_drive::build(job.spec, node, user_data, network_data);
    Ok(sender::deploy(drive, node, &job.cloud).await?)
}

/// The same patch records the deployment on the node.
async fn describe_image(
    job: &Job<'_, '_>,
    deployment: &Deployment,
    needs: &Needs,
    node: &Node,
) -> Result<(), Error> {
    let (hostname, Deployment { allocation, goal, .. }) = (job.spec.identity(), deployment.clone());
    let path = format!("extra/{}", records::key(&hostname));
    let mut patch = vec![extra::set(&path, json!(Record { hostname, allocation, goal }))];
    patch.push(extra::set("instance_info", instance_info::build(job.spec, &needs.source, node)));
    job.cloud.update(node, patch.into()).await.map(drop)
}

/// Gives the port of each NIC.
async fn attach_ports(
    job: &Job<'_, '_>,
    deployment: &mut Deployment,
    wanted: &[WantedPort],
    node: &Node,
    neutron: &Service,
) -> Result<Vec<Id>, Error> {
    let ironic = &job.cloud.service;
    let (mut created, attached) =
        (ports::created_for(deployment, neutron).await?, ports::attached(node, ironic).await?);
    // Of two for one NIC, one is from a create that arrived late. It is deleted once the server runs.
    created.sort_by_key(|it| !attached.contains(&it.id));
    let mut ids = Vec::new();
    for (n, wanted) in wanted.iter().enumerate() {
        let name = format!("{}-{n}", job.spec.hostname);
        let id = match (wanted, created.iter().find(|it| it.name == name)) {
            (WantedPort::Existing(port), _) | (_, Some(port)) => port.id.clone(),
            (WantedPort::New(new), None) => {
                ports::create(&name, new, deployment, neutron).await?.id
            }
        };
        if matches!(wanted, WantedPort::New(_)) && !deployment.ports.contains(&id.to_string()) {
            deployment.ports.push(id.to_string());
        }
        if !attached.contains(&id) {
            // Ironic would attach one port to two nodes.
            let _lock = job.cloud.lock_name::<Node>(&format!("port {id}")).await;
            if matches!(wanted, WantedPort::Existing(_))
                && let Some(other) = nics::holder(&id, &job.cloud, Instant::now()).await?
                && other != node.uuid
            {
                return Err(ErrorKind::InUse
                    .error(format!("the port {id} has just been attached to node {other}")));
            }
            ports::attach(&id, node, ironic).await?;
        }
        ids.push(id);
    }
    Ok(ids)
}

async fn read_links(ids: &[Id], neutron: &Service) -> Result<Vec<Link>, Error> {
    let mut links = Vec::new();
    for id in ids {
        let (port, mut subnets) = (neutron::get::<Port>(id, neutron).await?, Vec::new());
        for address in &port.fixed_ips {
            subnets.push(neutron::get(&address.subnet_id, neutron).await?);
        }
        links.push(Link { network: neutron::get(&port.network_id, neutron).await?, port, subnets });
    }
    Ok(links)
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        if sender::is_refusal(&error) {
            // The remedy for the call is not that for the deployment.
            let why = error.message.rsplit_once("); ").map(|(why, _)| format!("{why})"));
            Self::Refused(why.unwrap_or(error.message))
        } else {
            Self::Other(error.into())
        }
    }
}
