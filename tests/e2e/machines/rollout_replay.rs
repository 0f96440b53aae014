//! Profiles and runs while some of their manifests have yet to be applied, or to be pruned.

use openstack_sync_tests::fixtures::{HOSTS, PROFILES, RUNS};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::rollouts::{FAR_OFF, apply_again, for_fleet, patched};
use openstack_sync_tests::*;

#[test]
fn value_that_another_profile_held_back_waits_for_that_profile() {
    let world = World::new();
    let (machines, profiles) =
        ([1, 2].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    let [covered, disputed] = &machines;
    let create = |name, fleet, value, more| {
        let spec = json!({"selector": {"matchLabels": {"fleet": fleet}}, "settings": {"SerialNumber": value}});
        profiles.create(name, &patched(for_fleet(spec), more));
    };
    let closed = json!({"window": {"schedule": "0 0 29 2 *", "duration": "1m"}});
    create("early-a", "a", "NEW", json!({}));
    create("late-a", "a", "NEW", json!({"priority": 1, "rollout": closed}));
    create("early-b", "b", "ONE", json!({}));
    create("late-b", "b", "TWO", json!({}));
    covered.join_with(json!({"metadata": {"labels": {"fleet": "a"}}}));
    disputed.join_with(json!({"metadata": {"labels": {"fleet": "b"}}}));
    let are_held_back = || {
        covered.wait_for_turn("early-a", "Covered");
        disputed.wait_for_turn("early-b", "Conflict");
    };
    let reconciler = world.fleet_reconciler(&[]);
    are_held_back();

    drop(reconciler);
    let [hosts, _, mut early, _] = world.lose_cluster();
    let (late, _reconciler) = (early.split_off(2), world.fleet_reconciler(&[]));
    [hosts, early].iter().for_each(|it| apply_again(it));
    assert_contains(&covered.wait_for_turn("early-a", "OverrideMissing"), "late-a");
    assert_contains(&disputed.wait_for_turn("early-b", "OverrideMissing"), "late-b");
    apply_again(&late);
    are_held_back();
    assert_eq!(machines.each_ref().map(|it| it.runs().len()), [0, 0]);

    // Once it has come, it can be deleted as any other.
    profiles.delete("late-b");
    profiles.wait_for_hosts("early-b", "Reconciled", json!({"upToDate": 1}));
}

#[test]
fn node_whose_host_is_missing_still_counts_as_busy_and_as_a_canary() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let machines = [1, 2, 3].map(|n| Machine::manageable(&world, n, DELL));
    let ([slow, canary, last], runbook_trait) = (&machines, world.create_burn_in());
    machines.iter().for_each(|it| it.prepare_for(&runbook_trait));
    machines.iter().for_each(Machine::join);
    slow.set_faults(json!({"hanging_step": "burnin_cpu"}));
    let reconciler = world.fleet_reconciler(&[]);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    let rollout = json!({"maxFailures": 1, "soak": "1h"});
    let spec = json!({"runbook": "burn-in", "startBefore": FAR_OFF, "rollout": rollout});
    world.of(RUNS).create("r", &for_fleet(spec));
    eventually("the step to begin", || slow.burn_ins() == 1);
    let rebuild_without_first_host = |reconciler| {
        drop(reconciler);
        let [hosts, _, _, runs] = world.lose_cluster();
        [&hosts[1..], &runs].into_iter().for_each(apply_again);
        world.fleet_reconciler(&[])
    };

    let reconciler = rebuild_without_first_host(reconciler);
    canary.wait_for_turn("r", "BusyNode");
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [1, 0, 0]);
    slow.set_faults(json!({"hanging_step": null}));
    last.wait_for_turn("r", "Soak");

    let _reconciler = rebuild_without_first_host(reconciler);
    last.wait_for_turn("r", "Soak");
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [1, 1, 0]);
}

#[test]
fn halt_holds_for_a_copy_of_the_profile_and_after_an_edit_of_another_field() {
    let world = World::new();
    let (machines, profiles) =
        ([1, 2].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    machines.iter().for_each(Machine::join);
    let firmware =
        json!({"virtualizationEnabled": false, "simultaneousMultithreadingEnabled": true});
    let bad = for_fleet(json!({"firmware": firmware, "settings": {"SerialNumber": "REFUSED"}}));
    profiles.create("old", &bad);
    let _reconciler = world.fleet_reconciler(&[]);
    let is_halted = |name| {
        profiles.wait_for_hosts(name, "RolloutHalted", json!({"failed": 1, "pending": 1}));
        world.of(HOSTS).wait_for_resyncs();
        assert_eq!(machines.each_ref().map(|it| it.runs().len()), [1, 0]);
    };
    is_halted("old");
    profiles.create("new", &bad);
    is_halted("new");
    profiles.delete("old");
    profiles.edit("new", json!({"firmware": {"simultaneousMultithreadingEnabled": null}}));
    is_halted("new");

    profiles.edit("new", json!({"settings": {"SerialNumber": "GOOD"}}));
    profiles.wait_for_hosts("new", "Reconciled", json!({"upToDate": 2}));
}

#[test]
fn copy_of_a_profile_does_not_take_an_operation_under_way_for_a_failure() {
    let world = World::new();
    let machines = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let (profiles, spec) =
        (world.of(PROFILES), for_fleet(json!({"settings": {"SerialNumber": "A"}})));
    machines.iter().for_each(Machine::join);
    let _reconciler = world.fleet_reconciler(&[]);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));

    world.ironic.fault(Fault::HoldReply, |call| call.path.ends_with("states/provision"));
    profiles.create("a", &spec);
    world.ironic.wait_for_call(|call| call.path.ends_with("states/provision"));
    profiles.create("b", &spec);
    machines[1].wait_for_turn("b", "Covered");
    world.ironic.clear_faults();

    for name in ["a", "b"] {
        profiles.wait_for_hosts(name, "Reconciled", json!({"upToDate": 2}));
        assert!(profiles.events(name).iter().all(|it| it["reason"] != "RolloutHalted"), "{name}");
    }
    assert_eq!(machines.each_ref().map(|it| it.runs().len()), [1, 1]);
}
