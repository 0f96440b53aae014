//! Taking a node: check what the spec needs, choose the node, and have Ironic allocate that one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::instance::{Deployment, Image, NodeFilter, Phase};
use openstack_sync_common::model::{EXTRA_KEY, Origin, Reason};
use openstack_sync_openstack::{Error, ErrorKind, Id, Listed, without_quotations};
use serde_json::json;

use super::allocation::{Allocation, GOAL_KEY};
use super::choice::Wanted;
use super::free_nodes::POLL;
use super::job::{AT_ONCE, Job, waiting};
use super::{messages, next, ports, records, status};
use crate::machines::node::Node;
use crate::resources::{Drift, Match, Ownership, Plan, Resource, Write, record_resource};
use crate::runtime::{Abort, Problem, Progress, Ready, Retry};

/// Ironic allocates in the background, and as a rule within the first of these pauses.
const PAUSES_IN_MS: [u64; 6] = [50, 100, 200, 400, 1000, 3000];
/// How many nodes one pass reads, to find one that is still free.
const MAX_TRIES: usize = 10;

/// For an instance without an allocation.
pub async fn run(
    job: &mut Job<'_, '_>,
    image: &Image,
    filter: &NodeFilter,
) -> Result<Progress<Ready>, Abort> {
    if let Some(failed) = failure_on_node(job).await? {
        job.note_record_on(&failed.node);
        let message = messages::failure(&failed);
        job.pass.status.deployment = Some(failed);
        return Ok(waiting(Reason::DeployFailed, message, AT_ONCE));
    }
    let (started, since) = (Instant::now(), job.pass.changed_at.max(job.cloud.listed_since));
    let is_partition_image = match job.memory.checked.filter(|(at, _)| *at >= since) {
        Some((_, is_partition_image)) => is_partition_image,
        None => job.check(image, None, since).await?.needs.source.is_partition_image,
    };
    let (spec, scope) = (job.spec, job.cloud.service.scope.clone());
    let wanted = Wanted { spec, filter, scope: &scope, is_partition_image };
    let free = job.shared.free_nodes.get(&filter.resource_class, &job.cloud, since).await?;
    let no_node = |why: String| {
        Ok(waiting(
            Reason::NoNodeAvailable,
            format!("{why}; it starts once there is one"),
            Retry::After(POLL),
        ))
    };
    let nodes = match wanted.choose(free) {
        Ok(nodes) => nodes,
        Err(why) => return no_node(why),
    };

    let (mut why, mut tries) = ("other instances are taking the nodes that would do".to_owned(), 0);
    let has_vifs = |node: &Node| {
        format!(
            "node {} would do, but has VIFs from an earlier user, which must be detached",
            quote(node.name())
        )
    };
    for node in nodes {
        if job.shared.free_nodes.with_vifs.lock().contains(&node.uuid) {
            why = has_vifs(&node);
            continue;
        }
        // A slot also keeps other instances off its node.
        job.memory.slot = None;
        {
            let (slot, mut slots, now) =
                (job.slot_for(&*node), job.shared.slots.lock(), Timestamp::now());
            match slots.check(&slot, now) {
                Ok(()) => job.memory.slot = Some(slots.grant(slot)),
                Err(_) if slots.left(now).free > 0 => continue,
                Err(_) => {
                    return Ok(waiting(
                        Reason::Deploying,
                        messages::WAITS_FOR_TURN,
                        Retry::WhenSiblingChanges,
                    ));
                }
            }
        }
        if job.memory.checked.is_none_or(|(at, _)| at < started) {
            job.check(image, None, started).await?;
        }
        // A host takes the same lock from its last read of a node to its request.
        let _lock = job.cloud.lock_id::<Node>(node.id()).await;
        let fresh = job.read::<Node>(node.id().as_str(), Instant::now()).await?;
        if let Some(node) = wanted.choose(Vec::from_iter(fresh)).into_iter().flatten().next() {
            // They would put the server on someone else's network.
            if ports::attached(&node, &job.cloud.service).await?.is_empty() {
                let allocation = create(job, filter, &node).await?;
                return begin(job, allocation.uuid.as_str()).await;
            }
            job.shared.free_nodes.with_vifs.lock().insert(node.uuid.clone());
            why = has_vifs(&node);
        }
        tries += 1;
        if tries == MAX_TRIES {
            break;
        }
    }
    no_node(why)
}

