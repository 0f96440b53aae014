//! A pass over a live object: observe, plan, apply.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use openstack_sync_common::base::{ObjectKey, quote};
use openstack_sync_common::model::{Marker, Reason};
use openstack_sync_openstack::{Error, ErrorKind, Listed};

use super::decision::{Decision, after_create, claim, workable};
use super::deed::{Deed, describe};
use super::drift::Drift;
use super::locks::Guard;
use super::observe::observe;
use super::ownership::Tenure;
use super::pass::{Halt, Outcome, Pass};
use super::problem::Retry;
use super::{Cloud, Conflict, Kind, Problem, Resend, Resource, Sources, prune};

pub async fn run<K: Kind>(pass: &mut Pass<'_, K>) -> Result<Outcome, Halt> {
    let object = pass.entry.object.clone();
    let spec = workable(&object)?;
    let credential = pass.entry.credential().ok_or(Halt::Stale)?;
    let cloud = pass.connect(&credential).await?;
    // Only a deletion must have the history, and reports the error.
    let _ = pass.controller.history.load().await;

    let (mut notes, retry) = match sync(pass, spec, &cloud).await {
        Err(Halt::Problem(problem)) => return Err(make_room(pass, spec, &cloud, problem).await),
        synced => synced?,
    };
    match prune::left_behind(pass, &cloud).await {
        // The object's own resource is as it should be, so a mere wait is only a note.
        Err(Halt::Problem(Problem { reason: Reason::Deleting, message, retry, .. })) => {
            notes.push(message);
            Ok(Outcome::Ready { notes, retry })
        }
        pruned => pruned.map(|()| Outcome::Ready { notes, retry }),
    }
}

/// An entry of a list may be dropped, and its neighbour get its ids, its addresses or its place as
/// the default. Then the resource that is left behind has to go before the move can be made.
async fn make_room<K: Kind>(
    pass: &mut Pass<'_, K>,
    spec: &K,
    cloud: &Cloud,
    problem: Problem,
) -> Halt {
    if problem.conflict != Some(Conflict::Overlap) && problem.reason != Reason::Invalid {
        return problem.into();
    }
    let Ok(inventory) = cloud.inventory::<K::Resource>().await else { return problem.into() };
    let claimed = claim(spec, &pass.claimant(cloud), &inventory.index(), &mut Vec::new());
    if let Ok((Some(other), Tenure::TakeOver(_) | Tenure::Adopt)) = claimed
        && !pass.entry.holds(other.id().as_str())
    {
        pass.entry.record.leave();
    }
    if pass.entry.record.left_behind.is_empty() {
        return problem.into();
    }
    match prune::left_behind(pass, cloud).await {
        Ok(()) => problem.retry(Retry::Backoff).into(),
        Err(Halt::Problem(wait)) if wait.reason == Reason::Deleting => {
            let message = format!("{}; {}", problem.message, wait.message);
            Problem { message, retry: wait.retry, ..problem }.into()
        }
        Err(halt) => halt,
    }
}

/// Syncs the object's own resource. Gives notes, and when to look again.
async fn sync<K: Kind>(
    pass: &mut Pass<'_, K>,
    spec: &K,
    cloud: &Cloud,
) -> Result<(Vec<String>, Retry), Halt> {
    let _identity_lock = cloud.lock_identity::<K::Resource>(&spec.keys()[0]).await;
    let (decision, _id_lock) = look(pass, spec, cloud).await?;
    let (mut notes, details) = (decision.plan.notes.clone(), decision.plan.details.clone());
    if let Tenure::Share(Marker { holder, .. }) = &decision.tenure {
        decision.found.inspect(|resource| pass.record_sighting(cloud, resource.id(), None));
        pass.details = details;
        notes.push(format!("the {} belongs to {holder}, whose spec is the same", K::KIND.noun));
        return Ok((notes, Retry::WithSiblings));
    }

    check_predecessor(pass, &decision)?;
    check_rename(pass, spec, &decision).await?;
    let resource = converge(pass, spec, cloud, decision).await?;
    pass.details = details;
    if let Some(companion) = pass.controller.companion.get() {
        notes.extend(companion.follow(pass, spec, cloud, resource).await?);
    }
    pass.memory.drift.settled(Instant::now())?;
    Ok((notes, Retry::Never))
}

