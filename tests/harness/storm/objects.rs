//! What the storm does to the objects of one kind, and what it then expects to find.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::base::{assert_contains, merged, text, until};
use crate::fixtures;
use crate::kubernetes::Objects;
use crate::lab::Service;

const MAX_OBJECTS: usize = 8;

/// An object that should exist.
struct Wanted {
    name: String,
    /// The number of its resource, which is never used for another.
    n: u32,
    variant: u32,
    /// The UUID that it has been seen with, and so must keep.
    id: Option<String>,
}

impl Wanted {
    fn spec(&self, objects: Objects) -> Value {
        let shared = objects.kind.with_shared_resource(objects.world, self.n);
        merged(objects.variant(self.n, self.variant), shared)
    }
}

/// What exists and should not.
pub struct Surplus {
    /// Second resources of one name, and shared resources that exist twice.
    pub twins: Vec<String>,
    /// Resources that no object has, and shared ones that nothing uses.
    pub leftovers: Vec<String>,
}

/// What the storm has done to one kind, and so expects to find.
pub struct KindState<'a> {
    pub objects: Objects<'a>,
    wanted: Vec<Wanted>,
    /// Resources that belong to no object, and must not change.
    unrelated: Vec<Value>,
    /// The resources whose held deletions have been confirmed.
    pub confirmed: BTreeSet<String>,
    last_number: u32,
    pub ids_checked: usize,
}

impl<'a> KindState<'a> {
    pub fn new(objects: Objects<'a>) -> Self {
        let foreign = format!("[openstack-sync/v1 elsewhere {}/o3 created]", objects.world.name);
        let ids = [objects.by_hand(1, ""), objects.by_hand(2, &foreign)];
        let unrelated = ids.iter().map(|id| objects.resource(id).unwrap()).collect();
        Self {
            objects,
            wanted: Vec::new(),
            unrelated,
            confirmed: BTreeSet::new(),
            last_number: 2,
            ids_checked: 0,
        }
    }

    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn operate(&mut self, random: &mut Rng) {
        let objects = self.objects;
        if self.wanted.is_empty()
            || random.usize(..MAX_OBJECTS) >= self.wanted.len() && random.bool()
        {
            let n = self.number();
            let it = Wanted { name: format!("o{n}"), n, variant: 0, id: None };
            objects.create(&it.name, &it.spec(objects));
            return self.wanted.push(it);
        }
        let can_be_renamed = objects.kind.can_be_renamed();
        if self.wanted.len() > 1 && random.u8(..5) == 0 && can_be_renamed {
            return self.shift(random);
        }
        let mut it = self.wanted.swap_remove(random.usize(..self.wanted.len()));
        let is_settled = self.check_id(&mut it);
        match random.u8(..7) {
            0 => return objects.delete(&it.name),
            // A person copies the resource, marker and all.
            6 if let Some(id) = it.id.as_ref().filter(|_| is_settled) => {
                let copy = objects.by_hand(self.number(), &objects.marker(id));
                self.unrelated.extend(objects.resource(&copy));
            }
            1 if can_be_renamed => {
                it.n = self.number();
                objects.edit(&it.name, it.spec(objects));
            }
            order @ (2 | 3) => {
                let old = std::mem::replace(&mut it.name, format!("o{}", self.number()));
                for step in [order, 5 - order] {
                    match step {
                        2 => objects.create(&it.name, &it.spec(objects)),
                        _ => objects.delete(&old),
                    }
                }
            }
            _ => {
                it.variant = random.u32(..4);
                objects.edit(&it.name, it.spec(objects));
                return self.wanted.push(it);
            }
        }
        // If the object and its resource are both renamed before a sync, the UUID may change.
        it.id.take_if(|_| !is_settled);
        self.wanted.push(it);
    }

    /// As Helm does when a list loses its first entry, gains a new first, or is rotated.
    fn shift(&mut self, random: &mut Rng) {
        let objects = self.objects;
        random.shuffle(&mut self.wanted);
        let mut entries = self.wanted.split_off(random.usize(..self.wanted.len() - 1));
        for it in &mut entries {
            let is_settled = self.check_id(it);
            it.id.take_if(|_| !is_settled);
        }
        let names: Vec<_> = entries.iter().map(|it| it.name.clone()).collect();
        match random.u8(..3) {
            0 => drop(entries.remove(0)),
            1 => entries
                .insert(0, Wanted { name: String::new(), n: self.number(), variant: 0, id: None }),
            _ => entries.rotate_left(1),
        }
        let count = entries.len();
        for (place, it) in entries.into_iter().enumerate() {
            let spec = it.spec(objects);
            let name = names.get(place).cloned().unwrap_or_else(|| format!("o{}", self.number()));
            if place < names.len() {
                objects.edit(&name, spec)
            } else {
                objects.create(&name, &spec)
            }
            self.wanted.push(Wanted { name, ..it });
        }
        names.iter().skip(count).for_each(|name| objects.delete(name));
    }

