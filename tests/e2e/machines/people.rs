//! A person who is in the way of a change wins.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

#[test]
fn node_that_a_person_manages_just_before_us_is_neither_cleaned_nor_provided() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    let is_copy = |call: &proxy::Call| call.body.to_string().contains("_openstack_sync_operation");
    world.ironic.fault(Fault::HoldReply, is_copy);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(json!({"BootMode": "Bios"}));
    world.ironic.wait_for_call(is_copy);
    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    world.ironic.clear_faults();
    machine.wait_for_message("FirmwareDrift", "someone else has moved the node");
    machine.hosts().expect_event(&machine.name, "NodeMoved");
    machine.hosts().wait_for_resyncs();
    assert!(machine.requested_targets().is_empty());

    machine.set_provision_state(json!({"target": "provide"}), "available");
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), ["manage", "clean", "provide"]);
}

#[test]
fn node_that_a_person_cleans_after_us_is_not_provided() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "clean");
    let killed = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(json!({"BootMode": "Bios"}));
    world.ironic.wait_for_call(|call| call.body["target"] == "clean");
    until("our cleaning", || machine.bios(), |bios| bios["BootMode"] == "Bios");
    drop(killed);
    world.ironic.clear_faults();
    machine.set_bios_by_hand("SerialNumber", "MINE");

    let _reconciler = world.of(HOSTS).reconciler(&[]);
    if LAB.release.is_empty() {
        machine.wait_for_message("Reconciled", "is left manageable");
        assert_eq!(machine.requested_targets(), ["manage", "clean"]);
    } else {
        // An older Ironic keeps no record of a cleaning that has succeeded.
        machine.wait_for_reason("Reconciled");
        assert_eq!(machine.requested_targets(), ["manage", "clean", "provide"]);
    }
}

#[test]
fn paused_settings_are_admitted_and_not_applied() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (_webhook, _reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    machine.ask_for(json!({}));
    machine.wait_for_reason("Reconciled");
    machine.settings().annotate(&machine.name, "paused", "true");
    machine.set_settings(json!({"BootMode": "Bios"}));
    machine.wait_for_message("Paused", "\"BootMode\" from \"Uefi\" to \"Bios\"");
    machine.hosts().wait_for_resyncs();
    assert!(machine.requested_targets().is_empty());
    machine.settings().annotate(&machine.name, "paused", "false");
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.bios()["BootMode"], "Bios");
}
