//! One credential's cache of one collection. It is listed once per resync, shared by every object,
//! and updated from the answers to writes.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use aws_lc_rs::digest::{SHA256, digest};
use openstack_sync_openstack::{Cached, Error, Id, Service};
use parking_lot::{Mutex, MutexGuard};

use super::index::Index;
use super::resource::Resource;

pub struct ResourceCache<R> {
    index: Mutex<Index<R>>,
    /// When the last complete listing started.
    listing: Cached<Instant, Error>,
    /// When a write last ended without a clear answer.
    invalidated_at: Mutex<Option<Instant>>,
    /// The listed resources, by the SHA-256 of their JSON. All credentials of a cloud share this,
    /// so a resource that looks the same to many of them is kept once.
    parsed: Arc<Mutex<HashMap<[u8; 32], Weak<R>>>>,
}

impl<R: Resource> ResourceCache<R> {
    /// `sibling` is another credential's cache of the same collection.
    pub fn new(sibling: Option<&Self>) -> Self {
        Self {
            index: Mutex::default(),
            listing: Cached::default(),
            invalidated_at: Mutex::default(),
            parsed: sibling.map(|it| it.parsed.clone()).unwrap_or_default(),
        }
    }

    pub fn index(&self) -> MutexGuard<'_, Index<R>> {
        self.index.lock()
    }

    /// Lists the collection, unless a listing started at `since` or later. Returns when it started.
    pub async fn list_since(&self, service: &Service, since: Instant) -> Result<Instant, Error> {
        let since = self.invalidated_at.lock().map_or(since, |invalidated| invalidated.max(since));
        self.listing.get(|started| *started >= since, |_| self.list(service)).await
    }

    async fn list(&self, service: &Service) -> Result<Instant, Error> {
        let (started, mut new) = (Instant::now(), Vec::new());
        let take = |json: &str| {
            let (resource, mut index) = (self.parse(json)?, self.index());
            new.extend(index.seen(resource.id()).is_none().then(|| resource.id().clone()));
            index.put(resource.id(), Some(resource.clone()), started);
            Some(resource.size(json.len()))
        };
        let listed = service.list::<R>(take).await;
        match listed {
            Ok(()) => self.index().forget_unlisted(started),
            // Otherwise the cache would grow with each failed attempt at an endless listing.
            Err(_) => self.index().forget_listed(&new, started),
        }
        self.parsed.lock().retain(|_, resource| resource.strong_count() > 0);
        listed.map(|()| started)
    }

    fn parse(&self, json: &str) -> Option<Arc<R>> {
        let key = digest(&SHA256, json.as_bytes()).as_ref().try_into().ok()?;
        let mut parsed = self.parsed.lock();
        parsed.get(&key).and_then(Weak::upgrade).or_else(|| {
            let resource = Arc::new(serde_json::from_str(json).ok()?);
            parsed.insert(key, Arc::downgrade(&resource));
            Some(resource)
        })
    }

    /// Reads again those of `ids` that were not seen since `since`. Returns whether there were any.
    pub async fn refresh(
        &self,
        service: &Service,
        ids: &[Id],
        since: Instant,
    ) -> Result<bool, Error> {
        let mut any = false;
        for id in ids {
            if self.index().seen(id).is_none_or(|seen| seen < since) {
                let asked = Instant::now();
                let resource = service.get::<R>(id).await?;
                self.index().put(id, resource.map(Arc::new), asked);
                any = true;
            }
        }
        Ok(any)
    }

    /// Makes the next user list the collection again.
    pub fn invalidate(&self) {
        *self.invalidated_at.lock() = Some(Instant::now());
    }
}
