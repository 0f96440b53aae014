//! Counting the recent and the pending deletions, to decide on a hold. Pure.

use std::collections::HashMap;

use jiff::Timestamp;
use openstack_sync_common::model::{Object, Record, Spec};
use openstack_sync_openstack::{Id, Listed};

use super::guards::reason_to_keep;
use super::history::History;
use super::limit::{Place, PruneLimit};
use crate::resources::claims::{Claim, Claims};
use crate::resources::resource::ResourceSpec;

/// The hold on a server that a refused manifest has named. It does not depend on `--prune-limit`.
pub const AFTER_REFUSAL: &str =
    "held, because admission refused another object that names it, as when a chart's list shifts";

/// A deletion that may have to be held.
pub struct Deletion<'a, K> {
    pub object: &'a Object<K>,
    pub record: &'a Record,
    /// The resource. `None` for an object that is being deleted, before its cloud is reached.
    pub id: Option<&'a Id>,
}

/// The object's hold, given its `current` one. A hold stays until a person lifts it, even if fewer
/// deletions are pending by then.
pub fn next<K: ResourceSpec>(
    current: Option<String>,
    Deletion { object, record, id }: Deletion<'_, K>,
    limit: PruneLimit,
    claims: &Claims<K>,
    history: &History,
    now: Timestamp,
) -> Option<String> {
    let confirmed = &object.annotations.confirm_prune;
    let is_confirmed = object.is_deleting() && confirmed.is_true()
        || id.is_some_and(|id| confirmed.names(id.as_str()));
    if current.as_deref() == Some(AFTER_REFUSAL) && !is_confirmed {
        return current;
    }
    let enough = limit.enough().filter(|_| !is_confirmed)?;
    if current.is_some() {
        return current;
    }
    let own_id = id.map(Id::as_str).or_else(|| expected_deletion(object, record, claims))?;
    let own_place = place_of(object, record);

    let done = history.recent_deletions(now).map(|(id, place)| (id, place.clone()));
    let pending = claims.pending_deletions().filter_map(|(claim, resource)| {
        let place = place_of(&claim.object, &claim.record);
        let is_unwanted = claims.successor(resource, &place.cloud).is_none();
        is_unwanted.then(|| (resource.id().as_str(), place))
    });
    let expected = claims.deleting().filter_map(|Claim { object, record, .. }| {
        Some((expected_deletion(object, record, claims)?, place_of(object, record)))
    });
    let mut going = HashMap::from([(own_id, own_place.clone())]);
    for (id, place) in done.chain(pending).chain(expected) {
        if going.len() >= enough {
            break;
        }
        going.insert(id, place);
    }

    let staying = claims.live().filter(|it| it.record.id.is_some()).filter_map(|it| {
        Some((it.object.metadata.namespace.as_deref()?, it.record.cloud.as_deref()?))
    });
    let going: Vec<_> = going.into_values().collect();
    limit.hold_reason(&own_place, &going, staying).map(|why| format!("held, because {why}"))
}

pub fn place_of<S: Spec>(object: &Object<S>, record: &Record) -> Place {
    Place { namespace: object.key().namespace, cloud: record.cloud.clone().unwrap_or_default() }
}

/// The resource that an object that is being deleted will delete, judged without asking its cloud.
/// Returns its id, or the object's UID if the status has none.
fn expected_deletion<'a, K: ResourceSpec>(
    object: &'a Object<K>,
    record: &'a Record,
    claims: &Claims<K>,
) -> Option<&'a str> {
    let keys = object.spec.as_ref().map(K::keys).unwrap_or_default();
    let id = record.id.as_deref().unwrap_or(object.uid());
    let cloud = record.cloud.as_deref().unwrap_or_default();
    let will_delete = object.has_finalizer()
        && !object.annotations.cancel_prune.is_true()
        && reason_to_keep(object.common().map(|_| object.deletion_policy())?, record.origin)
            .is_none()
        && claims.candidates(&keys, cloud, id).next().is_none();
    will_delete.then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::testing::{Objects, Thing, id, object};

    /// Each row has the objects, each with its resource's name and its state; the first is asked
    /// about. The limit is 2, and another object stays, so that the kind is never emptied.
    #[test]
    fn deletion_is_held_when_it_is_one_too_many() {
        for (objects, deleted_before, current, is_held) in [
            (&["a deleting", "b deleting"][..], 0, false, false),
            (&["a deleting", "b deleting", "c deleting"], 0, false, true),
            (&["a deleting"], 2, false, true),
            // Those that will not be deleted do not count.
            (&["a deleting", "b deleting", "c deleting Orphan"], 0, false, false),
            (&["a deleting", "b deleting", "c deleting adopted"], 0, false, false),
            (&["a deleting", "b deleting", "c deleting cancel-prune"], 0, false, false),
            (&["a deleting", "b deleting", "c deleting", "c new"], 0, false, false),
            (&["a deleting Orphan"], 2, false, false),
            // A hold stays until it is confirmed.
            (&["a deleting"], 0, true, true),
            (&["a deleting confirm-prune"], 2, true, false),
        ] {
            let rows = objects.iter().chain(&["z synced"]).enumerate();
            let all = Objects::new(rows.map(|(n, row)| object(&format!("o{n}"), row)));
            let (mut history, now) = (History::default(), Timestamp::UNIX_EPOCH);
            for n in 0..deleted_before {
                history.record_deletion(id(&format!("old{n}")).as_str(), Place::default(), 9, now);
            }
            let own = all.get("o0");
            let deletion = Deletion::<Thing> { object: &own, record: &own.status.record, id: None };
            let (current, limit) = (current.then(String::new), PruneLimit(Some(2)));
            let hold = next(current, deletion, limit, &all.claims.lock(), &history, now);
            assert_eq!(hold.is_some(), is_held, "{objects:?} after {deleted_before}");
        }
    }
}
