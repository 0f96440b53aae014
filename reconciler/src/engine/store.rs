//! The objects of one kind, as the watch and our own writes last showed them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::MultiMap;
use openstack_sync_common::model::{Holder, InstanceName, Object, Reason, Record};
use openstack_sync_openstack::{Id, Listed};
use tokio::sync::Notify;

use super::credentials::CredentialKey;
use super::ownership::{LastSync, Standing, digest_of};
use super::{Kind, Resource};

/// How long an edited object's last sync is remembered, for whichever object gets its resource.
const LAST_SYNC_MEMORY: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct Entry<K> {
    pub object: Arc<Object<K>>,
    /// Ours, and not the status's, which another program may overwrite.
    pub record: Record,
    /// When a change that needs a pass was last seen.
    pub changed_at: Instant,
    /// When this process first saw the name that the spec now gives.
    pub named_at: Instant,
    /// Whether it saw that name replace another. If not, the name may be much older.
    saw_rename: bool,
    /// When this process first saw the object being deleted.
    pub deleting_since: Option<Instant>,
    /// Why its deletion waits for a person. Like the record, it starts from the status.
    pub hold: Option<String>,
    /// Whether the resource that it found differs in a field that cannot change.
    cannot_adopt: bool,
    pub wake: Arc<Notify>,
}

impl<K: Kind> Entry<K> {
    fn new(object: Arc<Object<K>>, now: Instant) -> Self {
        let record = object.status.record.clone();
        let is_pruning = object.is_deleting() || !record.left_behind.is_empty();
        Self {
            hold: object.status.hold().filter(|_| is_pruning).map(str::to_owned),
            object,
            record,
            changed_at: now,
            named_at: now,
            saw_rename: false,
            deleting_since: None,
            cannot_adopt: false,
            wake: Arc::default(),
        }
    }

    pub fn credential(&self) -> Option<CredentialKey> {
        Some(CredentialKey::new(&self.object.key(), &self.object.common()?.cloud_credentials_ref))
    }

    /// Whether this very spec was synced before, so that any difference is drift.
    pub fn is_synced(&self) -> bool {
        self.record.synced_revision == Some(self.object.revision())
    }

    /// How long ago the spec got its name, if that is known.
    pub fn since_rename(&self) -> Option<Duration> {
        self.saw_rename.then(|| self.named_at.elapsed())
    }

    pub fn holds(&self, id: &str) -> bool {
        self.record.id.as_deref() == Some(id)
    }

    fn is_elsewhere(&self, cloud: &str) -> bool {
        self.record.cloud.as_deref().is_some_and(|own| own != cloud)
    }

    /// Whether its credential may lead to another cloud than its record says.
    fn may_change_cloud(&self) -> bool {
        let status = &self.object.status;
        !self.is_synced()
            && (status.observed_generation != self.object.metadata.generation
                || status.reason() == Some(Reason::CloudChanged))
    }
}

/// What a new version of an object means.
#[derive(Debug, PartialEq, Eq)]
pub enum News {
    /// It needs a worker.
    Arrived,
    Changed,
    None,
}

pub struct Store<K> {
    instance: InstanceName,
    entries: HashMap<Holder, Entry<K>>,
    /// The live objects, by [`Kind::keys`].
    claims: MultiMap<String, Holder>,
    deleting: HashSet<Holder>,
    /// By the id of the resource, with when its object was edited.
    last_syncs: HashMap<String, (LastSync, Instant)>,
}

impl<K: Kind> Store<K> {
    pub fn new(instance: InstanceName) -> Self {
        Self {
            instance,
            entries: HashMap::new(),
            claims: MultiMap::default(),
            deleting: HashSet::new(),
            last_syncs: HashMap::new(),
        }
    }