async fn look<K: Kind>(
    pass: &Pass<'_, K>,
    spec: &K,
    cloud: &Cloud,
) -> Result<(Decision<K>, Option<Guard>), Problem> {
    let (engine, changed_at) = (&pass.controller.engine, pass.entry.changed_at);
    let sources = Sources {
        cloud,
        // What we last wrote says nothing of a resource that someone keeps rewriting.
        changed_at: if pass.memory.drift.is_contested() { Instant::now() } else { changed_at },
        secret: &|name, key| {
            let secret = ObjectKey::new(pass.holder.namespace(), name);
            engine.credentials.clone().value(secret, key.to_owned(), changed_at).boxed()
        },
        options: &engine.settings.kinds,
    };
    observe(spec, &pass.claimant(cloud), &sources).await
}

/// What a deleted object may not let go of yet, no other may take from it.
fn check_predecessor<K: Kind>(pass: &Pass<'_, K>, decision: &Decision<K>) -> Result<(), Problem> {
    let hindrance = || {
        let Tenure::TakeOver(marker) = &decision.tenure else { return None };
        let predecessor = pass.controller.entry(&marker.holder)?.object;
        pass.controller.companion.get()?.hinders_release(&predecessor, decision.found.as_ref()?)
    };
    hindrance().map_or(Ok(()), Err)
}

/// When an entry is put in front of a chart's list, the first edit looks like a rename. So a rename
/// waits, in case the next edit gives the old name to another object.
async fn check_rename<K: Kind>(
    pass: &Pass<'_, K>,
    spec: &K,
    decision: &Decision<K>,
) -> Result<(), Halt> {
    let is_renamed = |found: &&Arc<K::Resource>| !pass.entry.is_synced() && !spec.names(found);
    let Some(found) = decision.found.as_ref().filter(is_renamed) else { return Ok(()) };
    let delay = pass.controller.engine.settings.prune_delay;
    let left = delay.saturating_sub(pass.entry.named_at.elapsed());
    if !left.is_zero() {
        let message = format!(
            "{} will be renamed to {} after {delay:?}, unless an object claims it",
            found.title(),
            quote(spec.name())
        );
        return Err(Problem::new(Reason::Renaming, message).retry(Retry::After(left)).into());
    }
    prune::check_refusals(pass, found, Reason::Renaming).await
}

/// Makes the resource equal to the spec, and records that it is.
async fn converge<K: Kind>(
    pass: &mut Pass<'_, K>,
    spec: &K,
    cloud: &Cloud,
    decision: Decision<K>,
) -> Result<Arc<K::Resource>, Halt> {
    let Decision { found, tenure, plan, resend, .. } = &decision;
    let engine = &pass.controller.engine;
    let fields = if found.is_some() { plan.fields() } else { vec!["its existence".into()] };
    let is_routine = *resend == Resend::Routine && fields.is_empty();
    let is_news = !plan.is_empty() && !is_routine;
    // A marker that is not yet bound to the id is as we wrote it, and nobody's edit.
    let lacks_id_binding = |found: &Arc<K::Resource>| {
        let is_bound = |marker: &Marker| {
            marker.binding.as_ref().is_some_and(|it| it.is_to(found.id().as_str()))
        };
        found.mark().marker().is_some_and(|marker| !is_bound(marker))
    };
    let only_gains_binding = fields == ["marker"] && found.as_ref().is_some_and(lacks_id_binding);
    let is_drift = pass.entry.is_synced() && is_news && !only_gains_binding;
    if is_drift {
        pass.memory.drift.permit(&fields, engine.settings.resync, Instant::now())?;
    }
    let deed = is_news.then(|| describe(spec, tenure, &fields, is_drift));
    pass.unless_dry_run(|| deed.as_ref().map_or("change nothing".into(), Deed::would))?;
    pass.claims_object = true;
    let (name, is_held) =
        (spec.keys().swap_remove(0), |it: &Arc<K::Resource>| pass.entry.holds(it.id().as_str()));
    if !plan.is_empty()
        && !found.as_ref().is_some_and(is_held)
        && !pass.entry.record.acquiring.contains(&name)
    {
        pass.entry.record.acquiring.push(name);
    }
    if !plan.is_empty() || !pass.entry.object.has_finalizer() {
        pass.claim_object().await?;
    }
    if !pass.entry.object.has_finalizer() {
        pass.set_finalizer(true).await?;
    }

    let (before, tenure, managed) = (found.clone(), tenure.clone(), plan.managed.clone());
    let is_resent = *resend != Resend::No;
    let resource = apply(pass, spec, cloud, decision).await?;
    // A kind may do without a change that its service refuses.
    let is_changed = before.as_ref().is_none_or(|before| !Arc::ptr_eq(before, &resource));
    if let Some(deed) = deed.filter(|_| is_changed) {
        pass.announce(deed.reason, deed.done(resource.id()));
        follow_up(pass, cloud, &tenure, before.as_deref()).await;
    }
    if is_drift {
        pass.memory.drift.repaired(fields, Instant::now());
        engine.metrics.drift_repaired(K::KIND.kind);
    } else if !pass.entry.is_synced() {
        pass.memory.drift = Drift::default();
    }
    if is_resent || pass.memory.resent_at.is_none() {
        pass.memory.resent_at = Some(Instant::now());
    }
    pass.controller.history.unspare(resource.id().as_str()).await;

    let record = &mut pass.entry.record;
    record.synced_revision = Some(pass.entry.object.revision());
    record.managed_entries = managed;
    record.updated_at = resource.updated_at().map(str::to_owned);
    let fixed = spec.immutable().into_iter();
    record.immutable.extend(fixed.filter_map(|(field, value)| Some((field.to_owned(), value?))));
    Ok(resource)
}

