//! Hosts cost Ironic calls only when they change, and yet no change goes unseen.

use std::time::Duration;

use openstack_sync_tests::fixtures::{HOSTS, Runbooks, SCHEMAS};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

fn bios_reads(machine: &Machine, world: &World) -> usize {
    world.ironic.count(|call| call.path.contains(&format!("{}/bios", machine.uuid)))
}

#[track_caller]
fn expect_setting(machine: &Machine, name: &str, value: &str) {
    let look = || {
        machine.settings().get(&machine.name).unwrap_or_default()["status"]["settings"][name].take()
    };
    until(name, look, |seen| seen == value);
}

#[test]
fn bios_is_read_again_only_for_a_node_that_has_moved_even_across_a_restart() {
    let world = World::new();
    let [changed, idle] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    for machine in [&changed, &idle] {
        machine.create_host(json!({}));
        machine.wait_for_conditions(["True", "False"]);
        machine.wait_for_reason("Reconciled");
    }
    world.ironic.take_calls();
    changed.set_bios_by_hand("BootMode", "Bios");
    expect_setting(&changed, "BootMode", "Bios");
    reconciler.stop();

    changed.set_bios_by_hand("BootMode", "Uefi");
    let reconciler = world.of(HOSTS).reconciler(&[]);
    expect_setting(&changed, "BootMode", "Uefi");
    reconciler.expect_metric("resources", &["Reconciled"], 2);
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(bios_reads(&idle, &world), 0);
}

#[test]
fn sweep_finds_a_change_that_no_field_of_the_node_shows() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&["--bios-sweep=4s"]);
    machine.create_host(json!({}));
    machine.wait_for_reason("Reconciled");
    let other_value = Fault::edit(|reply| {
        reply.body = reply.body.to_string().replace("LAB0001", "LAB0002").parse().unwrap()
    });
    world.ironic.fault(other_value, |call| call.path.contains("/bios"));
    expect_setting(&machine, "SerialNumber", "LAB0002");
}

#[test]
fn earlier_reading_starts_no_operation_before_the_bios_has_been_read_afresh() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let other_mode = Fault::edit(|reply| {
        reply.body = reply
            .body
            .to_string()
            .replace(r#""value":"Uefi""#, r#""value":"Bios""#)
            .parse()
            .unwrap()
    });
    world.ironic.fault(other_mode, |call| call.path.contains("/bios"));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.settings().create(&machine.name, &json!({"settings": {"BootMode": "Uefi"}}));
    machine.create_host(json!({}));
    machine.wait_for_reason("FirmwareDrift");

    world.ironic.clear_faults();
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Always"}));
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), [""; 0]);
}

#[test]
fn failed_or_empty_answer_and_edited_status_are_not_believed() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({}));
    let empty = Fault::edit(|reply| reply.body = json!({"bios": []}));
    for (fault, mode) in [(Fault::status(503), "Bios"), (empty, "Uefi")] {
        machine.wait_for_reason("Reconciled");
        world.ironic.fault(fault, |call| call.path.contains("/bios"));
        machine.set_bios_by_hand("BootMode", mode);
        machine.wait_for_reason("FirmwareNotReady");
        world.ironic.clear_faults();
        expect_setting(&machine, "BootMode", mode);
    }
    reconciler.stop();

    let wrong = json!({"status": {"settings": {"BootMode": "Bios"}}});
    Service::Kubernetes
        .call("PATCH", &format!("{}/status", machine.settings().path(&machine.name)), wrong)
        .ok();
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    expect_setting(&machine, "BootMode", "Uefi");
}

#[test]
fn schema_that_is_edited_or_deleted_is_made_again() {
    let world = World::new();
    let (machine, schemas) = (Machine::manageable(&world, 1, DELL), world.of(SCHEMAS));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({}));
    let name = text(&machine.wait_for_conditions(["True", "False"]), "/schema/name").to_owned();
    reconciler.stop();
    schemas.edit(&name, json!({"schema": {"BootMode": {"read_only": true}}}));

    let _reconciler = world.of(HOSTS).reconciler(&[]);
    until(
        "the schema to be mended",
        || schemas.get(&name),
        |it| it.as_ref().is_some_and(|it| it["spec"]["schema"]["BootMode"]["read_only"] != true),
    );
    schemas.delete(&name);
    eventually("the schema to be made again", || schemas.get(&name).is_some());
}

#[test]
fn hosts_and_nodes_share_one_listing_in_a_resync() {
    let world = World::new();
    let mut machine = Machine::racked(&world, 1);
    let reconciler = world.reconciler(&["--kind=irn,ihost", "--resync=3s"]);
    machine.create_node(json!({"enrollUntil": "Manageable"}));
    machine.create_host(json!({}));
    machine.wait_for_reason("Reconciled");
    machine.nodes().ready(&machine.name);
    machine.hosts().wait_for_resyncs();

    // The ports are listed once in each resync.
    world.ironic.take_calls();
    let listings =
        |path: &'static str| world.ironic.count(|it| it.is_listing() && it.path.starts_with(path));
    eventually("five resyncs", || listings("/v1/ports?") >= 5);
    reconciler.stop();
    assert!(listings("/v1/nodes?") <= listings("/v1/ports?") + 2, "{:#?}", world.ironic.calls());
}

#[test]
fn all_credentials_share_the_budget_of_an_endpoint() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    world
        .set_secret("other", json!({"clouds.yaml": json!({"clouds": world.clouds()}).to_string()}));
    let other = json!({"cloudCredentialsRef": {"secretName": "other", "cloudName": "system"}});
    let names = ["a", "b", "c", "d"];
    for (n, name) in (1..).zip(names) {
        runbooks
            .create(name, &runbooks.spec_with(n, if n > 2 { other.clone() } else { json!({}) }));
    }
    let started = std::time::Instant::now();
    let _reconciler = runbooks.reconciler(&["--max-calls-per-second=1", "--resync=1h"]);
    names.iter().for_each(|name| drop(runbooks.ready(name)));
    let calls = world.ironic.count(|it| it.path.contains("/runbooks")) as u64;
    assert!(calls > 5 && started.elapsed() >= Duration::from_secs(calls - 2), "{calls} calls");
}
