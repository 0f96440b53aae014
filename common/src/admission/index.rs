//! An index of the names and id ranges that the objects of one kind use, for finding conflicts
//! quickly among tens of thousands. Only objects of one namespace and `cloudName` can conflict.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::base::{Findings, MultiMap, ObjectKey, Path, quote};
use crate::model::{IdRange, Object, PREFIX, Spec};

/// How many conflicting objects a refusal names.
const MAX_CONFLICTS_SHOWN: usize = 5;

pub struct ObjectIndex<S> {
    /// Boxed, since up to half of a table's slots are empty.
    specs: HashMap<Key, Box<S>>,
    /// By namespace and `cloudName`.
    scopes: HashMap<(String, String), Scope>,
}

/// The maps share one copy of each key, since they are most of the webhook's memory.
type Key = Arc<ObjectKey>;

/// The objects that can conflict with each other.
#[derive(Default)]
struct Scope {
    names: MultiMap<String, Key>,
    /// For each id space, each range's length class, first id and object. A range of class `c` has
    /// at most 2^c ids, so a search for overlaps need only look that far back in each class.
    ranges: HashMap<String, BTreeSet<(u32, i64, Key)>>,
}

impl<S> Default for ObjectIndex<S> {
    fn default() -> Self {
        Self { specs: HashMap::new(), scopes: HashMap::new() }
    }
}

impl<S: Spec> Extend<Object<S>> for ObjectIndex<S> {
    fn extend<I: IntoIterator<Item = Object<S>>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| self.track(object));
    }
}

impl<S: Spec> ObjectIndex<S> {
    /// Adds or updates an object. One that is being deleted, or does not parse, is removed instead.
    pub fn track(&mut self, object: Object<S>) {
        let (key, is_deleting) = (object.key(), object.is_deleting());
        match object.spec {
            Ok(spec) if !is_deleting => self.insert(key, spec),
            _ => self.remove(&key),
        }
    }

    fn insert(&mut self, key: ObjectKey, spec: S) {
        self.remove(&key);
        let key = Arc::new(key);
        self.scopes.entry(scope_of(&key, &spec)).or_default().insert(&key, &spec);
        self.specs.insert(key, Box::new(spec));
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&S> {
        self.specs.get(key).map(Box::as_ref)
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        let Some((key, spec)) = self.specs.remove_entry(key) else { return };
        if let Entry::Occupied(mut scope) = self.scopes.entry(scope_of(&key, &*spec)) {
            scope.get_mut().remove(&key, &*spec);
            if scope.get().names.is_empty() {
                scope.remove();
            }
        }
    }

    /// Whether another object uses the name of `spec`.
    pub fn is_name_taken(&self, key: &ObjectKey, spec: &S) -> bool {
        let scope = self.scopes.get(&scope_of(key, spec));
        scope.is_some_and(|it| it.names.get(&spec.identity()).iter().any(|other| **other != *key))
    }

    /// Reports the other objects that use the name or the ids of `spec`. If the edit `is_renamed`,
    /// a taken name is only a warning, since the next edit may free it.
    pub fn check(&self, key: &ObjectKey, spec: &S, is_renamed: bool, findings: &mut Findings) {
        let Some(scope) = spec.common().and(self.scopes.get(&scope_of(key, spec))) else { return };
        let override_hint = format!("or annotate this object with {PREFIX}allow=conflict");
        let same_name = scope.names.get(&spec.identity()).iter();
        for (other, theirs) in self.others(key, same_name).take(MAX_CONFLICTS_SHOWN) {
            if is_renamed {
                let text = format!(
                    "{} is the name of {other} too; this object gets its {} once that one is \
                     renamed or deleted, and says Conflict until then",
                    quote(spec.name()),
                    S::KIND.noun
                );
                findings.warn(Path::field(S::KIND.name_field), text);
            } else if theirs == spec {
                let text = format!(
                    "is a copy of {other}, and shares its {}; delete one to finish the rename",
                    S::KIND.noun
                );
                findings.warn(Path::spec(), text);
            } else {
                let (ours, theirs) = (quote(spec.name()), quote(theirs.name()));
                let text =
                    format!("{ours} is taken by {other} ({theirs}); rename one, {override_hint}");
                findings.fault(Path::field(S::KIND.name_field), text);
            }
        }

        let Some(range) = spec.id_range() else { return };
        let overlaps = self
            .others(key, scope.overlap_candidates(&range))
            .filter(|(_, theirs)| {
                *theirs != spec && !(is_renamed && theirs.identity() == spec.identity())
            })
            .filter_map(|(other, theirs)| Some((other, theirs.id_range()?)))
            .filter(|(_, theirs)| theirs.overlaps(&range));
        for (other, theirs) in overlaps.take(MAX_CONFLICTS_SHOWN) {
            let text = format!(
                "{}-{} on {} overlaps {other} ({}-{}); change one of them, {override_hint}",
                range.first, range.last, range.id_space, theirs.first, theirs.last
            );
            findings.fault(Path::spec(), text);
        }
    }

    fn others<'a>(
        &'a self,
        own_key: &'a ObjectKey,
        keys: impl Iterator<Item = &'a Key>,
    ) -> impl Iterator<Item = (&'a ObjectKey, &'a S)> {
        keys.map(Arc::as_ref)
            .filter(move |key| *key != own_key)
            .filter_map(|key| Some((key, self.get(key)?)))
    }
}

impl Scope {
    fn insert(&mut self, key: &Key, spec: &impl Spec) {
        self.names.insert(spec.identity(), key.clone());
        if let Some(range) = spec.id_range() {
            let entry = range_entry(&range, key);
            self.ranges.entry(range.id_space).or_default().insert(entry);
        }
    }

    fn remove(&mut self, key: &Key, spec: &impl Spec) {
        self.names.remove(&spec.identity(), key);
        if let Some(range) = spec.id_range()
            && let Some(id_space) = self.ranges.get_mut(&range.id_space)
            && id_space.remove(&range_entry(&range, key))
            && id_space.is_empty()
        {
            self.ranges.remove(&range.id_space);
        }
    }

    /// The objects whose ranges start close enough to overlap `range`.
    fn overlap_candidates<'a>(&'a self, range: &'a IdRange) -> impl Iterator<Item = &'a Key> {
        self.ranges.get(&range.id_space).into_iter().flat_map(move |ranges| {
            let longest = ranges.last().map_or(0, |(class, ..)| *class);
            let least = Arc::new(ObjectKey::new("", ""));
            (0..=longest).flat_map(move |class| {
                let from = range.first.saturating_sub(2_i64.saturating_pow(class));
                ranges
                    .range((class, from, least.clone())..)
                    .take_while(move |(c, first, _)| *c == class && *first <= range.last)
                    .map(|(.., key)| key)
            })
        })
    }
}

fn scope_of(key: &ObjectKey, spec: &impl Spec) -> (String, String) {
    let cloud = spec.common().map(|it| it.cloud_credentials_ref.cloud_name.clone());
    (key.namespace.clone(), cloud.unwrap_or_default())
}

fn range_entry(range: &IdRange, key: &Key) -> (u32, i64, Key) {
    let class = u64::BITS - range.last.abs_diff(range.first).leading_zeros();
    (class, range.first, key.clone())
}
