//! A pass over an object that is being deleted. Its finalizer is released only when the
//! resource is confirmed gone, handed over, or deliberately kept.

pub(super) mod orphans;

mod dispose;
mod guards;
mod history;
mod left_behind;
mod namespace;
mod rules;
mod wave;

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{DeletionPolicy, Mark, Marker, Origin, Reason, SyncStatus};
use openstack_sync_openstack::Listed;

pub(super) use guards::check_refusals;
pub(super) use history::StoredHistory;
pub(super) use left_behind::left_behind;
pub use namespace::release_own_namespace;
pub use rules::PruneLimit;
pub(super) use wave::Pending;

use super::credentials::CredentialKey;
use super::inventory::Inventory;
use super::pass::{Halt, Outcome, Pass};
use super::problem::Retry;
use super::{Cloud, Kind, Problem, Resource};
use dispose::{Fate, Unwanted, dispose};
use rules::{reason_to_keep, reason_to_keep_by};

/// Tries at unmarking a resource in a cloud that is down, before it is left as it is.
const UNMARK_TRIES: u32 = 3;

/// What a look finds.
enum Sighting<K: Kind> {
    /// It carries this object's marker.
    Ours(Arc<K::Resource>, Marker),
    /// There is nothing left to do about it.
    Settled(Fate),
}

pub(super) async fn run<K: Kind>(pass: &mut Pass<'_, K>) -> Result<Outcome, Halt> {
    if pass.entry.object.has_finalizer() {
        let fate = settle(pass).await.map_err(|halt| match halt {
            // A teardown may begin at any time, and no event on the object tells of it.
            Halt::Problem(problem) if problem.retry == Retry::Never => {
                problem.retry(Retry::Backoff).into()
            }
            other => other,
        })?;
        pass.unless_dry_run(|| match &fate {
            Fate::Kept(why) => format!("release the object and keep the {}: {why}", K::KIND.noun),
            _ => "release the object".into(),
        })?;
        pass.set_finalizer(false).await?;
        fate.announce(pass);
    }
    Ok(Outcome::Released)
}

async fn settle<K: Kind>(pass: &mut Pass<'_, K>) -> Result<Fate, Halt> {
    let object = pass.entry.object.clone();
    let policy = object.common().and_then(|target| target.deletion_policy);
    if let Some(fate) = guards::teardown(pass).await? {
        if policy == Some(DeletionPolicy::Orphan) {
            // The history may be going with the namespace, and that must not stop it.
            let _ = spare(pass).await;
        }
        return Ok(fate);
    }
    if object.annotations.cancel_prune.is_true() && !K::IS_BORROWED {
        spare(pass).await?;
        return Ok(Fate::Kept("its deletion was cancelled".into()));
    }
    Problem::unless_paused(&object.annotations)?;
    let Some(target) = object.common() else {
        spare(pass).await?;
        return Ok(Fate::Kept("the spec names no credentials that can be read".into()));
    };
    let credential = CredentialKey::new(&object.key(), &target.cloud_credentials_ref);
    // Whether or not its cloud can be reached, it is part of the wave.
    let is_loaded = pass.controller.history.load().await.is_ok();
    if is_loaded && deleting_since(pass).elapsed() >= pass.controller.engine.settings.prune_delay {
        wave::latch_hold(pass, None);
    }
    match in_cloud(pass, &credential, policy).await {
        Err(Halt::Problem(problem)) if may_leave_marked(pass, policy, &problem) => {
            spare(pass).await?;
            Ok(Fate::Kept(format!("its marker could not be removed: {}", problem.message)))
        }
        fate => fate,
    }
}

fn deleting_since<K: Kind>(pass: &Pass<'_, K>) -> Instant {
    pass.entry.deleting_since.unwrap_or_else(Instant::now)
}

/// Keeps `--prune-orphans` from the resources that the object leaves with their markers on.
async fn spare<K: Kind>(pass: &Pass<'_, K>) -> Result<(), Halt> {
    let record = &pass.entry.record;
    let own = record.id.iter().filter(|_| record.origin == Some(Origin::Created));
    let ids: Vec<_> = own.chain(&record.left_behind).cloned().collect();
    if !ids.is_empty() && !pass.controller.engine.settings.dry_run {
        pass.controller.history.update(|history| history.spared.extend(ids)).await?;
    }
    Ok(())
}

/// A resource that is to be kept anyway need not trap its object.
fn may_leave_marked<K: Kind>(
    pass: &Pass<'_, K>,
    policy: Option<DeletionPolicy>,
    problem: &Problem,
) -> bool {
    let record = &pass.entry.record;
    reason_to_keep::<K>(policy, record.origin).is_some()
        && (record.left_behind.is_empty() || policy == Some(DeletionPolicy::Orphan))
        // A wait is no failure to unmark.
        && problem.reason.sync_status() != SyncStatus::Unknown
        && (problem.reason != Reason::Unavailable || pass.memory.failures >= UNMARK_TRIES)
}