/// Carries out a plan, and gives the resource. What it achieved before an error is recorded.
async fn apply<K: Kind>(
    pass: &mut Pass<'_, K>,
    spec: &K,
    cloud: &Cloud,
    Decision { found, plan, origin, managed, facts, .. }: Decision<K>,
) -> Result<Arc<K::Resource>, Halt> {
    let (mut resource, changes) = match found {
        Some(found) => (found, plan.changes),
        None => match cloud.create::<K::Resource>(plan.create.unwrap_or_default()).await {
            Ok(created) => {
                let rest = after_create(spec, &created, &facts, &pass.claimant(cloud))?;
                (created, rest)
            }
            Err(error) => return Err(relist_on_first_clash(pass, cloud, error).await),
        },
    };
    let may_be_ours: BTreeSet<_> = managed.into_iter().chain(plan.managed).collect();
    let mut changes = changes.into_iter();
    loop {
        // Until it has our marker, a corrected spec must be free to find another resource.
        let marker = pass.claimant(cloud).own_marker(&resource);
        if marker.is_some_and(|marker| marker.origin == origin) {
            pass.record_sighting(cloud, resource.id(), Some(origin));
        }
        let Some(change) = changes.next() else { return Ok(resource) };
        if pass.entry.record.id.as_deref() == Some(resource.id().as_str()) {
            pass.entry.record.managed_entries = may_be_ours.iter().cloned().collect();
        }
        resource = match K::apply(change, resource, cloud).await {
            Ok(resource) => resource,
            Err(error) => return Err(relist_on_first_clash(pass, cloud, error).await),
        };
    }
}

/// A clash with something newer than the listing is no conflict yet: it may be there to adopt, or
/// be our own create that came through late.
async fn relist_on_first_clash<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    error: Error,
) -> Halt {
    if matches!(error.kind, ErrorKind::Taken | ErrorKind::Overlap)
        && !std::mem::replace(&mut pass.memory.has_clashed, true)
        && let Ok(inventory) = cloud.inventory::<K::Resource>().await
    {
        inventory.doubt();
        return Halt::Stale;
    }
    error.into()
}

/// After a write, wakes the objects that it may concern, and tidies what it may have left.
async fn follow_up<K: Kind>(
    pass: &Pass<'_, K>,
    cloud: &Cloud,
    tenure: &Tenure,
    before: Option<&K::Resource>,
) {
    let controller = pass.controller;
    controller.siblings.send_replace(());
    if let Tenure::TakeOver(marker) = tenure {
        controller.wake(&marker.holder);
    }
    // At worst something unused stays, so this is no reason to be unready.
    if before.is_some()
        && let Err(error) = K::tidy(&controller.engine.settings.instance, before, cloud).await
    {
        tracing::warn!(%error, "cannot tidy up");
    }
}
