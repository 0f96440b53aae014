//! A service of one cloud, with its caches. Every write updates them.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use openstack_sync_common::model::IdRange;
use openstack_sync_openstack::{Api, Call, CloudId, Error, ErrorKind, Id, Scope, Service, Session};
use parking_lot::Mutex;
use serde_json::Value;

use super::cache::{Listing, ResourceCache};
use super::locks::{LockGuard, Locks, RangeGuard, RangeLocks};
use super::resource::Resource;

type AnyCache = dyn Any + Send + Sync;

/// A cache, and the scope of the tokens that filled it. A token of another scope sees more or less.
type ScopedCache = (Scope, Arc<AnyCache>);

/// The path of a collection, the fields that are asked for, and the cloud.
type ListingKey = (&'static str, &'static [&'static str], CloudId);

/// One credential: its session and its caches.
pub struct Account {
    session: Arc<Session>,
    caches: Mutex<HashMap<(TypeId, CloudId), ScopedCache>>,
    listings: Mutex<HashMap<ListingKey, (Scope, Arc<Listing>)>>,
}

impl Account {
    pub fn new(session: Arc<Session>) -> Arc<Self> {
        Arc::new(Self { session, caches: Mutex::default(), listings: Mutex::default() })
    }

    pub fn user(&self) -> Option<&str> {
        self.session.user()
    }
}

/// The clouds that have been connected to.
#[derive(Default)]
pub struct Clouds(Mutex<HashMap<CloudId, Arc<PerCloud>>>);

/// What all credentials of one cloud share.
#[derive(Default)]
struct PerCloud {
    locks: Locks,
    ranges: RangeLocks,
    caches: Mutex<Vec<Weak<AnyCache>>>,
}

impl Clouds {
    /// No listing from before `listed_since` will be used.
    pub async fn connect(
        &self,
        account: Arc<Account>,
        api: Api,
        listed_since: Instant,
    ) -> Result<Cloud, Error> {
        let service = Service::connect(&account.session, api).await?;
        let shared = self.0.lock().entry(service.cloud.clone()).or_default().clone();
        Ok(Cloud { service, account, shared, listed_since, expects_late_creates: false })
    }
}

#[derive(Clone)]
pub struct Cloud {
    pub service: Service,
    account: Arc<Account>,
    shared: Arc<PerCloud>,
    /// No listing from before then is used. As a rule, it is the start of the resync.
    pub listed_since: Instant,
    /// Whether a create got no answer, so that its resource may have appeared since the resync.
    pub expects_late_creates: bool,
}

impl Cloud {
    /// From now on, no listing from before `since` is used.
    pub fn look_for_late_creates(&mut self, since: Instant) {
        self.listed_since = self.listed_since.max(since);
        self.expects_late_creates = true;
    }

    /// Names resources that are known to exist. An empty first listing is checked against them.
    pub fn set_known_ids<R: Resource>(&self, ids: impl FnOnce() -> Vec<Id>) {
        self.cache_as_it_is::<R>().set_known_ids(ids);
    }

    /// This credential's cache of a collection, listed in the current resync.
    pub async fn cache<R: Resource>(&self) -> Result<Arc<ResourceCache<R>>, Error> {
        let cache = self.cache_as_it_is::<R>();
        cache.list_since(&self.service, self.listed_since).await?;
        Ok(cache)
    }

    /// Waits until the rate limits allow a write, so that no time passes between a last check and
    /// the write. Do not list through the result: it could wait for a listing that waits for it.
    pub async fn reserve<R: Resource>(&self) -> Self {
        Self { service: self.service.reserve(R::COLLECTION).await, ..self.clone() }
    }

    /// Locks a name, whether or not a resource has it. To avoid a deadlock, take it before
    /// `lock_id`.
    pub async fn lock_name<R: Resource>(&self, name: &str) -> LockGuard {
        self.shared.locks.lock(format!("{} name {name}", R::COLLECTION.plural)).await
    }

    /// Waits until no pass has locked ids that overlap these. Neutron's own check for overlap takes
    /// no lock. To avoid a deadlock, take it between `lock_name` and `lock_id`.
    pub async fn lock_range(&self, range: IdRange) -> RangeGuard<'_> {
        self.shared.ranges.lock(range).await
    }

    pub async fn lock_id<R: Resource>(&self, id: &Id) -> LockGuard {
        self.shared.locks.lock(format!("{} id {id}", R::COLLECTION.plural)).await
    }

    pub async fn create<R: Resource>(&self, body: Value) -> Result<Arc<R>, Error> {
        Ok(self.remember(self.invalidate_if_unknown::<R, _>(self.service.create(body).await)?))
    }

    pub async fn update<R: Resource>(&self, old: &R, body: Value) -> Result<Arc<R>, Error> {
        Ok(self.remember(self.invalidate_if_unknown::<R, _>(self.service.update(old, body).await)?))
    }

    pub async fn delete<R: Resource>(&self, old: &R) -> Result<(), Error> {
        self.invalidate_if_unknown::<R, _>(self.service.delete(old).await)?;
        self.publish::<R>(old.id(), None);
        Ok(())
    }

    /// A write whose answer is not the resource. `after` is the resource as it then is.
    pub async fn send<R: Resource>(&self, call: Call<'_>, after: R) -> Result<Arc<R>, Error> {
        self.invalidate_if_unknown::<R, _>(self.service.send(&call).await)?;
        Ok(self.remember(after))
    }

    fn remember<R: Resource>(&self, resource: R) -> Arc<R> {
        let resource = Arc::new(resource);
        self.publish(resource.id(), Some(&resource));
        resource
    }

    /// Updates every credential's cache. Otherwise two of them could each create the same resource.
    fn publish<R: Resource>(&self, id: &Id, resource: Option<&Arc<R>>) {
        let now = Instant::now();
        for cache in self.caches::<R>() {
            cache.index().put(id, resource.cloned(), now);
        }
    }

    /// After a write with an unknown outcome, the next pass lists the collection before it writes.
    fn invalidate_if_unknown<R: Resource, T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if let Err(
            Error { kind: ErrorKind::Unavailable | ErrorKind::Gone, .. }
            | Error { is_unanswered: true, .. },
        ) = &result
        {
            self.caches::<R>().iter().for_each(|cache| cache.invalidate());
        }
        result
    }

    fn caches<R: Resource>(&self) -> Vec<Arc<ResourceCache<R>>> {
        let mut all = self.shared.caches.lock();
        all.retain(|cache| cache.strong_count() > 0);
        all.iter().filter_map(|cache| cache.upgrade()?.downcast().ok()).collect()
    }

    /// The cache without a listing, so it may be old or empty.
    pub fn cache_as_it_is<R: Resource>(&self) -> Arc<ResourceCache<R>> {
        let key = (TypeId::of::<R>(), self.service.cloud.clone());
        let mut own = self.account.caches.lock();
        let known = own.get(&key).filter(|(scope, _)| *scope == self.service.scope);
        if let Some(known) = known.and_then(|(_, any)| any.clone().downcast().ok()) {
            return known;
        }
        let cache =
            ResourceCache::<R>::new(self.caches().first().map(Arc::as_ref), self.listing::<R>());
        let any: Arc<AnyCache> = cache.clone();
        self.shared.caches.lock().push(Arc::downgrade(&any));
        own.insert(key, (self.service.scope.clone(), any));
        cache
    }

    fn listing<R: Resource>(&self) -> Arc<Listing> {
        let (Service { cloud, scope, .. }, mut all) = (&self.service, self.account.listings.lock());
        let new = || (scope.clone(), Arc::default());
        let known = all
            .entry((R::COLLECTION.path, R::COLLECTION.fields, cloud.clone()))
            .or_insert_with(new);
        if known.0 != *scope {
            *known = new();
        }
        known.1.clone()
    }
}