/// For a copy of an object that has failed, or one that has lost its status. The present `retry` may be old.
async fn failure_on_node(job: &Job<'_, '_>) -> Result<Option<Deployment>, Problem> {
    if job.pass.status.recorded_on.is_some() {
        return Ok(None);
    }
    let nodes = job.cloud.cache::<Node>().await?;
    let found = records::find(nodes.index().all(), job.spec);
    let Some(found) = found else { return Ok(None) };
    // It may have left ports.
    let phase = if job.allocation(&found, Instant::now()).await?.is_none() {
        Phase::Releasing
    } else {
        Phase::Failed
    };
    Ok(Some(Deployment { phase, ..next::failed(&found, messages::ONLY_ON_NODE, job.retry()) }))
}

async fn create(
    job: &mut Job<'_, '_>,
    filter: &NodeFilter,
    node: &Node,
) -> Result<Arc<Allocation>, Abort> {
    let Job { manager, pass, spec, cloud, .. } = job;
    pass.stop_if_dry_run(|| {
        format!("deploy {} on node {}, and OVERWRITE its disk", quote(&spec.hostname), node.title())
    })?;
    let id = Id::random();
    let marker = manager.lookup(pass, cloud).new_marker(
        Origin::Created,
        id.as_str(),
        pass.object.deletion_policy(),
    );
    let mut body = json!({
        "uuid": id, "name": spec.hostname, "resource_class": filter.resource_class, "traits": filter.traits(),
        "candidate_nodes": [node.uuid], "extra": {EXTRA_KEY: marker.to_string(), GOAL_KEY: spec.goal()},
    });
    if let Some(owner) = node.private_to() {
        body["owner"] = owner.into();
    }
    let (plan, drift) =
        (Plan::<()> { create: Some(body.clone()), ..Plan::default() }, &mut Drift::default());
    Write::begin(
        pass,
        drift,
        *spec,
        Match { found: None, ownership: Ownership::Create },
        &plan,
        false,
    )
    .await?;
    let mut allocation = match cloud.create::<Allocation>(body).await {
        // It may be newer than the listing, or from our own request that arrived late.
        Err(error @ Error { kind: ErrorKind::Taken, .. }) => {
            cloud.cache_as_it_is::<Allocation>().invalidate();
            return Err(Problem::from(error).retry(Retry::Backoff).into());
        }
        created => created?,
    };
    record_resource(&mut pass.record, cloud, &id, Some(Origin::Created));
    for pause in PAUSES_IN_MS {
        if allocation.state == "allocating" {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            allocation = job.read(id.as_str(), Instant::now()).await?.ok_or(Abort::Stale)?;
        }
    }
    if allocation.node_uuid.is_some() {
        job.pass.report_change(
            "Allocated",
            format!("took node {} with the allocation {id}", node.title()),
        );
    }
    Ok(allocation)
}

/// Stores the first phase, for an allocation that is new, adopted, or found again by its marker.
pub async fn begin(job: &mut Job<'_, '_>, allocation: &str) -> Result<Progress<Ready>, Abort> {
    let (is_shared, now) = (job.pass.record.origin.is_none(), Instant::now());
    let allocation = job.read::<Allocation>(allocation, now).await?.ok_or(Abort::Stale)?;
    let Some(id) = &allocation.node_uuid else {
        if allocation.state != "error" || is_shared {
            return Ok(waiting(Reason::Deploying, "Ironic is allocating a node", Retry::Backoff));
        }
        // An error is final, and holds the name.
        job.cloud.delete(&*allocation).await?;
        job.forget_allocation(None);
        let why = without_quotations(allocation.last_error.as_deref().unwrap_or_default());
        let why = why.replace(allocation.uuid.as_str(), job.spec.hostname.as_str());
        return Ok(waiting(
            Reason::NoNodeAvailable,
            format!("Ironic gave no node ({why}); this is tried again"),
            Retry::Backoff,
        ));
    };
    let node = job.read::<Node>(id.as_str(), now).await?.ok_or(Abort::Stale)?;
    status::describe(&mut job.pass.status, Some(&node));
    if is_shared && node.provision_state != "active" {
        job.pass.status.deployment = None;
        return Ok(waiting(
            Reason::Deploying,
            "another object with this hostname has the deployment; see its status",
            Retry::Backoff,
        ));
    }
    let deployment = Deployment::new(allocation.uuid.as_str(), id.as_str(), &allocation.goal());
    let deployment = Deployment { stamp: node.provision_updated_at.clone(), ..deployment };
    let is_running = node.provision_state == "active" || job.spec.to_deploy().is_none();
    let deployment =
        if is_running { Deployment { phase: Phase::Active, ..deployment } } else { deployment };
    if !is_running {
        job.note_record_on(id.as_str());
    }
    let message = messages::progress(&deployment, Some(&node));
    (job.pass.status.deployment, job.pass.status.addresses) = (Some(deployment), None);
    Ok(waiting(Reason::Deploying, message, AT_ONCE))
}
