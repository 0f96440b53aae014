//! Deployments that fail, are killed, or meet a person.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::SECRET;
use openstack_sync_tests::instances::{Network, image};
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::*;

fn bad_checksum() -> Value {
    json!({"image": {"checksum": "0".repeat(64)}})
}

/// Runs one reconciler after another until `is_done`. Each is killed once its first write has been carried
/// out, and before it gets the answer. Gives those writes, without their ids.
fn kill_after_each_write(world: &World, is_done: impl Fn() -> bool) -> Vec<String> {
    let (proxies, mut writes) = ([&world.ironic, &world.neutron], Vec::new());
    loop {
        assert!(writes.len() < 12, "a write is repeated: {writes:?}");
        for proxy in proxies {
            proxy.take_calls();
            proxy.fault(Fault::HoldReply, Call::is_write);
        }
        let reconciler = world.instance_reconciler(&[]);
        let write = || {
            proxies
                .iter()
                .flat_map(|it| it.calls())
                .find(|it| it.is_write() && it.answered.get().is_some())
        };
        let (write, _) = until("a write", || (write(), is_done()), |it| it.0.is_some() || it.1);
        drop(reconciler);
        let Some(write) = write else { return writes };
        let words =
            write.path.split(['/', '?']).skip(2).filter(|it| it.chars().all(char::is_alphabetic));
        let words = words.chain(write.body["target"].as_str()).collect::<Vec<_>>().join(" ");
        // Ironic refuses a write while the node is locked, and that changes nothing.
        if write.answered.get().is_some_and(|it| it.status != 409) {
            writes.push(format!("{} {words}", write.method));
        }
    }
}

fn has_message(world: &World, part: &str) -> bool {
    world.instances().get("a").is_some_and(|it| it["status"].to_string().contains(part))
}

#[test]
fn kill_after_each_write_repeats_nothing_and_leaves_nothing() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    world.create_instance("a", json!({"nics": [{"network": world.name}, {"subnet": world.name}]}));
    let nic = ["POST ports", "POST nodes vifs"];
    let expected = [
        &["POST allocations", "PATCH nodes"][..],
        &nic,
        &nic,
        &["PUT nodes states provision active", "PATCH nodes"],
    ];
    assert_eq!(
        kill_after_each_write(&world, || has_message(&world, "Reconciled")),
        expected.concat()
    );
    machine.assert_untouched();
    assert_eq!((world.allocations().len(), network.ports().len(), machine.vifs().len()), (1, 2, 2));

    instances.delete("a");
    let writes = kill_after_each_write(&world, || instances.get("a").is_none());
    assert_eq!(writes, ["PUT nodes states provision deleted", "DELETE ports", "DELETE ports"]);
    machine.assert_given_back();
    assert_eq!(
        (world.allocations(), network.ports(), &machine.node()["extra"]),
        (vec![], vec![], &json!({}))
    );
}

#[test]
fn refusal_before_the_request_is_undone_across_kills_and_boots_nothing() {
    let world = World::new();
    let (network, machine) = (Network::new(&world), Machine::deployable(&world, 1));
    let (nic, boots) = (json!({"network": world.name}), machine.record()["boots"].take());
    world.create_instance("a", json!({"nics": [nic, nic, nic]}));
    world.ironic.fault(Fault::Hang, |call| call.method == "DELETE");
    let reconciler = world.instance_reconciler(&[]);
    world.instances().wait_for_message("a", "DeployFailed", "free physical ports");
    world.ironic.wait_for_call(|call| call.method == "DELETE");
    drop(reconciler);

    let writes = kill_after_each_write(&world, || has_message(&world, "have been given back"));
    let expected = [
        &["DELETE nodes vifs"; 2][..],
        &["DELETE ports"; 3],
        &["PATCH nodes", "DELETE allocations"],
    ];
    assert_eq!(writes, expected.concat());
    machine.assert_given_back();
    assert_eq!(
        (world.allocations(), network.ports(), &machine.record()["boots"]),
        (vec![], vec![], &boots)
    );
}

