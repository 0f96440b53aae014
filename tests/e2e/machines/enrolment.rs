//! From a manifest to `available`, each step once.

use openstack_sync_tests::fixtures::{Rules, SECRET};
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::{assert_no_secret_shows, cli, list};
use openstack_sync_tests::*;

const KINDS: &[&str] = &["--kind=irn", "--kind=ihost", "--kind=iir"];
const ALL_STEPS: [&str; 3] = ["manage", "inspect", "provide"];

#[test]
fn machines_become_available_by_redfish_and_by_the_agent_and_a_rule_shapes_them() {
    let world = World::new();
    let mut machines = [1, 2].map(|n| Machine::racked(&world, n));
    let (_webhook, reconciler) = (world.webhook(), world.reconciler(KINDS));
    let rules = world.offered(&Rules).inspect(|rules| {
        let is_ours = json!({"op": "contains", "args": {"value": "{node.name}", "regex": format!("^{}-", world.name)}});
        let copy = json!({"op": "set-attribute", "args": {"path": "/extra/model", "value": "{inventory[system_vendor][product_name]}"}});
        rules.sync("model", &merged(Objects::using("system"), json!({"conditions": [is_ours], "actions": [copy]})));
    });
    for (machine, inspect) in machines.iter_mut().zip(["redfish", "agent"]) {
        let fields = json!({"interfaces": {"inspect": inspect}, "traits": ["CUSTOM_RACK_7"], "properties": {"cpu_arch": "ours"}});
        machine.create_node_to_erase(fields);
    }
    for machine in &machines {
        let status = machine.nodes().wait_for_status(&machine.name, "Reconciled");
        assert_eq!(
            (&status["reached"], &status["provisionState"], &status["message"]),
            (&json!("Available"), &json!("available"), &json!(""))
        );
        assert_eq!(
            (machine.requested_targets(), machine.erasures()),
            (ALL_STEPS.map(String::from).into(), 1)
        );
        // Inspection has overwritten the architecture and `pxe_enabled`, and added a port.
        let (node, ports) = (machine.node(), machine.ports());
        assert_eq!(
            (&node["properties"]["cpu_arch"], &node["traits"]),
            (&json!("ours"), &json!(["CUSTOM_RACK_7"]))
        );
        assert_eq!((ports.len(), &ports[0]["pxe_enabled"]), (2, &json!(true)));
        // Ironic 29 runs the rules only after the agent's inspection.
        let has_rules = LAB.release.is_empty() || node["inspect_interface"] == "agent";
        assert_eq!(node["extra"]["model"], json!(rules.filter(|_| has_rules).map(|_| "Lab 1U")));

        machine.create_host(json!({}));
        machine.wait_for_reason("Reconciled");
    }
    // The older releases store less of what Redfish finds.
    for machine in machines.iter().skip(usize::from(!LAB.release.is_empty())) {
        let status = machine.status();
        let hardware = &status["hardware"];
        assert_eq!(
            (&hardware["model"], &hardware["memoryMiB"], &hardware["cpu"]["count"]),
            (&json!("Lab 1U"), &json!(131_072), &json!(32)),
            "{status}"
        );
        assert_eq!(
            (&hardware["disks"][0]["name"], &hardware["nics"][0]["address"]),
            (&json!("sda"), &machine.record()["macs"][0])
        );
        assert_eq!(
            status["components"],
            json!([{"name": "bios", "version": "1.0.0"}, {"name": "bmc", "version": "1.00"}])
        );
    }
    machines[0].nodes().expect_no_writes();
    assert_eq!(
        world
            .ironic
            .count(|call| call.path.ends_with("/inventory") || call.path.ends_with("/firmware")),
        0
    );
    reconciler.expect_metric("enroll_steps_total", &["finished"], 6);
    assert_no_secret_shows(&world, &reconciler);
}

/// Kills the reconciler while Ironic has each of the requests, and has not answered.
fn kill_at_each(world: &World, machine: &mut Machine, fields: Value, targets: &[&'static str]) {
    let is_move = |call: &proxy::Call| call.body["target"].is_string();
    world.ironic.fault(Fault::HoldReply, is_move);
    let mut reconciler = world.reconciler(KINDS);
    machine.create_node_to_erase(fields);
    for target in targets {
        world.ironic.wait_for_call(|call| call.body["target"] == *target);
        drop(reconciler);
        reconciler = world.reconciler(KINDS);
    }
    machine.nodes().wait_for_reason(&machine.name, "Reconciled");
    assert_eq!(
        (machine.requested_targets(), machine.erasures()),
        (targets.iter().map(ToString::to_string).collect(), 1)
    );
    assert_eq!(machine.node()["provision_state"], "available");
}

#[test]
fn kill_at_each_step_repeats_no_request() {
    let world = World::new();
    kill_at_each(&world, &mut Machine::racked(&world, 1), json!({}), &ALL_STEPS);
}

#[test]
fn bios_is_changed_before_the_one_erase_though_each_step_is_killed() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    machine.ask_for(json!({"BootMode": "Bios"}));
    kill_at_each(
        &world,
        &mut machine,
        json!({"waitForHost": true}),
        &["manage", "inspect", "clean", "provide"],
    );
    assert_eq!(machine.bios()["BootMode"], "Bios");
    assert!(machine.hosts().events(&machine.name).iter().all(|it| it["reason"] != "NodeMoved"));
}

