//! Changing a BIOS, through the real Ironic and the lab's Redfish emulator.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, HPE, Machine};
use openstack_sync_tests::*;

#[test]
fn only_differing_settings_are_sent_typed_and_once() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, HPE);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"firmware": {"simultaneousMultithreadingEnabled": false}}));
    machine.set_settings(
        json!({"QuietBoot": "true", "BootMode": "Uefi", "ProcHyperthreading": "Enabled"}),
    );
    machine.wait_for_conditions(["True", "True"]);
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "WhenManageable"}));
    machine.wait_for_message("Reconciled", "wins over the \"Enabled\" in HostFirmwareSettings");
    machine.hosts().wait_for_resyncs();

    let sent = json!([{"name": "ProcHyperthreading", "value": "Disabled"}, {"name": "QuietBoot", "value": true}]);
    assert_eq!(
        machine
            .requests()
            .iter()
            .map(|body| &body["clean_steps"][0]["args"]["settings"])
            .collect::<Vec<_>>(),
        [&sent]
    );
    assert_eq!(
        (&machine.bios()["ProcHyperthreading"], &machine.bios()["QuietBoot"]),
        (&json!("Disabled"), &json!(true))
    );
    reconciler.expect_metric("firmware_applies_total", &["finished"], 1);
}

#[test]
fn apply_survives_a_kill_before_and_after_each_request() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    machine.set_provision_state(json!({"target": "provide"}), "available");
    machine.create_host(
        json!({"firmwarePolicy": "WhenIdle", "firmware": {"virtualizationEnabled": false}}),
    );
    for target in ["manage", "clean", "provide"] {
        // First the request never reaches Ironic; then it does, and its answer never returns.
        for (fault, count) in [(Fault::Hang, 1), (Fault::HoldReply, 2)] {
            world.ironic.fault(fault, move |call| call.body["target"] == target);
            let _killed = world.of(HOSTS).reconciler(&[]);
            let sent = until(
                target,
                || machine.requested_targets(),
                |sent| sent.iter().filter(|it| *it == target).count() == count,
            );
            assert_eq!(sent.last().unwrap(), target);
        }
        world.ironic.clear_faults();
    }
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    assert_eq!(
        machine.hosts().wait_for_status(&machine.name, "Reconciled")["provisionState"],
        "available"
    );
    assert_eq!(
        machine.requested_targets(),
        ["manage", "manage", "clean", "clean", "provide", "provide"]
    );
    assert_eq!(machine.bios()["ProcVirtualization"], "Disabled");
}

#[test]
fn hosts_are_changed_one_at_a_time_and_not_in_maintenance() {
    let world = World::new();
    let machines = [1, 2, 3].map(|n| Machine::manageable(&world, n, DELL));
    Ironic.call("PUT", &format!("nodes/{}/maintenance", machines[2].uuid), json!({})).ok();
    machines.iter().for_each(|it| {
        it.create_host(json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}}))
    });
    world.ironic.fault(Fault::Hang, |call| call.body["target"] == "clean");
    let first = world.of(HOSTS).reconciler(&[]);
    let waiting = || {
        machines
            .iter()
            .filter(|it| {
                it.hosts().get(&it.name).unwrap().to_string().contains("being changed first")
            })
            .count()
    };
    eventually("one host to start and one to wait", || {
        waiting() == 1 && machines.iter().any(|it| !it.requested_targets().is_empty())
    });
    machines[2].wait_for_message("FirmwareDrift", "in maintenance");

    // The limit holds across a restart too.
    drop(first);
    let _second = world.of(HOSTS).reconciler(&[]);
    machines[0].hosts().wait_for_resyncs();
    assert_eq!(machines.iter().filter(|it| !it.requested_targets().is_empty()).count(), 1);
    world.ironic.clear_faults();
    for machine in &machines[..2] {
        machine.wait_for_reason("Reconciled");
    }
    assert_eq!(
        machines.each_ref().map(|it| it.bios()["SriovGlobalEnable"].take()),
        ["Disabled", "Disabled", "Enabled"]
    );
}

