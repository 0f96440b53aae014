//! Releasing a node: removing our entries from its `extra`, and changing nothing else.

use std::time::Duration;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Object, PendingWrite, Reason, Spec};

use crate::machines::node::Node;
use crate::machines::operation::{OPERATION_KEY, Operation};
use crate::machines::shared::{BIOS_TASK, stored_operation};
use crate::resources::prune::guards::{Guards, may_skip_unmark, reason_to_keep};
use crate::resources::release::{FoundResource, Locked, find_resource, lock_and_reread, teardown};
use crate::resources::{Cloud, Manager, Resource, extra};
use crate::runtime::{Abort, Pass, Progress, PruneResult, Retry, Wait};

/// How often a node is read while Ironic works on it.
pub const POLL: Duration = Duration::from_secs(5);

/// A pass over a host that is being deleted.
pub async fn run(
    hosts: &Manager<HostSpec>,
    pass: &mut Pass<'_, HostSpec>,
) -> Result<Progress<PruneResult>, Abort> {
    let kept = |why| Ok(Progress::Done(PruneResult::Kept(why)));
    if let Some(why) = teardown(pass).await? {
        return kept(why);
    }
    if let Some(wait) = Wait::if_paused(&pass.object.annotations) {
        return Ok(Progress::Waiting(wait));
    }
    if pass.object.common().is_none() {
        return kept("the spec names no credentials that can be read".into());
    }
    match release_own_node(hosts, pass).await {
        Err(Abort::Problem(problem))
            if may_skip_unmark(&problem, pass.failures, pass.writes.still_expected()) =>
        {
            kept(format!("its marker could not be removed: {}", problem.message))
        }
        Ok(Progress::Done(result)) => Ok(pass.finish_deletion(result)),
        result => result,
    }
}

async fn release_own_node(
    hosts: &Manager<HostSpec>,
    pass: &mut Pass<'_, HostSpec>,
) -> Result<Progress<PruneResult>, Abort> {
    let cloud = &hosts.connect(pass).await?;
    let found = find_resource(hosts, pass, cloud).await?;
    unmark_other_nodes(hosts, pass, cloud).await?;
    let node = match found {
        FoundResource::Own(node, _) => node,
        FoundResource::NotOwn(why) => return Ok(Progress::Done(PruneResult::Kept(why))),
        FoundResource::Nothing => return Ok(Progress::Done(PruneResult::NoResource)),
    };
    let policy = pass.object.common().and_then(|common| common.deletion_policy);
    let why = reason_to_keep(policy, None).unwrap_or("it was adopted");
    let mut guards = Guards {
        noun: HostSpec::KIND.noun,
        title: node.title(),
        reason_to_keep: Some(why),
        successor: hosts.successor(&node, cloud),
        delay: hosts.prune.delay,
        waited: pass.deleting_since.map(|since| since.elapsed()).unwrap_or_default(),
        ..Guards::default()
    };
    if let Progress::Waiting(wait) = guards.decide()? {
        return Ok(Progress::Waiting(wait));
    }
    let locked = lock_and_reread(&*node, cloud).await?;
    let expected = pass.writes.still_expected();
    if let Some(wait) = wait_for_running_step(&pass.object, expected, &locked.resource) {
        return Ok(Progress::Waiting(wait));
    }
    pass.store.catch_up().await?;
    guards.successor = hosts.successor(&locked.resource, cloud);
    match guards.decide()? {
        Progress::Waiting(wait) => Ok(Progress::Waiting(wait)),
        Progress::Done(_) => unmark(hosts, pass, &locked, why).await.map(Progress::Done),
    }
}

/// A host keeps its node, and so its slot, for as long as Ironic runs a step that it asked for, or
/// may still begin one.
pub fn wait_for_running_step(
    host: &Object<HostSpec>,
    unanswered: Option<PendingWrite>,
    node: &Node,
) -> Option<Wait> {
    stored_operation(host).filter(Operation::is_under_way)?;
    let message = if node.is_moving() {
        format!("the node is {}; it is let go once that ends", node.provision_state)
    } else if unanswered == Some(PendingWrite::StateChange) {
        "the last request got no answer; the node is let go once it can no longer arrive".into()
    } else {
        return None;
    };
    Some(Wait::new(Reason::FirmwareApplying, message, Retry::After(POLL)))
}

/// Releases the nodes that an earlier host of this name marked.
pub async fn unmark_other_nodes(
    hosts: &Manager<HostSpec>,
    pass: &mut Pass<'_, HostSpec>,
    cloud: &Cloud,
) -> Result<(), Abort> {
    let cache = cloud.cache::<Node>().await?;
    let others: Vec<_> = {
        let lookup = hosts.lookup(pass, cloud);
        let index = cache.index();
        lookup.marked(&index).into_iter().filter(|it| !lookup.is_recorded(it)).cloned().collect()
    };
    for node in others {
        let locked = lock_and_reread(&*node, cloud).await?;
        pass.store.catch_up().await?;
        let result = unmark(hosts, pass, &locked, "it was adopted").await?;
        pass.report_prune(result);
        pass.store.wake_siblings();
    }
    Ok(())
}

async fn unmark(
    hosts: &Manager<HostSpec>,
    pass: &Pass<'_, HostSpec>,
    Locked { resource: node, cloud, .. }: &Locked<Node>,
    why: &str,
) -> Result<PruneResult, Abort> {
    let what = node.title();
    pass.stop_if_dry_run(|| format!("unmark and keep node {what}"))?;
    let old = node.extra.get();
    let mut new = extra::without_markers(&old, &[]);
    // A host that is about to take the node must know what has already been tried on it.
    if hosts.successor(node, cloud).is_none() && Operation::from_extra(node, BIOS_TASK).is_ok() {
        new.remove(OPERATION_KEY);
    }
    cloud.update(&**node, extra::patch(&old, &new).into()).await?;
    Ok(PruneResult::Kept(format!("{why}; {what} has lost its markers")))
}
