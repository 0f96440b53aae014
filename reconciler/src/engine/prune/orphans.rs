//! Resources that carry our marker and have no object: counted after each resync, and deleted
//! only under `--prune-orphans`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, Marker, Origin};
use openstack_sync_openstack::{CloudId, Error, ErrorKind, Id, Listed};
use tracing::{debug, info, warn};

use super::rules::Place;
use super::wave;
use crate::engine::controller::Controller;
use crate::engine::credentials::CredentialKey;
use crate::engine::metrics::Pruned;
use crate::engine::store::Entry;
use crate::engine::{Cloud, Kind, Resource};

type Orphans = HashSet<(CloudId, Id)>;

#[derive(Default)]
pub struct Census {
    /// What each credential last found. A failed listing leaves its entry, for the gauge.
    known: HashMap<CredentialKey, Orphans>,
    /// What the last round's complete listings found.
    suspects: Orphans,
    /// Failures to delete that are counted already.
    counted: HashSet<(Id, &'static str)>,
}

/// A cloud that a live object uses, and the orphans that two rounds in a row have found in it.
pub type Due = (Cloud, Vec<Id>);

impl Census {
    /// Looks through every credential, at listings from `since` or later.
    pub async fn take<K: Kind>(&mut self, controller: &Controller<K>, since: Instant) -> Vec<Due> {
        let in_use: HashSet<_> = (controller.store.lock().live())
            .filter(|entry| !entry.object.annotations.is_paused())
            .filter_map(Entry::credential)
            .collect();
        // A credential that has lost its last object is followed while it has orphans.
        let credentials: HashSet<_> = in_use.iter().chain(self.known.keys()).cloned().collect();
        let scans =
            credentials.into_iter().map(async |key| (scan(controller, &key, since).await, key));
        let mut logged: Orphans = self.known.values().flatten().cloned().collect();

        let (mut found, mut due) = (Orphans::new(), Vec::new());
        for (result, key) in join_all(scans).await {
            let (cloud, resources) = match result {
                Ok(scanned) => scanned,
                Err(Error { kind: ErrorKind::Unavailable, .. }) => continue,
                Err(error) => {
                    debug!(%error, "cannot look for orphans");
                    self.known.remove(&key);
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
                let twice = orphans.intersection(&self.suspects).map(|(_, id)| id.clone());
                due.push((cloud, twice.collect()));
            }
            found.extend(orphans.iter().cloned());
            self.known.insert(key, orphans);
        }
        self.known.retain(|key, orphans| in_use.contains(key) || !orphans.is_empty());
        self.counted.retain(|(id, _)| found.iter().any(|(_, orphan)| orphan == id));
        self.suspects = found;
        due
    }

    pub fn count(&self) -> usize {
        self.known.values().flatten().collect::<HashSet<_>>().len()
    }

    pub async fn prune<K: Kind>(&mut self, controller: &Controller<K>, cloud: &Cloud, id: &Id) {
        let engine = &controller.engine;
        if engine.stop.is_cancelled() {
            return;
        }
        let _counted = engine.passes.token();
        let kind = K::KIND.kind;
        match delete(controller, cloud, id).await {
            Ok(None) => {}
            Ok(Some(_)) if engine.settings.dry_run => {
                if self.counted.insert((id.clone(), "dry run")) {
                    info!(kind, %id, "dry run: would delete an orphan");
                }
            }
            Ok(Some(place)) => {
                info!(kind, %id, "deleted an orphan");
                engine.metrics.pruned(kind, Pruned::Deleted);
                if let Err(error) = wave::record(controller, id.as_str(), place).await {
                    warn!(kind, %error, "cannot save the count of deletions");
                }
            }
            Err(error) => {
                let result =
                    if error.kind == ErrorKind::InUse { Pruned::Blocked } else { Pruned::Failed };
                if self.counted.insert((id.clone(), result.into())) {
                    warn!(kind, %id, %error, "cannot delete an orphan");
                    engine.metrics.pruned(kind, result);
                }
            }
        }
    }
}

async fn scan<K: Kind>(
    controller: &Controller<K>,
    credential: &CredentialKey,
    since: Instant,
) -> Result<(Cloud, Vec<Arc<K::Resource>>), Error> {
    let cloud = controller.connect(credential, since).await?;
    let inventory = cloud.inventory::<K::Resource>().await?;
    inventory.list_since(&cloud.service, since).await?;
    let all: Vec<_> = inventory.index().all().cloned().collect();
    let orphans =
        all.into_iter().filter(|resource| orphaned(controller, &cloud, resource).is_some());
    let orphans = orphans.collect();
    Ok((cloud, orphans))
}

/// The marker of a resource that is an orphan.
fn orphaned<K: Kind>(
    controller: &Controller<K>,
    cloud: &Cloud,
    resource: &K::Resource,
) -> Option<Marker> {
    let (settings, store) = (&controller.engine.settings, controller.store.lock());
    let id = resource.id().as_str();
    let is_spared = controller.history.get().spared.contains(id);
    let cloud = cloud.service.cloud.as_str();
    resource.mark().marker().cloned().filter(|Marker { instance, holder, binding, .. }| {
        // The marker may be older than the object that now has its name, or from its last cloud.
        let has_let_go = |entry: &Entry<K>| {
            entry.is_synced()
                && !entry.record.has_had(id, &resource.keys())
                && (binding.is_some() || is_spared || entry.record.cloud.as_deref() != Some(cloud))
        };
        *instance == settings.instance
            && settings.namespace.as_deref().is_none_or(|watched| watched == holder.namespace())
            && store.get(holder).is_none_or(has_let_go)
            && store.successor(resource, cloud).is_none()
    })
}

/// Takes a last look at both sides, and deletes. Gives its place, if the orphan was one to delete.
async fn delete<K: Kind>(
    controller: &Controller<K>,
    cloud: &Cloud,
    id: &Id,
) -> Result<Option<Place>, Error> {
    let _lock = cloud.lock_id::<K::Resource>(id).await;
    let inventory = cloud.inventory::<K::Resource>().await?;
    let cloud = &cloud.reserve::<K::Resource>().await;
    let is_ours_to_delete = || {
        let resource = inventory.index().get(id)?.clone();
        let marker = orphaned(controller, cloud, &resource)?;
        let is_kept = K::IS_BORROWED
            || controller.store.lock().get(&marker.holder).is_some()
            || marker.origin == Origin::Adopted
            || !marker.permits_deletion()
            || controller.history.get().spared.contains(id.as_str());
        (!is_kept).then_some((resource, marker.holder))
    };
    let Some((_, holder)) = is_ours_to_delete() else { return Ok(None) };
    // A watch that has silently stalled must not make orphans of new objects.
    for object in controller.engine.cluster.list::<K>(holder.namespace()).await? {
        if controller.store.lock().get(&Holder::from(&object.key())).is_none() {
            return Ok(None);
        }
    }
    inventory.confirm(&cloud.service, std::slice::from_ref(id), Instant::now()).await?;
    let Some((resource, _)) = is_ours_to_delete() else { return Ok(None) };
    if !controller.engine.settings.dry_run {
        cloud.delete(&*resource).await?;
    }
    Ok(Some(Place {
        namespace: holder.namespace().into(),
        cloud: cloud.service.cloud.as_str().into(),
    }))
}
