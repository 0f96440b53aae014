//! Which resource each object of a kind holds, and which it wants. Pure.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::{MultiMap, digest};
use openstack_sync_common::model::{Holder, InstanceName, Marker, Object, Reason, Record, Spec};
use openstack_sync_openstack::{Id, Listed, Service};
use serde_json::json;

use super::resource::{Resource, ResourceSpec};
use crate::runtime::is_foreign;

/// How long an edited object's last sync is remembered, for whichever object gets its resource.
const LAST_SYNC_MEMORY: Duration = Duration::from_hours(1);

/// Whether this very spec was synced in full, so that any difference in OpenStack is drift.
pub fn is_synced<S: Spec>(object: &Object<S>, record: &Record) -> bool {
    record.synced_revision == Some(object.revision())
}

/// Equal for specs that ask for the same resource. It covers secrets, so it is never stored.
pub fn spec_digest<S: Spec>(spec: &S) -> String {
    let mut fields = json!(spec);
    (fields["cloudCredentialsRef"], fields["deletionPolicy"]) = Default::default();
    digest(&fields.to_string())
}

/// What is known of the last sync of a resource, beyond what the resource shows.
#[derive(Clone, Debug, Default)]
pub struct LastSync {
    /// The [`spec_digest`], if that spec was synced in full.
    pub spec: Option<String>,
    pub managed_entries: Vec<String>,
    pub updated_at: Option<String>,
}

/// Whether the object that a resource's marker names still wants that resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HolderState {
    Live,
    /// It holds the resource, and its spec now gives another name.
    Renamed,
    /// Deleted, being deleted, or moved to another resource or cloud.
    Gone,
    /// It has another resource, and this one's marker, which has no binding, is a copy.
    NeverHeld,
    /// In a namespace that this process does not watch.
    Unwatched,
}

/// One object, and what the reconciler remembers of its resource.
pub struct Claim<K> {
    pub object: Arc<Object<K>>,
    pub changed_at: Instant,
    /// This and `hold` start from the status. After that the copy here counts, since another
    /// program may overwrite the status.
    pub record: Record,
    pub hold: Option<String>,
    /// When this process first saw the name that the spec now gives.
    pub named_at: Instant,
    /// Whether it saw that name replace another. If not, the name may be much older.
    saw_rename: bool,
    /// Whether the resource that the object found differs in an immutable field.
    cannot_adopt: bool,
    /// Whether OpenStack may still carry out one of the object's writes.
    pub expects_late_write: bool,
}

/// What a pass has found out, as in [`Claim`].
pub struct PassResult<'a> {
    pub record: &'a Record,
    pub hold: Option<String>,
    pub cannot_adopt: bool,
    pub expects_late_write: bool,
}

impl<'a> PassResult<'a> {
    /// Of a pass that has changed only the record.
    pub fn of(record: &'a Record) -> Self {
        Self { record, hold: None, cannot_adopt: false, expects_late_write: false }
    }
}

impl<K: Spec> Claim<K> {
    pub fn is_synced(&self) -> bool {
        is_synced(&self.object, &self.record)
    }

    /// How long ago the spec got its name, if that is known.
    pub fn since_rename(&self) -> Option<Duration> {
        self.saw_rename.then(|| self.named_at.elapsed())
    }

    fn holds(&self, id: &str) -> bool {
        self.record.id.as_deref() == Some(id)
    }

    fn is_in_another_cloud(&self, cloud: &str) -> bool {
        self.record.cloud.as_deref().is_some_and(|own| own != cloud)
    }

    /// Whether its credential may now lead to another cloud than its record says.
    fn may_change_cloud(&self) -> bool {
        let status = &self.object.status;
        !self.is_synced()
            && (status.observed_generation != self.object.metadata.generation
                || status.reason() == Some(Reason::CloudChanged))
    }
}

