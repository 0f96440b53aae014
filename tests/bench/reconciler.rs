//! The reconciler: a first sync, a restart, a resync, an edit, and its memory through them.

use std::time::{Duration, Instant};

use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::{Process, World, json, text};

use crate::figures::{Point, Row, milliseconds, percentile};
use crate::load::{FLAVORS, Load, RUNBOOKS};
use crate::{floor, programs};

const EDITS: usize = 21;
/// A first sync and its floor cannot run at once, and a machine's speed drifts between them.
const ROUNDS: usize = 3;

/// The size at which the reconciler's own share of a first sync shows most.
pub fn measure_first_sync() -> Vec<Row> {
    let points = [30, 300].map(|size| Run::median_round(RUNBOOKS, size).first_sync);
    vec![Row::new("First sync, runbooks", "s", points).against("the floor").at_most(1.15)]
}

pub fn measure_sync() -> Vec<Row> {
    let mut rows = Vec::new();
    for (load, size) in [(RUNBOOKS, 1000), (FLAVORS, 100)] {
        let runs = [size / 10, size].map(|size| Run::median_round(load, size));
        let row = |what: &str, unit, point: fn(&Run) -> Point| {
            Row::new(format!("{what}, {}", load.plural), unit, runs.each_ref().map(point))
        };
        rows.push(row("First sync", "s", |run| run.first_sync).against("the floor").at_most(1.25));
        let calls = (5 * size / 100) as f64;
        rows.extend([
            row("Idle restart", "calls", |run| run.restart_calls).at_most(calls),
            row("Idle resync", "calls", |run| run.resync_calls).at_most(calls),
            row("Idle restart and resync", "writes", |run| run.idle_writes).at_most(0.0),
        ]);
        if size == 1000 {
            rows.extend([
                row("One edit", "calls", |run| run.edit_calls).at_most(4.0),
                row("One edit to Ready, beyond its calls", "ms", |run| run.edit_delay)
                    .at_most(100.0),
            ]);
        }
    }
    rows
}

pub fn measure_memory() -> Vec<Row> {
    let [hundred, thousand, most] = [100, 1000, 10_000].map(|size| {
        let site = Site::new(RUNBOOKS, size);
        let (_, reconciler) = site.first_sync();
        let (first_peak, busy) =
            (programs::peak_memory(&reconciler), programs::processor_time(&reconciler));
        reconciler.stop();
        let reconciler = site.start(&site.resync_flag());
        site.wait_for_passes(&reconciler, 1);
        let before = programs::processor_time(&reconciler);
        site.wait_for_passes(&reconciler, 3);
        let idle = (programs::processor_time(&reconciler) - before) / 2.0;
        let peak = first_peak.max(programs::peak_memory(&reconciler));
        drop(reconciler);
        // Removing these would take as long again, and the lab is about to be stopped.
        if size == 10_000 {
            std::mem::forget(site);
        }
        [peak, busy, idle].map(|value| Point::new(size, value))
    });
    vec![
        Row::new("Reconciler's peak memory", "MiB", [hundred[0], thousand[0]]).at_most(32.0),
        Row::new("Reconciler's peak memory", "MiB", [thousand[0], most[0]]).at_most(128.0),
        Row::new("Reconciler's CPU, first sync", "s", [thousand[1], most[1]]),
        Row::new("Reconciler's CPU, idle resync", "s", [thousand[2], most[2]]),
    ]
}

/// Each Secret has one object, and so lists all 1,000 runbooks for itself.
pub fn measure_secrets() -> Vec<Row> {
    let site = Site::new(RUNBOOKS, 1000);
    site.first_sync().1.stop();
    let clouds = json!({"clouds.yaml": json!({"clouds": site.world.clouds()}).to_string()});
    let peaks = [10, 100].map(|secrets| {
        for n in 1..secrets {
            let reference = json!({"secretName": format!("clouds-{n}")});
            site.world.set_secret(text(&reference, "/secretName"), clouds.clone());
            let name = RUNBOOKS.name(&site.world, n);
            site.world.of(RUNBOOKS.kind).edit(&name, json!({"cloudCredentialsRef": reference}));
        }
        let reconciler = site.start(&format!("--resync={secrets}s"));
        site.wait_for_passes(&reconciler, 2);
        Point::new(secrets, programs::peak_memory(&reconciler))
    });
    vec![Row::new("Secrets for a cloud of 1,000 runbooks: peak memory", "MiB", peaks).at_most(64.0)]
}

/// All that is measured on one site.
struct Run {
    first_sync: Point,
    restart_calls: Point,
    resync_calls: Point,
    idle_writes: Point,
    edit_calls: Point,
    edit_delay: Point,
}

