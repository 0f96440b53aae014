//! What is left to do for a server that runs: tidy up after its deployment, and show its addresses.

use std::time::{Duration, Instant};

use openstack_sync_common::kinds::instance::Deployment;
use openstack_sync_openstack::{Api, Error};

use super::job::Job;
use super::{ports, records, release};
use crate::machines::node::Node;
use crate::runtime::{Abort, Ready, Retry};

/// Addresses cost calls for each server, and seldom change.
const READ_ADDRESSES_AFTER: Duration = Duration::from_hours(1);

pub async fn run(
    job: &mut Job<'_, '_>,
    deployment: &Deployment,
    node: &Node,
) -> Result<Ready, Abort> {
    let mut notes = Vec::new();
    if node.provision_state != "active" {
        notes.push(format!("its node is {}", node.provision_state));
    } else if job.pass.record.origin.is_some() {
        if records::has(node, &deployment.allocation) {
            job.note_record_on(&deployment.node);
        }
        let was_deploying =
            job.pass.status.recorded_on.iter().flatten().any(|it| it.node == deployment.node);
        if !deployment.ports.is_empty()
            && (was_deploying || job.pass.writes.to_look_for().is_some())
        {
            delete_twins(job, deployment, node).await?;
        }
        release::forget_records(job, &deployment.node).await?;
    }
    notes.extend(node.maintenance.then(|| "its node is in maintenance".into()));
    notes.extend(
        (node.power_state.as_deref() == Some("power off"))
            .then(|| "its node is powered off".into()),
    );

    let read_at = *job.memory.addresses_read_at.get_or_insert_with(Instant::now);
    let is_due = read_at.elapsed() > READ_ADDRESSES_AFTER || job.pass.is_sync_requested();
    if job.pass.status.addresses.is_none() || is_due {
        // The server runs whether or not Neutron can be asked.
        if let Err(error) = read_addresses(job, deployment, node).await {
            notes.push(format!("its addresses cannot be read: {error}"));
        }
    }
    Ok(Ready { notes, retry: Retry::AtResync })
}

/// A twin is a second port for one NIC, from a create that arrived late.
async fn delete_twins(
    job: &mut Job<'_, '_>,
    deployment: &Deployment,
    node: &Node,
) -> Result<(), Error> {
    let neutron = job.connect(Api::Neutron).await?;
    let created = ports::created_for(deployment, &neutron).await?;
    let attached = ports::attached(node, &job.cloud.service).await?;
    let (used, unused): (Vec<_>, Vec<_>) = created.iter().partition(|it| attached.contains(&it.id));
    for twin in unused.into_iter().filter(|twin| used.iter().any(|it| it.name == twin.name)) {
        neutron.delete(twin).await?;
        job.pass.report_change(
            "DuplicateDeleted",
            format!("deleted the port {}, a duplicate from a late create", twin.id),
        );
    }
    Ok(())
}

async fn read_addresses(
    job: &mut Job<'_, '_>,
    deployment: &Deployment,
    node: &Node,
) -> Result<(), Error> {
    let mut ids = ports::attached(node, &job.cloud.service).await?;
    ids.sort_by_key(|id| {
        deployment.ports.iter().position(|it| it == id.as_str()).unwrap_or(usize::MAX)
    });
    let mut addresses = Vec::new();
    if !ids.is_empty() {
        addresses = ports::addresses(&ids, &job.connect(Api::Neutron).await?).await?;
    }
    // Those that were there before keep their places, since `kubectl get` shows the first.
    let before = job.pass.status.addresses.take().unwrap_or_default();
    addresses
        .sort_by_key(|address| before.iter().position(|it| it == address).unwrap_or(usize::MAX));
    (job.pass.status.addresses, job.memory.addresses_read_at) =
        (Some(addresses), Some(Instant::now()));
    Ok(())
}
