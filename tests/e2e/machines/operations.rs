//! A BIOS change belongs to its node, whatever becomes of the host that began it.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

const KEY: &str = "_openstack_sync_operation";

fn without_sriov() -> Value {
    json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}})
}

/// Makes Ironic always show the first value of a setting, as if a change did not stick.
fn never_sticks(world: &World, name: &'static str, value: &'static str) {
    let fault = Fault::edit(move |reply| {
        let settings = reply.body["bios"].as_array_mut().into_iter().flatten();
        settings.filter(|it| it["name"] == name).for_each(|it| it["value"] = value.into());
    });
    world.ironic.fault(fault, |call| call.path.contains("/bios"));
}

#[test]
fn failed_change_is_not_repeated_in_a_rebuilt_cluster() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (policy, wanted) = (json!({"firmwarePolicy": "Always"}), json!({"BootMode": "Bios"}));
    never_sticks(&world, "BootMode", "Uefi");
    let first = world.of(HOSTS).reconciler(&[]);
    machine.create_host(policy.clone());
    machine.set_settings(wanted.clone());
    machine.wait_for_message("FirmwareFailed", "did not stick");
    first.stop();
    machine.hosts().force_delete(&machine.name);
    machine.settings().gone(&machine.name);

    // The host is applied before its settings are.
    let _second = world.of(HOSTS).reconciler(&[]);
    machine.create_host(policy);
    machine.wait_for_reason("Reconciled");
    machine.set_settings(wanted);
    machine.wait_for_message("FirmwareFailed", "an earlier change failed");
    assert_eq!(machine.requested_targets(), ["clean"]);

    machine.hosts().delete(&machine.name);
    machine.hosts().gone(&machine.name);
    let extra = machine.node()["extra"].take();
    assert_eq!(Vec::from_iter(extra.as_object().unwrap().keys()), ["_openstack_sync_operation"]);
}

#[test]
fn failed_change_is_not_repeated_by_a_renamed_host() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    never_sticks(&world, "SriovGlobalEnable", "Enabled");
    let (hosts, _reconciler) = (machine.hosts(), world.of(HOSTS).reconciler(&[]));
    machine.create_host(without_sriov());
    machine.wait_for_message("FirmwareFailed", "did not stick");

    // The new host is paused, so that the old one is sure to release the node first.
    let spec = hosts.get(&machine.name).unwrap()["spec"].take();
    hosts.create("renamed", &spec);
    hosts.annotate("renamed", "paused", "true");
    hosts.wait_for_reason("renamed", "Paused");
    hosts.delete(&machine.name);
    hosts.gone(&machine.name);
    hosts.annotate("renamed", "paused", "false");
    hosts.wait_for_message("renamed", "FirmwareFailed", "an earlier change failed");
    assert_eq!(machine.requested_targets(), ["clean"]);
}

#[test]
fn change_does_not_continue_on_a_node_that_was_enrolled_again() {
    let world = World::new();
    let old = Machine::manageable(&world, 1, DELL);
    old.set_provision_state(json!({"target": "provide"}), "available");
    old.create_host(without_sriov());
    world.ironic.fault(Fault::Hang, |call| call.body["target"] == "clean");
    let killed = world.of(HOSTS).reconciler(&[]);
    until("the cleaning", || old.requested_targets(), |sent| sent.len() == 2);
    drop((killed, old));
    world.ironic.clear_faults();

    let new = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    let status = new.hosts().wait_for_status(&new.name, "Reconciled");
    assert_eq!((text(&status, "/id"), new.node()["extra"].get(KEY)), (&*new.uuid, None));
    // The old node was to go back to `available`, which would erase this one's disks.
    assert_eq!(new.requested_targets(), ["clean"]);
}

#[test]
fn protected_node_and_one_with_an_unknown_operation_are_left_alone() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let [protected, unknown] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    protected.adopt();
    protected.set(json!({"protected": true}));
    unknown.set(json!({"extra": {KEY: {"task": "of a later release"}}}));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    for (machine, why) in [(&protected, "the node is protected"), (&unknown, KEY)] {
        machine.create_host(without_sriov());
        machine.wait_for_message("FirmwareDrift", why);
        assert!(machine.requested_targets().is_empty());
    }

    protected.set(json!({"protected": false}));
    protected.wait_for_reason("Reconciled");
    assert_eq!(protected.requested_targets(), ["service"]);
}

#[test]
fn deleted_host_ends_its_change_first_and_shows_the_step() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    machine.erase_on_provide();
    machine.set_faults(json!({"hanging_step": "erase_devices"}));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "clean");
    machine.ask_for(json!({"BootMode": "Bios"}));
    world.ironic.wait_for_call(|call| call.body["target"] == "clean");
    machine.hosts().delete(&machine.name);
    machine.settings().delete(&machine.name);
    world.ironic.clear_faults();

    machine
        .wait_for_message("FirmwareApplying", "step deploy.erase_devices has been running since");
    let status = machine.status();
    assert_eq!(
        (&status["powerState"], &status["maintenance"]),
        (&json!("power on"), &json!(false))
    );
    machine.set_faults(json!({"hanging_step": null}));
    machine.hosts().gone(&machine.name);
    let node = machine.node();
    assert_eq!((&node["provision_state"], &node["extra"]), (&json!("available"), &json!({})));
    assert_eq!(machine.requested_targets(), ["manage", "clean", "provide"]);
    assert_eq!(machine.bios()["BootMode"], "Bios");
}

#[test]
fn deleted_host_whose_step_hangs_goes_once_its_policy_is_lowered() {
    let world = World::new();
    let machine = Machine::available(&world, 1);
    machine.erase_on_provide();
    machine.set_faults(json!({"hanging_step": "erase_devices"}));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.ask_for(json!({"BootMode": "Bios"}));
    machine.wait_for_message("FirmwareApplying", "step deploy.erase_devices");
    machine.hosts().delete(&machine.name);
    machine.wait_for_message("FirmwareApplying", "it is let go once the change has ended");
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Report"}));
    machine.hosts().gone(&machine.name);
    assert_eq!(machine.node()["provision_state"], "clean wait");
}

#[test]
fn value_whose_outcome_no_host_has_seen_is_sent_to_no_other() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let [abandoned, other] = [1, 2].map(|n| Machine::active(&world, n));
    let killed = world.of(HOSTS).reconciler(&[]);
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"] == "service");
    abandoned.ask_for(json!({"BootMode": "Bios"}));
    eventually("the request to take effect", || abandoned.bios()["BootMode"] == "Bios");
    drop(killed);
    world.ironic.clear_faults();
    abandoned.hosts().force_delete(&abandoned.name);

    other.ask_for(json!({"BootMode": "Bios"}));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    other.wait_for_message("FirmwareDrift", &format!("has failed on node {}", abandoned.name));
    assert!(other.requested_targets().is_empty());
    abandoned.create_host(json!({"firmwarePolicy": "Always"}));
    other.wait_for_reason("Reconciled");
    assert_eq!(abandoned.requested_targets(), ["service"]);
}
