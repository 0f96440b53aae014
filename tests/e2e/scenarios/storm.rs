//! A randomised fault test. Objects, BIOS settings, rollouts and instances are edited, lists are shifted and markers are copied, while
//! writes land late, answers are lost or false, the watch stalls, the password changes and the
//! reconciler is stopped or killed. Afterwards the cloud must equal the objects.

use std::collections::BTreeSet;
use std::time::Instant;

use fastrand::Rng;
use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::storm::{Hosts, Instances, KindState, Rollouts, random_faults};
use openstack_sync_tests::*;

/// Without `--prune-orphans`, so that a resource that leaks stays to be found. The storm confirms
/// each deletion that the limit holds.
const FLAGS: &[&str] = &["--prune-delay=2s", "--prune-limit=1", "--late-write-window=10s"];
const OPERATIONS_PER_HOST_EDIT: u64 = 10;
const OPERATIONS_PER_STALL: u64 = 50;
const OPERATIONS_PER_ROTATION: u64 = 400;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// The numbers of `count` different operations.
fn choose(count: u64, operations: u64, random: &mut Rng) -> BTreeSet<u64> {
    random.choose_multiple(0..operations, count as usize).into_iter().collect()
}

/// Changes the password, and lets the Secret follow only after many passes have failed. Returns
/// whether the account was locked by then.
fn rotate_password(user: &mut Admin, world: &World, reconciler: &Process) -> bool {
    user.rotate_password();
    let failures = || reconciler.metric("reconcile_total", &["error"]).unwrap_or_default();
    let count = |labels| reconciler.metric("resources", labels).unwrap_or_default();
    eventually("the old password to fail", || count(&["CredentialsError"]) > 0.0);
    let goal = failures() + count(&[]) * 10.0;
    eventually("ten passes over each object", || failures() >= goal);
    let is_locked_out = user.is_locked_out();
    world.set_clouds(user.clouds());
    is_locked_out
}

#[test]
fn storm_loses_nothing_and_duplicates_nothing() {
    let (operations, restarts) = (setting("STORM_OPERATIONS", 160), setting("STORM_RESTARTS", 5));
    let seed = setting("STORM_SEED", 1);
    let (world, mut random, started) = (World::new(), Rng::with_seed(seed), Instant::now());
    let mut user = Admin::create(&world);
    world.set_clouds(user.clouds());
    let kinds = fixtures::RESOURCES.iter().chain(fixtures::ENROLMENT);
    let mut states: Vec<_> =
        kinds.filter_map(|kind| world.offered(*kind)).map(KindState::new).collect();
    let (mut hosts, mut rollouts) = (Hosts::new(&world), Rollouts::new(&world));
    let mut instances = Instances::new(&world);
    let proxies = [&world.keystone, &world.ironic, &world.neutron];
    proxies.iter().for_each(|proxy| proxy.rule(random_faults(random.fork())));
    let calls = || proxies.iter().map(|proxy| proxy.count(|_| true)).sum::<usize>();

    let [restart_at, stall_at, rotate_at] = [
        restarts,
        operations.div_ceil(OPERATIONS_PER_STALL),
        operations.div_ceil(OPERATIONS_PER_ROTATION),
    ]
    .map(|count| choose(count, operations, &mut random));
    let (mut reconciler, mut stall_ends_at, mut lockouts) = (world.reconciler(FLAGS), 0, 0);
    for operation in 0..operations {
        let state = random.usize(..states.len());
        states[state].confirm_holds();
        states[state].operate(&mut random);
        if operation % OPERATIONS_PER_HOST_EDIT == 0 {
            hosts.operate(&mut random);
            rollouts.operate(&mut random);
            instances.operate(&mut random);
        }
        // The reconciler gets a few calls further, so that what comes next comes in mid-pass.
        let goal = calls() + random.usize(..7);
        eventually("more calls", || calls() >= goal);
        if stall_at.contains(&operation) {
            stall_ends_at = operation + random.u64(1..25);
        }
        world.kubernetes.stall_watches(operation < stall_ends_at);
        if rotate_at.contains(&operation) {
            lockouts += usize::from(rotate_password(&mut user, &world, &reconciler));
            assert_eq!(lockouts, 0, "the account is locked, so the storm cannot go on");
        }
        if restart_at.contains(&operation) {
            reconciler.wait_until_ready();
            if random.bool() {
                reconciler.stop()
            } else {
                drop(reconciler)
            }
            reconciler = world.reconciler(FLAGS);
        }
    }

    proxies.iter().for_each(|proxy| proxy.clear_faults());
    world.kubernetes.stall_watches(false);
    let (twins, leftovers): (Vec<_>, Vec<_>) = states
        .iter_mut()
        .map(KindState::check_final_state)
        .map(|it| (it.twins, it.leftovers))
        .unzip();
    let (twins, leftovers) = (twins.concat(), leftovers.concat());
    rollouts.check_final_state();
    let deployments = instances.check_final_state();
    let boots = hosts.check_final_state();
    lockouts += usize::from(user.is_locked_out());
    let ids_checked: usize = states.iter().map(|state| state.ids_checked).sum();
    println!(
        "seed {seed}: {operations} operations, {restarts} restarts, {} stalls, {} rotations, {} \
         calls, {ids_checked} UUID checks, {boots} boots, {deployments} deployments, {} s; {} twins, \
         {} leftovers, {lockouts} lockouts",
        stall_at.len(),
        rotate_at.len(),
        calls(),
        started.elapsed().as_secs(),
        twins.len(),
        leftovers.len(),
    );
    assert_eq!((twins, leftovers, lockouts), (vec![], vec![], 0));
    assert!(ids_checked > 0 && boots > 0 && states.iter().any(|state| !state.confirmed.is_empty()));
    for state in states.iter().filter(|state| !state.objects.all().is_empty()) {
        state.objects.expect_no_writes();
    }
    assert_no_secret_shows(&world, &reconciler);
}
