//! Deleting or unmarking one resource that its object no longer wants.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::model::{PREFIX, Reason};
use openstack_sync_openstack::{ErrorKind, Id, Listed};

use super::context::Context;
use super::kind::Kind;
use super::refusals::wait_for_refused_object;
use crate::resources::prune::guards::{Disposal, Guards};
use crate::resources::prune::hold;
use crate::resources::release::{self, Locked};
use crate::resources::{Cloud, Resource};
use crate::runtime::{Abort, Progress, PruneResult, Retry, Wait};

/// A resource that has the object's marker, and is to lose it or be deleted.
pub struct Unwanted<R> {
    pub resource: Arc<R>,
    /// When this process first saw that it is unwanted.
    pub since: Instant,
    pub reason_to_keep: Option<&'static str>,
}

/// Gathers what the guards need, and does what they decide.
pub async fn dispose<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
    Unwanted { resource, since, reason_to_keep }: Unwanted<K::Resource>,
) -> Result<Progress<PruneResult>, Abort> {
    if reason_to_keep.is_none() {
        cx.manager.history.load().await?;
    }
    let is_confirmed = cx.pass.object.annotations.confirm_prune.is_true();
    let longer = Some(cx.deletion_delay).filter(|_| reason_to_keep.is_none() && !is_confirmed);
    if K::IS_DELETED_IN_STEPS && longer.is_some() {
        // Admission refuses every edit of a shifted list of servers, and lets the last entry be deleted.
        if cx.pass.hold.is_none()
            && wait_for_refused_object(cx, &resource, Reason::Deleting).await?.is_some()
        {
            cx.pass.hold = Some(hold::AFTER_REFUSAL.into());
        }
        // A hold that has been lifted must not count as the longer delay.
        if cx.pass.hold.is_some() {
            cx.update_hold(Some(resource.id()));
        }
    }
    let mut guards = Guards {
        noun: K::KIND.noun,
        title: resource.title(),
        reason_to_keep,
        successor: cx.manager.successor(&resource, cloud),
        delay: cx.manager.prune.delay.max(longer.unwrap_or_default()),
        loses_data: K::IS_DELETED_IN_STEPS,
        waited: since.elapsed(),
        was_held: cx.pass.hold.is_some(),
        refusal: None,
        hold: None,
    };
    // The last two guards cost a call and may set a hold, so they are asked only when reached.
    let is_reached = |guards: &Guards| guards.decide() == Ok(Progress::Done(Disposal::Delete));
    let may_be_wanted = !cx.holds(resource.id()) || K::IS_DELETED_IN_STEPS && is_confirmed;
    if is_reached(&guards) && may_be_wanted {
        guards.refusal = wait_for_refused_object(cx, &resource, Reason::Deleting).await?;
    }
    if is_reached(&guards) {
        guards.hold = hold_message(cx, resource.id());
    }
    let disposal = match guards.decide()? {
        Progress::Done(disposal) => disposal,
        Progress::Waiting(wait) => return Ok(Progress::Waiting(wait)),
    };

    let locked = release::lock_and_reread(&*resource, cloud).await?;
    if disposal == Disposal::Delete
        && let Some(why) = release::teardown(cx.pass).await?
    {
        return Ok(Progress::Done(PruneResult::Kept(why)));
    }
    // The guards that rest on other objects are asked again, with the API server's present state.
    cx.pass.store.catch_up().await?;
    guards.successor = cx.manager.successor(&locked.resource, cloud);
    if is_reached(&guards) {
        guards.hold = hold_message(cx, resource.id());
    }
    Ok(match guards.decide()? {
        Progress::Done(Disposal::Unmark(why)) => Progress::Done(unmark(cx, &locked, why).await?),
        Progress::Done(Disposal::Delete) if K::IS_DELETED_IN_STEPS => {
            let what = format!("{} {}", K::KIND.noun, resource.title());
            cx.pass.stop_if_dry_run(|| format!("delete {what}"))?;
            cx.state.may_delete = Some(resource.id().clone());
            Progress::Waiting(Wait::new(
                Reason::Deleting,
                format!("deleting {what}"),
                Retry::Backoff,
            ))
        }
        Progress::Done(Disposal::Delete) => Progress::Done(delete(cx, &locked).await?),
        Progress::Waiting(wait) => Progress::Waiting(wait),
    })
}

fn hold_message<K: Kind>(cx: &mut Context<'_, '_, K>, id: &Id) -> Option<String> {
    cx.update_hold(Some(id));
    let value = if cx.pass.object.is_deleting() { "true" } else { id.as_str() };
    Some(format!(
        "{}. To delete the {}{}, annotate this object with {PREFIX}confirm-prune={value}; to keep \
         it, with {PREFIX}cancel-prune={value}",
        cx.pass.hold.as_ref()?,
        K::KIND.noun,
        if K::IS_DELETED_IN_STEPS { ", whose data will be LOST" } else { "" }
    ))
}

async fn unmark<K: Kind>(
    cx: &Context<'_, '_, K>,
    Locked { resource, cloud, .. }: &Locked<K::Resource>,
    why: &str,
) -> Result<PruneResult, Abort> {
    let (what, delay) = (resource.title(), cx.manager.prune.delay);
    cx.pass.stop_if_dry_run(|| format!("unmark and keep {} {what}", K::KIND.noun))?;
    if !delay.is_zero() {
        // Once unmarked, it looks like someone else's to an object that is given its name next. If
        // this cannot be saved, that edit is a conflict after a restart, and nothing is lost.
        let id = resource.id().as_str();
        let _ =
            cx.manager.history.update(|it| it.record_release(id, delay, Timestamp::now())).await;
    }
    let mut resource = resource.clone();
    for change in K::unmark(&resource) {
        resource = K::apply(change, resource, cloud).await?;
    }
    Ok(PruneResult::Kept(format!("{why}; {what} has lost its markers")))
}

async fn delete<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    Locked { resource, cloud, .. }: &Locked<K::Resource>,
) -> Result<PruneResult, Abort> {
    K::check_deletion(resource, &cloud.cache_as_it_is().index())?;
    cx.pass.stop_if_dry_run(|| format!("delete {} {}", K::KIND.noun, resource.title()))?;
    let result = cloud.delete(&**resource).await;
    // Unless OpenStack clearly refused, the resource may well be gone.
    if result.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Unavailable) {
        cx.state.sent_delete = Some(resource.id().clone());
    }
    result?;
    Ok(PruneResult::Deleted(resource.title()))
}
