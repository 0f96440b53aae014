//! What thousands of idle hosts cost Ironic, etcd and the two programs, and how soon an edit reaches them.

use std::time::{Duration, Instant};

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{HOSTS, NODES, PROFILES, SCHEMAS};
use openstack_sync_tests::process::Signal;
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::{Process, Value, World, json, merged};

use crate::admission::{Webhook, interleaved};
use crate::figures::{Point, Row, percentile};
use crate::{programs, seed};

const ADMISSIONS: usize = 200;

pub fn measure() -> Vec<Row> {
    let size = std::env::var("BENCH_HOSTS").map_or(5000, |it| it.parse().unwrap());
    let [least, runs @ ..] = [size / 100, size / 10, size].map(Run::of);
    let row = |what: &str, unit, value: fn(&Run) -> f64| {
        Row::new(
            format!("Fleet: {what}"),
            unit,
            runs.each_ref().map(|run| Point::new(run.size, value(run))),
        )
    };
    let smaller = [&least, &runs[0]].map(|run| Point::new(run.size, run.reconciler_memory));
    vec![
        row("idle resync", "calls", |run| run.resync_calls).at_most(10.0),
        row("restart", "calls", |run| run.restart_calls).at_most(30.0),
        row("restart and idle resync", "writes", |run| run.idle_writes).at_most(0.0),
        row("restart, until all are Ready", "s", |run| run.restart_time),
        row("reconciler's CPU, idle resync", "s", |run| run.resync_processor_time),
        row("reconciler's peak memory", "MiB", |run| run.reconciler_memory).at_most(160.0),
        Row::new("Fleet: reconciler's peak memory", "MiB", smaller).at_most(48.0),
        row("webhook's peak memory", "MiB", |run| run.webhook_memory).at_most(64.0),
        row("admission of a profile for all, p99", "ms", |run| run.admission).at_most(50.0),
        row("from a profile's edit to its first request", "s", |run| run.first_request)
            .at_most(2.0),
        row("objects in etcd", "MiB", |run| run.stored),
    ]
}

#[derive(Debug, Default)]
struct Run {
    size: usize,
    resync_calls: f64,
    restart_calls: f64,
    idle_writes: f64,
    restart_time: f64,
    resync_processor_time: f64,
    reconciler_memory: f64,
    webhook_memory: f64,
    admission: f64,
    first_request: f64,
    stored: f64,
}

impl Run {
    fn of(size: usize) -> Self {
        eprintln!("bench: a fleet of {size}");
        let (mut run, world) = (Self { size, ..Self::default() }, World::new());
        seed::fleet(&world, size);
        let reconciler = programs::reconciler(&world, &[]);
        wait_for_passes(&reconciler, size);
        for model in 0..seed::MODELS {
            let hosts = json!({"upToDate": (model..size).step_by(seed::MODELS).count()});
            world.of(PROFILES).wait_for_hosts(&format!("model-{model}"), "Reconciled", hosts);
        }
        reconciler.stop();

        let webhook = Webhook::of(world);
        let (world, kind) = (&webhook.world, PROFILES.info());
        let for_all =
            merged(seed::profile(0), json!({"selector": {"matchLabels": {"fleet": "yes"}}}));
        let review =
            webhook.review(&webhook.client(), kind, world.of(PROFILES).manifest("all", &for_all));
        let [times] = interleaved(ADMISSIONS, |_| [review.try_clone().unwrap()]);
        run.admission = percentile(&times, 99);

        let reconciler = run.restart_and_resync(world);
        run.edit(world, &reconciler);
        run.reconciler_memory = programs::peak_memory(&reconciler);
        run.webhook_memory = programs::peak_memory(&webhook.process);
        drop(reconciler);
        eprintln!("bench: {run:?}");
        seed::remove_nodes();
        // Deleting the objects one by one would take minutes, and nothing watches them.
        webhook.process.signal(Signal::SIGKILL);
        std::mem::forget(webhook);
        run
    }

    fn restart_and_resync(&mut self, world: &World) -> Process {
        let (before, bytes) = stored(world);
        self.stored = bytes as f64 / f64::from(1 << 20);
        world.ironic.take_calls();
        let started = Instant::now();
        let reconciler =
            programs::reconciler(world, &[&format!("--resync={}s", 15 + self.size / 100)]);
        wait_for_passes(&reconciler, self.size);
        self.restart_time = started.elapsed().as_secs_f64();
        let (restart, busy) =
            (take_calls_once_idle(world, &reconciler), programs::processor_time(&reconciler));

        wait_for_passes(&reconciler, 2 * self.size);
        let resync = take_calls_once_idle(world, &reconciler);
        assert!(!resync.is_empty(), "the restart's calls went on past the first resync");
        self.resync_processor_time = programs::processor_time(&reconciler) - busy;
        (self.restart_calls, self.resync_calls) = (restart.len() as f64, resync.len() as f64);
        let rewritten = stored(world).0.iter().zip(&before).filter(|(new, old)| new != old).count();
        self.idle_writes =
            (restart.iter().chain(&resync).filter(|it| it.is_write()).count() + rewritten) as f64;
        reconciler
    }

    /// It returns once every host of the profile has seen the edit.
    fn edit(&mut self, world: &World, reconciler: &Process) {
        let started = Instant::now();
        world
            .of(PROFILES)
            .edit("model-0", json!({"settings": {seed::setting(0, 100): "Disabled"}}));
        let request =
            world.ironic.wait_for_call(|call: &Call| call.path.ends_with("/states/provision"));
        self.first_request = (request.at - started).as_secs_f64();
        let waiting =
            || reconciler.metric("resources", &["IronicHost", "FirmwareDrift"]).unwrap_or(0.0);
        programs::wait_until(reconciler, || waiting() as usize + 1 >= self.size / seed::MODELS - 1);
    }
}

/// The last passes may be over settings, which no metric counts.
fn take_calls_once_idle(world: &World, reconciler: &Process) -> Vec<Call> {
    let mut before = (0, 0.0);
    programs::wait_until(reconciler, || {
        std::thread::sleep(Duration::from_secs(1));
        let now = (world.ironic.calls().len(), programs::processor_time(reconciler));
        let (calls, busy) = std::mem::replace(&mut before, now);
        calls == now.0 && now.1 - busy < 0.1
    });
    world.ironic.take_calls()
}

/// Waits until this many passes over hosts, and as many over nodes, have ended in `Ready`.
fn wait_for_passes(reconciler: &Process, passes: usize) {
    let count =
        |kind| reconciler.metric("reconcile_total", &[kind, "success"]).unwrap_or(0.0) as usize;
    programs::wait_until(reconciler, || {
        [HOSTS, NODES].iter().all(|it| count(it.info().kind) >= passes)
    });
}

/// The `resourceVersion` of each object, and the bytes of all as JSON, which is how etcd has them.
fn stored(world: &World) -> (Vec<String>, usize) {
    let (mut versions, mut bytes) = (Vec::new(), 0);
    for kind in seed::KINDS.into_iter().chain([PROFILES, SCHEMAS]) {
        let list = Kubernetes.call("GET", &world.of(kind).path(""), Value::Null).text;
        let after_key = list.split("\"resourceVersion\":\"").skip(1);
        let mut own =
            Vec::from_iter(after_key.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())));
        // The last is the list's own.
        own.pop();
        versions.extend(own);
        bytes += list.len();
    }
    (versions, bytes)
}