    /// Takes in a version of an object, and wakes its worker if that has something to do.
    pub fn put(&mut self, object: Object<K>) -> News {
        let (holder, now) = (Holder::from(&object.key()), Instant::now());
        let object = Arc::new(object);
        let (mut entry, news) = match self.take(&holder) {
            Some(old) if old.object.uid() == object.uid() => self.update(old, object, now),
            old => {
                // Its worker wakes to find another object, and ends.
                old.inspect(|old| old.wake.notify_one());
                let entry = Entry::new(object, now);
                if !entry.is_synced() {
                    self.remember_sync(&entry, now);
                }
                (entry, News::Arrived)
            }
        };
        if news == News::Changed {
            (entry.changed_at, entry.cannot_adopt) = (now, false);
            entry.wake.notify_one();
        }
        if entry.object.is_deleting() {
            entry.deleting_since.get_or_insert(now);
            self.deleting.insert(holder.clone());
        } else if let Ok(spec) = &entry.object.spec {
            spec.keys().into_iter().for_each(|key| self.claims.insert(key, holder.clone()));
        }
        self.entries.insert(holder, entry);
        news
    }

    fn update(&mut self, old: Entry<K>, new: Arc<Object<K>>, now: Instant) -> (Entry<K>, News) {
        let [was_foreign, is_foreign] = [&old.object, &new].map(|it| self.is_foreign(it));
        let has_news = needs_pass(&old.object, &new) || was_foreign != is_foreign;
        if old.object.revision() != new.revision() {
            self.remember_sync(&old, now);
        }
        let identity = |object: &Object<K>| object.spec.as_ref().ok().map(K::identity);
        let (named_at, saw_rename) = match identity(&old.object) == identity(&new) {
            true => (old.named_at, old.saw_rename),
            false => (now, true),
        };
        // The instance that has the object keeps its record.
        let record = if is_foreign { new.status.record.clone() } else { old.record };
        let entry = Entry { object: new, named_at, saw_rename, record, ..old };
        (entry, if has_news { News::Changed } else { News::None })
    }

    /// Whether another instance has claimed the object.
    pub fn is_foreign(&self, object: &Object<K>) -> bool {
        object.status.instance.as_ref().is_some_and(|name| name != self.instance.as_str())
    }

    fn remember_sync(&mut self, entry: &Entry<K>, now: Instant) {
        let Record { id: Some(id), origin: Some(_), managed_entries, updated_at, .. } =
            &entry.record
        else {
            return;
        };
        let last = LastSync {
            spec: entry.object.spec.as_ref().ok().filter(|_| entry.is_synced()).map(digest_of),
            managed_entries: managed_entries.clone(),
            updated_at: updated_at.clone(),
        };
        self.last_syncs.insert(id.clone(), (last, now));
    }

    pub fn last_sync(&self, id: &Id) -> Option<LastSync> {
        self.last_syncs.get(id.as_str()).map(|(last, _)| last.clone())
    }

    pub fn forget_old_syncs(&mut self) {
        self.last_syncs.retain(|_, (_, at)| at.elapsed() < LAST_SYNC_MEMORY);
    }

    /// Whether a later version of the object is known. The watch lags behind our own writes.
    pub fn is_outdated(&self, object: &Object<K>) -> bool {
        let version =
            |object: &Object<K>| object.metadata.resource_version.as_ref()?.parse::<u128>().ok();
        let known = self.entries.get(&Holder::from(&object.key()));
        matches!((known.and_then(|entry| version(&entry.object)), version(object)), (Some(known), Some(new)) if new <= known)
    }

    /// Keeps what a pass has learnt. Says whether that is news to the object's siblings.
    pub fn conclude(&mut self, holder: &Holder, after: &Entry<K>, cannot_adopt: bool) -> bool {
        // After an edit in mid-pass, what was remembered of the resource is older than this pass.
        if self.get(holder).is_some_and(|now| now.object.revision() != after.object.revision()) {
            self.remember_sync(after, Instant::now());
        }
        let Some(entry) = self.exactly(holder, after.object.uid()) else { return false };
        (entry.record, entry.hold) = (after.record.clone(), after.hold.clone());
        let cannot_adopt = cannot_adopt && entry.changed_at == after.changed_at;
        std::mem::replace(&mut entry.cannot_adopt, cannot_adopt) != cannot_adopt
    }

    pub fn remove(&mut self, holder: &Holder) {
        self.take(holder).inspect(|old| old.wake.notify_one());
    }