#[test]
fn node_and_host_wake_each_other_without_a_resync() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let _reconciler = world.reconciler(&[KINDS, &["--resync=1h"]].concat());
    machine.ask_for(json!({"BootMode": "Bios"}));
    machine.wait_for_reason("Invalid");
    machine.create_node(json!({"enrollUntil": "Available", "waitForHost": true}));
    machine.nodes().ready(&machine.name);
    assert_eq!(machine.requested_targets(), ["manage", "inspect", "clean", "provide"]);
}

#[test]
fn rebuilt_cluster_moves_no_node() {
    let world = World::new();
    let mut machines = [1, 2, 3].map(|n| Machine::racked(&world, n));
    let first = world.reconciler(KINDS);
    let specs =
        [false, false, true].map(|waits| json!({"enrollUntil": "Available", "waitForHost": waits}));
    machines.iter_mut().zip(specs.clone()).for_each(|(machine, spec)| machine.create_node(spec));
    let [available, moved, waiting] = &machines;
    let nodes = available.nodes();
    [available, moved].iter().for_each(|it| drop(nodes.ready(&it.name)));
    nodes.wait_for_message(&waiting.name, "Enrolling", "no IronicHost has the node");
    moved.set_provision_state(json!({"target": "manage"}), "manageable");
    first.stop();

    for (machine, spec) in machines.iter().zip(specs) {
        nodes.force_delete(&machine.name);
        nodes.create(&machine.name, &machine.node_spec(spec));
    }
    waiting.create_host(json!({}));
    world.ironic.take_calls();
    let _second = world.reconciler(&[KINDS, &["--prune-orphans"]].concat());
    assert_eq!(nodes.ready(&available.name), available.uuid);
    nodes.wait_for_message(&moved.name, "Reconciled", "someone else has moved the node");
    nodes.wait_for_message(&waiting.name, "EnrollFailed", "the status was lost");
    waiting.wait_for_reason("Reconciled");
    nodes.wait_for_resyncs();
    assert_eq!(
        world
            .ironic
            .count(|call| call.path.contains("/states/") || call.body.to_string().contains(SECRET)),
        0
    );

    nodes.annotate(&waiting.name, "retry", "1");
    nodes.ready(&waiting.name);
    assert_eq!(waiting.requested_targets(), ["provide"]);
}

#[test]
fn only_so_many_nodes_are_enrolled_at_once_across_a_restart() {
    let world = World::new();
    let mut machines = [1, 2, 3].map(|n| Machine::racked(&world, n));
    let flags = ["--kind=irn", "--max-enrolling=2"];
    let first = world.reconciler(&flags);
    for machine in &mut machines {
        machine.set_faults(json!({"hanging_step": "erase_devices"}));
        machine.create_node_to_erase(json!({"interfaces": {"inspect": "no-inspect"}}));
    }
    let erasing = || machines.iter().filter(|it| it.erasures() > 0).count();
    eventually("two erases", || erasing() == 2);
    drop(first);
    let _second = world.reconciler(&flags);
    let last = machines.iter().find(|it| it.erasures() == 0).unwrap();
    last.nodes().wait_for_resyncs();
    last.nodes().wait_for_message(&last.name, "Enrolling", "--max-enrolling");
    assert!(!last.requested_targets().contains(&"provide".into()));

    machines.iter().for_each(|it| it.set_faults(json!({"hanging_step": null})));
    machines.iter().for_each(|it| drop(it.nodes().ready(&it.name)));
    assert_eq!(machines.each_ref().map(Machine::erasures), [1; 3]);
}

#[test]
fn plan_a_dry_run_and_admission_say_that_disks_are_erased() {
    let world = World::new();
    let machine = Machine::racked(&world, 1);
    let (nodes, spec) = (machine.nodes(), machine.node_spec(json!({"enrollUntil": "Available"})));
    let host = machine
        .hosts()
        .manifest(&machine.name, &merged(Objects::using("system"), json!({"node": machine.name})));
    let (code, plan, _) = cli(
        &world,
        &format!("plan in.yaml -n {}", world.name),
        &list(&[nodes.manifest(&machine.name, &spec), host]),
    );
    assert_eq!(code, 1);
    for part in [
        "1 machine may be ERASED",
        "reached: \"Enrolled\" -> \"Available\"",
        "an IronicNode has yet to enrol the node",
    ] {
        assert_contains(&plan, part);
    }

    let _webhook = world.webhook();
    assert_contains(&nodes.try_create(&machine.name, &spec).warnings(), "will ERASE its disks");
    let dry_run = nodes.reconciler(&["--dry-run"]);
    dry_run.wait_for_log("and bring the node to Available; the machine is inspected");
    assert_eq!(world.ironic.take_writes(), [""; 0]);
}
