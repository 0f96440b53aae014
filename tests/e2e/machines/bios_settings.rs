//! HostFirmwareSettings and FirmwareSchema objects.

use std::time::Duration;

use openstack_sync_tests::fixtures::{HOSTS, SCHEMAS};
use openstack_sync_tests::machines::{DELL, HPE, Machine};
use openstack_sync_tests::*;

#[test]
fn bad_setting_stops_all_and_is_refused_once_the_schema_is_known() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (_webhook, name) = (world.webhook(), &machine.name);
    let early =
        machine.settings().try_create(name, &json!({"settings": {"BootMode": "Bios", "Nope": 1}}));
    assert_contains(&early.warnings(), "cannot be checked until");
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"firmwarePolicy": "Always"}));
    until_contains(
        || {
            text(&machine.wait_for_conditions(["False", "True"]), "/conditions/0/message")
                .to_owned()
        },
        "spec.settings.Nope: this host has no such",
    );
    machine.wait_for_message("Invalid", "nothing is applied");
    machine.settings().expect_event(name, "ValidationFailed");

    let bad = json!({"settings": {"Nope": null, "BootMod": "Bios", "EmbeddedSata": "raid", "NumCores": 8, "QuietBoot": 1,
        "SerialNumber": "x".repeat(17), "SysPassword": "hunter2"}});
    // Until the webhook has seen the schema it admits anything, so only a dry run may be repeated.
    let dry_run = format!("{}?dryRun=All", machine.settings().path(name));
    until_contains(
        || Service::Kubernetes.call("PATCH", &dry_run, json!({"spec": bad})).text,
        "did you mean",
    );
    let refusal = machine.settings().try_edit(name, bad).refusal();
    for part in [
        "did you mean BootMode?",
        "give one of \"Ata\"",
        "NumCores: is read-only",
        "\"true\" or \"false\"",
        "up to 16 bytes",
        "is a password",
    ] {
        assert_contains(&refusal, part);
    }
    assert!(machine.requested_targets().is_empty() && !refusal.contains("hunter2"));
}

#[test]
fn schema_is_shared_by_a_model_and_collected_with_its_last_host() {
    let world = World::new();
    let machines =
        [(1, DELL), (2, DELL), (3, HPE)].map(|(n, vendor)| Machine::manageable(&world, n, vendor));
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machines.iter().for_each(|machine| machine.create_host(json!({})));
    let [a, b, other] = machines
        .each_ref()
        .map(|it| text(&it.wait_for_conditions(["True", "False"]), "/schema/name").to_owned());
    assert!(a == b && a != other);
    let owners = || {
        world
            .of(SCHEMAS)
            .get(&a)
            .map(|it| it["metadata"]["ownerReferences"].as_array().unwrap().len())
    };
    assert_eq!(owners(), Some(2));
    for (machine, left) in machines.iter().zip([Some(1), None]) {
        machine.hosts().delete(&machine.name);
        until("the garbage collector", owners, |now| *now == left);
    }
    assert!(world.of(SCHEMAS).get(&other).is_some());
}

#[test]
fn restart_does_not_flip_the_conditions_of_settings() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({}));
    machine.wait_for_conditions(["True", "False"]);
    machine.wait_for_reason("Reconciled");
    reconciler.stop();

    // The settings are listed before their host, as may happen at any start.
    let is_host_listing =
        |call: &proxy::Call| call.is_listing() && call.path.contains("/ironichosts?");
    world.kubernetes.fault(Fault::Delay(Duration::from_secs(2)), is_host_listing);
    world.kubernetes.take_calls();
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.hosts().wait_for_resyncs();
    assert!(world.kubernetes.count(is_host_listing) > 0);
    let mut writes = world.kubernetes.calls();
    writes.retain(|call| call.is_write() && call.path.contains("/hostfirmwaresettings/"));
    let bodies: Vec<_> = writes.iter().map(|call| call.body.to_string()).collect();
    assert!(bodies.is_empty(), "writes to the settings: {bodies:#?}");
}
