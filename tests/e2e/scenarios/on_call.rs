//! What someone on call is told: of an outage, of a refused credential, and of what a pause leaves undone.

use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::fixtures::{HOSTS, Ranges};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::*;

#[test]
fn outage_is_one_series_and_stops_the_time_of_the_last_resync_across_a_restart() {
    let world = World::new();
    let (ranges, w) = (world.of(&Ranges), &world.name);
    let reconciler = ranges.reconciler(&["--lease-duration=16s"]);
    ranges.sync_all(["a", "b", "c"]);
    let last_resync = |it: &Process| it.metric("last_resync_timestamp_seconds", &[]);
    world.neutron.fault(Fault::html(502), |_| true);
    let (secret, url) = (format!("{w}/clouds"), format!("{}/v2.0", world.neutron.url));
    reconciler.expect_metric("service_down", &[&secret, "admin", "neutron", &url], 1);
    ranges.wait_for_message(
        "a",
        "Unavailable",
        &format!("[Secret {secret}, entry \"admin\", user \"admin\", {url}]"),
    );
    let before = last_resync(&reconciler);
    (0..2).for_each(|_| ranges.wait_for_resyncs());
    assert_eq!(
        (last_resync(&reconciler), reconciler.metric("credential_refused", &[])),
        (before, None)
    );
    reconciler.stop();

    let reconciler = ranges.reconciler(&["--resync=1h"]);
    reconciler.expect_metric("service_down", &[], 1);
    assert_eq!(last_resync(&reconciler), before);
    // The end of the outage shows without a resync.
    world.neutron.clear_faults();
    until("the resync", || last_resync(&reconciler), |it| *it > before);
    assert_eq!(reconciler.metric("service_down", &[]), None);
}

#[test]
fn refused_password_and_keystone_that_is_down_are_told_apart() {
    let world = World::new();
    let (ranges, mut admin) = (world.of(&Ranges), Admin::create(&world));
    world.set_clouds(admin.clouds());
    let reconciler = ranges.reconciler(&[]);
    ranges.sync_all(["a", "b"]);
    admin.rotate_password();
    let url = format!("{}/v3", world.keystone.url);
    reconciler.expect_metric("credential_refused", &["admin", &world.name, "keystone", &url], 1);
    assert_eq!(reconciler.metric("service_down", &[]), None);
    assert_no_secret_shows(&world, &reconciler);

    world.keystone.fault(Fault::html(503), |_| true);
    world.set_clouds(admin.clouds());
    reconciler.expect_metric("service_down", &["keystone", &url], 1);
    assert_eq!(reconciler.metric("credential_refused", &[]), None);
    world.keystone.clear_faults();
    world.delete_secret("clouds");
    reconciler.expect_metric("credential_refused", &[&format!("{}/clouds", world.name)], 1);
}

#[test]
fn objects_that_are_paused_from_the_start_only_observe() {
    let world = World::new();
    let (ranges, machine) = (world.of(&Ranges), Machine::manageable(&world, 1, DELL));
    let create_paused = |objects: Objects, name: &str, spec: Value| {
        let mut manifest = objects.manifest(name, &spec);
        manifest["metadata"]["annotations"] = json!({format!("{PREFIX}paused"): "true"});
        Kubernetes.post(&objects.path(""), manifest);
    };
    let _reconciler = world.reconciler(&[]);
    ranges.by_hand(1, "");
    ranges.by_hand(3, "[openstack-sync/v1 elsewhere a/b created]");
    for (name, n) in [("differs", 1), ("missing", 2), ("contested", 3)] {
        create_paused(ranges, name, ranges.variant(n, 1));
    }
    machine.settings().create(&machine.name, &json!({"settings": {"BootMode": "Bios"}}));
    let spec = json!({"node": machine.name, "firmwarePolicy": "Always"});
    create_paused(machine.hosts(), &machine.name, merged(Objects::using("system"), spec));

    ranges.wait_for_message("differs", "Paused", "it differs in maximum");
    ranges.wait_for_message("missing", "Paused", "OpenStack does not have it");
    ranges.wait_for_message("contested", "Paused", "without the pause it would say Conflict");
    machine.wait_for_message("Paused", "it differs in bios.BootMode");
    assert_eq!([world.ironic.take_writes(), world.neutron.take_writes()], [[""; 0]; 2]);
    // Observing costs the listings, and nothing for each object.
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(world.ironic.count(|call| !call.is_listing()), 0);
    machine.set_bios_by_hand("BootMode", "Bios");
    machine.wait_for_message("Paused", "OpenStack equals the spec");
}

#[test]
fn sync_reads_a_bios_whose_node_has_not_moved() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&["--resync=1h"]);
    machine.create_host(json!({}));
    machine.wait_for_reason("Reconciled");
    for objects in [machine.hosts(), machine.settings()] {
        world.ironic.take_calls();
        objects.annotate(&machine.name, "sync", "now");
        world.ironic.wait_for_call(|call| call.path.contains("/bios"));
    }
}

#[test]
fn paused_node_reports_the_steps_that_wait() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    machine.create_node(json!({}));
    nodes.annotate(&machine.name, "paused", "true");
    nodes.edit(&machine.name, json!({"enrollUntil": "Available"}));
    nodes.wait_for_message(&machine.name, "Paused", "it differs in reached");
    assert!(machine.requested_targets().is_empty());
}
