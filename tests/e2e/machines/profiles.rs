//! Rolling out BIOS settings with profiles.

use openstack_sync_tests::fixtures::{HOSTS, PROFILES};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::rollouts::{apply_again, for_fleet, patched};
use openstack_sync_tests::*;

fn serial(value: &str) -> Value {
    json!({"settings": {"SerialNumber": value}})
}

/// How many machines have been sent anything.
fn touched(machines: &[Machine]) -> usize {
    machines.iter().filter(|it| !it.runs().is_empty()).count()
}

#[test]
fn bad_value_hurts_one_of_six_across_a_kill_and_a_rebuilt_cluster_and_a_mended_one_reaches_all() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let (machines, profiles) =
        ([1, 2, 3, 4, 5, 6].map(|n| Machine::active(&world, n)), world.of(PROFILES));
    let start = || world.fleet_reconciler(&["--max-firmware-applies=9"]);
    let halted = || {
        profiles.wait_for_hosts(
            "p",
            "RolloutHalted",
            json!({"matched": 6, "failed": 1, "pending": 5}),
        )
    };
    let reconciler = start();
    machines.iter().for_each(Machine::join);
    profiles.create(
        "p",
        &patched(for_fleet(serial("REFUSED")), json!({"rollout": {"maxUnavailable": 2}})),
    );
    let status = halted();
    assert_contains(text(&status, "/message"), "the BIOS refuses this serial number");
    let place = machines.iter().position(|it| !it.runs().is_empty()).unwrap();
    let (canary, other) = (&machines[place], &machines[(place + 1) % 6]);
    assert_eq!(status["attention"], json!([{"host": canary.name, "reason": "FirmwareFailed"}]));
    assert_contains(&other.wait_for_turn("p", "Halted"), "maxFailures (0)");
    let can_recover = Feature::AbortOfFailedServicing.is_offered();
    let remedy =
        if can_recover { "correct the IronicHostProfile p" } else { "needs Ironic API 1.101" };
    canary.wait_for_message("FirmwareFailed", remedy);
    world.of(HOSTS).expect_no_writes();
    reconciler.expect_metric("rollout_hosts", &["failed"], 1);

    drop(reconciler);
    let reconciler = start();
    world.of(HOSTS).expect_no_writes();
    assert_eq!(touched(&machines), 1);

    // The failed host's manifest comes last, so for a while only its node tells of the failure.
    drop(reconciler);
    let [mut hosts, _, profile, _] = world.lose_cluster();
    let last = hosts.remove(place);
    let _reconciler = start();
    [hosts, profile].iter().for_each(|it| apply_again(it));
    profiles.wait_for_message("p", "RolloutHalted", &format!("failed on node {}", canary.name));
    apply_again(&[last]);
    halted();
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!((touched(&machines), canary.runs().len()), (1, 1));

    profiles.edit("p", serial("FINE"));
    if !can_recover {
        canary.recover_from_servicing("1");
    }
    profiles.wait_for_hosts("p", "Reconciled", json!({"upToDate": 6}));
    for machine in &machines {
        assert_eq!(machine.bios()["SerialNumber"], "FINE");
        assert_eq!(machine.runs().len(), if machine.name == canary.name { 2 } else { 1 });
        assert_eq!(
            [&machine.node()["provision_state"], &machine.record()["power"]],
            ["active", "On"]
        );
        assert_eq!(machine.status()["profiles"], json!(["p"]));
    }
    assert_eq!(world.most_at_once(), 2);
}

