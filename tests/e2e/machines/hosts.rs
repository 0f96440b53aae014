//! A host and its node: finding it, reporting on it, and the fields that are kept in sync.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine, UNKNOWN_VENDOR};
use openstack_sync_tests::*;

#[test]
fn report_shows_drift_and_never_changes_a_node() {
    let world = World::new();
    let machine = Machine::enrol(&world, &world.name, DELL);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"firmware": {"sriovEnabled": false}}));
    machine.wait_for_conditions(["Unknown", "Unknown"]);
    machine.wait_for_message("FirmwareNotReady", "no BIOS settings for the node yet");

    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    let status = machine.wait_for_conditions(["True", "False"]);
    assert_eq!(
        (&status["settings"]["QuietBoot"], &status["settings"]["SysPassword"]),
        (&json!("false"), &Value::Null)
    );
    machine.wait_for_message(
        "FirmwareDrift",
        "\"SriovGlobalEnable\" from \"Enabled\" to \"Disabled\", but a change that starts from manageable takes firmwarePolicy",
    );
    reconciler.expect_metric("resources", &["IronicHost", "FirmwareDrift"], 1);

    // Someone else makes the change, through Ironic.
    machine.set_bios_by_hand("SriovGlobalEnable", "Disabled");
    machine.wait_for_reason("Reconciled");
    until(
        "the new value",
        || machine.wait_for_conditions(["True", "False"]),
        |status| status["settings"]["SriovGlobalEnable"] == "Disabled",
    );
    machine.hosts().expect_no_writes();

    let first = machine.settings().get(&machine.name).unwrap()["metadata"]["uid"].take();
    machine.settings().delete(&machine.name);
    until(
        "new settings",
        || machine.settings().get(&machine.name),
        |it| it.as_ref().is_some_and(|it| it["metadata"]["uid"] != first),
    );
    let before = machine.node();
    machine.hosts().edit(&machine.name, json!({"deletionPolicy": "Delete"}));
    machine.hosts().delete(&machine.name);
    machine.hosts().gone(&machine.name);
    let after = machine.node();
    assert_eq!(
        (&after["extra"], &after["provision_updated_at"]),
        (&json!({}), &before["provision_updated_at"])
    );
    assert!(machine.requested_targets().is_empty() && !world.logs().contains("bios-password"));
}

#[test]
fn renamed_node_is_followed_and_its_new_name_is_admitted() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (_webhook, _reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    machine.create_host(json!({}));
    machine.wait_for_reason("Reconciled");
    let (hosts, renamed) = (machine.hosts(), format!("{}-new", world.name));
    machine.set(json!({"name": renamed}));
    let _namesake = Machine::enrol(&world, &machine.name, DELL);
    machine.wait_for_message("Reconciled", &format!("renamed to \"{renamed}\""));
    assert_contains(
        &hosts.try_edit(&machine.name, json!({"node": "other"})).refusal(),
        "cannot change",
    );
    hosts.edit(&machine.name, json!({"node": renamed, "shard": "a"}));
    assert_eq!(
        (hosts.ready(&machine.name), machine.node()["shard"].take()),
        (machine.uuid.clone(), "a".into())
    );
}

#[test]
fn settings_without_a_host_and_a_node_without_a_bios_say_so() {
    let world = World::new();
    let machine = Machine::enrol(&world, &world.name, DELL);
    machine.set(json!({"bios_interface": "no-bios"}));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.settings().create(&machine.name, &json!({"settings": {"BootMode": "Bios"}}));
    machine.settings().expect_event(&machine.name, "NoHost");
    reconciler.expect_metric("firmware_settings_without_host", &[], 1);

    machine.create_host(json!({}));
    machine.wait_for_message("FirmwareNotReady", "no-bios");
    machine.hosts().expect_event(&machine.name, "NoBiosInterface");
    reconciler.expect_metric("hosts_without_bios", &[], 1);
    reconciler.expect_metric("firmware_settings_without_host", &[], 0);
}

#[test]
fn restart_writes_nothing_though_the_bios_is_slow_to_read() {
    let world = World::new();
    let machines = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let first = world.of(HOSTS).reconciler(&[]);
    machines.iter().for_each(|it| it.ask_for(json!({"BootMode": "Uefi"})));
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    world.of(HOSTS).expect_no_writes();
    first.stop();

    world.ironic.fault(Fault::HoldReply, |call| call.path.contains("/bios"));
    world.kubernetes.take_calls();
    let second = world.of(HOSTS).reconciler(&[]);
    (0..2).for_each(|_| world.of(HOSTS).wait_for_resyncs());
    world.ironic.clear_faults();
    second.expect_metric("resources", &["Reconciled"], 2);
    assert_eq!(world.kubernetes.count(|call| call.is_write() && !call.path.contains("/leases")), 0);
}

#[test]
fn child_node_is_found_and_a_missing_crd_is_named() {
    let world = World::new();
    let [parent, child] =
        [1, 2].map(|n| Machine::enrol(&world, &format!("{}-{n}", world.name), DELL));
    child.hosts().edit_resource(&child.uuid, json!({"parent_node": parent.uuid}));
    let not_found =
        json!({"kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404});
    world.kubernetes.fault(Fault::Answer(404, Vec::new(), not_found.to_string()), |call| {
        call.is_write() && call.path.contains("/hostfirmwaresettings")
    });
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    child.create_host(json!({}));
    child.wait_for_message("Unavailable", "the CRD of HostFirmwareSettings is not installed");
    assert_contains(
        &child.hosts().marker(&child.uuid),
        &child.hosts().marker_for(&child.name, "adopted"),
    );
}

#[test]
fn second_host_is_a_conflict_and_old_parts_only_warn() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, UNKNOWN_VENDOR);
    // No agent boots in the lab and its Ironic has no retired driver, so the replies are edited.
    let make_old = |node: &mut Value| {
        if node.get("driver").is_some() {
            (node["driver_internal_info"], node["power_interface"]) =
                (json!({"agent_version": "9.9.1.dev5"}), json!("idrac-wsman"));
        }
    };
    let old_parts = Fault::edit(move |reply| {
        reply
            .body
            .get_mut("nodes")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(make_old);
        make_old(&mut reply.body);
    });
    world.ironic.fault(old_parts, |call| call.path.contains("/nodes"));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"minimumAgentVersion": "9.10"}));
    let status = machine.hosts().wait_for_status(&machine.name, "Reconciled");
    assert_eq!(
        (&status["agentVersion"], &status["conditions"][1]["reason"]),
        (&json!("9.9.1.dev5"), &json!("TooOld"))
    );
    assert_contains(
        text(&status, "/conditions/2/message"),
        "power interface idrac-wsman; use redfish",
    );
    for gauge in ["hosts_with_old_agent", "hosts_with_retired_driver"] {
        reconciler.expect_metric(gauge, &[], 1);
    }

    let hosts = machine.hosts();
    hosts.create("second", &merged(Objects::using("system"), json!({"node": machine.uuid})));
    hosts.wait_for_message(
        "second",
        "Conflict",
        &format!("belongs to {}/{}", world.name, machine.name),
    );
    hosts.create("missing", &merged(Objects::using("system"), json!({"node": "nowhere"})));
    hosts.wait_for_message("missing", "Invalid", "sees no node \"nowhere\"");
    hosts.edit(&machine.name, json!({"firmware": {"sriovEnabled": true}}));
    machine
        .wait_for_message("Invalid", "spec.firmware.sriovEnabled: no setting of this host matches");
    assert!(Kubernetes.get(&machine.settings().path(""))["items"].as_array().unwrap().len() == 1);
}
