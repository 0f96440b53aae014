//! One host's failed change: what it says, and the ways out.

use openstack_sync_tests::fixtures::{HOSTS, SECRET};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

fn serial(value: &str) -> Value {
    json!({"SerialNumber": value})
}

#[test]
fn retry_recovers_a_failed_servicing_unless_a_person_holds_the_node() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machine = Machine::active(&world, 1);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    machine.wait_for_reason("FirmwareFailed");
    let status = machine.status();
    assert!(
        text(&status, "/message").starts_with("the BIOS refuses this serial number"),
        "{status}"
    );
    assert_eq!(status["maintenance"], true);

    // The alert's series outlasts an outage.
    world.ironic.fault(Fault::status(503), |_| true);
    machine.wait_for_reason("Unavailable");
    reconciler.expect_metric("host_failed", &[&format!("{}/{}", world.name, machine.name)], 1);
    world.ironic.clear_faults();

    if !Feature::AbortOfFailedServicing.is_offered() {
        machine.set_settings(serial("FINE"));
        machine.wait_for_message("FirmwareFailed", "needs Ironic API 1.101");
        machine.recover_from_servicing("1");
        machine.wait_for_reason("Reconciled");
        return assert_eq!(machine.requested_targets(), ["service"; 2]);
    }
    machine.retry("1");
    until("a second failure", || machine.requested_targets(), |sent| sent.len() == 3);
    machine.wait_for_message("FirmwareFailed", "which also recovers the node");
    machine.hosts().expect_event(&machine.name, "MaintenanceEnded");

    machine.set_maintenance(Some("a new board is on its way"));
    machine.set_settings(serial("FINE"));
    machine.retry("2");
    machine.wait_for_message("FirmwareFailed", "but the node is in maintenance");
    assert_eq!(machine.node()["maintenance_reason"], "a new board is on its way");
    machine.set_maintenance(None);
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), ["service", "abort", "service", "abort", "service"]);
    assert_eq!(
        (&machine.record()["power"], &machine.bios()["SerialNumber"]),
        (&json!("On"), &json!("FINE"))
    );
    assert_eq!(reconciler.metric("host_failed", &[]), None);
}

#[test]
fn corrected_value_waits_for_retry_which_returns_the_node_to_the_pool() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    machine.wait_for_message("FirmwareFailed", "the BIOS refuses this serial number");
    machine.set_settings(serial("FINE"));
    machine.hosts().wait_for_resyncs();
    reconciler.expect_metric("firmware_applies_total", &["failed"], 1);
    assert_eq!(machine.requested_targets(), ["manage", "clean"]);

    machine.retry("corrected");
    assert_eq!(
        machine.hosts().wait_for_status(&machine.name, "Reconciled")["provisionState"],
        "available"
    );
    assert_eq!(machine.requested_targets(), ["manage", "clean", "manage", "clean", "provide"]);
    let events = json!(machine.hosts().events(&machine.name)).to_string();
    assert_contains(&events, r#"\"SerialNumber\" from \"LAB0001\" to \"FINE\""#);
}

#[test]
fn rescued_node_is_not_sent_the_value_again_and_says_that_it_is_left_manageable() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    machine.wait_for_reason("FirmwareFailed");
    machine.set_maintenance(None);
    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    machine.set_settings(json!({"BootMode": "Bios"}));
    machine.wait_for_message("FirmwareFailed", "the node is manageable");
    machine.hosts().wait_for_resyncs();
    assert_eq!(machine.requested_targets(), ["manage", "clean"]);

    machine.set_settings(serial("FINE"));
    machine.wait_for_message("Reconciled", "is left manageable");
    machine.hosts().expect_no_writes();
    machine.retry("1");
    until(
        "the node to be provided",
        || machine.status(),
        |it| it["provisionState"] == "available" && it["message"] == "",
    );
}

#[test]
fn automated_cleaning_that_resets_the_bios_ends_in_a_failure() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    let _reconciler = world.of(HOSTS).reconciler(&["--late-write-window=1h"]);
    if LAB.release.is_empty() {
        machine.run_on_provide(json!({"interface": "bios", "step": "factory_reset"}));
        machine.ask_for(json!({"BootMode": "Bios"}));
    } else {
        // The reset comes just before the cleaning, which begins by reading the BIOS.
        let is_provide = |call: &proxy::Call| call.body["target"] == "provide";
        machine.erase_on_provide();
        world.ironic.fault(Fault::html(504), is_provide);
        machine.ask_for(json!({"BootMode": "Bios"}));
        let provide = world.ironic.wait_for_call(is_provide);
        machine.reset_bios();
        until("Ironic to agree", || world.ironic.deliver(&provide), Answer::is_ok);
    }
    machine.wait_for_message("FirmwareFailed", "automated cleaning resets the BIOS");
    machine.hosts().wait_for_resyncs();
    assert_eq!(machine.requested_targets(), ["manage", "clean", "provide"]);
}

