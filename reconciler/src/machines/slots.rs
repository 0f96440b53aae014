//! The limit on operations: one for each node, and so many in all. Pure.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::Origin;
use openstack_sync_common::model::{Object, Reason, Spec};
use openstack_sync_openstack::Id;
use parking_lot::Mutex;

use super::gate::Obstacle;
use super::rollout::SlotsLeft;
use crate::runtime::{Store, StoreEvent};

/// The right of one object to run an operation on one node.
pub struct Slot {
    pub object_uid: String,
    pub object: ObjectKey,
    pub cloud: String,
    pub node: Id,
    /// The reason of the object's `Ready`, if that shows it is not making progress.
    pub stuck: Option<Reason>,
    /// From then on it no longer counts towards the limit, because its request has not been sent.
    pub expires: Option<Timestamp>,
    /// The profile or the run that the operation is for.
    pub rollout: Option<Origin>,
}

impl Slot {
    pub fn new<S: Spec>(object: &Object<S>, cloud: &str, node: &Id) -> Self {
        let (object_uid, cloud) = (object.uid().to_owned(), cloud.to_owned());
        Self {
            object_uid,
            object: object.key(),
            cloud,
            node: node.clone(),
            stuck: None,
            expires: None,
            rollout: None,
        }
    }
}

pub struct Slots {
    limit: usize,
    /// The operations under way that a status shows, by the UID of the object.
    stored: HashMap<String, Slot>,
    /// Those that were granted, and have not reached a status yet. One lasts until it does, or
    /// until the object's worker drops it.
    granted: Vec<Weak<Slot>>,
}

impl Slots {
    pub fn new(limit: usize) -> Self {
        Self { limit, stored: HashMap::new(), granted: Vec::new() }
    }

    /// The slots of a kind. The store tells of every object before any gets a pass, so a restart grants none twice.
    pub fn follow<S: Spec>(
        store: &Arc<Store<S>>,
        limit: usize,
        slot_of: fn(&Object<S>) -> Option<Slot>,
    ) -> Arc<Mutex<Self>> {
        let slots = Arc::new(Mutex::new(Self::new(limit)));
        let (followed, siblings) = (slots.clone(), Arc::downgrade(store));
        store.subscribe(move |event| {
            let slot = Some(event.object())
                .filter(|_| matches!(event, StoreEvent::Applied(_)))
                .and_then(slot_of);
            if followed.lock().set_stored(event.object().uid(), slot) {
                siblings.upgrade().inspect(|store| store.wake_siblings());
            }
        });
        slots
    }

    /// Notes what an object's status now shows. Returns whether that frees a slot.
    pub fn set_stored(&mut self, object_uid: &str, slot: Option<Slot>) -> bool {
        let Some(slot) = slot else { return self.stored.remove(object_uid).is_some() };
        // From now on the status holds the slot, even if the object gets no further pass.
        self.granted.retain(|it| it.upgrade().is_some_and(|it| it.object_uid != object_uid));
        let (expires, old) = (slot.expires, self.stored.insert(object_uid.to_owned(), slot));
        expires == Some(Timestamp::MIN) && old.is_some_and(|old| old.expires != expires)
    }

    /// Whether a status shows an operation under way on the node.
    pub fn has_node(&self, node: &Id) -> bool {
        self.stored.values().any(|it| it.node == *node)
    }

    /// Whether `wanted` could be granted.
    pub fn check(&self, wanted: &Slot, now: Timestamp) -> Result<(), Obstacle> {
        let granted: Vec<_> = self.granted.iter().filter_map(Weak::upgrade).collect();
        let all = self.stored.values().chain(granted.iter().map(Arc::as_ref));
        // An object with both a grant and a stored operation counts once, by its grant.
        let others: BTreeMap<_, _> = (all.filter(|slot| slot.object_uid != wanted.object_uid))
            .map(|slot| ((&slot.object, &slot.object_uid), slot))
            .collect();
        let is_same_node = |it: &Slot| it.cloud == wanted.cloud && it.node == wanted.node;
        let mut others: Vec<_> = others.into_values().collect();
        others.retain(|it| is_same_node(it) || it.expires.is_none_or(|expires| now < expires));
        if others.len() < self.limit && !others.iter().any(|it| is_same_node(it)) {
            return Ok(());
        }
        let stuck = |it: &&Slot| Some(format!("; {} holds a turn and is {}", it.object, it.stuck?));
        Err(Obstacle::NoSlot {
            hosts: others.iter().map(|it| it.object.to_string()).collect(),
            stuck: others.iter().filter_map(stuck).collect(),
        })
    }

