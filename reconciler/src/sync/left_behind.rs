//! The resources that an object held under an earlier name. Each is treated as if its object had
//! been deleted.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{Origin, PendingWrite};
use openstack_sync_openstack::{Id, Listed};

use super::context::Context;
use super::dispose::{Unwanted, dispose};
use super::kind::Kind;
use crate::resources::prune::guards::marker_reason_to_keep;
use crate::resources::{Cloud, Resource};
use crate::runtime::{Abort, Progress, PruneResult};

/// For an object that is not being deleted. It is done when none is left.
pub async fn prune<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
) -> Result<Progress<()>, Abort> {
    let unwanted = find(cx, cloud).await?;
    if cx.is_synced() && cx.pass.writes.still_expected() != Some(PendingWrite::Create) {
        cx.pass.record.acquiring.clear();
    }
    set_pending(cx, &unwanted);
    let progress = dispose_of_all(cx, cloud, unwanted).await?;
    if progress == Progress::Done(()) {
        set_pending(cx, &[]);
        cx.pass.hold = None;
    }
    Ok(progress)
}

/// Lets other objects count these towards `--prune-limit`.
pub fn set_pending<'a, K: Kind>(
    cx: &Context<'_, '_, K>,
    unwanted: impl IntoIterator<Item = &'a Unwanted<K::Resource>>,
) {
    let to_delete = unwanted.into_iter().filter(|it| it.reason_to_keep.is_none());
    let resources = to_delete.map(|it| it.resource.clone()).collect();
    cx.manager.claims.lock().set_pending_deletions(&cx.holder(), resources);
}

/// Finds them by their markers, and updates `status.leftBehind`.
pub async fn find<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
) -> Result<Vec<Unwanted<K::Resource>>, Abort> {
    let cache = cloud.cache::<K::Resource>().await?;
    // That a listing lacks one does not prove it gone.
    let mut unlisted: Vec<_> =
        cx.pass.record.left_behind.iter().flat_map(|id| Id::parse(id)).collect();
    unlisted.retain(|id| cache.index().get(id).is_none());
    cache.refresh(&cloud.service, &unlisted, cloud.listed_since).await?;
    let found: Vec<_> = {
        let (lookup, index) = (cx.lookup(cloud), cache.index());
        let is_left = |it: &&Arc<K::Resource>| {
            let is_next = lookup.record.id.is_none() && lookup.names(it);
            // That is a twin, or a copy that cannot be told from one.
            let is_namesake = lookup.names(it)
                && lookup.is_unfinished(it)
                && !lookup.record.has_id(it.id().as_str());
            !lookup.is_recorded(it) && !is_next && !is_namesake
        };
        let left = lookup.marked(&index).into_iter().filter(is_left);
        left.filter_map(|it| Some((it.clone(), lookup.own_marker(it)?))).collect()
    };
    let mut unwanted = Vec::new();
    for (resource, marker) in found {
        let seen = cx.state.left_at.iter().find(|(id, _)| id == resource.id());
        let since = seen.map_or_else(Instant::now, |(_, since)| *since);
        if cx.pass.object.annotations.cancel_prune.names(resource.id().as_str()) {
            keep_as_orphan(cx, &resource, "its deletion was cancelled").await?;
        } else if K::IS_DELETED_IN_STEPS {
            keep_as_orphan(
                cx,
                &resource,
                "only the deletion of an object that holds it deletes it",
            )
            .await?;
        } else if marker.binding.is_none() && marker.origin == Origin::Created {
            keep_as_orphan(cx, &resource, "its marker does not record a deletionPolicy").await?;
        } else {
            let reason_to_keep = marker_reason_to_keep(&marker);
            unwanted.push(Unwanted { resource, since, reason_to_keep });
        }
    }
    // If one has vanished while it waited, we deleted it and the answer was lost. It still counts.
    for id in cx.pass.object.status.record.left_behind.clone() {
        let is_gone = Id::parse(&id).is_some_and(|id| cache.index().get(&id).is_none());
        if is_gone && cx.pass.record.left_behind.contains(&id) {
            cx.pass.stop_if_dry_run(|| format!("forget {id}, which is gone"))?;
            cx.record_deletion(&id).await?;
        }
    }
    cx.state.left_at = unwanted.iter().map(|it| (it.resource.id().clone(), it.since)).collect();
    cx.pass.record.left_behind = unwanted.iter().map(|it| it.resource.id().to_string()).collect();
    Ok(unwanted)
}

/// Leaves a resource with its marker, so that it is counted as an orphan, and never pruned.
async fn keep_as_orphan<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    resource: &K::Resource,
    why: &str,
) -> Result<(), Abort> {
    let (title, id) = (resource.title(), resource.id().to_string());
    cx.pass.stop_if_dry_run(|| format!("keep {title}: {why}"))?;
    let mut is_new = false;
    cx.manager.history.update(|it| is_new = it.never_prune.insert(id)).await?;
    if is_new {
        cx.pass.report_prune(PruneResult::Kept(format!("{title} was left behind, and {why}")));
    }
    Ok(())
}

/// One that has to wait does not delay the others. Returns the first wait, if there is any.
pub async fn dispose_of_all<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
    all: Vec<Unwanted<K::Resource>>,
) -> Result<Progress<()>, Abort> {
    let mut first_wait = None;
    for unwanted in all {
        let resource = unwanted.resource.clone();
        match dispose(cx, cloud, unwanted).await {
            Ok(Progress::Done(result)) => {
                let (id, is_deleted) =
                    (resource.id().as_str(), matches!(result, PruneResult::Deleted(_)));
                cx.pass.report_prune(result);
                cx.pass.store.wake_siblings();
                if is_deleted {
                    cx.record_deletion(id).await?;
                    cx.delete_unused(Some(&resource), cloud).await?;
                }
                cx.pass.record.left_behind.retain(|left| left != id);
            }
            Ok(Progress::Waiting(wait)) => first_wait = first_wait.or(Some(wait)),
            Err(Abort::Problem(mut problem)) => {
                let (noun, what) = (K::KIND.noun, resource.title());
                problem.message = format!("{noun} {what} was left behind: {}", problem.message);
                return Err(problem.into());
            }
            Err(abort) => return Err(abort),
        }
    }
    Ok(first_wait.map_or(Progress::Done(()), Progress::Waiting))
}
