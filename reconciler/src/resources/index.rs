//! The known resources of one collection, by id, key and marker, each with when it was read. Pure.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::Holder;
use openstack_sync_openstack::Id;

use super::resource::Resource;

/// Each credential has its own index, so it holds only pointers and hashes, and no copies.
pub struct Index<R> {
    /// `None` for a resource that is confirmed gone.
    entries: HashMap<Id, (Option<Arc<R>>, Instant)>,
    /// The hash of each resource's keys and search terms, and of the object that its marker names. `None` is never
    /// stored. It sorts before every id, so a range can start at it.
    hashes: BTreeSet<(u64, Option<Id>)>,
}

impl<R> Default for Index<R> {
    fn default() -> Self {
        Self { entries: HashMap::new(), hashes: BTreeSet::new() }
    }
}

impl<R: Resource> Index<R> {
    /// Records how a resource was at `seen`, unless something later is known.
    pub fn put(&mut self, id: &Id, resource: Option<Arc<R>>, seen: Instant) {
        match (self.entries.get_mut(id), &resource) {
            (Some((_, known)), _) if *known > seen => return,
            (Some((Some(old), known)), Some(new)) if Arc::ptr_eq(old, new) => return *known = seen,
            _ => self.forget(id),
        }
        let hashes = resource.iter().flat_map(|it| hashes_of(&**it));
        self.hashes.extend(hashes.map(|hash| (hash, Some(id.clone()))));
        self.entries.insert(id.clone(), (resource, seen));
    }

    /// Drops those of `ids` that are known only from the listing that `started` then.
    pub fn forget_listed(&mut self, ids: &[Id], started: Instant) {
        for id in ids {
            if self.seen(id) == Some(started) {
                self.forget(id);
            }
        }
    }

    /// Drops the resources that the complete listing that `started` then did not have.
    pub fn forget_unlisted(&mut self, started: Instant) {
        let unlisted = self.entries.iter().filter(|(_, (_, seen))| *seen < started);
        for id in unlisted.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.forget(&id);
        }
    }

    /// When the resource was last read, or confirmed gone. `None` if a listing merely lacked it.
    pub fn seen(&self, id: &Id) -> Option<Instant> {
        self.entries.get(id).map(|(_, seen)| *seen)
    }

    /// The resources that existed when they were last read, if that was before `time`.
    pub fn known_before(&self, time: Instant) -> impl Iterator<Item = &Id> {
        let known = self.entries.iter().filter(move |(_, (it, seen))| it.is_some() && *seen < time);
        known.map(|(id, _)| id)
    }

    pub fn get(&self, id: &Id) -> Option<&Arc<R>> {
        self.entries.get(id)?.0.as_ref()
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<R>> {
        self.entries.values().filter_map(|(resource, _)| resource.as_ref())
    }

    /// In the order of their ids.
    pub fn with_any_key(&self, keys: &[String]) -> Vec<&Arc<R>> {
        let mut found = self.with_any_hash(keys.iter().map(hash));
        found.retain(|resource| resource.keys().iter().any(|key| keys.contains(key)));
        found
    }

    /// The resources that may have one of these among their [`Resource::search_terms`].
    pub fn search(&self, terms: &[String]) -> Vec<&Arc<R>> {
        self.with_any_hash(terms.iter().map(hash))
    }

    /// The resources that any instance has marked for an object of this name.
    pub fn marked_for(&self, holder: &Holder) -> Vec<&Arc<R>> {
        let mut found = self.with_any_hash([hash(holder)].into_iter());
        found.retain(|it| it.mark().marker().is_some_and(|marker| marker.holder == *holder));
        found
    }

    fn with_any_hash(&self, hashes: impl Iterator<Item = u64>) -> Vec<&Arc<R>> {
        let with = |hash| self.hashes.range((hash, None)..).take_while(move |it| it.0 == hash);
        let ids: BTreeSet<_> = hashes.flat_map(with).flat_map(|(_, id)| id).collect();
        ids.into_iter().filter_map(|id| self.get(id)).collect()
    }

    fn forget(&mut self, id: &Id) {
        let Some((Some(old), _)) = self.entries.remove(id) else { return };
        for hash in hashes_of(&*old) {
            self.hashes.remove(&(hash, Some(id.clone())));
        }
    }
}

fn hashes_of(resource: &impl Resource) -> Vec<u64> {
    let holder = resource.mark().marker().map(|marker| hash(&marker.holder));
    resource.keys().iter().chain(&resource.search_terms()).map(hash).chain(holder).collect()
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