    /// The same, except that an object whose status shows a slot keeps it, even if others have taken too many.
    pub fn check_again(&self, wanted: &Slot, now: Timestamp) -> Result<(), Obstacle> {
        if self.stored.contains_key(&wanted.object_uid) { Ok(()) } else { self.check(wanted, now) }
    }

    pub fn left(&self, now: Timestamp) -> SlotsLeft {
        let granted: Vec<_> = self.granted.iter().filter_map(Weak::upgrade).collect();
        let all = self.stored.values().chain(granted.iter().map(Arc::as_ref));
        let taken: HashSet<_> = all
            .filter(|it| it.expires.is_none_or(|expires| now < expires))
            .map(|it| &it.object_uid)
            .collect();
        SlotsLeft {
            expires_at: self
                .stored
                .values()
                .filter_map(|it| it.expires)
                .filter(|it| now < *it)
                .min(),
            limit: self.limit,
            free: self.limit.saturating_sub(taken.len()),
            granted: granted.iter().map(|it| (it.object_uid.clone(), it.rollout.clone())).collect(),
        }
    }

    /// Call this only after [`Self::check`], under the same lock.
    pub fn grant(&mut self, slot: Slot) -> Arc<Slot> {
        let slot = Arc::new(slot);
        self.granted.retain(|it| it.strong_count() > 0);
        self.granted.push(Arc::downgrade(&slot));
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::testing::id;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn slot(object: &str, node: &str) -> Slot {
        let (object_uid, object) = (object.to_owned(), ObjectKey::new("ns", object));
        Slot {
            object_uid,
            object,
            cloud: "c".into(),
            node: id(node),
            stuck: None,
            expires: None,
            rollout: None,
        }
    }

    #[test]
    fn slot_is_taken_from_its_grant_until_its_status_is_cleared() {
        let mut slots = Slots::new(1);
        let is_free = |slots: &Slots| slots.check(&slot("b", "2"), NOW).is_ok();
        let granted = slots.grant(slot("a", "1"));
        // The watch may still deliver the status from before the grant.
        slots.set_stored("a", None);
        assert!(!is_free(&slots) && slots.check(&slot("a", "1"), NOW).is_ok());
        slots.set_stored("a", Some(slot("a", "1")));
        assert!(!is_free(&slots));
        assert!(slots.set_stored("a", None) && is_free(&slots));
        drop(granted);

        // A grant that never reaches a status ends when it is dropped.
        drop(slots.grant(slot("a", "1")));
        assert!(is_free(&slots));
    }

    #[test]
    fn slot_that_has_expired_is_free_for_other_nodes() {
        let mut slots = Slots::new(1);
        slots.set_stored("a", Some(Slot { expires: Some(NOW), ..slot("a", "1") }));
        assert!(slots.check(&slot("b", "2"), Timestamp::MIN).is_err());
        assert!(slots.check(&slot("b", "2"), NOW).is_ok());
        assert!(slots.check(&slot("b", "1"), NOW).is_err());
    }

    #[test]
    fn node_has_one_operation_whichever_object_asks() {
        let mut slots = Slots::new(9);
        slots.set_stored("a", Some(Slot { stuck: Some(Reason::Paused), ..slot("a", "1") }));
        let refusal = slots.check(&slot("b", "1"), NOW).unwrap_err().to_string();
        assert!(refusal.ends_with("ns/a holds a turn and is Paused"), "{refusal}");
        assert!(slots.check(&slot("b", "2"), NOW).is_ok());
        assert!(slots.check(&Slot { cloud: "another".into(), ..slot("b", "1") }, NOW).is_ok());
    }
}
