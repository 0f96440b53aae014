//! An enrolment that fails, or that a person steps into.

use openstack_sync_tests::fixtures::SECRET;
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::*;

#[test]
fn wrong_password_is_tried_once_and_again_when_the_secret_changes() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let nodes = machine.nodes();
    machine.set_password_in_secret(&format!("{SECRET}-mistyped"));
    let first = nodes.reconciler(&[]);
    machine.create_node(json!({"enrollUntil": "Manageable"}));
    let message =
        nodes.wait_for_message(&machine.name, "EnrollFailed", "correct spec.bmc or its Secret");
    assert!(
        message.to_lowercase().contains("unauthorized") || message.contains("authoriz"),
        "{message}"
    );
    nodes.edit(&machine.name, json!({"description": "no remedy"}));
    nodes.wait_for_reason(&machine.name, "EnrollFailed");
    drop(first);
    let second = nodes.reconciler(&[]);
    nodes.wait_for_resyncs();
    assert_eq!(machine.requested_targets(), ["manage"]);
    second.stop();

    let third = nodes.reconciler(&["--resync=1h"]);
    third.expect_metric("resources", &["EnrollFailed"], 1);
    machine.set_password_in_secret(SECRET);
    assert_eq!(nodes.wait_for_status(&machine.name, "Reconciled")["provisionState"], "manageable");
    assert_eq!(machine.requested_targets(), ["manage"; 2]);
    assert_no_secret_shows(&world, &third);
}

#[test]
fn failed_erase_is_repeated_only_for_retry_and_not_by_a_new_object() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, fields) = (machine.nodes(), json!({"interfaces": {"inspect": "no-inspect"}}));
    machine.set_faults(json!({"failing_step": "erase_devices"}));
    let reconciler = nodes.reconciler(&[]);
    machine.create_node_to_erase(fields.clone());
    nodes.wait_for_message(&machine.name, "EnrollFailed", "the lab was told to fail");
    reconciler.expect_metric("enroll_steps_total", &["provide", "failed"], 1);
    machine.set_faults(json!({"failing_step": null}));
    nodes.delete(&machine.name);
    nodes.gone(&machine.name);
    machine.create_node(merged(fields, json!({"enrollUntil": "Available"})));
    nodes.wait_for_message(&machine.name, "EnrollFailed", "an earlier attempt failed");
    nodes.wait_for_resyncs();
    assert_eq!(machine.requested_targets(), ["manage", "provide"]);

    nodes.annotate(&machine.name, "retry", "1");
    assert_eq!(nodes.wait_for_status(&machine.name, "Reconciled")["provisionState"], "available");
    assert_eq!(machine.requested_targets(), ["manage", "provide", "manage", "provide"]);
}

#[test]
fn node_in_maintenance_waits_and_one_that_a_person_moves_stays() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    machine.create_node(json!({}));
    machine.set_maintenance(Some("no cables yet"));
    nodes.edit(&machine.name, json!({"enrollUntil": "Manageable"}));
    nodes.wait_for_message(&machine.name, "Enrolling", "but the node is in maintenance");
    assert!(machine.requested_targets().is_empty());
    machine.set_maintenance(None);
    nodes.ready(&machine.name);

    machine.set_provision_state(json!({"target": "inspect"}), "manageable");
    nodes.edit(&machine.name, json!({"enrollUntil": "Available"}));
    nodes.wait_for_message(&machine.name, "Reconciled", "someone else has moved the node");
    assert_eq!(machine.requested_targets(), ["manage"]);
}

#[test]
fn deleted_object_sees_its_step_end_and_begins_no_other() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "inspect");
    machine.create_node(json!({"enrollUntil": "Available", "interfaces": {"inspect": "agent"}}));
    world.ironic.wait_for_call(|call| call.body["target"] == "inspect");
    nodes.delete(&machine.name);
    world.ironic.clear_faults();
    nodes.gone(&machine.name);
    assert_eq!(machine.node()["extra"]["_openstack_sync_enrollment"]["reached"], "Inspected");
    assert_eq!(machine.requested_targets(), ["manage", "inspect"]);
}

#[test]
fn node_that_someone_deletes_is_created_again_and_not_erased() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    machine
        .create_node(json!({"enrollUntil": "Available", "interfaces": {"inspect": "no-inspect"}}));
    nodes.ready(&machine.name);
    world.ironic.take_calls();
    until("the deletion", || nodes.remove(&machine.uuid), Answer::is_ok);
    nodes.wait_for_message(&machine.name, "EnrollFailed", "the machine may be in use");
    nodes.wait_for_resyncs();
    assert_eq!(world.ironic.count(|call| call.path.contains("/states/")), 0);
}