#[test]
fn paused_host_is_named_and_deleted_one_keeps_its_turn_while_its_node_is_busy() {
    let world = World::new();
    let [first, second] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let spec = json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}});
    let (proxy, id) = (&world.ironic, first.uuid.clone());
    proxy.fault(Fault::Hang, |call| call.body["target"] == "clean");
    first.create_host(spec.clone());
    let killed = world.of(HOSTS).reconciler(&[]);
    eventually("the request", || !first.requested_targets().is_empty());
    drop(killed);
    proxy.clear_faults();

    // The emulator finishes cleaning at once, so the replies are edited to show a busy node.
    let busy = Fault::edit(move |reply| {
        let nodes = match reply.body.get_mut("nodes").and_then(Value::as_array_mut) {
            Some(nodes) => nodes.iter_mut().collect(),
            None => vec![&mut reply.body],
        };
        for node in nodes.into_iter().filter(|node| node["uuid"] == id) {
            node["target_provision_state"] = "manageable".into();
        }
    });
    proxy.fault(busy, |call| call.path.contains("/nodes"));
    first.hosts().annotate(&first.name, "paused", "true");
    second.create_host(spec);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    second.wait_for_message("FirmwareDrift", &format!("{} holds a turn and is Paused", first.name));

    first.hosts().delete(&first.name);
    first.hosts().annotate(&first.name, "paused", "false");
    first.wait_for_message("FirmwareApplying", "let go");
    // A second host object for the same node must not free the apply slot either.
    first.hosts().create("renamed", &merged(Objects::using("system"), json!({"node": first.name})));
    first.hosts().wait_for_message("renamed", "FirmwareApplying", "let go");
    second.hosts().wait_for_resyncs();
    assert!(second.requested_targets().is_empty());
    proxy.clear_faults();
    first.hosts().gone(&first.name);
    first.hosts().ready("renamed");
    second.wait_for_reason("Reconciled");
}

#[test]
fn request_that_keeps_failing_is_shown_and_an_older_ironic_boots_its_ramdisk() {
    let world = World::new();
    let [first, second] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let spec = json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}});
    world.offer_ironic_up_to(109);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    first.create_host(json!({}));
    first.wait_for_reason("Reconciled");

    let no_conductor = json!({"error_message": {"faultstring": "No valid host was found"}});
    let fault = Fault::Answer(404, Vec::new(), no_conductor.to_string());
    world.ironic.fault(fault, |call| call.path.ends_with("/provision"));
    first.hosts().edit(&first.name, spec.clone());
    first.wait_for_message("Unavailable", "No valid host");
    assert_eq!(first.requests()[0].get("disable_ramdisk"), None);
    second.create_host(spec);
    second.wait_for_message("FirmwareDrift", &format!("{} holds a turn", first.name));
}

#[test]
fn active_node_is_serviced_only_under_always_and_keeps_its_boot_interface() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"shard": "cell-1", "bootInterface": "redfish-https"}));
    machine.wait_for_reason("Reconciled");
    assert_eq!(
        (&machine.node()["shard"], &machine.node()["boot_interface"]),
        (&json!("cell-1"), &json!("redfish-https"))
    );
    machine.hosts().edit(&machine.name, json!({"bootInterface": "redfish-virtual-media"}));
    machine.wait_for_reason("Reconciled");

    machine.adopt();
    machine.hosts().edit(
        &machine.name,
        json!({"firmwarePolicy": "WhenIdle", "firmware": {"sriovEnabled": false}}),
    );
    machine.wait_for_message("FirmwareDrift", "takes firmwarePolicy Always");
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Always"}));
    machine.wait_for_reason("Reconciled");
    assert_eq!(
        (machine.requested_targets(), machine.bios()["SriovGlobalEnable"].take()),
        (vec!["service".into()], json!("Disabled"))
    );

    machine.hosts().edit(&machine.name, json!({"bootInterface": "redfish-https"}));
    machine.wait_for_message("InUse", "while the node is active");
    machine.hosts().expect_no_writes();
    reconciler.stop();
}
