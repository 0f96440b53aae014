//! Finding and counting the resources that have our marker and no object.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use openstack_sync_common::base::quote;
use openstack_sync_openstack::{CloudId, Error, ErrorKind, Id, Listed};
use tracing::{debug, warn};

use super::cloud::Cloud;
use super::manager::Manager;
use super::resource::{Resource, ResourceSpec};
use crate::runtime::CredentialKey;

type Orphans = HashSet<(CloudId, Id)>;

#[derive(Default)]
pub struct OrphanScanner {
    /// What each credential last found. A failed listing leaves its entry, so the gauge is steady.
    by_credential: HashMap<CredentialKey, Orphans>,
    /// What the complete listings of the last scan found.
    last_scan: Orphans,
}

impl OrphanScanner {
    /// Looks through every credential, in listings from `since` or later, and sets the gauge.
    /// Returns each cloud that a live object uses, with the orphans that the last scan found too.
    pub async fn scan<K: ResourceSpec>(
        &mut self,
        manager: &Manager<K>,
        since: Instant,
    ) -> Vec<(Cloud, Vec<Id>)> {
        let in_use: HashSet<_> = (manager.claims.lock().live())
            .filter(|claim| !claim.object.annotations.is_paused())
            .filter_map(|claim| CredentialKey::of(&claim.object))
            .collect();
        // A credential that has lost its last object is scanned for as long as it has orphans.
        let keys: HashSet<_> = in_use.iter().chain(self.by_credential.keys()).cloned().collect();
        let scans = keys.into_iter().map(async |key| (list(manager, &key, since).await, key));
        let mut logged: Orphans = self.by_credential.values().flatten().cloned().collect();

        let (mut found, mut confirmed) = (Orphans::new(), Vec::new());
        for (result, key) in join_all(scans).await {
            let (cloud, resources) = match result {
                Ok(listed) => listed,
                Err(Error { kind: ErrorKind::Unavailable, .. }) => continue,
                Err(error) => {
                    debug!(%error, "cannot look for orphans");
                    self.by_credential.remove(&key);
                    continue;
                }
            };
            let place = |it: &Arc<K::Resource>| (cloud.service.cloud.clone(), it.id().clone());
            for orphan in resources.iter().filter(|it| logged.insert(place(it))) {
                let (kind, id, name) = (K::KIND.kind, orphan.id(), quote(orphan.name()));
                warn!(kind, %id, "{name} is an orphan: it has our marker and no object");
            }
            let orphans: Orphans = resources.iter().map(place).collect();
            if in_use.contains(&key) {
                let twice = orphans.intersection(&self.last_scan).map(|(_, id)| id.clone());
                confirmed.push((cloud, twice.collect()));
            }
            found.extend(orphans.iter().cloned());
            self.by_credential.insert(key, orphans);
        }
        self.by_credential.retain(|key, orphans| in_use.contains(key) || !orphans.is_empty());
        self.last_scan = found;
        if !manager.runtime.config.dry_run {
            manager.runtime.metrics.set_orphans(K::KIND.kind, self.count());
        }
        confirmed
    }

    pub fn count(&self) -> usize {
        self.by_credential.values().flatten().collect::<HashSet<_>>().len()
    }

    /// Whether the last scan found this resource.
    pub fn has_found(&self, id: &Id) -> bool {
        self.last_scan.iter().any(|(_, orphan)| orphan == id)
    }
}

async fn list<K: ResourceSpec>(
    manager: &Manager<K>,
    key: &CredentialKey,
    since: Instant,
) -> Result<(Cloud, Vec<Arc<K::Resource>>), Error> {
    let cloud = manager.connect_with(key, since).await?;
    let cache = cloud.cache::<K::Resource>().await?;
    cache.list_since(&cloud.service, since).await?;
    let mut orphans: Vec<_> = cache.index().all().cloned().collect();
    orphans.retain(|resource| manager.orphan_marker(resource, &cloud).is_some());
    Ok((cloud, orphans))
}
