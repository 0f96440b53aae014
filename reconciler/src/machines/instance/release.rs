//! Deleting what a deployment has left: its ports, and its allocation if Ironic has not.

use std::time::Instant;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::instance::Deployment;
use openstack_sync_common::model::PendingWrite;
use openstack_sync_openstack::{Api, Error, Id};
use serde_json::{Value, json};

use super::allocation::Allocation;
use super::job::Job;
use super::{ports, records};
use crate::machines::node::Node;
use crate::machines::{gate, sender};
use crate::resources::{Resource, extra};

/// The keys of a node's `extra` in which Metalsmith lists its ports.
const CREATED_BY_METALSMITH: &str = "metalsmith_created_ports";
const ATTACHED_BY_METALSMITH: &str = "metalsmith_attached_ports";

/// `held` is the allocation, if it still has the node, on which nothing is deployed then. Returns false while a
/// request that got no answer may still leave something behind, or reach the node's next user.
pub async fn run(
    job: &mut Job<'_, '_>,
    deployment: &Deployment,
    held: Option<&Allocation>,
) -> Result<bool, Error> {
    let node = job.read::<Node>(&deployment.node, Instant::now()).await?;
    let mut attached = match &node {
        Some(node) => ports::attached(node, &job.cloud.service).await?,
        None => Vec::new(),
    };
    if let Some(node) = node.as_ref().filter(|_| held.is_some()) {
        for port in attached.drain(..) {
            ports::detach(&port, node, &job.cloud.service).await?;
        }
    }
    let mut kept = Vec::new();
    if !job.spec.nics().is_empty() || !deployment.ports.is_empty() {
        let neutron = job.connect(Api::Neutron).await?;
        for port in ports::created_for(deployment, &neutron).await? {
            // In maintenance, a node or its allocation can be deleted while the server runs.
            let is_another = |it: &String| {
                !it.is_empty()
                    && (node.is_none() || ![&deployment.node, &deployment.allocation].contains(&it))
            };
            if attached.contains(&port.id) || is_another(&port.host) || is_another(&port.device_id)
            {
                kept.push(port.id.to_string());
            } else {
                neutron.delete(&port).await?;
            }
        }
    }
    let expected = job.pass.writes.still_expected();
    if expected.is_some_and(|it| held.is_some() || it > PendingWrite::Change) {
        return Ok(false);
    }
    if let Some((allocation, node)) = held.zip(node.as_ref()) {
        if node.has_instance_info {
            job.cloud.update(&**node, json!([extra::set("instance_info", json!({}))])).await?;
        }
        job.cloud.delete(allocation).await?;
    }
    if !kept.is_empty() {
        job.pass.warn(
            "PortsKept",
            format!("kept the ports {}, which are still in use", kept.join(", ")),
        );
    }
    if let Some(node) = node.filter(|it| it.provision_state == "error") {
        let note = format!(
            "Ironic could not tear down node {}, and its server may still run; see its history",
            node.title()
        );
        job.pass.warn("NodeFailed", note);
    }
    Ok(true)
}

/// Adds the ports that Metalsmith has created for an adopted server, so that they go with it.
pub async fn note_metalsmiths_ports(
    job: &Job<'_, '_>,
    deployment: &mut Deployment,
    node: &Node,
) -> Result<(), Error> {
    let Some(Value::Array(created)) = node.extra.get().remove(CREATED_BY_METALSMITH) else {
        return Ok(());
    };
    let attached = ports::attached(node, &job.cloud.service).await?;
    let own = attached.iter().map(Id::to_string).filter(|id| created.contains(&json!(id)));
    deployment.ports.extend(Vec::from_iter(own.filter(|id| !deployment.ports.contains(id))));
    Ok(())
}

/// The last change to the node's `extra` before a deleted object's server is undeployed. Ironic takes none
/// while it cleans the node.
pub async fn forget_server(job: &Job<'_, '_>, node: &Node) -> Result<(), Error> {
    if gate::check_idle(node).is_err() {
        return Ok(());
    }
    let edit = |extra: &mut Map| {
        records::write(extra, &job.spec.hostname, None);
        extra.retain(|key, _| key != CREATED_BY_METALSMITH && key != ATTACHED_BY_METALSMITH);
    };
    sender::edit_extra(node, &job.cloud, edit).await.map(drop)
}

/// Removes the records of this server's deployments from the nodes that take a patch now.
pub async fn forget_records(job: &mut Job<'_, '_>, own_node: &str) -> Result<(), Error> {
    for id in job.pass.status.recorded_on.clone().unwrap_or_default() {
        match forget_record(job, &id).await {
            Ok(true) => {
                job.pass.status.recorded_on.iter_mut().for_each(|all| all.retain(|it| *it != id))
            }
            Err(error) if id == own_node => return Err(error),
            // It is another's node by now, and the next resync tries again.
            _ => {}
        }
    }
    job.pass.status.recorded_on.take_if(|it| it.is_empty());
    Ok(())
}

/// Returns whether the record is gone.
async fn forget_record(job: &Job<'_, '_>, node: &str) -> Result<bool, Error> {
    let (node, hostname) = (job.read::<Node>(node, Instant::now()).await?, &job.spec.hostname);
    let Some(node) = node.filter(|it| records::read(it, hostname).is_some()) else {
        return Ok(true);
    };
    if !node.is_moving() {
        sender::edit_extra(&node, &job.cloud, |extra| records::write(extra, hostname, None))
            .await?;
    }
    Ok(!node.is_moving())
}
