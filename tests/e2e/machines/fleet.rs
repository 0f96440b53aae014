//! What one host's trouble means for the others.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

fn has_failed(machine: &&Machine) -> bool {
    machine.node()["provision_state"].as_str().unwrap().ends_with("failed")
}

#[test]
fn bad_value_stops_at_one_machine_across_a_restart_and_its_hosts_deletion() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machines = [1, 2, 3, 4].map(|n| Machine::active(&world, n));
    machines
        .iter()
        .for_each(|it| it.ask_for(json!({"SerialNumber": "REFUSED", "BootMode": "Bios"})));
    let first = world.of(HOSTS).reconciler(&[]);
    first.expect_metric("hosts_held_back", &[], 3);
    let (failed, others): (Vec<_>, Vec<_>) = machines.iter().partition(has_failed);
    let failed_name = format!("{}/{}", world.name, failed[0].name);
    others[0].wait_for_message(
        "FirmwareDrift",
        &format!("\"REFUSED\" has failed on {failed_name}; change the value"),
    );
    assert_eq!(others[0].status()["waitingFor"], json!([failed_name]));

    // The value that was sent beside the bad one is free once the failed host has it.
    failed[0].set_settings(json!({"SerialNumber": "FINE"}));
    failed[0].wait_for_message("FirmwareFailed", "To go on");
    failed[0].recover_from_servicing("1");
    others[0].set_settings(json!({"SerialNumber": "FINE"}));
    others[0].wait_for_reason("Reconciled");
    failed[0].hosts().delete(&failed[0].name);
    failed[0].hosts().gone(&failed[0].name);
    drop(first);
    let second = world.of(HOSTS).reconciler(&[]);
    second.expect_metric("resources", &["FirmwareDrift"], 2);
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(machines.iter().filter(has_failed).count(), 0);

    // A retry on both lets one of them try. Its failure is newer than the other's retry.
    others[1..].iter().for_each(|it| it.retry("1"));
    second.expect_metric("resources", &["FirmwareFailed"], 1);
    second.expect_metric("hosts_held_back", &[], 1);
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(machines.iter().filter(has_failed).count(), 1);
}

#[test]
fn failures_with_different_values_halt_all_starts_until_a_retry() {
    let world = World::new();
    let [a, b, good] = [1, 2, 3].map(|n| Machine::manageable(&world, n, DELL));
    let start = || world.of(HOSTS).reconciler(&["--max-firmware-failures=2"]);
    let first = start();
    a.ask_for(json!({"SerialNumber": "REFUSED1"}));
    b.ask_for(json!({"SerialNumber": "REFUSED2"}));
    first.expect_metric("firmware_halted", &[], 1);
    drop(first);

    good.ask_for(json!({"BootMode": "Bios"}));
    let second = start();
    good.wait_for_message(
        "FirmwareDrift",
        "the number of failed hosts is 2 (--max-firmware-failures)",
    );
    assert!(good.requested_targets().is_empty());
    a.set_settings(json!({"SerialNumber": "FINE"}));
    a.retry("1");
    [&a, &good].iter().for_each(|it| it.wait_for_reason("Reconciled"));
    second.expect_metric("firmware_halted", &[], 0);
}

#[test]
fn host_whose_provide_keeps_failing_lets_the_others_go_on() {
    let world = World::new();
    let (stuck, other) = (Machine::available(&world, 1), Machine::manageable(&world, 2, DELL));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    world.ironic.fault(Fault::status(503), |call| call.body["target"] == "provide");
    stuck.ask_for(json!({"BootMode": "Bios"}));
    world.ironic.wait_for_call(|call| call.body["target"] == "provide");
    other.ask_for(json!({"BootMode": "Bios"}));
    other.wait_for_message("FirmwareDrift", "other hosts are being changed first");
    assert_eq!(other.status()["waitingFor"], json!([format!("{}/{}", world.name, stuck.name)]));

    stuck.wait_for_message("Unavailable", "the change is stuck");
    other.wait_for_reason("Reconciled");
    world.ironic.clear_faults();
    assert_eq!(
        stuck.hosts().wait_for_status(&stuck.name, "Reconciled")["provisionState"],
        "available"
    );
}

#[test]
fn node_that_is_deleted_in_mid_change_frees_its_turn() {
    let world = World::new();
    let [deleted, other] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let _reconciler = world.of(HOSTS).reconciler(&["--late-write-window=1h"]);
    let path = format!("{}/states/provision", deleted.uuid);
    world.ironic.fault(Fault::html(504), move |call| call.path.ends_with(&path));
    deleted.ask_for(json!({"BootMode": "Bios"}));
    deleted.wait_for_message("FirmwareApplying", "may still carry it out");
    other.ask_for(json!({"BootMode": "Bios"}));
    other.wait_for_reason("FirmwareDrift");
    drop(deleted);
    other.wait_for_reason("Reconciled");
}

#[test]
fn value_that_fails_while_its_host_is_deleted_stays_held_until_its_node_has_it() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let [failed, other] = [1, 2].map(|n| Machine::active(&world, n));
    let values = |serial| json!({"SerialNumber": serial, "BootMode": "Bios"});
    let first = world.of(HOSTS).reconciler(&[]);
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "service");
    failed.ask_for(values("REFUSED"));
    world.ironic.wait_for_call(|call| call.body["target"] == "service");
    failed.hosts().delete(&failed.name);
    world.ironic.clear_faults();
    failed.hosts().gone(&failed.name);
    failed.hosts().expect_event(&failed.name, "FirmwareFailed");
    drop(first);

    // No status has the value now.
    other.ask_for(values("REFUSED"));
    let _second = world.of(HOSTS).reconciler(&[]);
    other.wait_for_message(
        "FirmwareDrift",
        &format!("\"REFUSED\" has failed on node {}", failed.name),
    );
    other.set_settings(values("FINE"));
    other.hosts().wait_for_resyncs();
    assert!(other.requested_targets().is_empty());

    failed.set_settings(values("FINE"));
    failed.create_host(json!({"firmwarePolicy": "Always"}));
    failed.wait_for_message("FirmwareFailed", "To go on");
    failed.recover_from_servicing("1");
    other.wait_for_reason("Reconciled");
    let abort = Feature::AbortOfFailedServicing.is_offered().then_some("abort");
    assert_eq!(failed.requested_targets(), [&["service"], abort.as_slice(), &["service"]].concat());
}
