//! A service as the engine and the kinds use it: every write also updates the inventories.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;

use super::Resource;
use super::inventory::Inventory;
use super::locks::{Guard, Locks};
use openstack_sync_openstack::{Api, Call, CloudId, Error, ErrorKind, Id, Service, Session};

type AnyInventory = dyn Any + Send + Sync;

/// One credential: its session, and what it has seen.
pub struct Access {
    session: Arc<Session>,
    inventories: Mutex<HashMap<(TypeId, CloudId), Arc<AnyInventory>>>,
}

impl Access {
    pub fn new(session: Arc<Session>) -> Arc<Self> {
        Arc::new(Self { session, inventories: Mutex::default() })
    }
}

/// What the credentials of each cloud share.
#[derive(Default)]
pub struct Sites(Mutex<HashMap<CloudId, Arc<Site>>>);

#[derive(Default)]
struct Site {
    locks: Locks,
    inventories: Mutex<Vec<Weak<AnyInventory>>>,
}

impl Sites {
    /// No listing from before `resync_started` will be used.
    pub async fn connect(
        &self,
        access: Arc<Access>,
        api: Api,
        resync_started: Instant,
    ) -> Result<Cloud, Error> {
        let service = Service::connect(&access.session, api).await?;
        let site = self.0.lock().entry(service.cloud.clone()).or_default().clone();
        Ok(Cloud { service, access, site, resync_started })
    }
}

#[derive(Clone)]
pub struct Cloud {
    pub service: Service,
    access: Arc<Access>,
    site: Arc<Site>,
    pub resync_started: Instant,
}

impl Cloud {
    /// This credential's inventory of a collection, listed in the current resync.
    pub async fn inventory<R: Resource>(&self) -> Result<Arc<Inventory<R>>, Error> {
        let inventory = self.unlisted::<R>();
        inventory.list_since(&self.service, self.resync_started).await?;
        Ok(inventory)
    }

    /// Waits for the turn of a write, and keeps it while the result lives, so that nothing comes
    /// between a last check and the write. Do not list through it: others' listings need turns.
    pub async fn reserve<R: Resource>(&self) -> Self {
        Self { service: self.service.reserve(R::COLLECTION).await, ..self.clone() }
    }

    /// Locks what a resource is found by, whether or not it exists. Take this before an id.
    pub async fn lock_identity<R: Resource>(&self, identity: &str) -> Guard {
        self.site.locks.lock(format!("{} identity {identity}", R::COLLECTION.plural)).await
    }

    pub async fn lock_id<R: Resource>(&self, id: &Id) -> Guard {
        self.site.locks.lock(format!("{} id {id}", R::COLLECTION.plural)).await
    }

    pub async fn create<R: Resource>(&self, body: Value) -> Result<Arc<R>, Error> {
        Ok(self.remember(self.checked::<R, _>(self.service.create(body).await)?))
    }

    pub async fn update<R: Resource>(&self, old: &R, body: Value) -> Result<Arc<R>, Error> {
        Ok(self.remember(self.checked::<R, _>(self.service.update(old, body).await)?))
    }

    pub async fn delete<R: Resource>(&self, old: &R) -> Result<(), Error> {
        self.checked::<R, _>(self.service.delete(old).await)?;
        self.publish::<R>(old.id(), None);
        Ok(())
    }

    /// A write whose answer is not the resource. `after` is the resource as it then is.
    pub async fn send<R: Resource>(&self, call: Call<'_>, after: R) -> Result<Arc<R>, Error> {
        self.checked::<R, _>(self.service.send(&call).await)?;
        Ok(self.remember(after))
    }

    fn remember<R: Resource>(&self, resource: R) -> Arc<R> {
        let resource = Arc::new(resource);
        self.publish(resource.id(), Some(&resource));
        resource
    }

    /// Other credentials hear of it too, or two of them could each create the same resource.
    fn publish<R: Resource>(&self, id: &Id, resource: Option<&Arc<R>>) {
        let now = Instant::now();
        for inventory in self.inventories::<R>() {
            inventory.index().put(id, resource.cloned(), now);
        }
    }

    /// A write with an unknown outcome is not repeated: the next pass looks first.
    fn checked<R: Resource, T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if let Err(Error { kind: ErrorKind::Unavailable | ErrorKind::Gone, .. }) = &result {
            self.inventories::<R>().iter().for_each(|inventory| inventory.doubt());
        }
        result
    }

    fn inventories<R: Resource>(&self) -> Vec<Arc<Inventory<R>>> {
        let mut all = self.site.inventories.lock();
        all.retain(|inventory| inventory.strong_count() > 0);
        all.iter().filter_map(|inventory| inventory.upgrade()?.downcast().ok()).collect()
    }

    fn unlisted<R: Resource>(&self) -> Arc<Inventory<R>> {
        let key = (TypeId::of::<R>(), self.service.cloud.clone());
        let mut own = self.access.inventories.lock();
        if let Some(known) = own.get(&key).and_then(|any| any.clone().downcast().ok()) {
            return known;
        }
        let inventory = Arc::new(Inventory::<R>::new(self.inventories().first().map(Arc::as_ref)));
        let any: Arc<AnyInventory> = inventory.clone();
        self.site.inventories.lock().push(Arc::downgrade(&any));
        own.insert(key, any);
        inventory
    }
}