pub struct Claims<K: ResourceSpec> {
    instance: InstanceName,
    /// The namespaces that are watched; empty for all.
    namespaces: Vec<String>,
    /// Boxed, since up to half of a table's slots are empty.
    by_holder: HashMap<Holder, Box<Claim<K>>>,
    /// The objects that are not being deleted, by [`ResourceSpec::keys`].
    by_key: MultiMap<String, Holder>,
    deleting: HashSet<Holder>,
    /// The resources that each object's last pass found it must delete. After a rename, its spec
    /// no longer tells them.
    pending_deletions: HashMap<Holder, Vec<Arc<K::Resource>>>,
    /// By the id of the resource, with when its object was edited.
    last_syncs: HashMap<String, (LastSync, Instant)>,
}

/// Updates.
impl<K: ResourceSpec> Claims<K> {
    pub fn new(instance: InstanceName, namespaces: Vec<String>) -> Self {
        let (by_holder, by_key, deleting, pending_deletions, last_syncs) = Default::default();
        Self { instance, namespaces, by_holder, by_key, deleting, pending_deletions, last_syncs }
    }

    /// Takes in a new object, or a new version of one.
    pub fn put(&mut self, object: Arc<Object<K>>, changed_at: Instant) {
        let holder = Holder::from(&object.key());
        let claim = match self.take(&holder) {
            Some(old) => self.updated(old, object, changed_at),
            None => self.first_seen(object, changed_at),
        };
        if claim.object.is_deleting() {
            self.deleting.insert(holder.clone());
        } else if let Ok(spec) = &claim.object.spec {
            spec.keys().into_iter().for_each(|key| self.by_key.insert(key, holder.clone()));
        }
        self.by_holder.insert(holder, claim);
    }

    pub fn remove(&mut self, holder: &Holder) {
        self.take(holder);
        self.pending_deletions.remove(holder);
    }

    /// Keeps what a pass over `object` has found out. Returns whether other objects may now get a
    /// different answer from [`Self::successor`].
    pub fn save(&mut self, object: &Object<K>, result: PassResult) -> bool {
        let PassResult { record, hold, cannot_adopt, expects_late_write } = result;
        let holder = Holder::from(&object.key());
        let was_edited =
            self.get(&holder).is_some_and(|now| now.object.revision() != object.revision());
        if was_edited {
            // What was remembered at the time of the edit is older than this pass.
            self.remember_sync(object, record);
        }
        let claim = self.by_holder.get_mut(&holder).filter(|it| it.object.uid() == object.uid());
        let Some(claim) = claim else { return false };
        (claim.record, claim.hold) = (record.clone(), hold);
        claim.expects_late_write = expects_late_write;
        let cannot_adopt = cannot_adopt && !was_edited;
        std::mem::replace(&mut claim.cannot_adopt, cannot_adopt) != cannot_adopt
    }

    pub fn set_pending_deletions(&mut self, holder: &Holder, resources: Vec<Arc<K::Resource>>) {
        if resources.is_empty() {
            self.pending_deletions.remove(holder);
        } else if self.by_holder.contains_key(holder) {
            self.pending_deletions.insert(holder.clone(), resources);
        }
    }

    pub fn forget_old_syncs(&mut self) {
        self.last_syncs.retain(|_, (_, at)| at.elapsed() < LAST_SYNC_MEMORY);
    }

    fn first_seen(&mut self, object: Arc<Object<K>>, now: Instant) -> Box<Claim<K>> {
        let record = object.status.record.clone();
        if !is_synced(&object, &record) {
            self.remember_sync(&object, &record);
        }
        let is_pruning = object.is_deleting() || !record.left_behind.is_empty();
        Box::new(Claim {
            hold: object.status.hold().filter(|_| is_pruning).map(str::to_owned),
            expects_late_write: object.status.unanswered.is_some(),
            object,
            changed_at: now,
            record,
            named_at: now,
            saw_rename: false,
            cannot_adopt: false,
        })
    }

