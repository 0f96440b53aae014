//! Requests that reboot a machine: late, withdrawn, or answered by something else.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::*;

fn is_provision(call: &Call) -> bool {
    call.path.ends_with("/states/provision")
}

fn without_sriov() -> Value {
    json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}})
}

#[test]
fn request_that_arrives_late_is_not_sent_again_even_after_a_restart() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let start = || world.of(HOSTS).reconciler(&["--late-write-window=1h"]);
    world.ironic.fault(Fault::Hang, is_provision);
    let killed = start();
    machine.create_host(without_sriov());
    let late = world.ironic.wait_for_call(is_provision);
    drop(killed);
    world.ironic.clear_faults();

    let _reconciler = start();
    machine.wait_for_message("FirmwareApplying", "may still carry it out");
    machine.hosts().wait_for_resyncs();
    until("Ironic to agree", || world.ironic.deliver(&late), Answer::is_ok);
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), ["clean"]);
    assert_eq!(machine.bios()["SriovGlobalEnable"], "Disabled");
}

#[test]
fn request_that_a_load_balancer_answered_is_sent_again_after_the_window() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    let mut statuses = vec![202, 400];
    world.ironic.rule(move |call| match is_provision(call) {
        true => statuses.pop().map_or(Fault::None, Fault::html),
        false => Fault::None,
    });
    machine.create_host(without_sriov());
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), ["clean"; 3]);
    let events = machine.hosts().events(&machine.name);
    assert_eq!(events.iter().filter(|it| it["reason"] == "NodeStateRequested").count(), 1);
}

#[test]
fn machine_is_not_rebooted_once_consent_or_the_setting_is_withdrawn() {
    let world = World::new();
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    for (n, withdraws_consent) in [(1, true), (2, false)] {
        let machine = Machine::manageable(&world, n, DELL);
        machine.create_host(json!({"firmwarePolicy": "Always"}));
        machine.wait_for_reason("Reconciled");

        // The request is next once the operation has been copied to the node.
        let is_copy = |call: &Call| call.body.to_string().contains("_openstack_sync_operation");
        world.ironic.take_calls();
        world.ironic.fault(Fault::HoldReply, is_copy);
        machine.set_settings(json!({"BootMode": "Bios"}));
        world.ironic.wait_for_call(is_copy);
        world.kubernetes.stall_watches(true);
        if withdraws_consent {
            machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Report"}));
        } else {
            machine.set_settings(json!({"BootMode": null}));
        }
        world.ironic.clear_faults();
        machine.wait_for_reason(if withdraws_consent { "FirmwareDrift" } else { "Reconciled" });
        assert_eq!(machine.requested_targets(), [""; 0]);
        world.kubernetes.stall_watches(false);
    }
}

#[test]
fn deleted_host_stays_in_an_outage_while_its_request_may_still_arrive() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = world.of(HOSTS).reconciler(&["--late-write-window=1h"]);
    world.ironic.fault(Fault::html(504), is_provision);
    machine.create_host(without_sriov());
    let late = world.ironic.wait_for_call(is_provision);
    world.ironic.fault(Fault::html(503), |_| true);
    machine.hosts().delete(&machine.name);
    let failures = || reconciler.metric("reconcile_total", &["error"]).unwrap_or_default();
    let (goal, host) = (failures() + 6.0, || machine.hosts().get(&machine.name));
    eventually("more failures than an unmark gets", || failures() >= goal || host().is_none());
    assert!(host().is_some());

    until("Ironic to agree", || world.ironic.deliver(&late), Answer::is_ok);
}

#[test]
fn node_is_not_released_on_the_word_of_a_stalled_watch() {
    let world = World::new();
    let (machine, hosts) = (Machine::manageable(&world, 1, DELL), world.of(HOSTS));
    let _reconciler = hosts.reconciler(&["--resync=1h", "--prune-delay=1h"]);
    machine.create_host(json!({}));
    machine.wait_for_reason("Reconciled");
    let spec = hosts.get(&machine.name).unwrap()["spec"].take();
    world.ironic.take_calls();
    world.ironic.fault(Fault::HoldReply, |call| !call.is_write());
    hosts.delete(&machine.name);
    world.ironic.wait_for_call(|_| true);
    world.kubernetes.stall_watches(true);
    hosts.create("new", &spec);
    world.ironic.clear_faults();

    hosts.gone(&machine.name);
    hosts.ready("new");
    let removes = |call: &Call| call.is_write() && call.body.to_string().contains("remove");
    assert_eq!(world.ironic.count(removes), 0);
}

#[test]
fn host_that_rests_in_drift_forgets_an_unanswered_change() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    world.ironic.fault_once(Fault::LoseReply, |call| call.is_write());
    machine.create_host(json!({"firmware": {"sriovEnabled": false}}));
    machine.wait_for_reason("FirmwareDrift");
    let status = || machine.hosts().get(&machine.name).unwrap()["status"].take();
    until("the last look", status, |it| it["unanswered"].is_null());
}

#[test]
fn late_request_and_late_marker_harm_nothing_after_a_take_over() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (hosts, second) = (world.of(HOSTS), format!("{}-b", world.name));
    let first = hosts.reconciler(&["--late-write-window=1h"]);
    world.ironic.fault(Fault::html(504), is_provision);
    machine.create_host(without_sriov());
    let request = world.ironic.wait_for_call(is_provision);
    first.stop();
    world.ironic.clear_faults();
    hosts.edit_resource(&machine.uuid, json!({"extra/rack": "r7"}));
    world.ironic.deliver(&world.ironic.wait_for_call(|call| call.method == "PATCH")).ok();

    let _second = hosts.reconciler(&["--late-write-window=1h", "--instance", &second]);
    hosts.annotate(&machine.name, "take-over", &second);
    until_contains(|| hosts.marker(&machine.uuid), &format!("v1 {second} "));
    until("Ironic to agree", || world.ironic.deliver(&request), Answer::is_ok);
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), ["clean"]);
    assert_eq!(machine.node()["extra"]["rack"], "r7");
}
