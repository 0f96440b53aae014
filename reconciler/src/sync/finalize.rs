//! A pass over an object that is being deleted. It is done only when the resource is confirmed
//! gone, taken over by another object, or deliberately kept.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{DeletionPolicy, Marker, Origin, PendingWrite, Record};

use super::context::Context;
use super::dispose::{Unwanted, dispose};
use super::kind::Kind;
use super::{left_behind, twins};
use crate::resources::prune::guards::{marker_reason_to_keep, may_skip_unmark, reason_to_keep};
use crate::resources::release::{self, FoundResource};
use crate::runtime::{Abort, Progress, PruneResult, Wait};

pub async fn run<K: Kind>(cx: &mut Context<'_, '_, K>) -> Result<Progress<PruneResult>, Abort> {
    let progress = check_guards_and_prune(cx).await?;
    if let Progress::Done(_) = progress {
        // Another finalizer may keep the object in the store for long.
        left_behind::set_pending(cx, &[]);
    }
    Ok(progress)
}

async fn check_guards_and_prune<K: Kind>(
    cx: &mut Context<'_, '_, K>,
) -> Result<Progress<PruneResult>, Abort> {
    let kept = |why: &str| Ok(Progress::Done(PruneResult::Kept(why.to_owned())));
    let object = cx.pass.object.clone();
    let policy = object.deletion_policy();
    if let Some(why) = release::teardown(cx.pass).await? {
        if policy == Some(DeletionPolicy::Orphan) {
            // The ConfigMap may be going with the namespace, and that must not stop the deletion.
            let _ = protect_from_prune(cx).await;
        }
        return kept(&why);
    }
    if object.annotations.cancel_prune.is_true() {
        protect_from_prune(cx).await?;
        return Ok(cx.pass.finish_deletion(PruneResult::Kept("its deletion was cancelled".into())));
    }
    if let Some(wait) = Wait::if_paused(&object.annotations) {
        return Ok(Progress::Waiting(wait));
    }
    if object.common().is_none() {
        protect_from_prune(cx).await?;
        return kept("the spec names no credentials that can be read");
    }
    // The deletion counts towards the limit, and may be held, even if its cloud cannot be reached.
    let is_loaded = cx.manager.history.load().await.is_ok();
    if is_loaded && deleting_since(cx).elapsed() >= cx.manager.prune.delay {
        cx.update_hold(None);
    }
    match prune(cx, policy).await {
        Err(Abort::Problem(problem))
            if keeps_everything(&cx.pass.record, policy)
                && may_skip_unmark(&problem, cx.pass.failures, cx.pass.writes.still_expected()) =>
        {
            protect_from_prune(cx).await?;
            kept(&format!("its marker could not be removed: {}", problem.message))
        }
        result => result,
    }
}

async fn prune<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    policy: Option<DeletionPolicy>,
) -> Result<Progress<PruneResult>, Abort> {
    let cloud = &cx.manager.connect(cx.pass).await?;
    twins::delete(cx, cloud).await?;
    let (own, mut result) = match release::find_resource(cx.manager, cx.pass, cloud).await? {
        FoundResource::Own(resource, marker) => {
            (Some(own_resource(cx, resource, &marker, policy)), PruneResult::NoResource)
        }
        FoundResource::NotOwn(why) => (None, PruneResult::Kept(why)),
        FoundResource::Nothing => {
            // If the answer to our delete was lost, this is the pass that reports it.
            let sent = cx.state.sent_delete.as_ref().filter(|id| cx.holds(id));
            (None, sent.map_or(PruneResult::NoResource, |id| PruneResult::Deleted(id.to_string())))
        }
    };
    // Once the resource has lost its marker, a late twin of it could not be told from it.
    if own.as_ref().is_some_and(|own| own.reason_to_keep.is_some())
        && cx.pass.writes.still_expected() == Some(PendingWrite::Create)
    {
        return Ok(Progress::Waiting(cx.pass.wait_for_late_write()));
    }
    let earlier = left_behind::find(cx, cloud).await?;
    left_behind::set_pending(cx, earlier.iter().chain(&own));
    if let Progress::Waiting(wait) = left_behind::dispose_of_all(cx, cloud, earlier).await? {
        return Ok(Progress::Waiting(wait));
    }
    let before = own.as_ref().map(|own| own.resource.clone());
    if let Some(own) = own {
        match dispose(cx, cloud, own).await? {
            Progress::Done(done) => result = done,
            waiting => return Ok(waiting),
        }
    }

    if !matches!(result, PruneResult::Kept(_)) && !cx.pass.runtime.config.dry_run {
        // This is saved before the finalizer goes. Until then the object itself counts as a
        // deletion.
        let Record { id, origin, .. } = &cx.pass.record;
        let was_to_be_deleted = origin.is_some() && reason_to_keep(policy, *origin).is_none();
        if let Some(id) = id.as_ref().filter(|_| was_to_be_deleted) {
            cx.record_deletion(id).await?;
        }
        cx.delete_unused(before.as_deref(), cloud).await?;
    } else if cloud.expects_late_creates {
        cx.delete_unused(None, cloud).await?;
    }
    cx.state.sent_delete = None;
    Ok(cx.pass.finish_deletion(result))
}

/// A spec with another name may be another entry of a list, and one without a policy may never have
/// been synced. In both cases the marker's policy can keep the resource too.
fn own_resource<K: Kind>(
    cx: &Context<'_, '_, K>,
    resource: Arc<K::Resource>,
    marker: &Marker,
    policy: Option<DeletionPolicy>,
) -> Unwanted<K::Resource> {
    let is_renamed = cx.pass.object.spec.as_ref().is_ok_and(|spec| !spec.names(&resource));
    let by_marker = marker_reason_to_keep(marker).filter(|_| is_renamed || policy.is_none());
    let reason_to_keep = reason_to_keep(policy, Some(marker.origin)).or(by_marker);
    Unwanted { resource, since: deleting_since(cx), reason_to_keep }
}

/// Whether deleting the object deletes no resource.
fn keeps_everything(record: &Record, policy: Option<DeletionPolicy>) -> bool {
    reason_to_keep(policy, record.origin).is_some()
        && (record.left_behind.is_empty() || policy == Some(DeletionPolicy::Orphan))
}

/// Keeps `--prune-orphans` from the resources that the object leaves with their markers on.
async fn protect_from_prune<K: Kind>(cx: &Context<'_, '_, K>) -> Result<(), Abort> {
    let record = &cx.pass.record;
    let own = record.id.iter().filter(|_| record.origin == Some(Origin::Created));
    let ids: Vec<_> = own.chain(&record.left_behind).cloned().collect();
    if !ids.is_empty() && !cx.pass.runtime.config.dry_run {
        cx.manager.history.update(|history| history.never_prune.extend(ids)).await?;
    }
    Ok(())
}

fn deleting_since<K: Kind>(cx: &Context<'_, '_, K>) -> Instant {
    cx.pass.deleting_since.unwrap_or_else(Instant::now)
}