#[test]
fn cause_of_a_failed_automated_cleaning_is_shown_without_its_arguments() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    let has_arguments = LAB.release.is_empty();
    match has_arguments {
        true => machine.run_on_provide(
            json!({"interface": "deploy", "step": "erase_devices", "args": {"pin": SECRET}}),
        ),
        false => machine.erase_on_provide(),
    }
    machine.set_faults(json!({"failing_step": "erase_devices"}));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(json!({"BootMode": "Bios"}));
    let message =
        machine.hosts().wait_for_message(&machine.name, "FirmwareFailed", "erase_devices");
    assert!(message.starts_with("the lab was told to fail"), "{message}");
    assert_eq!(machine.node().to_string().contains(SECRET), has_arguments);
    // The value itself was good, so it is not held against other hosts.
    assert_eq!(machine.status()["failedValues"], Value::Null);
    assert!(!machine.status().to_string().contains(SECRET));
    programs::assert_no_secret_shows(&world, &reconciler);
}

#[test]
fn cause_is_read_from_the_history_once_a_power_action_has_erased_it() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "clean");
    let killed = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    until("the failure", || machine.node(), |node| node["provision_state"] == "clean failed");
    drop(killed);
    world.ironic.clear_faults();
    let path = format!("nodes/{}/states/power", machine.uuid);
    until(
        "the power action",
        || Service::Ironic.call("PUT", &path, json!({"target": "power on"})),
        Answer::is_ok,
    );
    until("the error to go", || machine.node(), |node| node["last_error"].is_null());

    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.wait_for_message("FirmwareFailed", "the BIOS refuses this serial number");
}

#[test]
fn host_that_is_deleted_and_created_again_does_not_repeat_its_failure() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let first = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    machine.wait_for_message("FirmwareFailed", "which also recovers the node");
    machine.hosts().delete(&machine.name);
    machine.hosts().gone(&machine.name);
    drop(first);
    machine.set_maintenance(None);
    machine.set_provision_state(json!({"target": "manage"}), "manageable");

    machine.create_host(json!({"firmwarePolicy": "Always"}));
    let _second = world.of(HOSTS).reconciler(&[]);
    machine.set_settings(serial("REFUSED"));
    machine.wait_for_message("FirmwareFailed", "an earlier change failed");
    machine.hosts().wait_for_resyncs();
    assert_eq!(machine.requested_targets(), ["clean"]);
}

#[test]
fn other_fields_of_the_host_neither_change_a_failed_node_nor_hide_its_failure() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machine = Machine::active(&world, 1);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.settings().create(&machine.name, &json!({"settings": serial("REFUSED")}));
    machine.create_host(json!({"firmwarePolicy": "Always", "bootInterface": "redfish-https"}));
    machine.wait_for_message("FirmwareFailed", "the BIOS refuses this serial number");
    machine.hosts().wait_for_resyncs();
    assert_ne!(machine.node()["boot_interface"], "redfish-https");

    world.ironic.fault(
        Fault::Answer(400, Vec::new(), json!({"error_message": {"faultstring": "no"}}).to_string()),
        |call| call.body.to_string().contains("/shard"),
    );
    machine.hosts().edit(&machine.name, json!({"shard": "refused"}));
    world.ironic.wait_for_call(|call| call.body.to_string().contains("refused"));
    machine.wait_for_message("FirmwareFailed", "the BIOS refuses this serial number");
}

#[test]
fn host_whose_recovery_is_blocked_can_be_deleted() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(serial("REFUSED"));
    machine.wait_for_reason("FirmwareFailed");
    let locked = json!({"error_message": {"faultstring": "the node is locked"}}).to_string();
    world
        .ironic
        .fault(Fault::Answer(409, Vec::new(), locked), |call| call.body["target"] == "manage");
    machine.retry("1");
    world.ironic.wait_for_call(|call| call.body["target"] == "manage");
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Report"}));
    machine.wait_for_message("FirmwareFailed", "It is to be tried again, but");
    machine.hosts().delete(&machine.name);
    machine.hosts().gone(&machine.name);
    assert_eq!(machine.node()["extra"]["_openstack_sync_operation"]["phase"], "Failed");
}