async fn in_cloud<K: Kind>(
    pass: &mut Pass<'_, K>,
    credential: &CredentialKey,
    policy: Option<DeletionPolicy>,
) -> Result<Fate, Halt> {
    let cloud = &pass.connect(credential).await?;
    let sighting = find(pass, cloud, &*cloud.inventory().await?).await?;
    let unwanted = left_behind::find(pass, cloud).await?;
    let (fate, before) = match sighting {
        Sighting::Settled(fate) => {
            left_behind::announce_pending(pass, &unwanted);
            left_behind::dispose_of_all(pass, cloud, unwanted).await?;
            (fate, None)
        }
        Sighting::Ours(resource, marker) => {
            // A spec with another name may be another entry of a list, and one without a policy may
            // never have been synced. So the marker's policy can keep the resource too.
            let is_renamed = pass.entry.object.spec.as_ref().is_ok_and(|it| !it.names(&resource));
            let asks_marker = is_renamed || policy.is_none();
            let reason_to_keep = reason_to_keep::<K>(policy, Some(marker.origin))
                .or(reason_to_keep_by::<K>(&marker).filter(|_| asks_marker));
            let since = deleting_since(pass);
            let own = Unwanted { resource: resource.clone(), since, reason_to_keep };
            left_behind::announce_pending(pass, unwanted.iter().chain([&own]));
            left_behind::dispose_of_all(pass, cloud, unwanted).await?;
            (dispose(pass, cloud, own).await?, Some(resource))
        }
    };
    let (settings, record) = (&pass.controller.engine.settings, &pass.entry.record);
    if !matches!(fate, Fate::Kept(_)) && !settings.dry_run {
        // Before the finalizer goes: until then the object itself counts, even after a restart.
        let was_ours =
            record.origin.is_some() && reason_to_keep::<K>(policy, record.origin).is_none();
        if let Some(id) = record.id.as_ref().filter(|_| was_ours) {
            wave::record(pass.controller, id, wave::place_of(&pass.entry)).await?;
        }
        K::tidy(&settings.instance, before.as_deref(), cloud).await?;
    }
    Ok(fate)
}

async fn find<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    inventory: &Inventory<K::Resource>,
) -> Result<Sighting<K>, Halt> {
    match look(pass, cloud, inventory).await? {
        // A create that came through late is in no older listing.
        Sighting::Settled(Fate::Absent) => {
            inventory.list_since(&cloud.service, pass.entry.changed_at).await?;
            look(pass, cloud, inventory).await
        }
        sighting => Ok(sighting),
    }
}

/// Looks for the object's resource, as it was when the object last changed, or later.
async fn look<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    inventory: &Inventory<K::Resource>,
) -> Result<Sighting<K>, Halt> {
    let found = loop {
        let mut evidence = Vec::new();
        let found =
            pass.claimant(cloud).locate(&inventory.index(), &mut evidence).map(|it| it.cloned());
        if !inventory.confirm(&cloud.service, &evidence, pass.entry.changed_at).await? {
            break found?;
        }
    };
    let Some(resource) = found else {
        let sent = pass.memory.sent_delete.as_ref().map(ToString::to_string);
        let id = sent.filter(|id| pass.entry.record.id.as_ref() == Some(id));
        return Ok(Sighting::Settled(id.map_or(Fate::Absent, Fate::Deleted)));
    };
    let own = pass.claimant(cloud).own_marker(&resource);
    Ok(match (own, resource.mark()) {
        (Some(marker), _) => {
            pass.record_sighting(cloud, resource.id(), Some(marker.origin));
            Sighting::Ours(resource, marker)
        }
        // Release 0.1 claimed no objects, so only the marker shows that this one is another's.
        (_, Mark::Known(Marker { instance, holder, .. }))
            if holder == *pass.holder
                && instance != pass.controller.engine.settings.instance
                && pass.entry.object.status.instance.is_none()
                && pass.entry.object.annotations.take_over.is_none() =>
        {
            return Err(pass.foreign_to(instance.as_str()));
        }
        (_, Mark::Known(marker)) => Sighting::Settled(Fate::Kept(format!(
            "it now belongs to {} of {}",
            marker.holder, marker.instance
        ))),
        (_, Mark::None | Mark::Newer) => {
            Sighting::Settled(Fate::Kept("it does not carry this object's marker".into()))
        }
    })
}
