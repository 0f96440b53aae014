//! What a running server must survive.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::instances::Network;
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::world::{CRDS, install_crds};
use openstack_sync_tests::*;

#[test]
fn server_survives_a_rebuilt_cluster_a_renaming_pruning_of_orphans_and_its_namespace() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let (start, spec) =
        (|| world.instance_reconciler(&["--prune-orphans"]), world.instance_spec("a", json!({})));
    let reconciler = start();
    let id = instances.sync("a", &spec);
    let addresses = instances.get("a").unwrap()["status"]["addresses"].take();

    drop(reconciler);
    instances.force_delete("a");
    world.create_instance("bystander", json!({}));
    let reconciler = start();
    reconciler.expect_metric("orphans", &[instances.label()], 1);
    instances.wait_for_resyncs();
    world.ironic.take_calls();
    assert_eq!(instances.sync("a", &spec), id);
    assert_eq!(
        (world.ironic.take_writes(), &instances.get("a").unwrap()["status"]["addresses"]),
        (vec![], &addresses)
    );

    // Another spec gets the server neither from a live object nor from a deleted one.
    let other = world.instance_spec("a", json!({"metaData": {"other": true}}));
    instances.create("b", &other);
    instances.wait_for_reason("b", "Conflict");
    assert_eq!(instances.sync("copy", &spec), id);
    instances.delete("copy");
    instances.gone("copy");
    instances.delete("a");
    instances.wait_for_message("a", "Deleting", "to take over");
    instances.wait_for_message("b", "Conflict", "from another spec");
    instances.edit("b", json!({"metaData": null}));
    instances.gone("a");
    assert_eq!(instances.ready("b"), id);

    let namespace = format!("api/v1/namespaces/{}", world.name);
    Kubernetes.delete(&namespace).ok();
    instances.gone("b");
    machine.assert_untouched();
    assert_eq!((network.ports().len(), world.allocations().len()), (1, 1));
}

#[test]
fn server_survives_the_deletion_of_the_crd() {
    let world = World::alone();
    let (_network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let (_reconciler, spec) = (world.instance_reconciler(&[]), world.instance_spec("a", json!({})));
    let id = instances.sync("a", &spec);
    let crd = format!("{CRDS}/{}", instances.kind.info().crd_name());
    Kubernetes.delete(&crd).ok();
    eventually("the CRD to go", || Kubernetes.call("GET", &crd, Value::Null).status == 404);
    install_crds();
    assert_eq!(instances.sync("a", &spec), id);
    machine.assert_untouched();
}

#[test]
fn servers_survive_a_shifted_list_with_the_webhook_and_without() {
    let world = World::new();
    let (_network, instances) = (Network::new(&world), world.instances());
    let machines = [1, 2].map(|n| Machine::deployable(&world, n));
    let [first, second] = ["a", "b"].map(|it| world.instance_spec(it, json!({})));
    let reconciler = world.instance_reconciler(&[]);
    [("server-0", &first), ("server-1", &second)]
        .iter()
        .for_each(|(name, spec)| instances.create(name, spec));
    let [_, id] = ["server-0", "server-1"].map(|it| instances.ready(it));

    // The first entry is taken out. A tool that goes on after the refusal deletes the last object.
    let webhook = world.webhook();
    assert_contains(
        &instances.try_edit("server-0", second.clone()).refusal(),
        "If a list has shifted",
    );
    instances.expect_event("server-0", "Refused");
    instances.delete("server-1");
    instances.wait_for_message("server-1", "PruneHeld", "admission refused");
    // The hold outlasts the Event, and the process.
    drop(reconciler);
    Kubernetes.delete(&format!("api/v1/namespaces/{}/events", world.name)).ok();
    let reconciler = world.instance_reconciler(&[]);
    instances.wait_for_resyncs();
    machines.iter().for_each(Machine::assert_untouched);

    world.unregister();
    drop(webhook);
    until("the edit", || instances.try_edit("server-0", second.clone()), Answer::is_ok);
    instances.gone("server-1");
    assert_eq!(instances.ready("server-0"), id);
    reconciler.expect_metric("orphans", &[instances.label()], 1);

    // Neither is a server renamed, nor replaced.
    instances.edit("server-0", json!({"hostname": world.hostname("c")}));
    instances.wait_for_message("server-0", "Conflict", "stays as it is");
    instances
        .edit("server-0", json!({"hostname": world.hostname("b"), "metaData": {"edited": true}}));
    instances.wait_for_message("server-0", "Conflict", "stays as it is");
    machines.iter().for_each(Machine::assert_untouched);
}

#[test]
fn server_that_is_protected_in_maintenance_or_held_survives_delete() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let _reconciler = world.instance_reconciler(&["--prune-limit=0"]);
    let spec = world.instance_spec("a", json!({}));
    let id = instances.sync("a", &spec);
    instances.delete("a");
    instances.wait_for_reason("a", "PruneHeld");
    instances.annotate("a", "cancel-prune", "true");
    instances.gone("a");

    assert_eq!(instances.sync("a", &spec), id);
    // A token that cannot see the allocation proves nothing.
    instances.edit("a", Objects::using("manager"));
    instances.wait_for_message("a", "Forbidden", "gone or hidden");
    instances.edit("a", Objects::using("system"));
    instances.ready("a");
    machine.set(json!({"protected": true}));
    instances.annotate("a", "confirm-prune", "true");
    instances.delete("a");
    instances.wait_for_message("a", "InUse", "is protected");
    machine.set_maintenance(Some("by hand"));
    machine.set(json!({"protected": false}));
    instances.wait_for_message("a", "InUse", "in maintenance");
    instances.edit("a", json!({"deletionPolicy": "Orphan"}));
    instances.gone("a");
    machine.assert_untouched();
    assert_eq!((network.ports().len(), &world.allocations()[0]["extra"]), (1, &json!({})));
    assert_eq!(machine.requested_targets(), ["active"]);
}