    /// Confirms the deletions that are held. Gives the names of all objects.
    pub fn confirm_holds(&mut self) -> BTreeSet<String> {
        let all = self.objects.all();
        let name = |object: &Value| text(object, "/metadata/name").to_owned();
        for held in all.iter().filter(|it| it["status"]["conditions"][0]["reason"] == "PruneHeld") {
            let (status, is_deleted) =
                (&held["status"], held["metadata"]["deletionTimestamp"].is_string());
            let left = status["leftBehind"].as_array().into_iter().flatten();
            let ids: Vec<_> = left
                .chain(is_deleted.then_some(&status["id"]))
                .map(|id| text(id, "").to_owned())
                .collect();
            let value = if is_deleted { "true".into() } else { ids.join(",") };
            self.objects.try_annotate(&name(held), "confirm-prune", value);
            self.confirmed.extend(ids);
        }
        all.iter().map(name).collect()
    }

    /// Asserts that no two resources were deleted without confirmation within ten minutes, across any restart.
    fn check_prune_limit(&self) {
        let (objects, mut unconfirmed) = (self.objects, BTreeMap::new());
        let start = format!("{}/{}/", objects.kind.service().prefix(), objects.kind.collection());
        for call in objects.proxy().calls().iter().filter(|call| call.method == "DELETE") {
            let id = call.path.strip_prefix(&start).filter(|id| !id.contains('/'));
            unconfirmed.extend(
                id.filter(|id| !self.confirmed.contains(*id)).map(|id| (id.to_owned(), call.at)),
            );
        }
        // A twin does not count. It is known by never having had its marker bound to its id.
        let was_bound = |id: &str| {
            objects.kind.service() == Service::Ironic
                || objects.proxy().count(|call| call.method == "PUT" && call.path.ends_with(id)) > 0
        };
        unconfirmed.retain(|id, _| objects.resource(id).is_none() && was_bound(id));
        let times: BTreeSet<_> = unconfirmed.values().collect();
        for (first, next) in times.iter().zip(times.iter().skip(1)) {
            assert!(
                **next - **first >= Duration::from_mins(9),
                "{}: {unconfirmed:?}",
                objects.label()
            );
        }
    }

    /// Asserts that the object's UUID has not changed. Says whether its spec is synced.
    fn check_id(&mut self, it: &mut Wanted) -> bool {
        let object = self.objects.get(&it.name).unwrap();
        let (status, meta) = (&object["status"], &object["metadata"]);
        let is_synced =
            status["syncedRevision"] == format!("{}/{}", text(meta, "/uid"), meta["generation"]);
        if is_synced {
            let id = text(status, "/id");
            self.ids_checked += usize::from(it.id.is_some());
            assert_eq!(
                it.id.get_or_insert_with(|| id.to_owned()),
                id,
                "{} lost its resource",
                it.name
            );
        }
        is_synced
    }

    /// Waits until every object is as it should be, and gives what else the cloud has.
    pub fn check_final_state(&mut self) -> Surplus {
        let objects = self.objects;
        let names: BTreeSet<_> = self.wanted.iter().map(|it| it.name.clone()).collect();
        let is_done = |object: &Value| {
            let status = &object["status"];
            status["observedGeneration"] == object["metadata"]["generation"]
                && status["syncStatus"] == "Synced"
                && status["origin"].is_string()
                && status["leftBehind"].is_null()
                && status["unanswered"].is_null()
        };
        let look = || (self.confirm_holds(), objects.all().into_iter().find(|it| !is_done(it)));
        until("every deletion to end", look, |(stored, busy)| *stored == names && busy.is_none());
        self.check_prune_limit();

        let mut ids: BTreeSet<_> = self.unrelated.iter().map(Objects::id_of).collect();
        for mut it in std::mem::take(&mut self.wanted) {
            let id = objects.ready(&it.name);
            self.check_id(&mut it);
            let resource = objects.resource(&id).unwrap();
            assert!(objects.kind.matches(&it.spec(objects), &resource), "{resource}");
            assert_contains(&objects.marker(&id), &objects.marker_for(&it.name, "created"));
            assert!(ids.insert(id), "{} shares a resource", it.name);
        }
        for resource_before in &self.unrelated {
            assert_eq!(
                objects.resource(&Objects::id_of(resource_before)).as_ref(),
                Some(resource_before)
            );
        }

        // Unused shared resources go at the next resync, which needs an object for its credential.
        if !names.is_empty() {
            objects.wait_for_resyncs();
        }
        let (kind, world, all) = (objects.kind, objects.world, objects.resources());
        let mut twins = fixtures::repeated(
            all.iter().map(|it| text(it.get("name").unwrap_or(&it["uuid"]), "").to_owned()),
        );
        twins.extend(kind.shared_twins(world));
        let extra = all.iter().filter(|it| !ids.contains(&Objects::id_of(it)));
        let leftovers = extra.map(Value::to_string).chain(kind.leftovers(world)).collect();
        Surplus { twins, leftovers }
    }
}
