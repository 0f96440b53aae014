//! The resources that an object held under an earlier name. Each is treated as if its object had
//! been deleted.

use std::time::Instant;

use openstack_sync_common::status::Reason;

use super::dispose::{Fate, Unwanted, dispose};
use super::rules::reason_to_keep_unnamed;
use super::wave;
use crate::engine::{Cloud, Halt, Kind, Pass, Resource};
use crate::openstack::{Id, Listed};

/// For a live object. `Ok` means that none is left.
pub async fn left_behind<K: Kind>(pass: &mut Pass<'_, K>, cloud: &Cloud) -> Result<(), Halt> {
    if pass.entry.object.annotations.cancel_prune && !pass.entry.record.left_behind.is_empty() {
        pass.unless_dry_run(|| "keep what the object has left behind".into())?;
        let ids = pass.entry.record.left_behind.clone();
        pass.controller.history.update(|history| history.spared.extend(ids)).await?;
        pass.entry.record.left_behind.clear();
        Fate::Kept("its deletion was cancelled".into()).announce(pass);
    }
    let unwanted = find(pass, cloud).await?;
    announce_pending(pass, &unwanted);
    dispose_of_all(pass, cloud, unwanted).await?;
    announce_pending(pass, &[]);
    Ok(())
}

/// Lets other objects count these towards a wave.
pub(super) fn announce_pending<'a, K: Kind>(
    pass: &Pass<'_, K>,
    unwanted: impl IntoIterator<Item = &'a Unwanted<K::Resource>>,
) {
    let going = unwanted.into_iter().filter(|it| it.reason_to_keep.is_none());
    pass.controller.pending.lock().set(pass.holder, going.map(|it| it.resource.clone()).collect());
}

/// Finds them by their markers, and brings the record up to date.
pub(super) async fn find<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
) -> Result<Vec<Unwanted<K::Resource>>, Halt> {
    let inventory = cloud.inventory::<K::Resource>().await?;
    let policy = pass.entry.object.target().and_then(|target| target.deletion_policy);
    let unwanted: Vec<_> = {
        let (claimant, index) = (pass.claimant(cloud), inventory.index());
        let others = claimant.marked(&index).into_iter().filter(|it| !claimant.is_recorded(it));
        let unwanted = others.filter_map(|resource| {
            let marker = claimant.own_marker(resource)?;
            let is_recorded = claimant.record.left_behind.contains(&resource.id().to_string());
            let seen = pass.memory.left_at.iter().find(|(id, _)| id == resource.id());
            // Without a binding or a record, a second resource of the name is someone's copy.
            (marker.binding.is_some() || is_recorded).then(|| Unwanted {
                resource: resource.clone(),
                since: seen.map_or_else(Instant::now, |(_, since)| *since),
                reason_to_keep: reason_to_keep_unnamed::<K>(policy, &marker),
            })
        });
        unwanted.collect()
    };
    if !unwanted.is_empty() {
        // It says which of them are spared.
        pass.controller.history.load().await?;
    }
    // One that has vanished while it waited went by a deletion whose answer was lost.
    for id in pass.entry.object.status.record.left_behind.clone() {
        let is_gone = Id::parse(&id).is_some_and(|id| inventory.index().get(&id).is_none());
        if is_gone && pass.entry.record.left_behind.contains(&id) {
            pass.unless_dry_run(|| format!("forget {id}, which is gone"))?;
            wave::record(pass.controller, &id, wave::place_of(&pass.entry)).await?;
        }
    }
    pass.memory.left_at = unwanted.iter().map(|it| (it.resource.id().clone(), it.since)).collect();
    pass.entry.record.left_behind =
        unwanted.iter().map(|it| it.resource.id().to_string()).collect();
    Ok(unwanted)
}

/// One that has to wait does not keep the others waiting.
pub(super) async fn dispose_of_all<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    all: Vec<Unwanted<K::Resource>>,
) -> Result<(), Halt> {
    let mut result = Ok(());
    for unwanted in all {
        let resource = unwanted.resource.clone();
        match dispose(pass, cloud, unwanted).await {
            Ok(fate) => {
                let (id, is_deleted) = (resource.id().as_str(), matches!(fate, Fate::Deleted(_)));
                fate.announce(pass);
                pass.controller.siblings.send_replace(());
                if is_deleted {
                    wave::record(pass.controller, id, wave::place_of(&pass.entry)).await?;
                    K::tidy(&pass.controller.engine.settings.instance, Some(&resource), cloud)
                        .await?;
                }
                pass.entry.record.left_behind.retain(|left| left != id);
            }
            Err(Halt::Problem(wait)) if wait.reason == Reason::Deleting => {
                result = result.and(Err(wait.into()));
            }
            Err(Halt::Problem(mut problem)) => {
                let (noun, what) = (K::KIND.noun, resource.title());
                problem.message = format!("{noun} {what} was left behind: {}", problem.message);
                return Err(problem.into());
            }
            Err(halt) => return Err(halt),
        }
    }
    result
}
