//! A pass over an object that is not being deleted: observe, plan, apply.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{ObjectKey, quote};
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Error, ErrorKind, Listed};

use super::context::Context;
use super::decision::{Decision, MaskedValues, after_create};
use super::kind::{Kind, Sources};
use super::observe::observe;
use super::refusals::wait_for_refused_object;
use super::{left_behind, twins};
use crate::resources::{
    Cloud, LockGuard, Match, Ownership, Resend, Resource, SecretValues, Write, record_resource,
};
use crate::runtime::{Abort, Conflict, EXISTENCE, Pass, Problem, Progress, Ready, Retry, Wait};

pub async fn run<K: Kind>(cx: &mut Context<'_, '_, K>) -> Result<Progress<Ready>, Abort> {
    let object = cx.pass.object.clone();
    if let Some(pause) = Wait::if_paused(&object.annotations) {
        if let Some(wait) = cx.pass.announce_pause(&pause) {
            return Ok(Progress::Waiting(wait));
        }
        let mut masked = Vec::new();
        let fields = differences(cx, &mut masked).await;
        let mut wait = cx.pass.report_drift(pause, fields);
        if !masked.is_empty() {
            wait.message += &format!("; {} could not be compared", masked.join(", "));
        }
        return Ok(Progress::Waiting(wait));
    }
    let spec = valid_spec(&object).map_err(Problem::from)?;
    let mut cloud = cx.manager.connect(cx.pass).await?;
    read_secrets(cx).await?;
    cloud.service.secrets.extend(cx.secrets.texts());
    // A sync can do without the history. A deletion cannot, and reports the error.
    let _ = cx.manager.history.load().await;

    let twins_in_use = twins::delete(cx, &cloud).await?;
    let mut ready = match sync(cx, spec, &cloud).await {
        Ok(Progress::Done(ready)) => ready,
        Err(Abort::Problem(problem)) => return Err(make_room(cx, spec, &cloud, problem).await),
        other => return other,
    };
    ready.notes.extend(twins_in_use);
    if cloud.expects_late_creates {
        cx.delete_unused(None, &cloud).await?;
    }
    // The object's own resource is as it should be, so a wait for an earlier one is only a note.
    if let Progress::Waiting(wait) = left_behind::prune(cx, &cloud).await? {
        ready.notes.push(wait.message);
        ready.retry = wait.retry;
    }
    Ok(Progress::Done(ready))
}

/// A change of a Secret counts as an edit of the spec. Without a status, no change can be known.
async fn read_secrets<K: Kind>(cx: &mut Context<'_, '_, K>) -> Result<(), Error> {
    cx.secrets = SecretValues::read(cx.pass, cx.pass.changed_at).await?;
    let Pass { object, record, status, .. } = &mut *cx.pass;
    let mut noted = status.clone();
    K::note_secrets(&mut noted, &cx.secrets, &object.annotations);
    if record.id.is_none() && *status == K::Status::default() {
        *status = noted;
    } else if noted != *status {
        (cx.secrets.are_new, record.synced_revision) = (true, None);
    }
    Ok(())
}

/// The fields in which a paused object differs from its resource. Those that Ironic masks go into `masked`.
async fn differences<K: Kind>(
    cx: &Context<'_, '_, K>,
    masked: &mut Vec<String>,
) -> Result<Vec<String>, Problem> {
    let (spec, cloud) = (valid_spec(&cx.pass.object)?, cx.manager.connect_to_read(cx.pass).await?);
    match observe_in_cluster(cx, spec, &cloud, MaskedValues::Never).await.map(|it| it.0) {
        Ok(Progress::Done(Decision { found: None, .. }))
        | Err(Problem { reason: Reason::NoNodeAvailable | Reason::InstanceLost, .. }) => {
            Ok(vec![EXISTENCE.into()])
        }
        Ok(Progress::Done(Decision { found: Some(found), plan, ownership, .. })) => {
            masked.clone_from(&plan.masked);
            let mut fields = plan.drift(matches!(ownership, Ownership::Own(_)));
            fields.extend(spec.pending_work(&cx.pass.object, &found));
            Ok(fields)
        }
        Ok(Progress::Waiting(Wait { reason, message, .. })) => Err(Problem::new(reason, message)),
        Err(problem) => Err(problem),
    }
}