impl Run {
    /// The round whose first sync has the median ratio.
    fn median_round(load: Load, size: usize) -> Self {
        let mut rounds = Vec::from([(); ROUNDS].map(|()| Self::of(load, size)));
        let ratio = |run: &Self| run.first_sync.ratio().unwrap();
        rounds.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        eprintln!("bench: times the floor: {:.2?}", rounds.iter().map(ratio).collect::<Vec<_>>());
        rounds.swap_remove(ROUNDS / 2)
    }

    fn of(load: Load, size: usize) -> Self {
        let site = Site::new(load, size);
        let point = |count: usize| Point::new(size, count as f64);
        let (first_sync, reconciler) = site.first_sync();
        let mut writes = site.world.of(load.kind).proxy().take_calls();
        writes.retain(Call::is_write);
        let edits: Vec<_> = (0..EDITS).map(|turn| site.edit(turn)).collect();
        reconciler.stop();

        let versions = site.versions();
        let reconciler = site.start(&site.resync_flag());
        let [restart, resync] = [1, 2].map(|passes| {
            site.wait_for_passes(&reconciler, passes);
            site.take_calls()
        });
        reconciler.stop();
        let is_write = |call: &&Call| call.is_write() && !call.path.ends_with("/auth/tokens");
        let rewritten =
            site.versions().iter().zip(&versions).filter(|(new, old)| new != old).count();
        let idle_writes = restart.iter().chain(&resync).filter(is_write).count() + rewritten;

        let objects = site.world.of(load.kind);
        objects.purge();
        let floor = floor::replay(&writes, objects.proxy());
        assert_eq!(objects.resources().len(), size, "the floor did other work");
        let delays: Vec<_> = edits.iter().map(|(_, delay)| *delay).collect();
        Self {
            first_sync: Point::new(size, first_sync.as_secs_f64()).over(floor.as_secs_f64()),
            restart_calls: point(restart.len()),
            resync_calls: point(resync.len()),
            idle_writes: point(idle_writes),
            edit_calls: point(edits.iter().map(|(calls, _)| *calls).max().unwrap()),
            edit_delay: Point::new(size, percentile(&delays, 50)),
        }
    }
}

/// A namespace full of objects.
struct Site {
    world: World,
    load: Load,
    size: usize,
}

impl Site {
    fn new(load: Load, size: usize) -> Self {
        eprintln!("bench: {size} {}", load.plural);
        let world = World::new();
        load.fill(&world, size);
        Self { world, load, size }
    }

    fn start(&self, resync: &str) -> Process {
        self.take_calls();
        programs::reconciler(&self.world, &[resync])
    }

    /// Short, but long enough for a resync to end before the next begins.
    fn resync_flag(&self) -> String {
        format!("--resync={}s", 5 + self.size / 200)
    }

    /// From the start of the process to the last `Ready`.
    fn first_sync(&self) -> (Duration, Process) {
        let mut watch = self.load.watch(&self.world);
        let started = Instant::now();
        let reconciler = self.start("--resync=5m");
        watch.until_ready(self.size);
        (started.elapsed(), reconciler)
    }

    /// The calls for one edit, and the milliseconds until `Ready` that they do not account for.
    fn edit(&self, turn: usize) -> (usize, f64) {
        let name = self.load.name(&self.world, turn * self.size / EDITS);
        let mut watch = self.load.watch(&self.world);
        self.take_calls();
        let started = Instant::now();
        self.world.of(self.load.kind).edit(&name, json!({"description": format!("edit {turn}")}));
        watch.until_ready(1);
        let (took, calls) = (started.elapsed(), self.take_calls());
        let in_calls = calls.iter().filter_map(|call| call.answered.get()).map(|it| it.after).sum();
        (calls.len(), milliseconds(took.saturating_sub(in_calls)))
    }

    fn wait_for_passes(&self, reconciler: &Process, passes: usize) {
        let kind = self.load.kind.info().kind;
        let count =
            |result| reconciler.metric("reconcile_total", &[kind, result]).unwrap() as usize;
        programs::wait_until(reconciler, || {
            assert!(count("error") == 0, "{}", reconciler.log());
            count("success") >= passes * self.size
        });
    }

    /// The calls to OpenStack, logins included.
    fn take_calls(&self) -> Vec<Call> {
        let World { keystone, ironic, neutron, .. } = &self.world;
        [keystone, ironic, neutron].iter().flat_map(|proxy| proxy.take_calls()).collect()
    }

    fn versions(&self) -> Vec<String> {
        let all = self.world.of(self.load.kind).all();
        all.iter().map(|object| text(object, "/metadata/resourceVersion").to_owned()).collect()
    }
}
