//! Deciding from the cache, and then checking the resources that the decision rests on.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_openstack::{Error, ErrorKind, Id};

use super::cache::ResourceCache;
use super::cloud::Cloud;
use super::locks::LockGuard;
use super::resource::Resource;

/// Each round checks what the last one rested on, so few are ever needed.
const MAX_ROUNDS: usize = 8;

/// The caller decides from `cache` in a loop, until `confirm` returns true.
///
/// A decision to change nothing must rest on reads made after the object last changed. A decision
/// to write must rest on a read made under the resource's lock.
pub struct FreshReads<'a, R> {
    pub cache: Arc<ResourceCache<R>>,
    cloud: &'a Cloud,
    since: Instant,
    lock: Option<(Id, LockGuard)>,
    has_listed: bool,
    rounds: usize,
}

impl<'a, R: Resource> FreshReads<'a, R> {
    pub async fn new(cloud: &'a Cloud, since: Instant) -> Result<Self, Error> {
        let cache = cloud.cache().await?;
        Ok(Self { cache, cloud, since, lock: None, has_listed: false, rounds: 0 })
    }

    /// Makes sure of a fresh listing, which alone shows that a resource is absent. Returns true the
    /// first time, when the caller must decide again.
    pub async fn list_once(&mut self) -> Result<bool, Error> {
        let is_first = !std::mem::replace(&mut self.has_listed, true);
        if is_first {
            self.cache.list_since(&self.cloud.service, self.since).await?;
        }
        Ok(is_first)
    }

    /// Locks the resource that the decision `writes_to`, and reads again whatever of its `evidence`
    /// is too old. Returns true if neither was necessary, so that the decision stands.
    pub async fn confirm(
        &mut self,
        evidence: &[Id],
        writes_to: Option<&Id>,
    ) -> Result<bool, Error> {
        let to_lock = writes_to.filter(|id| self.lock.as_ref().is_none_or(|(it, _)| it != *id));
        if let Some(id) = to_lock {
            self.lock = None;
            self.lock = Some((id.clone(), self.cloud.lock_id::<R>(id).await));
            self.since = Instant::now();
        }
        let has_read = self.cache.refresh(&self.cloud.service, evidence, self.since).await?;
        let is_confirmed = !has_read && to_lock.is_none();
        self.rounds += 1;
        if !is_confirmed && self.rounds >= MAX_ROUNDS {
            let message = "the resource keeps changing while it is read; this is tried again";
            return Err(ErrorKind::Unavailable.error(message));
        }
        Ok(is_confirmed)
    }

    /// The caller keeps this until it has written.
    pub fn into_lock(self) -> Option<LockGuard> {
        self.lock.map(|(_, guard)| guard)
    }
}