    fn take(&mut self, holder: &Holder) -> Option<Entry<K>> {
        let entry = self.entries.remove(holder)?;
        self.deleting.remove(holder);
        entry.object.spec.iter().flat_map(K::keys).for_each(|key| self.claims.remove(&key, holder));
        Some(entry)
    }

    pub fn get(&self, holder: &Holder) -> Option<&Entry<K>> {
        self.entries.get(holder)
    }

    /// The entry of this very object, and not of a later one with its name.
    pub fn exactly(&mut self, holder: &Holder, uid: &str) -> Option<&mut Entry<K>> {
        self.entries.get_mut(holder).filter(|entry| entry.object.uid() == uid)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Holder, &Entry<K>)> {
        self.entries.iter()
    }

    pub fn live(&self) -> impl Iterator<Item = &Entry<K>> + Clone {
        self.entries.values().filter(|entry| !entry.object.is_deleting())
    }

    pub fn deleting(&self) -> impl Iterator<Item = &Entry<K>> {
        let entries = self.deleting.iter().filter_map(|holder| self.entries.get(holder));
        entries.filter(|entry| !self.is_foreign(&entry.object))
    }

    /// That of an object in a watched namespace.
    pub fn standing(&self, holder: &Holder, resource: &K::Resource, cloud: &str) -> Standing {
        let entry = self.entries.get(holder);
        let Some(entry) = entry.filter(|it| !it.object.is_deleting() && !it.is_elsewhere(cloud))
        else {
            return Standing::Gone;
        };
        let id = resource.id().as_str();
        let has_binding = resource.mark().marker().is_some_and(|it| it.binding.is_some());
        let has_another = entry.record.id.is_some() && !entry.holds(id);
        match Standing::of(&entry.object, resource) {
            _ if has_another && !has_binding && !entry.record.has_had(id, &resource.keys()) => {
                Standing::NeverHeld
            }
            Standing::Renamed if !entry.holds(id) => Standing::Gone,
            // The spec is synced, so a person renamed the resource, and the object still wants it.
            Standing::Renamed if entry.is_synced() => Standing::Live,
            standing => standing,
        }
    }

    /// A live object that gives the resource's name, and has no other resource of that name.
    pub fn namer(&self, resource: &K::Resource, cloud: &str) -> Option<&Holder> {
        let mut claimants = self.claimants(&resource.keys(), cloud, resource.id().as_str());
        claimants.find(|(_, spec, _)| spec.names(resource)).map(|(holder, ..)| holder)
    }

    /// A live object that wants the resource: by its name, or else by another key, if it has no
    /// resource yet and could take this one over. If it could not, it is a replacement.
    pub fn successor(&self, resource: &K::Resource, cloud: &str) -> Option<&Holder> {
        let mut claimants = self.claimants(&resource.keys(), cloud, resource.id().as_str());
        let wants = |(_, spec, entry): &(&Holder, &K, &Entry<K>)| {
            spec.names(resource)
                || spec.accepts(resource) && entry.record.origin.is_none() && !entry.cannot_adopt
        };
        claimants.find(wants).map(|(holder, ..)| holder)
    }

    /// The live objects that have one of `keys`, and are not settled on a resource other than `id`.
    pub fn claimants<'a>(
        &'a self,
        keys: &[String],
        cloud: &str,
        id: &str,
    ) -> std::vec::IntoIter<(&'a Holder, &'a K, &'a Entry<K>)> {
        let claimants = self.claims.any_of(keys).into_iter().filter_map(|holder| {
            let entry = self.entries.get(holder)?;
            let is_here = !entry.is_elsewhere(cloud) || entry.may_change_cloud();
            let spec = entry.object.spec.as_ref().ok()?;
            (is_here && (entry.holds(id) || !entry.is_synced())).then_some((holder, spec, entry))
        });
        claimants.collect::<Vec<_>>().into_iter()
    }
}

/// A change of the status alone needs none, or two writers of it would answer each other for ever.
fn needs_pass<K: Kind>(old: &Object<K>, new: &Object<K>) -> bool {
    old.metadata.generation != new.metadata.generation
        || old.annotations != new.annotations
        || old.is_deleting() != new.is_deleting()
        || old.has_finalizer() && !new.has_finalizer()
}