/// Syncs the object's own resource.
async fn sync<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    spec: &K,
    cloud: &Cloud,
) -> Result<Progress<Ready>, Abort> {
    let _name_lock = cloud.lock_name::<K::Resource>(&spec.keys()[0]).await;
    let _clash_lock = match spec.lock_name().filter(|_| !cx.is_synced()) {
        Some(identity) => Some(cloud.lock_name::<K::Resource>(&identity).await),
        None => None,
    };
    let _range_lock = match spec.id_range() {
        Some(range) => Some(cloud.lock_range(range).await),
        None => None,
    };
    let is_due = cx.state.resent_at.is_some_and(|sent| sent.elapsed() >= cx.resend_after);
    // A late write may have changed them unseen.
    let is_due = is_due || cx.pass.writes.is_last_look();
    let masked = if is_due { MaskedValues::Always } else { MaskedValues::IfChanged };
    let (decision, _id_lock) = match observe_in_cluster(cx, spec, cloud, masked).await? {
        (Progress::Done(decision), lock) => (decision, lock),
        (Progress::Waiting(wait), _) => return Ok(Progress::Waiting(wait)),
    };
    let (mut notes, waiting) = (decision.plan.notes.clone(), decision.plan.waiting.join("; "));
    let mut status = cx.pass.status.clone();
    K::update_status(&mut status, &decision.facts);
    K::note_secrets(&mut status, &cx.secrets, &cx.pass.object.annotations);
    if let (Ownership::Share(marker), Some(found)) = (&decision.ownership, &decision.found) {
        record_resource(&mut cx.pass.record, cloud, found.id(), None);
        cx.pass.status = status;
        let (noun, holder) = (K::KIND.noun, &marker.holder);
        notes.push(format!("the {noun} belongs to {holder}, whose spec is the same"));
        return Ok(Progress::Done(Ready { notes, retry: Retry::WhenSiblingChanges }));
    }
    if let Some(wait) = wait_before_rename(cx, spec, decision.found.as_deref(), cloud).await? {
        return Ok(Progress::Waiting(wait));
    }
    write(cx, spec, cloud, decision).await?;
    cx.pass.status = status;
    if !waiting.is_empty() {
        return Err(Problem::new(Reason::InUse, waiting).retry(Retry::AtResync).into());
    }
    cx.state.drift.check_settled(Instant::now())?;
    Ok(Progress::Done(Ready { notes, retry: Retry::AtResync }))
}

async fn observe_in_cluster<K: Kind>(
    cx: &Context<'_, '_, K>,
    spec: &K,
    cloud: &Cloud,
    masked: MaskedValues,
) -> Result<(Progress<Decision<K>>, Option<LockGuard>), Problem> {
    let Pass { runtime, object, changed_at, .. } = &*cx.pass;
    let sources = Sources {
        cloud,
        changed_at: cx.state.drift.read_since(cx.pass.read_since()),
        secret: &|name, key| {
            let secret = ObjectKey::new(&object.key().namespace, name);
            runtime.secrets.clone().value(secret, key.to_owned(), *changed_at).boxed()
        },
        secret_values: &cx.secrets,
        flags: cx.flags,
        is_preview: false,
    };
    observe(spec, &cx.lookup(cloud), &sources, masked).await
}

/// When an entry is put in front of a chart's list, the first edit looks like a rename. So a rename
/// waits, in case the next edit gives the old name to another object.
async fn wait_before_rename<K: Kind>(
    cx: &Context<'_, '_, K>,
    spec: &K,
    found: Option<&K::Resource>,
    cloud: &Cloud,
) -> Result<Option<Wait>, Abort> {
    let Some(found) = found.filter(|it| !cx.is_synced() && !spec.names(it)) else {
        return Ok(None);
    };
    let named_at = cx.manager.claims.lock().get(&cx.holder()).map(|claim| claim.named_at);
    let delay = cx.manager.prune.delay;
    let left = delay.saturating_sub(named_at.ok_or(Abort::Stale)?.elapsed());
    if left.is_zero() {
        cx.pass.store.catch_up().await?;
        if cx.lookup(cloud).wanted_by_name(found).is_some() {
            return Err(Abort::Stale);
        }
        return wait_for_refused_object(cx, found, Reason::Renaming).await;
    }
    let message = format!(
        "{} will be renamed to {} after {delay:?}, unless an object claims it",
        found.title(),
        quote(spec.name())
    );
    Ok(Some(Wait::new(Reason::Renaming, message, Retry::After(left))))
}

