//! An `IronicNode`'s fields, its claim to a machine, and its deletion.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::{Rules, SECRET};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

#[test]
fn active_node_survives_delete_in_maintenance_too_and_an_unset_policy_keeps_any() {
    let world = World::new();
    let [mut active, mut idle, mut orphan] = [1, 2, 3].map(|n| Machine::racked(&world, n));
    let (nodes, first) = (active.nodes(), active.nodes().reconciler(&[]));
    active.create_node(json!({"enrollUntil": "Manageable", "deletionPolicy": "Delete"}));
    idle.create_node(json!({}));
    orphan.create_node(json!({"deletionPolicy": "Delete"}));
    [&active, &idle, &orphan].iter().for_each(|it| drop(nodes.ready(&it.name)));
    active.set_provision_state(json!({"target": "adopt"}), "active");
    first.stop();
    nodes.force_delete(&orphan.name);

    let reconciler = nodes.reconciler(&["--prune-orphans"]);
    reconciler.expect_metric("orphans", &[], 1);
    nodes.wait_for_resyncs();
    nodes.delete(&idle.name);
    nodes.gone(&idle.name);
    active.set_maintenance(Some("a fan"));
    nodes.delete(&active.name);
    nodes.wait_for_message(&active.name, "InUse", "because the node is active");
    assert_eq!(world.ironic.count(|call| call.method == "DELETE"), 0);
    assert_eq!(idle.node()["extra"], json!({}));
    nodes.edit(&active.name, json!({"deletionPolicy": "Orphan"}));
    nodes.gone(&active.name);
    assert_eq!(active.node()["provision_state"], "active");
}

#[test]
fn one_machine_gets_one_node_and_a_node_keeps_its_machine() {
    let world = World::new();
    let [mut first, other] = [1, 2].map(|n| Machine::racked(&world, n));
    let theirs = Machine::manageable(&world, 3, DELL);
    let (nodes, _reconciler) = (first.nodes(), first.nodes().reconciler(&[]));
    first.create_node(json!({"enrollUntil": "Manageable"}));
    nodes.ready(&first.name);
    world.ironic.take_writes();
    let (bmc, ports) =
        (first.node_spec(json!({}))["bmc"].take(), first.node_spec(json!({}))["ports"].take());
    for (name, changes, why) in [
        ("same-bmc", json!({"bmc": bmc}), format!("({}) has this BMC", first.uuid)),
        ("same-mac", json!({"ports": ports}), format!("node {} has the MAC address", first.uuid)),
        ("same-name", json!({"nodeName": theirs.name}), "or choose another nodeName".into()),
    ] {
        nodes.create(name, &other.node_spec(changes));
        nodes.wait_for_message(name, "Conflict", &why);
        nodes.delete(name);
        nodes.gone(name);
    }
    let moved = json!({"bmc": other.node_spec(json!({}))["bmc"]});
    nodes.edit(&first.name, moved.clone());
    nodes.wait_for_message(&first.name, "Conflict", "allow=new-bmc");
    assert_eq!(world.ironic.take_writes(), [""; 0]);
    nodes.annotate(&first.name, "allow", "new-bmc");
    nodes.ready(&first.name);
    assert_eq!(first.node()["driver_info"]["redfish_system_id"], moved["bmc"]["systemId"]);
}

#[test]
fn webhook_and_check_refuse_what_clashes_with_another_node_or_a_host() {
    let world = World::new();
    let [mut first, other] = [1, 2].map(|n| Machine::racked(&world, n));
    let (nodes, _webhook, _reconciler) =
        (first.nodes(), world.webhook(), first.nodes().reconciler(&[]));
    let spec = first
        .node_spec(json!({"enrollUntil": "Manageable", "interfaces": {"boot": "redfish-https"}}));
    first.create_node(spec.clone());
    nodes.ready(&first.name);
    let shouted = text(&spec, "/ports/0/address").to_uppercase().replace(':', "-");
    let twin = other.node_spec(json!({"bmc": spec["bmc"], "ports": [{"address": shouted}], "driverInfo": {"snmp_community": SECRET}}));
    let host = merged(
        Objects::using("system"),
        json!({"node": first.name, "bootInterface": "redfish-virtual-media"}),
    );
    let refusals = [nodes.try_create("twin", &twin), first.hosts().try_create("host", &host)]
        .map(|it| it.refusal())
        .concat();
    let manifests = [
        nodes.manifest(&first.name, &spec),
        nodes.manifest("twin", &twin),
        first.hosts().manifest("host", &host),
    ];
    let (code, checked, _) = cli(&world, "check in.yaml", &list(&manifests));
    assert_eq!(code, 1);
    for said in [refusals, checked] {
        for part in ["the BMC 127.0.0.1", "the MAC address", "holds a secret", "redfish-https"] {
            assert_contains(&said, part);
        }
        assert!(!said.contains(SECRET), "{said}");
    }
    assert_contains(
        &nodes.try_edit(&first.name, json!({"bmc": {"address": "https://elsewhere"}})).refusal(),
        "another machine",
    );
}

