//! Flashing firmware with profiles.

use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::fixtures::{HOSTS, PROFILES};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::rollouts::{apply_again, component, for_fleet};
use openstack_sync_tests::*;

/// Ironic 24.1, which also lacks servicing, does not tell the lab's one BMC which of its machines to flash.
fn lacks_flashing(world: &World) -> bool {
    world.lacks(Feature::Servicing)
}

#[test]
fn firmware_is_flashed_only_where_it_differs_and_is_allowed_and_the_bmc_first() {
    let world = World::new();
    if lacks_flashing(&world) {
        return;
    }
    let (available, active) = (Machine::available(&world, 1), Machine::active(&world, 2));
    let [reporting, unallowed] = [3, 4].map(|n| Machine::manageable(&world, n, DELL));
    let (profiles, _reconciler) = (world.of(PROFILES), world.fleet_reconciler(&[]));
    available.erase_on_provide();
    active.add_ramdisk();
    active.join_with(json!({"metadata": {"labels": {"fleet": "early"}}}));
    let early = json!({"selector": {"matchLabels": {"fleet": "early"}}, "components": [component("bmc", "2.00", "2.00")]});
    profiles.create("early", &for_fleet(early));
    profiles.wait_for_hosts("early", "Reconciled", json!({"upToDate": 1}));

    active.hosts().set_labels(&active.name, json!({"fleet": "yes"})).ok();
    available.join();
    reporting.join_with(json!({"spec": {"firmwarePolicy": "Report"}}));
    unallowed.join_with(json!({"metadata": {"annotations": {format!("{PREFIX}allow"): "runs"}}}));
    let components = [component("bios", "2.0.0", "2.0.0"), component("bmc", "2.00", "2.00")];
    profiles.create(
        "p",
        &for_fleet(json!({"components": components, "settings": {"BootMode": "Bios"}})),
    );
    until("the first host", || available.flashed(), |it| it.len() == 2);
    until("the second host", || active.flashed(), |it| it.len() == 2);
    let status =
        profiles.wait_for_hosts("p", "FirmwareDrift", json!({"upToDate": 2, "blocked": 2}));
    assert_eq!(
        status["attention"],
        json!([{"host": reporting.name, "reason": "Policy"}, {"host": unallowed.name, "reason": "NotAllowed"}])
    );

    for machine in [&available, &active] {
        assert_eq!(machine.flashed(), ["bmc/2.00", "bios/2.0.0"]);
        assert_eq!(machine.bios()["BootMode"], "Bios");
        assert_eq!(
            machine.status()["components"],
            json!([{"name": "bios", "version": "2.0.0"}, {"name": "bmc", "version": "2.00"}])
        );
    }
    let steps: Vec<_> = available
        .requests()
        .iter()
        .map(|it| {
            it["clean_steps"][0]["interface"].as_str().unwrap_or(text(it, "/target")).to_owned()
        })
        .collect();
    assert_eq!(
        (steps.join(" "), available.erasures()),
        ("manage firmware firmware bios provide".into(), 1)
    );
    assert_contains(&unallowed.wait_for_turn("p", "NotAllowed"), "allow does not list components");
    assert!([&reporting, &unallowed].iter().all(|it| it.requested_targets().is_empty()));
    world.of(HOSTS).expect_no_writes();
}

#[test]
fn file_that_leaves_the_version_as_it_was_is_flashed_once() {
    let world = World::new();
    if lacks_flashing(&world) {
        return;
    }
    let (machines, profiles) =
        ([1, 2].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    let flashed = || machines.iter().flat_map(Machine::flashed).collect::<Vec<_>>();
    machines.iter().for_each(|it| it.add_ramdisk());
    machines.iter().for_each(Machine::join);
    let spec = |file| json!({"components": [component("bmc", "2.00", file)], "settings": {"BootMode": "Bios"}});
    profiles.create("p", &for_fleet(spec("1.00")));
    let reconciler = world.fleet_reconciler(&[]);
    profiles.wait_for_message("p", "RolloutHalted", "the version did not become the wanted one");
    world.of(HOSTS).wait_for_resyncs();
    world.of(HOSTS).expect_no_writes();

    drop(reconciler);
    world.lose_cluster().iter().for_each(|it| apply_again(it));
    let _reconciler = world.fleet_reconciler(&[]);
    profiles.wait_for_hosts("p", "RolloutHalted", json!({"failed": 1, "pending": 1}));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(flashed(), ["bmc/1.00"]);
    assert!(machines.iter().all(|it| it.runs().is_empty()));

    profiles.edit("p", spec("2.00"));
    until("both hosts", flashed, |it| it.len() == 3);
    profiles.wait_for_hosts("p", "Reconciled", json!({"upToDate": 2}));
}

#[test]
fn halt_outlives_a_relabelled_host_a_renamed_profile_and_a_replay_that_begins_with_another_profile()
{
    let world = World::new();
    if lacks_flashing(&world) {
        return;
    }
    let (machines, profiles) =
        ([1, 2].map(|n| Machine::manageable(&world, n, DELL)), world.of(PROFILES));
    let (first, flashed) = (&machines[0], || machines.iter().flat_map(Machine::flashed).count());
    machines.iter().for_each(|it| it.add_ramdisk());
    machines.iter().for_each(Machine::join);
    let bad = for_fleet(json!({"components": [component("bmc", "2.00", "1.00")]}));
    profiles.create("p", &bad);
    let reconciler = world.fleet_reconciler(&[]);
    first.wait_for_reason("FirmwareFailed");

    first.hosts().set_labels(&first.name, json!({"fleet": "no"})).ok();
    first.wait_for_reason("Reconciled");
    profiles.wait_for_message("p", "RolloutHalted", &format!("failed on node {}", first.name));
    first.hosts().set_labels(&first.name, json!({"fleet": "yes"})).ok();
    first.wait_for_message("FirmwareFailed", "that has failed here before");

    drop(reconciler);
    apply_again(&world.lose_cluster()[0]);
    profiles.create("other", &for_fleet(json!({"settings": {"BootMode": "Bios"}})));
    let _reconciler = world.fleet_reconciler(&[]);
    profiles.wait_for_hosts("other", "Reconciled", json!({"upToDate": 2}));
    profiles.create("renamed", &bad);
    profiles.wait_for_hosts("renamed", "RolloutHalted", json!({"failed": 1, "pending": 1}));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(flashed(), 1);

    profiles.annotate("renamed", "retry", "1");
    until("the retry", flashed, |it| *it == 2);
    first.wait_for_message("FirmwareFailed", "the version did not become the wanted one");
    world.of(HOSTS).expect_no_writes();
    assert_eq!(flashed(), 2);
}
