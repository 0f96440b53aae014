//! Deleting what a deployment has left: its ports, and its allocation if Ironic has not.

use std::time::Instant;

use openstack_sync_common::kinds::instance::{Deployment, RecordedOn};
use openstack_sync_common::model::{PREFIX, Reason};
use openstack_sync_openstack::{Api, Error, ErrorKind};
use serde_json::json;

use super::allocation::Allocation;
use super::job::Job;
use super::neutron::Port;
use super::next::Deletion;
use super::{ports, records};
use crate::machines::node::Node;
use crate::machines::{gate, sender};
use crate::resources::{Resource, extra};
use crate::runtime::{Abort, Problem};

/// The keys of a node's `extra` in which Metalsmith lists its ports.
const CREATED_BY_METALSMITH: &str = "metalsmith_created_ports";
const ATTACHED_BY_METALSMITH: &str = "metalsmith_attached_ports";

/// `held` is the allocation, if it still has the node, on which nothing is deployed then. Returns false while a
/// request that got no answer may still leave something behind, or reach the node's next user.
pub async fn run(
    job: &mut Job<'_, '_>,
    deployment: &Deployment,
    held: Option<&Allocation>,
) -> Result<bool, Abort> {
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
            let is_unknown = node.is_none() && !neutron.sees_everything();
            if attached.contains(&port.id)
                || is_another(&port.host)
                || is_another(&port.device_id)
                || is_unknown
            {
                kept.push(port.id.to_string());
            } else {
                neutron.delete(&port).await?;
            }
        }
    }
    if job.pass.writes.still_expected().is_some() {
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
            format!("kept the ports {}, which may still be in use", kept.join(", ")),
        );
    }
    if let Some(node) = node.filter(|it| it.provision_state == "error") {
        let note = format!(
            "Ironic could not tear down node {}, and the server may still run; see the node's history",
            node.title()
        );
        if job.deletion != Deletion::None && job.pass.record.origin.is_some() {
            let remedy = format!(
                "Undeploy it by hand, or to let this object go all the same, annotate it with {PREFIX}cancel-prune=true"
            );
            return Err(Problem::new(Reason::NodeFailed, format!("{note}. {remedy}")).into());
        }
        job.pass.warn("NodeFailed", note);
    }
    Ok(true)
}

/// Notes which ports are to go with a server. An adopted one may have ours, or Metalsmith's. It fails if the
/// credential cannot see them, since they could not be deleted afterwards.
pub async fn note_ports(
    job: &Job<'_, '_>,
    deployment: &mut Deployment,
    node: &Node,
) -> Result<(), Error> {
    let attached = ports::attached(node, &job.cloud.service).await?;
    if attached.is_empty() {
        return Ok(());
    }
    let (neutron, description) =
        (job.connect(Api::Neutron).await?, ports::description(&deployment.allocation));
    let of_metalsmith = node.extra.get().remove(CREATED_BY_METALSMITH).unwrap_or_default();
    for id in attached {
        let port = neutron.get_if_visible::<Port>(&id).await;
        let port = match port {
            Ok(None) | Err(Error { kind: ErrorKind::Forbidden, .. })
                if !neutron.sees_everything() =>
            {
                return Err(ErrorKind::Forbidden.error(format!(
                    "spec.networkCredentialsRef: it cannot see the server's port {id}, so nothing is undeployed; use the credential that created that, or an admin's"
                )));
            }
            port => port?,
        };
        let is_metalsmiths = of_metalsmith.as_array().is_some_and(|it| it.contains(&json!(id)));
        if port.is_some_and(|it| is_metalsmiths || it.description == description)
            && !deployment.ports.contains(&id.to_string())
        {
            deployment.ports.push(id.to_string());
        }
    }
    Ok(())
}

/// The last change to the node's `extra` before a deleted object's server is undeployed. Ironic takes none
/// while it cleans the node.
pub async fn forget_server(job: &Job<'_, '_>, node: &Node) -> Result<(), Error> {
    if gate::check_idle(node).is_err() {
        return Ok(());
    }
    let keys = [&records::key(&job.spec.hostname), CREATED_BY_METALSMITH, ATTACHED_BY_METALSMITH];
    sender::edit_extra(node, &job.cloud, |extra| extra.retain(|key, _| !keys.contains(&&**key)))
        .await
        .map(drop)
}

/// Removes the records of this server's deployments from the nodes that take a patch now.
pub async fn forget_records(job: &mut Job<'_, '_>, own_node: &str) -> Result<(), Error> {
    let mut left = Vec::new();
    for place in job.pass.status.recorded_on.clone().unwrap_or_default() {
        match forget_record(job, &place).await {
            Ok(true) => {}
            Err(error) if place.node == own_node => return Err(error),
            // It is another's node by now, and the next resync tries again.
            _ => left.push(place),
        }
    }
    job.pass.status.recorded_on = Some(left).filter(|it| !it.is_empty());
    Ok(())
}

/// Returns whether the record is gone.
async fn forget_record(
    job: &Job<'_, '_>,
    RecordedOn { node, hostname }: &RecordedOn,
) -> Result<bool, Error> {
    let node = job.read::<Node>(node, Instant::now()).await?;
    let Some(node) = node.filter(|it| records::read(it, hostname).is_some()) else {
        return Ok(true);
    };
    if !node.is_moving() {
        sender::edit_extra(&node, &job.cloud, |extra| drop(extra.remove(&records::key(hostname))))
            .await?;
    }
    Ok(!node.is_moving())
}
