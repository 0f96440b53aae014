//! The resources that an object held under an earlier name. Each is treated as if its object had
//! been deleted.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{Origin, Reason};
use openstack_sync_openstack::{Id, Listed};

use super::dispose::{Fate, Unwanted, dispose};
use super::rules::reason_to_keep_by;
use super::wave;
use crate::engine::{Cloud, Halt, Kind, Pass, Resource};

/// For a live object. `Ok` means that none is left.
pub async fn left_behind<K: Kind>(pass: &mut Pass<'_, K>, cloud: &Cloud) -> Result<(), Halt> {
    let unwanted = find(pass, cloud).await?;
    if pass.entry.is_synced() {
        pass.entry.record.acquiring.clear();
    }
    announce_pending(pass, &unwanted);
    dispose_of_all(pass, cloud, unwanted).await?;
    announce_pending(pass, &[]);
    pass.entry.hold = None;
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
    let found: Vec<_> = {
        let (claimant, index) = (pass.claimant(cloud), inventory.index());
        let is_left = |it: &&Arc<K::Resource>| {
            let is_next = claimant.record.id.is_none() && claimant.names(it);
            !claimant.is_recorded(it) && !is_next
        };
        let left = claimant.marked(&index).into_iter().filter(is_left);
        left.filter_map(|it| Some((it.clone(), claimant.own_marker(it)?))).collect()
    };
    let mut unwanted = Vec::new();
    for (resource, marker) in found {
        let seen = pass.memory.left_at.iter().find(|(id, _)| id == resource.id());
        let since = seen.map_or_else(Instant::now, |(_, since)| *since);
        if pass.entry.object.annotations.cancel_prune.names(resource.id().as_str()) {
            spare(pass, &resource, "its deletion was cancelled").await?;
        } else if marker.binding.is_none() && marker.origin == Origin::Created {
            spare(pass, &resource, "its marker does not record a deletionPolicy").await?;
        } else {
            let reason_to_keep = reason_to_keep_by::<K>(&marker);
            unwanted.push(Unwanted { resource, since, reason_to_keep });
        }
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

/// Leaves a resource with its marker, so that it is counted as an orphan, and never pruned.
async fn spare<K: Kind>(
    pass: &mut Pass<'_, K>,
    resource: &K::Resource,
    why: &str,
) -> Result<(), Halt> {
    pass.unless_dry_run(|| format!("keep {}: {why}", resource.title()))?;
    let mut is_news = false;
    pass.controller
        .history
        .update(|it| is_news = it.spared.insert(resource.id().to_string()))
        .await?;
    if is_news {
        Fate::Kept(format!("{} was left behind, and {why}", resource.title())).announce(pass);
    }
    Ok(())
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
