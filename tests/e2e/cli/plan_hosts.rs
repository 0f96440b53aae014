//! `plan` and a dry run on hosts: which settings change, and what that does to each machine.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::scenario::NO_WRITES;
use openstack_sync_tests::*;

#[test]
fn plan_and_a_dry_run_say_which_machines_are_rebooted_or_erased() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machines = [
        Machine::active(&world, 1),
        Machine::available(&world, 2),
        Machine::active(&world, 3),
        Machine::manageable(&world, 4, DELL),
    ];
    let reconciler = world.of(HOSTS).reconciler(&[]);
    machines.iter().for_each(|it| it.ask_for(json!({})));
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    reconciler.stop();
    machines[2].set(json!({"protected": true}));
    machines[..3].iter().for_each(|it| it.set_settings(json!({"BootMode": "Bios"})));
    let stored = [machines[0].hosts(), machines[0].settings()].map(|objects| {
        let manifest = |it: &Value| objects.manifest(text(it, "/metadata/name"), &it["spec"]);
        objects.all().iter().map(manifest).collect::<Vec<_>>()
    });
    world.ironic.take_writes();

    let plan = |flags, manifests: &[Value]| {
        cli(&world, &format!("plan in.yaml -n {}{flags}", world.name), &list(manifests))
    };
    let (code, human, _) = plan("", &stored.concat());
    assert_eq!(code, 1);
    assert_contains(
        &human,
        "~ bios.BootMode: \"Uefi\" -> \"Bios\"\n    # the machine is active, and is REBOOTED",
    );
    assert_contains(
        &human,
        "? bios.BootMode: \"Uefi\" -> \"Bios\"\n    # the BIOS is not changed, because the node is protected",
    );
    assert_contains(
        &human,
        "2 to update, 1 drifted, 1 unchanged.\n1 machine may be ERASED.\n2 machines will be REBOOTED.",
    );
    let printed: Value = plan(" --format json", &stored.concat()).1.parse().unwrap();
    let effects: Vec<_> =
        printed["items"].as_array().unwrap().iter().map(|it| &it["effects"]).collect();
    assert_eq!(json!(effects), json!([["reboot", "erase"], ["reboot"], [], []]));
    assert_contains(&plan("", &stored[1]).1, "no manifest has an IronicHost of this name");

    world.kubernetes.take_writes();
    let dry_run = world.of(HOSTS).reconciler(&["--dry-run"]);
    for part in [
        "is active, and is REBOOTED",
        "disks are ERASED",
        "would not change",
        "would change nothing",
    ] {
        dry_run.wait_for_log(part);
    }
    world.of(HOSTS).wait_for_resyncs();
    dry_run.stop();
    assert_eq!([world.ironic.take_writes(), world.kubernetes.take_writes()], [NO_WRITES; 2]);
}

#[test]
fn plan_follows_a_renamed_node_and_says_what_a_retry_in_the_cluster_would_do() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let (swapped, failed) = (Machine::active(&world, 1), Machine::available(&world, 2));
    let reconciler = world.of(HOSTS).reconciler(&[]);
    swapped.ask_for(json!({}));
    failed.ask_for(json!({"SerialNumber": "REFUSED"}));
    swapped.wait_for_reason("Reconciled");
    failed.wait_for_reason("FirmwareFailed");
    reconciler.stop();
    swapped.set(json!({"name": format!("{}-old", swapped.name)}));
    let _namesake = Machine::enrol(&world, &swapped.name, DELL);

    let manifests = [&swapped, &failed].map(|it| {
        let host = it.hosts().manifest(&it.name, &it.hosts().get(&it.name).unwrap()["spec"]);
        [host, it.settings().manifest(&it.name, &json!({"settings": {"SerialNumber": "FINE"}}))]
    });
    let args = format!("plan in.yaml -n {} --format json", world.name);
    let items =
        cli(&world, &args, &list(&manifests.concat())).1.parse::<Value>().unwrap()["items"].take();
    assert_eq!((&items[0]["id"], &items[0]["effects"]), (&json!(swapped.uuid), &json!(["reboot"])));
    assert_eq!(items[1]["unknown"], json!(["retry"]));
    assert_contains(
        &items[1]["notes"].to_string(),
        "if it has, the machine is REBOOTED; it has no instance, and its disks are ERASED",
    );
}