    fn updated(
        &mut self,
        mut claim: Box<Claim<K>>,
        new: Arc<Object<K>>,
        changed_at: Instant,
    ) -> Box<Claim<K>> {
        if claim.object.revision() != new.revision() {
            self.remember_sync(&claim.object, &claim.record);
        } else if claim.object.spec.as_ref().ok() != new.spec.as_ref().ok() {
            // etcd was restored, and the generation has been used again.
            claim.record.synced_revision = None;
        }
        let identity = |object: &Object<K>| object.spec.as_ref().ok().map(K::identity);
        if identity(&claim.object) != identity(&new) {
            (claim.named_at, claim.saw_rename) = (changed_at, true);
        }
        if is_foreign(&new, &self.instance) {
            // The other instance's record is the one that counts.
            claim.record = new.status.record.clone();
        }
        claim.cannot_adopt &= claim.changed_at == changed_at;
        (claim.object, claim.changed_at) = (new, changed_at);
        claim
    }

    fn take(&mut self, holder: &Holder) -> Option<Box<Claim<K>>> {
        let claim = self.by_holder.remove(holder)?;
        self.deleting.remove(holder);
        claim.object.spec.iter().flat_map(K::keys).for_each(|key| self.by_key.remove(&key, holder));
        Some(claim)
    }

    fn remember_sync(&mut self, object: &Object<K>, record: &Record) {
        let Record { id: Some(id), origin: Some(_), managed_entries, updated_at, .. } = record
        else {
            return;
        };
        let last = LastSync {
            spec: object.spec.as_ref().ok().filter(|_| is_synced(object, record)).map(spec_digest),
            managed_entries: managed_entries.clone(),
            updated_at: updated_at.clone(),
        };
        self.last_syncs.insert(id.clone(), (last, Instant::now()));
    }
}

/// Queries.
impl<K: ResourceSpec> Claims<K> {
    pub fn get(&self, holder: &Holder) -> Option<&Claim<K>> {
        self.by_holder.get(holder).map(Box::as_ref)
    }

    pub fn live(&self) -> impl Iterator<Item = &Claim<K>> + Clone {
        self.by_holder.values().map(Box::as_ref).filter(|claim| !claim.object.is_deleting())
    }

    /// This instance's objects that are being deleted.
    pub fn deleting(&self) -> impl Iterator<Item = &Claim<K>> {
        let claims = self.deleting.iter().filter_map(|holder| self.get(holder));
        claims.filter(|claim| !is_foreign(&claim.object, &self.instance))
    }

    pub fn pending_deletions(&self) -> impl Iterator<Item = (&Claim<K>, &K::Resource)> {
        let pending = self.pending_deletions.iter();
        let pending = pending.filter_map(|(holder, all)| Some((self.get(holder)?, all)));
        pending.flat_map(|(claim, all)| all.iter().map(move |resource| (claim, &**resource)))
    }

    /// The resources that objects last saw in this cloud, with a token of this scope.
    pub fn ids_seen_by(&self, service: &Service) -> Vec<Id> {
        let place = [service.cloud.as_str().to_owned(), service.scope.to_string()].map(Some);
        let records = self.by_holder.values().map(|claim| &claim.record);
        let here = records.filter(|it| it.cloud == place[0] && it.scope == place[1]);
        here.filter_map(|it| Id::parse(it.id.as_ref()?)).collect()
    }

    pub fn last_sync(&self, id: &Id) -> Option<LastSync> {
        self.last_syncs.get(id.as_str()).map(|(last, _)| last.clone())
    }

    /// Whether an object other than `asker` owns the resource now.
    pub fn is_held_by_another(&self, id: &Id, asker: &Holder) -> bool {
        self.by_holder.iter().any(|(holder, claim)| {
            holder != asker && claim.holds(id.as_str()) && claim.record.origin.is_some()
        })
    }