#[test]
fn bad_checksum_fails_once_gives_all_back_and_is_remembered_by_a_rebuilt_cluster() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let failed = |writes| {
        eventually("the write", || machine.image_writes() == writes);
        let message = instances.wait_for_message("a", "DeployFailed", "have been given back");
        machine.assert_given_back();
        instances.expect_no_writes();
        assert_eq!(
            (world.allocations(), network.ports(), machine.image_writes()),
            (vec![], vec![], writes)
        );
        message
    };
    let reconciler = world.instance_reconciler(&[]);
    world.create_instance("a", bad_checksum());
    assert_contains(&failed(1), "does not have the checksum");
    reconciler.expect_metric("deployments_total", &["failed"], 1);
    instances.annotate("a", "retry", "1");
    failed(2);

    // A copy, as in a renaming, repeats nothing either, and keeps the node's record.
    instances.create("copy", &world.instance_spec("a", bad_checksum()));
    instances.wait_for_message("copy", "DeployFailed", "the node records");
    instances.delete("a");
    instances.gone("a");

    drop(reconciler);
    instances.force_delete("copy");
    world.create_instance("a", bad_checksum());
    instances.annotate("a", "retry", "1");
    let _reconciler = world.instance_reconciler(&[]);
    assert_contains(&failed(2), "the node records");

    instances.edit("a", json!({"image": image("a")}));
    instances.ready("a");
    assert_eq!((machine.image_writes(), &machine.node()["extra"]), (3, &json!({})));
}

#[test]
fn failure_that_is_kept_or_was_not_seen_to_begin_keeps_its_node_until_it_is_mended() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let assert_kept = |part| {
        instances.wait_for_message("a", "DeployFailed", part);
        instances.expect_no_writes();
        assert_eq!(
            (text(&machine.node(), "/provision_state"), network.ports().len()),
            ("deploy failed", 1)
        );
    };
    let reconciler = world.instance_reconciler(&[]);
    world.create_instance("a", merged(bad_checksum(), json!({"keepOnFailure": true})));
    assert_kept("as keepOnFailure asks");

    drop(reconciler);
    instances.force_delete("a");
    world.create_instance("a", bad_checksum());
    let _reconciler = world.instance_reconciler(&[]);
    assert_kept("did not see it begin");

    machine.set_maintenance(Some("looking into it"));
    instances.edit("a", json!({"image": image("a"), "hostname": world.hostname("corrected")}));
    instances.wait_for_message("a", "DeployFailed", "in maintenance");
    machine.set_maintenance(None);
    instances.ready("a");
    assert_eq!(
        (machine.image_writes(), network.ports().len(), world.allocations().len()),
        (2, 1, 1)
    );
}

#[test]
fn server_that_someone_else_has_undeployed_is_lost_until_retry() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let _reconciler = world.instance_reconciler(&[]);
    world.create_instance("a", json!({}));
    instances.ready("a");
    machine.set_provision_state(json!({"target": "deleted"}), "available");
    instances.wait_for_message("a", "InstanceLost", "retry");
    instances.expect_no_writes();
    assert_eq!(machine.image_writes(), 1);
    instances.annotate("a", "retry", "1");
    let id = instances.ready("a");
    assert_eq!((machine.image_writes(), network.ports().len()), (2, 1));

    // A rebuild that fails is not a deployment of ours, whose node could be given back.
    machine.set_faults(json!({"failing_step": "write_image"}));
    machine.set_provision_state(json!({"target": "rebuild"}), "deploy failed");
    instances.annotate("a", "retry", "2");
    instances.wait_for_message("a", "NodeFailed", "is deploy failed");
    machine.set_faults(json!({"failing_step": null}));
    machine.set_provision_state(json!({"target": "rebuild"}), "active");
    instances.ready("a");

    // In maintenance, Ironic lets the allocation of a running server go.
    machine.set_maintenance(Some("by hand"));
    until("the deletion", || Ironic.delete(&format!("allocations/{id}")), Answer::is_ok);
    instances.wait_for_reason("a", "InstanceLost");
    instances.delete("a");
    instances.gone("a");
    assert_eq!((text(&machine.node(), "/provision_state"), network.ports().len()), ("active", 1));
    assert_eq!(machine.requested_targets(), ["active"]);
    instances.expect_event("a", "PortsKept");
}

#[test]
fn port_whose_create_lands_late_is_deleted() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let _reconciler = world.instance_reconciler(&["--late-write-window=60s"]);
    world.neutron.fault_once(Fault::html(504), Call::is_write);
    world.create_instance("a", json!({}));
    let late = world.neutron.wait_for_call(Call::is_write);
    eventually("the second port", || !machine.vifs().is_empty());
    world.neutron.deliver(&late).ok();
    instances.expect_event("a", "DuplicateDeleted");
    assert_eq!(
        json!(network.ports().iter().map(|it| json!({"id": it["id"]})).collect::<Vec<_>>()),
        json!(machine.vifs())
    );
}

