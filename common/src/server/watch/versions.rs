//! Whether a watch has delivered all that a listing shows. Pure.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// One version of one object: the hash of its UID, and its `resourceVersion`.
#[derive(Clone, Copy)]
pub(super) struct Version(u64, u64);

impl Version {
    pub fn new(uid: &str, resource_version: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        uid.hash(&mut hasher);
        Self(hasher.finish(), resource_version.parse().unwrap_or(0))
    }
}

/// The objects as the API server had them at one revision. It may be only the first page.
pub(super) struct Listing {
    pub revision: u64,
    pub objects: Vec<Version>,
    /// How many objects there are on all pages, if that is known.
    pub total: Option<usize>,
}

/// What a watch has delivered.
#[derive(Default)]
pub(super) struct Delivered {
    objects: HashMap<u64, u64>,
    /// The latest `resourceVersion` of all.
    pub revision: u64,
}

impl Delivered {
    pub fn put(&mut self, Version(uid, version): Version) {
        self.objects.insert(uid, version);
        self.revision = self.revision.max(version);
    }

    pub fn remove(&mut self, version: Version) {
        self.put(version);
        self.objects.remove(&version.0);
    }

    /// `revision_before` is the watch's, just before the listing was asked for.
    pub fn covers(&self, listing: &Listing, revision_before: u64) -> bool {
        let has = |Version(uid, version): &Version| self.objects.get(uid) == Some(version);
        let is_equal = || {
            listing.total.is_none_or(|total| total == self.objects.len())
                && listing.objects.iter().all(has)
        };
        // Events come in order, so a watch that has passed the listing has missed nothing in it.
        listing.revision >= revision_before && (self.revision > listing.revision || is_equal())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a3` is object a at revision 3, and `-a3` its deletion.
    fn version(text: &str) -> Version {
        let (uid, revision) = text.trim_start_matches('-').split_at(1);
        Version::new(uid, revision)
    }

    #[test]
    fn watch_is_current_once_it_equals_the_listing_or_has_passed_it() {
        for (events, before, listed, revision, more, is_current) in [
            ("a1 b2", 2, "a1 b2", 5, 0, true),
            ("a1 b2 -b3", 3, "a1", 5, 0, true),
            ("a1 b2 c6", 2, "a1 b2", 5, 0, true),
            ("a1 b2 c3", 3, "a1", 5, 2, true),
            // It has missed an edit, a new object, a deletion, and a new object on a later page.
            ("a1 b2", 2, "a1 b4", 5, 0, false),
            ("a1", 1, "a1 b2", 5, 0, false),
            ("a1 b2", 2, "a1", 5, 0, false),
            ("a1 b2", 2, "a1", 5, 2, false),
            // etcd was restored, and then has not or has passed the watch's revision again.
            ("a1 b9", 9, "a1", 5, 1, false),
            ("a1 b9", 9, "a1 b2", 12, 0, false),
        ] {
            let mut delivered = Delivered::default();
            for event in events.split(' ') {
                match event.starts_with('-') {
                    true => delivered.remove(version(event)),
                    false => delivered.put(version(event)),
                }
            }
            let objects: Vec<_> = listed.split(' ').map(version).collect();
            let listing = Listing { revision, total: Some(objects.len() + more), objects };
            assert_eq!(delivered.covers(&listing, before), is_current, "{events}; {listed}");
        }
    }
}
