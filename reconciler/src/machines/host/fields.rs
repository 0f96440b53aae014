//! Finding a host's node, and planning its marker, shard and boot interface.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Origin, Reason, Spec};
use openstack_sync_openstack::{Id, Listed, Microversion};
use serde_json::{Value, json};

use crate::machines::node::Node;
use crate::resources::extra::{self, set};
use crate::resources::{
    Cloud, FreshReads, Index, LockGuard, Lookup, Ownership, Plan, Resend, Resource, ResourceSpec,
    exactly_one, owned_by,
};
use crate::runtime::{Conflict, Problem, Stall};

const SHARDS: Microversion = Microversion(1, 82);

pub struct NodePlan {
    pub node: Arc<Node>,
    pub ownership: Ownership,
    /// It has at most one change, which is a JSON patch.
    pub plan: Plan<Value>,
}

/// As [`observe`], for `plan` and for a paused host, which patch nothing.
pub async fn compare(
    spec: &HostSpec,
    lookup: &Lookup<'_, HostSpec>,
    cloud: &Cloud,
    since: Instant,
) -> Result<NodePlan, Problem> {
    Ok(observe(spec, lookup, (cloud, since), false).await?.0)
}

/// Decides from the cache, and reads again what the decision rests on. If the caller `may_patch`, and
/// the node is to be patched, the result holds its lock.
pub async fn observe(
    spec: &HostSpec,
    lookup: &Lookup<'_, HostSpec>,
    (cloud, since): (&Cloud, Instant),
    may_patch: bool,
) -> Result<(NodePlan, Option<LockGuard>), Problem> {
    let mut reads = FreshReads::<Node>::new(cloud, since).await?;
    loop {
        let mut evidence = Vec::new();
        let mut found = find_node(spec, lookup, &reads.cache.index(), &mut evidence);
        if matches!(found, Ok(None)) && reads.list_once().await? {
            continue;
        }
        let mut is_named =
            found.as_ref().is_ok_and(|it| it.as_ref().is_some_and(|node| spec.names(node)));
        if let Ok(known) = &found
            && !is_named
            && let Some(node) =
                find_in_other_case(spec, known.as_deref(), lookup, &reads, cloud).await?
        {
            evidence.push(node.id().clone());
            (found, is_named) = (Ok(Some(node)), true);
        }
        let decision = found.and_then(|node| decide(spec, node, is_named, lookup));
        let to_patch = decision.as_ref().ok().filter(|it| may_patch && !it.plan.is_empty());
        if reads.confirm(&evidence, to_patch.map(|it| it.node.id())).await? {
            return Ok((decision?, reads.into_lock()));
        }
    }
}

/// By the marker, then by `status.id`, and then by `spec.node`.
fn find_node(
    spec: &HostSpec,
    lookup: &Lookup<HostSpec>,
    index: &Index<Node>,
    evidence: &mut Vec<Id>,
) -> Result<Option<Arc<Node>>, Problem> {
    Ok(match lookup.locate(index, evidence)? {
        Some(node) => Some(node.clone()),
        None => exactly_one(index.with_any_key(&spec.keys()), evidence)?.cloned(),
    })
}

/// The node that Ironic takes `spec.node` for, though its name has other letter case. On MySQL it does,
/// and on SQLite it does not. If a node is `known` by its marker, no other will do.
async fn find_in_other_case(
    spec: &HostSpec,
    known: Option<&Node>,
    lookup: &Lookup<'_, HostSpec>,
    reads: &FreshReads<'_, Node>,
    cloud: &Cloud,
) -> Result<Option<Arc<Node>>, Problem> {
    let is_candidate = |it: &&Arc<Node>| {
        it.name.eq_ignore_ascii_case(&spec.node) && known.is_none_or(|known| known.uuid == it.uuid)
    };
    let Some(node) = reads.cache.index().all().find(is_candidate).cloned() else { return Ok(None) };
    if lookup.is_recorded(&node) {
        return Ok(Some(node));
    }
    let named = cloud.service.get_by_name::<Node>(&spec.node).await?;
    Ok(named.filter(|it| it.uuid == node.uuid).map(|_| node))
}

/// `is_named` tells whether `spec.node` leads to the node.
fn decide(
    spec: &HostSpec,
    node: Option<Arc<Node>>,
    is_named: bool,
    lookup: &Lookup<HostSpec>,
) -> Result<NodePlan, Problem> {
    let node = node.ok_or_else(|| {
        let message = format!(
            "spec.node: this credential sees no node {}; enrol it, or correct the name",
            quote(&spec.node)
        );
        Problem::new(Reason::Invalid, message).stall(Stall::IfItLasts)
    })?;
    let ownership = lookup.ownership(&node)?;
    if let Ownership::Share(marker) = &ownership {
        return Err(owned_by(&node.title(), &marker.holder));
    }
    let rename = if is_named { None } else { Some(check_rename(spec, &node, lookup)?) };
    let version = lookup.service.version;
    if spec.shard.is_some() && version < SHARDS {
        let message = format!(
            "spec.shard needs Ironic API {SHARDS}, and this one offers {version}; upgrade it"
        );
        return Err(Problem::new(Reason::Unsupported, message));
    }

    // A node is never deleted, so its marker has no deletion policy.
    let marker = lookup.new_marker(Origin::Adopted, node.id().as_str(), None);
    let (secrets, mut plan) = (&Default::default(), Plan::default());
    let context = lookup.plan_context(&marker, Resend::No, &[], secrets);
    let old = node.extra.get();
    let mut patch = extra::patch(&old, &extra::plan(&old, None, &[], &context, &mut plan));
    let obstacle = boot_interface_obstacle(spec, &node);
    let boot = spec.boot_interface.as_ref().filter(|_| obstacle.is_none());
    let changed = plan.changed([
        ("shard", json!(node.shard), json!(spec.shard.as_ref().or(node.shard.as_ref()))),
        (
            "boot_interface",
            json!(node.boot_interface),
            json!(boot.or(node.boot_interface.as_ref())),
        ),
    ]);
    patch.extend(changed.into_iter().map(|(field, value)| set(&field, value)));
    plan.changes.extend((!patch.is_empty()).then(|| patch.into()));
    plan.notes.extend(obstacle.into_iter().chain(rename));
    Ok(NodePlan { node, ownership, plan })
}

/// A node that was renamed in Ironic is followed, with a note. But a marker that an earlier host of this
/// name left must not lead to the wrong machine.
fn check_rename(
    spec: &HostSpec,
    node: &Node,
    lookup: &Lookup<HostSpec>,
) -> Result<String, Problem> {
    if lookup.is_recorded(node) && lookup.record.immutable.get("node") == Some(&spec.identity()) {
        return Ok(format!(
            "the node has been renamed to {}; put that into spec.node. For another node, delete this host and \
             create it again",
            quote(node.name())
        ));
    }
    let message = format!(
        "spec.node is {}, and this host's marker is on {}; restore the name, or delete this host \
         and create it again",
        quote(&spec.node),
        node.title()
    );
    Err(Problem::conflict(Conflict::Immutable, message))
}

/// Why the boot interface cannot become the spec's, if the node's state forbids changing it.
pub fn boot_interface_obstacle(spec: &HostSpec, node: &Node) -> Option<String> {
    let wanted =
        spec.boot_interface.as_ref().filter(|it| Some(*it) != node.boot_interface.as_ref())?;
    (!node.may_change_interfaces()).then(|| {
        format!(
            "spec.bootInterface: cannot become {} while the node is {}; it will once the node is \
             manageable, available or in maintenance",
            quote(wanted),
            node.provision_state
        )
    })
}
