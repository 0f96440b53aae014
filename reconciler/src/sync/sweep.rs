//! After each resync: deleting orphans under `--prune-orphans`, and what no resource uses.

use std::collections::HashSet;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::model::Origin;
use openstack_sync_openstack::{Error, ErrorKind, Id};
use tracing::{debug, info, warn};

use super::kind::Kind;
use crate::resources::prune::Place;
use crate::resources::{Cloud, Manager, OrphanScanner};
use crate::runtime::{PruneLabel, Runtime};

#[derive(Default)]
pub struct Sweeper {
    scanner: OrphanScanner,
    /// What has been logged and counted for each orphan that is still there.
    reported: HashSet<(Id, &'static str)>,
}

impl Sweeper {
    pub async fn sweep<K: Kind>(&mut self, manager: &Manager<K>, since: Instant) {
        let config = &manager.runtime.config;
        let confirmed = self.scanner.scan(manager, since).await;
        self.reported.retain(|(id, _)| self.scanner.has_found(id));
        let may_prune = K::MAY_BE_PRUNED_AS_ORPHAN
            && manager.prune.orphans
            && manager.history.load().await.is_ok()
            && {
                let deleted = manager.history.get().recent_deletions(Timestamp::now()).count();
                !manager.prune.limit.is_exceeded_by(deleted + self.scanner.count())
            };
        for (cloud, orphans) in confirmed {
            for id in orphans.iter().filter(|_| may_prune) {
                self.prune(manager, &cloud, id).await;
            }
            if !config.dry_run
                && let Err(error) = K::delete_unused(&config.instance, None, &cloud).await
            {
                debug!(%error, "cannot delete what is no longer used");
            }
        }
    }

    async fn prune<K: Kind>(&mut self, manager: &Manager<K>, cloud: &Cloud, id: &Id) {
        let (runtime, kind) = (&manager.runtime, K::KIND.kind);
        if runtime.stop.is_cancelled() {
            return;
        }
        let _counted = runtime.passes.token();
        match delete(manager, cloud, id).await {
            Ok(None) => {}
            Ok(Some(_)) if runtime.config.dry_run => {
                if self.reported.insert((id.clone(), "dry run")) {
                    info!(kind, %id, "dry run: would delete an orphan");
                }
            }
            Ok(Some(place)) => {
                info!(kind, %id, "deleted an orphan");
                runtime.metrics.count_prune(kind, PruneLabel::Deleted);
                let saved =
                    manager.history.record_deletion(id.as_str(), place, manager.prune.limit);
                if let Err(error) = saved.await {
                    warn!(kind, %error, "cannot save the count of deletions");
                }
            }
            Err(error) => {
                let label = match error.kind {
                    ErrorKind::InUse => PruneLabel::Blocked,
                    _ => PruneLabel::Failed,
                };
                if self.reported.insert((id.clone(), label.into())) {
                    warn!(kind, %id, %error, "cannot delete an orphan");
                    runtime.metrics.count_prune(kind, label);
                }
            }
        }
    }
}

/// Checks the cluster and the cloud once more, and deletes. `None` if the orphan must stay.
async fn delete<K: Kind>(
    manager: &Manager<K>,
    cloud: &Cloud,
    id: &Id,
) -> Result<Option<Place>, Error> {
    let _lock = cloud.lock_id::<K::Resource>(id).await;
    let cache = cloud.cache::<K::Resource>().await?;
    let cloud = &cloud.reserve::<K::Resource>().await;
    let if_deletable = || {
        let resource = cache.index().get(id)?.clone();
        let marker = manager.orphan_marker(&resource, cloud)?;
        let is_kept = manager.object(&marker.holder).is_some()
            || marker.origin == Origin::Adopted
            || !marker.permits_deletion()
            || manager.history.get().never_prune.contains(id.as_str());
        (!is_kept).then_some((resource, marker.holder))
    };
    if if_deletable().is_none() {
        return Ok(None);
    }
    cache.refresh(&cloud.service, std::slice::from_ref(id), Instant::now()).await?;
    // If the watch has stalled, the resources of new objects look like orphans.
    manager.store.catch_up().await?;
    let Some((resource, holder)) = if_deletable() else { return Ok(None) };
    // A listed namespace takes our Role with it, and then its objects cannot be seen.
    let Runtime { config, cluster, .. } = &*manager.runtime;
    if config.namespaces.len() > 1 && cluster.is_being_deleted(holder.namespace()).await? {
        return Ok(None);
    }
    K::check_deletion(&resource, &cache.index())?;
    if !manager.runtime.config.dry_run {
        cloud.delete(&*resource).await?;
    }
    let cloud = cloud.service.cloud.as_str().into();
    Ok(Some(Place { namespace: holder.namespace().into(), cloud }))
}