#[test]
fn only_our_entries_change_and_what_the_state_forbids_waits() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    let mac = machine.record()["macs"][0].take();
    machine.create_node(
        json!({"enrollUntil": "Available", "traits": ["CUSTOM_OURS"], "extra": {"ours": 1}}),
    );
    nodes.ready(&machine.name);
    machine.set(json!({"extra/theirs": 1}));
    Ironic.call("PUT", &format!("nodes/{}/traits/CUSTOM_THEIRS", machine.uuid), Value::Null).ok();

    let ports = json!([{"address": mac, "physicalNetwork": "physnet1"}]);
    nodes.edit(&machine.name, json!({"traits": null, "extra": null, "ports": ports}));
    nodes.wait_for_message(&machine.name, "InUse", "cannot change while the node is available");
    let node = machine.node();
    assert_eq!(
        (&node["traits"], &node["extra"]["theirs"], &node["extra"]["ours"]),
        (&json!(["CUSTOM_THEIRS"]), &json!(1), &Value::Null)
    );
    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    nodes.ready(&machine.name);
    assert_eq!(machine.ports()[0]["physical_network"], "physnet1");

    nodes.edit(&machine.name, json!({"ports": null}));
    nodes.ready(&machine.name);
    assert_eq!(
        Vec::from_iter(machine.ports().iter().map(|it| &it["address"])),
        [&machine.record()["macs"][1]]
    );
    // The password is still the real one, and not Ironic's mask.
    machine.set_provision_state(json!({"target": "inspect"}), "manageable");
}

#[test]
fn login_needs_the_label_and_is_not_sent_on_adoption() {
    let world = World::new();
    let mut machine = Machine::enrol(&world, &format!("{}-1", world.name), DELL);
    machine.set(
        json!({"driver_info/redfish_username": "root", "driver_info/redfish_password": "works"}),
    );
    let (nodes, _reconciler) = (machine.nodes(), machine.nodes().reconciler(&[]));
    world.set_secret(&machine.name, json!({"username": "admin", "password": SECRET}));
    nodes.create("refused", &machine.node_spec(json!({})));
    nodes.wait_for_message("refused", "CredentialsError", "send-to-ironic=true");
    nodes.force_delete("refused");

    machine.set_password_in_secret(SECRET);
    machine.create_node(json!({}));
    nodes.wait_for_message(&machine.name, "Reconciled", "logs in as another user");
    let sent = || world.ironic.count(|call| call.body.to_string().contains(SECRET));
    assert_eq!(sent(), 0);
    nodes.annotate(&machine.name, "retry", "1");
    eventually("the login", || machine.node_status()["message"] == "");
    nodes.expect_no_writes();
    assert_ne!(machine.node()["driver_info"]["redfish_username"], "root");
}

#[test]
fn imported_site_applies_changes_only_markers_and_moves_no_node() {
    let world = World::new();
    let machines = [
        Machine::enrol(&world, &format!("{}-1", world.name), DELL),
        Machine::manageable(&world, 2, DELL),
        Machine::active(&world, 3),
    ];
    let (nodes, inspected) = (machines[0].nodes(), &machines[1]);
    inspected.set(json!({"inspect_interface": "redfish", "driver_info/redfish_username": "root", "driver_info/redfish_password": SECRET, "extra/a": [1]}));
    inspected.set_provision_state(json!({"target": "inspect"}), "manageable");
    let rule = world.offered(&Rules).map(|rules| {
        let actions = json!([{"op": "set-plugin-data", "args": ["a", "b"]}]);
        (
            rules,
            rules.post(merged(
                Rules.body(&world, 1, "By hand"),
                json!({"actions": actions, "priority": 7}),
            )),
        )
    });

    let kinds = if rule.is_some() { "--kind irn --kind iir" } else { "--kind irn" };
    let (_, printed, notes) = cli(&world, &format!("import --secret clouds {kinds}"), "");
    assert!(!printed.contains(SECRET) && !notes.contains(&format!("\"{}-", world.name)), "{notes}");
    let mut manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    manifests.retain(|it| it["spec"].to_string().contains(&world.name));
    assert_eq!(manifests.len(), machines.len() + rule.iter().len());
    let (_webhook, _reconciler) = (world.webhook(), world.reconciler(&[]));
    for manifest in manifests {
        let objects =
            rule.iter().map(|it| it.0).find(|it| manifest["kind"] == it.label()).unwrap_or(nodes);
        objects.sync(text(&manifest, "/metadata/name"), &manifest["spec"]);
    }
    let is_marker = |it: &Value| {
        text(it, "/path").starts_with("/extra/_openstack_sync_node") || it["path"] == "/description"
    };
    let mut writes = world.ironic.calls();
    writes.retain(|call| {
        call.is_write() && !call.body.as_array().is_some_and(|patch| patch.iter().all(is_marker))
    });
    assert!(writes.is_empty(), "{writes:#?}");
    assert!(
        rule.is_none_or(|(rules, id)| rules.marker(&id).starts_with("By hand [openstack-sync/v1"))
    );
}

#[test]
fn list_of_enrolled_nodes_shifts_and_each_keeps_its_machine() {
    let world = World::new();
    let mut machines = [1, 2].map(|n| Machine::racked(&world, n));
    let (nodes, _webhook, _reconciler) =
        (machines[0].nodes(), world.webhook(), machines[0].nodes().reconciler(&[]));
    let level = json!({"enrollUntil": "Manageable"});
    machines.iter_mut().for_each(|it| it.create_node(level.clone()));
    let [first, second] = &machines;
    machines.iter().for_each(|it| drop(nodes.ready(&it.name)));
    let before = machines.each_ref().map(|it| it.node()["driver_info"].take());
    world.ironic.take_calls();

    nodes.edit(&first.name, second.node_spec(level));
    nodes.delete(&second.name);
    nodes.gone(&second.name);
    until("the move", || nodes.ready(&first.name), |id| *id == second.uuid);
    nodes.wait_for_resyncs();
    assert_eq!(machines.each_ref().map(|it| it.node()["driver_info"].take()), before);
    assert_eq!(
        world.ironic.count(|call| call.path.contains("/states/") || call.method == "DELETE"),
        0
    );
}
