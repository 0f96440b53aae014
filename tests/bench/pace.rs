//! How long a rollout, an enrolment and a deployment take, against their floors.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use openstack_sync_common::base::is_uuid;
use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::PROFILES;
use openstack_sync_tests::instances::Network;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::rollouts::for_fleet;
use openstack_sync_tests::{Process, World, json};

use crate::figures::{Point, Row};
use crate::machine_floor::{replay, take_writes};
use crate::programs;

const ROLLOUT_AT_ONCE: usize = 10;

/// The time against its floor, and the calls for each machine.
type Measured = [Point; 2];

/// A name, a size, and what measures it.
type Part = (&'static str, usize, fn(usize) -> Measured);

pub fn measure() -> Vec<Row> {
    let parts: [Part; 3] =
        [("Rollout", 40, roll_out), ("Enrolment", 40, enrol), ("Deployment", 20, deploy)];
    let rows = |(name, size, measure): Part| {
        eprintln!("bench: {name}");
        let [tenth, full] = [size / 10, size].map(measure);
        [
            Row::new(name, "s", [tenth[0], full[0]]).against("the floor").at_most(1.15),
            Row::new(format!("{name}: for each machine"), "calls", [tenth[1], full[1]]),
        ]
    };
    parts.into_iter().flat_map(rows).collect()
}

/// The time until `is_done`, and the calls until then.
fn time(
    world: &World,
    reconciler: &Process,
    begin: impl FnOnce(),
    is_done: impl FnMut() -> bool,
) -> (Duration, usize) {
    [&world.ironic, &world.neutron].iter().for_each(|it| drop(it.take_calls()));
    let started = Instant::now();
    begin();
    programs::wait_until(reconciler, is_done);
    let (took, calls) = (started.elapsed(), [world.ironic.calls(), world.neutron.calls()].concat());
    let mut counts = BTreeMap::<_, usize>::new();
    for call in &calls {
        let path = call.path.split('?').next().unwrap().split('/').filter(|it| !is_uuid(it));
        *counts
            .entry(format!("{} {}", call.method, Vec::from_iter(path).join("/")))
            .or_default() += 1;
    }
    eprintln!(
        "bench: {counts:?}; {} s of the reconciler's CPU",
        programs::processor_time(reconciler)
    );
    (took, calls.len())
}

fn points(size: usize, (took, calls): (Duration, usize), floor: Duration) -> Measured {
    [
        Point::new(size, took.as_secs_f64()).over(floor.as_secs_f64()),
        Point::new(size, calls as f64 / size as f64),
    ]
}

fn are_ready(reconciler: &Process, kind: &str, size: usize) -> bool {
    reconciler.metric("resources", &[kind, "Reconciled"]) == Some(size as f64)
}

fn roll_out(size: usize) -> Measured {
    let world = World::new();
    let machines = Vec::from_iter((0..size as u32).map(|n| Machine::manageable(&world, n, DELL)));
    machines.iter().for_each(Machine::join);
    let reconciler =
        programs::reconciler(&world, &[&format!("--max-firmware-applies={ROLLOUT_AT_ONCE}")]);
    programs::wait_until(&reconciler, || are_ready(&reconciler, "IronicHost", size));
    let rollout = json!({"maxUnavailable": ROLLOUT_AT_ONCE, "canaries": 0});
    let spec = for_fleet(json!({"settings": {"LogicalProc": "Disabled"}, "rollout": rollout}));
    let begin = || world.of(PROFILES).create("p", &spec);
    let measured =
        time(&world, &reconciler, begin, || are_ready(&reconciler, "IronicHostProfile", 1));
    reconciler.stop();

    let have = |value: &str| assert!(machines.iter().all(|it| it.bios()["LogicalProc"] == value));
    have("Disabled");
    let writes = take_writes(&world, &Vec::from_iter(machines.iter().map(|it| it.uuid.clone())));
    let floor = replay(&writes, ROLLOUT_AT_ONCE, |body| body.replace("Disabled", "Enabled"));
    have("Enabled");
    points(size, measured, floor)
}

fn enrol(size: usize) -> Measured {
    let world = World::new();
    let machines = Vec::from_iter((0..size as u32).map(|n| Machine::racked(&world, n)));
    let specs =
        Vec::from_iter(machines.iter().map(|it| it.node_spec(json!({"enrollUntil": "Available"}))));
    let reconciler = programs::reconciler(&world, &[]);
    reconciler.wait_until_ready();
    let begin =
        || machines.iter().zip(&specs).for_each(|(it, spec)| it.nodes().create(&it.name, spec));
    let measured = time(&world, &reconciler, begin, || are_ready(&reconciler, "IronicNode", size));
    reconciler.stop();

    let are_available =
        || assert!(machines.iter().all(|it| it.node()["provision_state"] == "available"));
    are_available();
    let writes = take_writes(&world, &[]);
    for Machine { name, .. } in &machines {
        Ironic.call("PUT", &format!("nodes/{name}/maintenance"), json!({})).ok();
        Ironic.delete(&format!("nodes/{name}")).ok();
    }
    let floor = replay(&writes, size, |body| body);
    are_available();
    points(size, measured, floor)
}

fn deploy(size: usize) -> Measured {
    let world = World::new();
    let _network = Network::new(&world);
    let machines = Vec::from_iter((0..size as u32).map(|n| Machine::deployable(&world, n)));
    let reconciler = programs::reconciler(
        &world,
        &["--undeploy-delay=0s", "--prune-delay=0s", "--prune-limit=off"],
    );
    reconciler.wait_until_ready();
    let begin = || (0..size).for_each(|n| world.create_instance(&format!("s{n}"), json!({})));
    let measured =
        time(&world, &reconciler, begin, || are_ready(&reconciler, "IronicInstance", size));

    let are =
        |state: &str| assert!(machines.iter().all(|it| it.node()["provision_state"] == state));
    are("active");
    let writes = take_writes(&world, &Vec::from_iter(machines.iter().map(|it| it.uuid.clone())));
    (0..size).for_each(|n| world.instances().delete(&format!("s{n}")));
    programs::wait_until(&reconciler, || world.instances().all().is_empty());
    reconciler.stop();
    are("available");
    let floor = replay(&writes, size, |body| body);
    are("active");
    points(size, measured, floor)
}
