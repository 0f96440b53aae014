//! A randomised fault test. Objects are edited, lists are shifted and markers are copied, while
//! replies are lost, late or garbled and the reconciler is killed. Afterwards the cloud must equal
//! the objects.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use fastrand::Rng;
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::*;

/// Without `--prune-orphans`, so that a resource that leaks stays to be found. The storm confirms
/// each deletion that the limit holds.
const FLAGS: &[&str] = &["--prune-delay=2s", "--prune-limit=1"];
/// The share of calls that meet a fault.
const FAULT_RATE: f32 = 0.15;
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

/// What the storm has done to one kind, and so expects to find.
struct KindState<'a> {
    objects: Objects<'a>,
    wanted: Vec<Wanted>,
    /// Resources that belong to no object, and must not change.
    unrelated: Vec<Value>,
    /// The resources whose held deletions have been confirmed.
    confirmed: BTreeSet<String>,
    last_number: u32,
    ids_checked: usize,
}

impl<'a> KindState<'a> {
    fn new(objects: Objects<'a>) -> Self {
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

    fn operate(&mut self, random: &mut Rng) {
        let objects = self.objects;
        if self.wanted.is_empty()
            || random.usize(..MAX_OBJECTS) >= self.wanted.len() && random.bool()
        {
            let n = self.number();
            objects.create(&format!("o{n}"), &objects.spec(n));
            return self.wanted.push(Wanted { name: format!("o{n}"), n, variant: 0, id: None });
        }
        if self.wanted.len() > 1 && random.u8(..5) == 0 {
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
            1 => {
                it.n = self.number();
                objects.edit(&it.name, objects.variant(it.n, it.variant));
            }
            order @ (2 | 3) => {
                let old = std::mem::replace(&mut it.name, format!("o{}", self.number()));
                for step in [order, 5 - order] {
                    match step {
                        2 => objects.create(&it.name, &objects.variant(it.n, it.variant)),
                        _ => objects.delete(&old),
                    }
                }
            }
            _ => {
                it.variant = random.u32(..4);
                objects.edit(&it.name, objects.variant(it.n, it.variant));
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
            let spec = objects.variant(it.n, it.variant);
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
    fn confirm_holds(&mut self) -> BTreeSet<String> {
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
        unconfirmed.retain(|id, _| objects.resource(id).is_none());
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

    fn check_final_state(&mut self) {
        let objects = self.objects;
        let names: BTreeSet<_> = self.wanted.iter().map(|it| it.name.clone()).collect();
        let is_done = |object: &Value| {
            let status = &object["status"];
            status["observedGeneration"] == object["metadata"]["generation"]
                && status["syncStatus"] == "Synced"
                && status["origin"].is_string()
                && status["leftBehind"].is_null()
        };
        let look = || (self.confirm_holds(), objects.all().into_iter().find(|it| !is_done(it)));
        until("every deletion to end", look, |(stored, busy)| *stored == names && busy.is_none());
        self.check_prune_limit();

        let mut ids: BTreeSet<_> = self.unrelated.iter().map(Objects::id_of).collect();
        for mut it in std::mem::take(&mut self.wanted) {
            let id = objects.ready(&it.name);
            self.check_id(&mut it);
            let resource = objects.resource(&id).unwrap();
            assert!(
                objects.kind.matches(&objects.variant(it.n, it.variant), &resource),
                "{resource}"
            );
            assert_contains(&objects.marker(&id), &objects.marker_for(&it.name, "created"));
            assert!(ids.insert(id), "{} shares a resource", it.name);
        }
        assert_eq!(objects.resources().iter().map(Objects::id_of).collect::<BTreeSet<_>>(), ids);
        until(
            "unused shared resources to be deleted",
            || objects.kind.leftovers(objects.world),
            Vec::is_empty,
        );
        for resource_before in &self.unrelated {
            assert_eq!(
                objects.resource(&Objects::id_of(resource_before)).as_ref(),
                Some(resource_before)
            );
        }
    }
}

fn random_faults(mut random: Rng) -> impl FnMut(&proxy::Call) -> Fault {
    move |_| match random.u8(..5) {
        _ if random.f32() >= FAULT_RATE => Fault::None,
        0 => Fault::LoseReply,
        1 => Fault::status(503),
        2 => Fault::edit(|reply| {
            (reply.status, reply.body) = (502.try_into().unwrap(), "Bad Gateway".into())
        }),
        3 => Fault::Delay(Duration::from_millis(random.u64(..1500))),
        _ => Fault::edit(|reply| {
            let whole = reply.body.to_string();
            reply.body = whole[..whole.floor_char_boundary(whole.len() / 2)].into();
        }),
    }
}

#[test]
fn storm_loses_nothing_and_duplicates_nothing() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (operations, kills) = (setting("STORM_OPERATIONS", 120), setting("STORM_KILLS", 5));
    let seed = setting("STORM_SEED", 1);
    let (world, mut random, started) = (World::new(), Rng::with_seed(seed), Instant::now());
    let mut states: Vec<_> =
        fixtures::RESOURCES.iter().map(|kind| KindState::new(world.of(*kind))).collect();
    let proxies = [&world.keystone, &world.ironic, &world.neutron];
    proxies.iter().for_each(|proxy| proxy.rule(random_faults(random.fork())));
    let calls = || proxies.iter().map(|proxy| proxy.count(|_| true)).sum::<usize>();

    let mut kill_at = BTreeSet::new();
    while kill_at.len() < kills.min(operations) as usize {
        kill_at.insert(random.u64(..operations));
    }
    let mut reconciler = world.reconciler(FLAGS);
    for operation in 0..operations {
        let state = random.usize(..states.len());
        states[state].confirm_holds();
        states[state].operate(&mut random);
        // The reconciler gets a few calls further, so that the next edit or kill comes in mid-pass.
        let goal = calls() + random.usize(..7);
        eventually("more calls", || calls() >= goal);
        if kill_at.contains(&operation) {
            drop(reconciler);
            reconciler = world.reconciler(FLAGS);
        }
    }

    proxies.iter().for_each(|proxy| proxy.clear_faults());
    states.iter_mut().for_each(KindState::check_final_state);
    let (calls, took) = (calls(), started.elapsed().as_secs());
    let ids_checked: usize = states.iter().map(|state| state.ids_checked).sum();
    assert!(ids_checked > 0 && states.iter().any(|state| !state.confirmed.is_empty()));
    println!(
        "seed {seed}: {operations} operations, {kills} kills, {calls} calls, {ids_checked} UUID checks, {took} s"
    );
    for state in states.iter().filter(|state| !state.objects.all().is_empty()) {
        state.objects.expect_no_writes();
    }
    assert_no_secret_shows(&world, &reconciler);
}