#[test]
fn failed_node_is_given_back_across_kills_and_its_ports_also_if_a_person_undeploys_it() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    world.create_instance("a", merged(bad_checksum(), json!({"keepOnFailure": true})));
    let reconciler = world.instance_reconciler(&[]);
    instances.wait_for_message("a", "DeployFailed", "as keepOnFailure asks");
    machine.set_provision_state(json!({"target": "deleted"}), "available");
    instances.wait_for_message("a", "DeployFailed", "have been given back");
    assert_eq!(network.ports(), [Value::Null; 0]);

    instances.annotate("a", "retry", "1");
    instances.wait_for_message("a", "DeployFailed", "as keepOnFailure asks");
    drop(reconciler);
    instances.edit("a", json!({"keepOnFailure": false}));
    world.instance_reconciler(&["--dry-run"]).wait_for_log("would give back the failed node");
    let writes = kill_after_each_write(&world, || has_message(&world, "have been given back"));
    assert_eq!(writes, ["PUT nodes states provision deleted", "DELETE ports"]);
    machine.assert_given_back();
}

#[test]
fn refusal_that_echoes_the_user_data_shows_none_and_leaves_no_late_port() {
    let world = World::new();
    let (network, _machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    world.set_secret_for_ironic("boot", json!({"user-data": SECRET}));
    let error = json!({"faultstring": format!("cannot pack {SECRET} into a drive")});
    let refusal =
        Fault::Answer(400, Vec::new(), json!({"error_message": error.to_string()}).to_string());
    world.ironic.fault(refusal, |call| call.path.ends_with("states/provision"));
    world.neutron.fault_once(Fault::html(504), Call::is_write);
    let reconciler = world.instance_reconciler(&["--late-write-window=8s"]);
    world.create_instance("a", json!({"userDataRef": {"secretName": "boot"}}));
    let late = world.neutron.wait_for_call(Call::is_write);
    world.ironic.wait_for_call(|call| call.is_write() && call.path.ends_with("/vifs"));
    world.neutron.deliver(&late).ok();
    assert_contains(
        &instances.wait_for_message("a", "DeployFailed", "have been given back"),
        "cannot pack *** into",
    );
    assert_eq!((network.ports(), world.allocations()), (vec![], vec![]));
    assert_no_secret_shows(&world, &reconciler);
}

#[test]
fn rebuild_that_fails_while_nobody_looks_is_no_failure_of_ours() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let (port, _spare) = (network.create_port(&world.name), Machine::deployable(&world, 2));
    machine.set_faults(json!({"hanging_step": "write_image"}));
    let reconciler = world.instance_reconciler(&[]);
    world.create_instance(
        "a",
        json!({"nics": [{"port": world.name}], "node": {"candidates": [machine.name]}}),
    );
    eventually("the write", || machine.image_writes() == 1);
    // Neutron does not show yet that the port is taken.
    world.create_instance("b", json!({"nics": [{"port": port}]}));
    instances.wait_for_message("b", "Invalid", &format!("in use by \"{}\"", machine.uuid));
    drop(reconciler);
    // An older Ironic keeps no history of a success.
    if !Feature::HistoryOfSuccesses.is_offered() {
        return;
    }

    machine.set_faults(json!({"hanging_step": null}));
    until("the server", || machine.node(), |it| it["provision_state"] == "active");
    machine.set_faults(json!({"failing_step": "write_image"}));
    machine.set_provision_state(json!({"target": "rebuild"}), "deploy failed");
    let _reconciler = world.instance_reconciler(&[]);
    instances.wait_for_message("a", "NodeFailed", "is left alone");
    assert_eq!(machine.requested_targets(), ["active"]);
}

#[test]
fn undeployment_that_fails_keeps_its_object_and_a_late_cancel_says_so() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let _reconciler = world.instance_reconciler(&[]);
    let id = instances.sync("a", &world.instance_spec("a", json!({"deletionPolicy": "Orphan"})));
    instances.delete("a");
    instances.gone("a");
    let adopting = json!({"allocationUUID": id, "nics": null, "networkCredentialsRef": {"cloudName": "member"}});
    instances.sync("a", &world.instance_spec("a", adopting));
    instances.delete("a");
    instances.wait_for_message("a", "Forbidden", "cannot see the server's port");

    machine.set_faults(json!({"password": "another"}));
    instances.edit("a", json!({"networkCredentialsRef": {"cloudName": "admin"}}));
    instances.wait_for_message("a", "NodeFailed", "may still run");
    assert_eq!(network.ports(), [Value::Null; 0]);
    instances.annotate("a", "cancel-prune", "true");
    instances.gone("a");
    instances.expect_event("a", "NotKept");
}
