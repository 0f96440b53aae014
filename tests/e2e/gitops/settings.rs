//! A manifest takes over the `HostFirmwareSettings` that the reconciler has made, and gives it back.

use std::process::Command;

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::process::{output, run};
use openstack_sync_tests::*;

use super::site;

/// Waits until the settings are empty and belong to the host.
#[track_caller]
fn expect_empty_settings(machine: &Machine) {
    until(
        "empty settings",
        || machine.settings().get(&machine.name).unwrap_or_default(),
        |it| {
            it["spec"]["settings"] == json!({})
                && it["metadata"]["ownerReferences"][0]["kind"] == "IronicHost"
        },
    );
}

#[test]
fn helm_release_gains_and_loses_its_settings_with_no_extra_flag() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (_webhook, _reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    let (name, node) = (&machine.name, format!("--set=node={}", machine.name));
    let upgrade = |more: &[&str]| run(site("helm", &world, name, &[&node, "--wait"]).args(more));
    upgrade(&[]);
    // As release 0.1 made it.
    let bare = json!({"metadata": {"labels": null, "annotations": null}});
    Kubernetes.call("PATCH", &machine.settings().path(name), bare).ok();
    eventually("Helm's label", || {
        machine.settings().get(name).unwrap()["metadata"]["labels"].is_object()
    });
    for _ in 0..2 {
        upgrade(&["--set=settings.BootMode=Uefi"]);
        assert_eq!(
            machine.settings().get(name).unwrap()["spec"]["settings"],
            json!({"BootMode": "Uefi"})
        );
        upgrade(&[]);
        expect_empty_settings(&machine);
    }
    // Values that no release holds go with the host.
    machine.set_settings(json!({"BootMode": "Bios"}));
    machine.wait_for_conditions(["True", "True"]);
    run(Command::new("helm").args(["uninstall", name, "-n", &world.name]));
    machine.settings().gone(name);
}

/// Helm 3 would take the object over without writing the values to it.
#[test]
fn helm_3_is_refused_instead_of_ignoring_the_settings() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    let (name, node) = (&machine.name, format!("--set=node={}", machine.name));
    run(&mut site("helm3", &world, name, &[&node]));
    machine.wait_for_reason("Reconciled");
    let with_settings = [&node, "--set=settings.BootMode=Uefi"];
    let refused = output(&mut site("helm3", &world, name, &with_settings));
    assert_contains(&String::from_utf8_lossy(&refused.stderr), "invalid ownership metadata");
}

#[test]
fn settings_that_a_tool_tracks_lose_their_owner_so_that_it_can_prune_them() {
    let world = World::new();
    let [tracked, edited] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let _reconciler = world.of(HOSTS).reconciler(&["--resync=1h"]);
    for machine in [&tracked, &edited] {
        machine.create_host(json!({}));
        expect_empty_settings(machine);
    }
    edited.set_settings(json!({"BootMode": "Bios"}));
    let (settings, file) = (tracked.settings(), world.directory.join("settings.json"));
    let mut manifest = settings.manifest(&tracked.name, &json!({"settings": {"BootMode": "Bios"}}));
    manifest["metadata"]["annotations"] = json!({"argocd.argoproj.io/tracking-id": "site"});
    std::fs::write(&file, manifest.to_string()).unwrap();
    run(Command::new("kubectl")
        .args(["-n", &world.name, "apply", "--server-side", "-f"])
        .arg(file));

    let owners =
        |it: &Machine| settings.get(&it.name).unwrap()["metadata"]["ownerReferences"].take();
    for machine in [&tracked, &edited] {
        machine.wait_for_conditions(["True", "True"]);
        machine.wait_for_reason("FirmwareDrift");
    }
    assert_eq!([&tracked, &edited].map(|it| owners(it).is_null()), [true, false]);
    run(Command::new("kubectl").args([
        "-n",
        &world.name,
        "delete",
        "ihfs",
        &tracked.name,
        "--wait=false",
    ]));
    expect_empty_settings(&tracked);
    tracked.wait_for_reason("Reconciled");
}