#[test]
fn window_soak_topology_and_pause_each_hold_a_host_back_and_its_status_says_so() {
    let world = World::new();
    let (machines, profiles) =
        ([1, 2, 3, 4].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    // With no resync, only the profile can wake its hosts.
    let _reconciler = world.fleet_reconciler(&["--resync=1h", "--max-firmware-applies=9"]);
    for (machine, rack) in machines.iter().zip(["a", "a", "b", "b"]) {
        machine.join_with(json!({"metadata": {"labels": {"rack": rack}}}));
    }
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    let closed = json!({"schedule": "0 0 29 2 *", "duration": "1m", "timeZone": "Asia/Tokyo"});
    let rollout =
        json!({"window": closed, "soak": "1h", "maxUnavailable": "100%", "topologyKey": "rack"});
    profiles.create("p", &patched(for_fleet(serial("A")), json!({"rollout": rollout})));
    assert_contains(&machines[0].wait_for_turn("p", "Window"), "-02-28T15:00:00Z");
    machines[0].wait_for_message("FirmwareDrift", "window is closed");

    profiles.annotate("p", "paused", "true");
    profiles.edit("p", json!({"rollout": {"window": {"schedule": "* * * * *"}}}));
    profiles.wait_for_reason("p", "Paused");
    machines[0].wait_for_turn("p", "Paused");
    assert_eq!(touched(&machines), 0);

    profiles.annotate("p", "paused", "false");
    machines[3].wait_for_turn("p", "Soak");
    profiles.wait_for_hosts("p", "RollingOut", json!({"upToDate": 1, "pending": 3}));
    assert_eq!(touched(&machines), 1);

    let second = format!("{}/states/provision", machines[1].uuid);
    world.ironic.fault(Fault::HoldReply, move |call| call.path.ends_with(&second));
    profiles.edit("p", json!({"rollout": {"soak": "4s"}}));
    until("the second host", || machines[1].requested_targets(), |it| !it.is_empty());
    machines[3].wait_for_turn("p", "Topology");
    assert_eq!(touched(&machines[2..]), 0);
    world.ironic.clear_faults();
    profiles.wait_for_hosts("p", "Reconciled", json!({"upToDate": 4}));
    assert_eq!(world.most_at_once(), 2);
}

#[test]
fn own_values_and_priorities_decide_and_no_order_of_a_replay_reboots() {
    let world = World::new();
    let (machines, profiles) =
        ([1, 2].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    let ([own, plain], sent) = (&machines, || machines.each_ref().map(|it| it.runs().len()));
    own.settings().create(&own.name, &serial("OWN"));
    machines.iter().for_each(Machine::join);
    profiles.create(
        "low",
        &for_fleet(json!({"settings": {"SerialNumber": "LOW", "BootMode": "Bios"}})),
    );
    profiles.create("high", &for_fleet(serial("HIGH")));
    let reconciler = world.fleet_reconciler(&[]);
    plain.wait_for_message("Conflict", "the profiles high and low both have the priority 0");
    plain.wait_for_turn("low", "Conflict");
    assert_eq!(plain.runs(), [""; 0]);

    profiles.edit("high", json!({"priority": 5}));
    ["low", "high"]
        .iter()
        .for_each(|it| drop(profiles.wait_for_hosts(it, "Reconciled", json!({"upToDate": 2}))));
    assert_eq!(machines.each_ref().map(|it| it.bios()["SerialNumber"].take()), ["OWN", "HIGH"]);
    assert_eq!(
        (plain.status()["profiles"].take(), plain.bios()["BootMode"].take()),
        (json!(["high", "low"]), json!("Bios"))
    );
    world.of(HOSTS).expect_no_writes();

    // The lowest profile is applied first, and what overrides it last.
    drop(reconciler);
    let (before, [hosts, settings, mut high, _]) = (sent(), world.lose_cluster());
    let (low, _reconciler) = (high.split_off(1), world.fleet_reconciler(&[]));
    [hosts, low].iter().for_each(|it| apply_again(it));
    assert_contains(&plain.wait_for_turn("low", "OverrideMissing"), r#""SerialNumber" = "HIGH""#);
    apply_again(&high);
    own.wait_for_turn("high", "OverrideMissing");
    own.set_settings(settings[0].1["spec"]["settings"].clone());
    ["low", "high"]
        .iter()
        .for_each(|it| drop(profiles.wait_for_hosts(it, "Reconciled", json!({"upToDate": 2}))));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(sent(), before);

    // What a deleted profile uncovers follows the other's rollout.
    profiles
        .edit("low", json!({"rollout": {"window": {"schedule": "0 0 29 2 *", "duration": "1m"}}}));
    profiles.delete("high");
    plain.wait_for_turn("low", "Window");
    assert_eq!(sent(), before);
    profiles.edit("low", json!({"rollout": {"window": null}}));
    profiles.wait_for_hosts("low", "Reconciled", json!({"upToDate": 2}));
    assert_eq!(machines.each_ref().map(|it| it.bios()["SerialNumber"].take()), ["OWN", "LOW"]);
}

#[test]
fn failures_stop_at_the_budget_and_a_pause_writes_one_off_and_retry_tries_the_rest_again() {
    let world = World::new();
    let (machines, profiles) =
        ([1, 2, 3, 4].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    let _reconciler = world.fleet_reconciler(&["--max-firmware-failures=9"]);
    machines.iter().for_each(Machine::join);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    profiles.create(
        "p",
        &patched(for_fleet(serial("REFUSED")), json!({"rollout": {"maxFailures": 1}})),
    );
    profiles.wait_for_hosts("p", "RolloutHalted", json!({"failed": 2, "pending": 2}));

    // Another value beside it makes the bad one no better.
    profiles.edit("p", json!({"settings": {"BootMode": "Bios"}}));
    profiles.wait_for_hosts("p", "RolloutHalted", json!({"failed": 2, "pending": 2}));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(touched(&machines), 2);

    machines[0].hosts().annotate(&machines[0].name, "paused", "true");
    profiles.wait_for_hosts("p", "RolloutHalted", json!({"failed": 2, "blocked": 1, "pending": 1}));
    profiles.annotate("p", "retry", "1");
    let sent = || machines.each_ref().map(|it| it.runs().len());
    until("both to be tried again", sent, |it| it[1..3] == [2, 2]);
    profiles.wait_for_hosts("p", "RolloutHalted", json!({"failed": 2, "blocked": 1, "pending": 1}));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(sent(), [1, 2, 2, 0]);
}