/// Makes the resource equal to the spec, and records that it is.
async fn write<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    spec: &K,
    cloud: &Cloud,
    decision: Decision<K>,
) -> Result<(), Abort> {
    let Decision { found, ownership, plan, resend, .. } = &decision;
    let (before, resend, managed) = (found.clone(), *resend, plan.managed.clone());
    let matched = Match { found: before.clone(), ownership: ownership.clone() };
    let is_routine = resend == Resend::Routine && plan.diffs.is_empty();
    let write = Write::begin(cx.pass, &mut cx.state.drift, spec, matched, plan, is_routine).await?;

    let resource = apply(cx, spec, cloud, decision).await?;

    let has_changed = write.finish(cx.manager, cx.pass, &mut cx.state.drift, spec, &resource);
    cx.pass.record.managed_entries = managed;
    cx.pass.record.updated_at = resource.updated_at().map(str::to_owned);
    if resend != Resend::No || cx.state.resent_at.is_none() {
        cx.state.resent_at = Some(Instant::now());
    }
    // If this fails, something unused stays for a while, which is no reason not to be ready.
    if has_changed
        && before.is_some()
        && let Err(error) = cx.delete_unused(before.as_deref(), cloud).await
    {
        tracing::warn!(%error, "cannot delete what is no longer used");
    }
    cx.manager.history.allow_prune(resource.id().as_str()).await;
    Ok(())
}

/// Makes the calls of a plan, and returns the resource. What it achieved before an error is
/// recorded.
async fn apply<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    spec: &K,
    cloud: &Cloud,
    Decision { found, plan, origin, managed, facts, .. }: Decision<K>,
) -> Result<Arc<K::Resource>, Abort> {
    let (mut resource, changes) = match found {
        Some(found) => (found, plan.changes),
        None => match cloud.create::<K::Resource>(plan.create.unwrap_or_default()).await {
            Ok(created) => {
                let rest = after_create(spec, &created, &facts, &cx.secrets, &cx.lookup(cloud))?;
                (created, rest)
            }
            Err(error) => return Err(list_again_on_first_clash(cx, cloud, error).await),
        },
    };
    let may_be_ours: BTreeSet<_> = managed.into_iter().chain(plan.managed).collect();
    let mut changes = changes.into_iter();
    loop {
        // It is recorded only once it has our marker. Until then a corrected spec may find another.
        let marker = cx.lookup(cloud).own_marker(&resource);
        if marker.is_some_and(|marker| marker.origin == origin) {
            record_resource(&mut cx.pass.record, cloud, resource.id(), Some(origin));
        }
        let Some(change) = changes.next() else { return Ok(resource) };
        if cx.holds(resource.id()) {
            cx.pass.record.managed_entries = may_be_ours.iter().cloned().collect();
        }
        resource = match K::apply(change, resource, cloud).await {
            Ok(resource) => resource,
            Err(error) => return Err(list_again_on_first_clash(cx, cloud, error).await),
        };
    }
}

/// A clash with a resource that is newer than the listing is not yet a conflict. It may be there to
/// adopt, or be our own create, which OpenStack carried out late.
async fn list_again_on_first_clash<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
    error: Error,
) -> Abort {
    if matches!(error.kind, ErrorKind::Taken | ErrorKind::Overlap)
        && cx.state.clashed_at.replace(cx.pass.changed_at) != Some(cx.pass.changed_at)
        && let Ok(cache) = cloud.cache::<K::Resource>().await
    {
        cache.invalidate();
        return Abort::Stale;
    }
    error.into()
}

/// When an entry is dropped from a chart's list, its neighbour may get its ids, its addresses or
/// its place as the default. Then the resource that is left behind must go before the object can
/// move.
async fn make_room<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    spec: &K,
    cloud: &Cloud,
    problem: Problem,
) -> Abort {
    if problem.conflict != Some(Conflict::Overlap) && problem.reason != Reason::Invalid {
        return problem.into();
    }
    let Ok(cache) = cloud.cache::<K::Resource>().await else { return problem.into() };
    let matched = cx.lookup(cloud).find_match(spec, &cache.index(), &mut Vec::new());
    if let Ok(Progress::Done(Match { found: Some(other), ownership })) = matched
        && matches!(ownership, Ownership::TakeOver(_) | Ownership::Adopt)
        && !cx.holds(other.id())
    {
        cx.pass.record.leave_resource();
    }
    if cx.pass.record.left_behind.is_empty() {
        return problem.into();
    }
    match left_behind::prune(cx, cloud).await {
        Ok(Progress::Done(())) => problem.retry(Retry::Backoff).into(),
        Ok(Progress::Waiting(wait)) => {
            let message = format!("{}; {}", problem.message, wait.message);
            Problem { message, retry: wait.retry, ..problem }.into()
        }
        Err(abort) => abort,
    }
}