    pub fn holder_state(
        &self,
        holder: &Holder,
        resource: &K::Resource,
        cloud: &str,
    ) -> HolderState {
        let Some(claim) = self.get(holder) else {
            return if self.watches(holder) { HolderState::Gone } else { HolderState::Unwatched };
        };
        let (object, id) = (&claim.object, resource.id().as_str());
        let has_binding = resource.mark().marker().is_some_and(|it| it.binding.is_some());
        let has_another =
            claim.record.id.is_some() && !claim.record.refers_to(id, &resource.keys());
        let gives_another_name = K::CAN_BE_RENAMED
            && !object.annotations.is_paused()
            && object.spec.as_ref().is_ok_and(|spec| !spec.names(resource));
        if object.is_deleting() || claim.is_in_another_cloud(cloud) {
            HolderState::Gone
        } else if has_another && !has_binding {
            HolderState::NeverHeld
        } else if !gives_another_name {
            HolderState::Live
        } else if !claim.holds(id) {
            HolderState::Gone
        } else if claim.is_synced() {
            // The spec has not changed, so a person renamed the resource in OpenStack.
            HolderState::Live
        } else {
            HolderState::Renamed
        }
    }

    /// A live object that gives the resource's name, and has no other resource of that name.
    pub fn wanted_by_name(&self, resource: &K::Resource, cloud: &str) -> Option<&Holder> {
        let mut candidates = self.candidates(&resource.keys(), cloud, resource.id().as_str());
        candidates.find(|(_, spec, _)| spec.names(resource)).map(|(holder, ..)| holder)
    }

    /// A live object that wants the resource: by its name, or else by another key, if it has no
    /// resource yet and could take this one over. If it could not, it replaces the resource.
    pub fn successor(&self, resource: &K::Resource, cloud: &str) -> Option<&Holder> {
        let mut candidates = self.candidates(&resource.keys(), cloud, resource.id().as_str());
        let wants = |(_, spec, claim): &(&Holder, &K, &Claim<K>)| {
            spec.names(resource)
                || spec.accepts(resource) && claim.record.origin.is_none() && !claim.cannot_adopt
        };
        candidates.find(wants).map(|(holder, ..)| holder)
    }

    /// The live objects that have one of `keys`, and are not synced to a resource other than `id`.
    pub fn candidates<'a>(
        &'a self,
        keys: &[String],
        cloud: &str,
        id: &str,
    ) -> std::vec::IntoIter<(&'a Holder, &'a K, &'a Claim<K>)> {
        let candidates = self.by_key.any_of(keys).into_iter().filter_map(|holder| {
            let claim = self.get(holder)?;
            let is_here = !claim.is_in_another_cloud(cloud) || claim.may_change_cloud();
            let spec = claim.object.spec.as_ref().ok()?;
            (is_here && (claim.holds(id) || !claim.is_synced())).then_some((holder, spec, claim))
        });
        candidates.collect::<Vec<_>>().into_iter()
    }

    /// The marker of a resource that is an orphan: it is this instance's, and no object has or
    /// wants it. `was_left` says that its object is known to have left it behind.
    pub fn orphan_marker(
        &self,
        resource: &K::Resource,
        cloud: &str,
        was_left: bool,
    ) -> Option<Marker> {
        self.marker_without_object(resource, cloud, was_left)
            .filter(|it| it.instance == self.instance)
    }

    /// The same, whichever instance the marker names.
    pub fn marker_without_object(
        &self,
        resource: &K::Resource,
        cloud: &str,
        was_left: bool,
    ) -> Option<Marker> {
        let marker = resource.mark().marker()?.clone();
        // The marker may be older than the object that now has its name, or from its last cloud.
        // Without a binding it may also be a copy, which is nobody's orphan.
        let is_original = |claim: &Claim<K>| {
            marker.binding.is_some() || was_left || claim.record.cloud.as_deref() != Some(cloud)
        };
        let has_no_object = match self.get(&marker.holder) {
            None => self.watches(&marker.holder),
            Some(claim) => {
                claim.is_synced()
                    && !claim.record.refers_to(resource.id().as_str(), &resource.keys())
                    && is_original(claim)
            }
        };
        (has_no_object && self.successor(resource, cloud).is_none()).then_some(marker)
    }

    fn watches(&self, holder: &Holder) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|it| it == holder.namespace())
    }
}
