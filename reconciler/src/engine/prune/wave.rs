//! Counting the deletions that are done and those that are pending, and holding too many.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::model::{Holder, PREFIX, Reason};
use openstack_sync_openstack::{Error, Id, Listed};

use super::rules::{Place, reason_to_keep};
use crate::engine::store::{Entry, Store};
use crate::engine::{Controller, Kind, Pass, Problem};

/// The resources that each object's last pass found it is to delete. Its spec alone does not tell
/// them once it has been renamed.
pub struct Pending<R>(HashMap<Holder, Vec<Arc<R>>>);

impl<R> Default for Pending<R> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<R> Pending<R> {
    pub fn set(&mut self, holder: &Holder, resources: Vec<Arc<R>>) {
        if resources.is_empty() {
            self.0.remove(holder);
        } else {
            self.0.insert(holder.clone(), resources);
        }
    }
}

pub fn place_of<K: Kind>(entry: &Entry<K>) -> Place {
    let cloud = entry.record.cloud.clone().unwrap_or_default();
    Place { namespace: entry.object.key().namespace, cloud }
}

/// Counts a finished deletion, for this process and the next.
pub async fn record<K: Kind>(
    controller: &Controller<K>,
    id: &str,
    place: Place,
) -> Result<(), Error> {
    let Some(most) = controller.engine.settings.prune_limit.enough() else { return Ok(()) };
    controller.history.update(|it| it.record_deletion(id, place, most, Timestamp::now())).await
}

/// Holds the deletion of resource `id` if the wave is too large. Before its cloud is reached, a
/// deleted object gives no id. A hold stays until a person lifts it, though the wave may shrink.
pub fn latch_hold<K: Kind>(pass: &mut Pass<'_, K>, id: Option<&Id>) {
    let (controller, entry) = (pass.controller, &mut pass.entry);
    let (limit, store) = (controller.engine.settings.prune_limit, controller.store.lock());
    let confirmed = &entry.object.annotations.confirm_prune;
    let is_confirmed = entry.object.is_deleting() && confirmed.is_true()
        || id.is_some_and(|id| confirmed.names(id.as_str()));
    let Some(enough) = limit.enough().filter(|_| !is_confirmed) else { return entry.hold = None };
    let own = id.map(Id::as_str).or_else(|| presumed(entry, &store));
    let Some(own) = own.filter(|_| entry.hold.is_none()) else { return };

    let (history, pending) = (controller.history.get(), controller.pending.lock());
    let done = history.recent_deletions(Timestamp::now()).map(|(id, place)| (id, place.clone()));
    let found = pending.0.iter().filter_map(|(holder, all)| Some((store.get(holder)?, all)));
    let found = found.flat_map(|(entry, all)| {
        let (store, place) = (&*store, place_of(entry));
        let unwanted: Vec<_> =
            all.iter().filter(|it| store.successor(it, &place.cloud).is_none()).collect();
        unwanted.into_iter().map(move |it| (it.id().as_str(), place.clone()))
    });
    let others = store.deleting().filter_map(|it| Some((presumed(it, &store)?, place_of(it))));
    let mut going = HashMap::from([(own, place_of(entry))]);
    for (id, place) in done.chain(found).chain(others) {
        if going.len() >= enough {
            break;
        }
        going.insert(id, place);
    }

    let staying = store.live().filter(|it| it.record.id.is_some()).filter_map(|it| {
        Some((it.object.metadata.namespace.as_deref()?, it.record.cloud.as_deref()?))
    });
    let going: Vec<_> = going.into_values().collect();
    entry.hold = limit
        .objection(&place_of(entry), &going, staying)
        .map(|why| format!("held, because {why}"));
}

/// Ends the pass if the deletion of resource `id` is held.
pub fn check_hold<K: Kind>(pass: &mut Pass<'_, K>, id: &Id) -> Result<(), Problem> {
    latch_hold(pass, Some(id));
    let Some(hold) = &pass.entry.hold else { return Ok(()) };
    let value = if pass.entry.object.is_deleting() { "true" } else { id.as_str() };
    let message = format!(
        "{hold}. To delete the {}, annotate this object with {PREFIX}confirm-prune={value}; to keep \
         it, with {PREFIX}cancel-prune={value}",
        K::KIND.noun
    );
    Err(Problem::new(Reason::PruneHeld, message))
}

/// What a deleted object would delete, judged without its cloud: the id, or else the object's UID.
fn presumed<'a, K: Kind>(entry: &'a Entry<K>, store: &Store<K>) -> Option<&'a str> {
    let Entry { object, record, .. } = entry;
    let keys = object.spec.as_ref().map(K::keys).unwrap_or_default();
    let id = record.id.as_deref().unwrap_or(object.uid());
    let cloud = record.cloud.as_deref().unwrap_or_default();
    let would_delete = object.has_finalizer()
        && !object.annotations.cancel_prune.is_true()
        && reason_to_keep::<K>(object.common()?.deletion_policy, record.origin).is_none()
        && store.claimants(&keys, cloud, id).next().is_none();
    would_delete.then_some(id)
}
