//! One credential's cache of one collection. It is listed once per resync, shared by every object,
//! and updated from the answers to writes. If two kinds keep different fields of one collection, as hosts
//! and nodes do, one listing fills both caches.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use openstack_sync_openstack::{Cached, Error, ErrorKind, Id, Service};
use parking_lot::{Mutex, MutexGuard};

use super::index::Index;
use super::parsed::Parsed;
use super::resource::Resource;

/// How many resources are read by id to check a listing that is empty.
const SAMPLES: usize = 10;

pub struct ResourceCache<R> {
    index: Mutex<Index<R>>,
    listing: Arc<Listing>,
    /// When the last complete listing started.
    listed_at: Mutex<Option<Instant>>,
    /// Some resources that should be in the first listing.
    known_ids: OnceLock<Vec<Id>>,
    /// When a write last ended without a clear answer.
    invalidated_at: Mutex<Option<Instant>>,
    /// All credentials of a cloud share this, so a resource that looks the same to many is kept once.
    parsed: Arc<Parsed<R>>,
}

/// The listing of one collection with one credential, and the caches that it fills.
#[derive(Default)]
pub struct Listing {
    /// One listing is made at a time, and the others wait for it.
    turn: Cached<(), Error>,
    caches: Mutex<Vec<Weak<dyn Filled>>>,
}

/// A [`ResourceCache`] of any type, while a listing that `started` then fills it.
trait Filled: Send + Sync {
    /// Gives the bytes that are kept, and the id if it is new. `None` if the item cannot be read.
    fn take(&self, json: &str, started: Instant) -> Option<(usize, Option<Id>)>;
    /// `new` are the ids that [`Self::take`] gave.
    fn end(&self, is_complete: bool, new: &[Id], started: Instant);
}

impl<R: Resource> Filled for ResourceCache<R> {
    fn take(&self, json: &str, started: Instant) -> Option<(usize, Option<Id>)> {
        let resource = self.parsed.get_or(json, || R::from_listing(json).ok_or(())).ok()?;
        let mut index = self.index();
        let new = index.seen(resource.id()).is_none().then(|| resource.id().clone());
        index.put(resource.id(), Some(resource.clone()), started);
        Some((resource.size(json.len()), new))
    }

    fn end(&self, is_complete: bool, new: &[Id], started: Instant) {
        if is_complete {
            self.index().forget_unlisted(started);
            *self.listed_at.lock() = Some(started);
        } else {
            // Otherwise the cache would grow with each failed attempt at an endless listing.
            self.index().forget_listed(new, started);
        }
    }
}

impl<R: Resource> ResourceCache<R> {
    /// `sibling` is another credential's cache of the same collection.
    pub fn new(sibling: Option<&Self>, listing: Arc<Listing>) -> Arc<Self> {
        let cache = Arc::new(Self {
            index: Mutex::default(),
            listing,
            listed_at: Mutex::default(),
            known_ids: OnceLock::new(),
            invalidated_at: Mutex::default(),
            parsed: sibling.map(|it| it.parsed.clone()).unwrap_or_default(),
        });
        let filled: Arc<dyn Filled> = cache.clone();
        cache.listing.caches.lock().push(Arc::downgrade(&filled));
        cache
    }

    pub fn index(&self) -> MutexGuard<'_, Index<R>> {
        self.index.lock()
    }

    /// Names resources that are known from elsewhere, so that the first listing can be checked
    /// too. Only the first call has any effect.
    pub fn set_known_ids(&self, ids: impl FnOnce() -> Vec<Id>) {
        self.known_ids.get_or_init(|| ids().iter().take(SAMPLES).cloned().collect());
    }

    /// Lists the collection, unless a listing started at `since` or later. Returns when it started.
    pub async fn list_since(&self, service: &Service, since: Instant) -> Result<Instant, Error> {
        let since = self.invalidated_at.lock().map_or(since, |invalidated| invalidated.max(since));
        let is_recent = |(): &()| self.listed_at.lock().is_some_and(|started| started >= since);
        self.listing.turn.get(is_recent, |_| self.list(service)).await?;
        Ok(self.listed_at.lock().unwrap_or(since))
    }

    async fn list(&self, service: &Service) -> Result<(), Error> {
        let (started, mut new, mut is_empty) = (Instant::now(), Vec::new(), true);
        // Each with the ids that are new to it, and whether it could read every item.
        let mut others: Vec<_> = (self.listing.caches.lock().iter())
            .filter(|it| !std::ptr::addr_eq(it.as_ptr(), self))
            .filter_map(|it| Some((it.upgrade()?, Vec::new(), true)))
            .collect();
        let take = |json: &str| {
            is_empty = false;
            for (other, new, is_whole) in &mut others {
                match other.take(json, started) {
                    Some((_, id)) => new.extend(id),
                    None => *is_whole = false,
                }
            }
            let (size, id) = self.take(json, started)?;
            new.extend(id);
            Some(size)
        };
        let mut listed = service.list::<R>(take).await;
        if listed.is_ok() && is_empty {
            listed = self.check_empty_listing(service, started).await;
        }
        self.end(listed.is_ok(), &new, started);
        // Each cache checks an empty listing against what it knows.
        for (other, new, is_whole) in others {
            other.end(listed.is_ok() && is_whole && !is_empty, &new, started);
        }
        listed
    }

    /// A failing cache or database replica can answer with an empty listing, which would make
    /// everything look absent.
    async fn check_empty_listing(&self, service: &Service, started: Instant) -> Result<(), Error> {
        let mut ids: Vec<_> = self.index().known_before(started).take(SAMPLES).cloned().collect();
        if self.listed_at.lock().is_none() {
            ids.extend(self.known_ids.get().into_iter().flatten().cloned());
        }
        for id in ids {
            match service.get_if_visible::<R>(&id).await {
                Ok(None) | Err(Error { kind: ErrorKind::Forbidden, .. }) => {}
                Err(error) => return Err(error),
                Ok(Some(_)) => {
                    return Err(ErrorKind::Unavailable.error(format!(
                        "{} listed no {}, though some exist; this is tried again",
                        service.api,
                        R::COLLECTION.plural
                    )));
                }
            }
        }
        Ok(())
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
                // The listing may have lacked it only because the user had just lost a role.
                let rights_since = self.listed_at.lock().map_or(since, |listed| listed.max(since));
                let resource = service.get::<R>(id, rights_since).await?;
                self.index().put(id, resource.map(Arc::new), asked);
                any = true;
            }
        }
        Ok(any)
    }

    /// One resource as it was at `since` or later. `None` if it is gone.
    pub async fn read(
        &self,
        service: &Service,
        id: &Id,
        since: Instant,
    ) -> Result<Option<Arc<R>>, Error> {
        self.refresh(service, std::slice::from_ref(id), since).await?;
        Ok(self.index().get(id).cloned())
    }

    /// Makes the next user list the collection again.
    pub fn invalidate(&self) {
        *self.invalidated_at.lock() = Some(Instant::now());
    }
}
