//! What the webhook, `plan` and a dry run say of profiles and runs before anything happens.

use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::fixtures::{HOSTS, PROFILES, RUNS, Runbooks};
use openstack_sync_tests::machines::{DELL, HPE, Machine};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::rollouts::{FAR_OFF, component, for_fleet, patched};
use openstack_sync_tests::*;

/// Asks until the webhook's cache has caught up.
#[track_caller]
fn expect_warning(ask: impl Fn() -> Answer, part: &str) {
    let warnings =
        |it: Answer| it.headers.get_all("warning").iter().map(|it| it.to_str().unwrap()).collect();
    until_contains(|| warnings(ask()), part);
}

#[test]
fn admission_judges_by_the_matched_hosts_and_warns_of_each_reboot() {
    let world = World::new();
    let machines = [
        Machine::active(&world, 1),
        Machine::available(&world, 2),
        Machine::manageable(&world, 3, HPE),
    ];
    let (profiles, runs, hosts) = (world.of(PROFILES), world.of(RUNS), world.of(HOSTS));
    let (_webhook, reconciler) = (world.webhook(), world.fleet_reconciler(&[]));
    machines.iter().for_each(Machine::join);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    for machine in &machines {
        let shown = || machine.settings().get(&machine.name).unwrap_or_default();
        until("the BIOS in the status", shown, |it| it["status"]["settings"].is_object());
    }
    reconciler.stop();
    let profile =
        |settings: Value| profiles.dry_run("p", &for_fleet(json!({"settings": settings})));

    expect_warning(|| profile(json!({"LogicalProc": "Disabled"})), "does not fit 1 of the 3 hosts");
    expect_warning(|| profile(json!({"BootMode": "Bios"})), "this will REBOOT up to 1 active host");
    expect_warning(
        || profile(json!({"BootMode": "Bios"})),
        "1 available host, whose disks are ERASED",
    );
    assert_contains(
        &profile(json!({"BootMode": "Floppy"})).refusal(),
        "spec.settings.BootMode: fits none of the hosts",
    );
    // The current values, one of them read-only, change nothing.
    let unchanged = profile(json!({"BootMode": "Uefi", "NumCores": 16, "QuietBoot": "false"}));
    assert!(unchanged.is_ok() && !unchanged.headers.contains_key("warning"), "{unchanged:?}");

    let selector = json!({"matchLabels": {"fleet": null, "model": "a"}});
    profiles
        .create("p", &for_fleet(json!({"selector": selector, "settings": {"BootMode": "Bios"}})));
    let label = || {
        let path = format!("{}?dryRun=All", hosts.path(&machines[0].name));
        Service::Kubernetes.call("PATCH", &path, json!({"metadata": {"labels": {"model": "a"}}}))
    };
    expect_warning(label, "the IronicHostProfile p will REBOOT this active host");

    profiles.create("low", &for_fleet(json!({"settings": {"ProcTurboMode": "Disabled"}})));
    profiles.create(
        "high",
        &for_fleet(json!({"priority": 1, "settings": {"ProcTurboMode": "Enabled"}})),
    );
    let narrow = || {
        let path = format!("{}?dryRun=All", profiles.path("high"));
        Service::Kubernetes.call(
            "PATCH",
            &path,
            json!({"spec": {"selector": {"matchLabels": {"model": "a"}}}}),
        )
    };
    expect_warning(
        narrow,
        "uncover values of the IronicHostProfile low, which then REBOOTS up to 3",
    );
    expect_warning(
        || profiles.try_annotate("low", "retry", fastrand::u64(..).to_string()),
        "REBOOT up to 1 active host",
    );

    world.create_burn_in();
    let run = for_fleet(json!({"runbook": "burn-in", "startBefore": FAR_OFF}));
    expect_warning(|| runs.dry_run("r", &run), "is blocked on 3 hosts");
    let limited = |rollout| runs.dry_run("r", &patched(run.clone(), rollout));
    expect_warning(
        || limited(json!({"rollout": {"topologyKey": "rakc"}})),
        "topologyKey: no matched host has the label",
    );
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let window = json!({"schedule": "0 0 29 2 *", "duration": "1m"});
    expect_warning(
        || limited(json!({"startBefore": format!("{soon:.0}"), "rollout": {"window": window}})),
        "does not open before startBefore",
    );
    runs.create("r", &run);
    assert_contains(
        &runs.try_edit("r", json!({"runbook": "another"})).refusal(),
        "spec.runbook: cannot change",
    );
    expect_warning(
        || runs.try_edit("r", json!({"startBefore": "2098-01-01T00:00:00Z"})),
        "runs AGAIN",
    );
}

#[test]
fn plan_prints_the_rollout_that_then_happens() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let machines = [
        Machine::active(&world, 1),
        Machine::available(&world, 2),
        Machine::manageable(&world, 3, DELL),
        Machine::manageable(&world, 4, DELL),
    ];
    let (profiles, name) = (world.of(PROFILES), |n: usize| &machines[n].name);
    machines[0].prepare_for(&world.create_burn_in());
    machines[..3].iter().for_each(Machine::join);
    machines[3].join_with(json!({"spec": {"firmwarePolicy": "Report"}, "metadata": {"annotations": {format!("{PREFIX}allow"): "runs"}}}));
    let reconciler = world.fleet_reconciler(&[]);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    world.of(&Runbooks).ready("burn-in");
    reconciler.stop();
    world.ironic.take_calls();

    let spec = for_fleet(json!({"settings": {"BootMode": "Bios"}}));
    let plan = |flags: &str, more: &[Value]| {
        let stored = [world.of(HOSTS).all(), world.of(&Runbooks).all()].concat();
        cli(
            &world,
            &format!("plan in.yaml -n {} {flags}", world.name),
            &list(&[&stored, more].concat()),
        )
    };
    let (code, human, errors) = plan("", &[profiles.manifest("p", &spec)]);
    assert_eq!(code, 1, "{errors}");
    let change = r#"bios.BootMode: "Uefi" -> "Bios""#;
    assert_contains(&human, &[
        format!("    wave 1: {} (available, canary) is REBOOTED and may be ERASED\n        ~ {change}", name(1)),
        format!("    wave 2: {} (manageable) is REBOOTED\n        ~ {change}", name(2)),
        format!("    wave 3: {} (active) is REBOOTED\n        ~ {change}", name(0)),
        format!("    blocked: {} (manageable), because a change that starts from manageable takes firmwarePolicy", name(3)),
    ].join("\n"));
    assert_contains(&human, "1 machine may be ERASED.\n3 machines will be REBOOTED.");

    let firmware = profiles
        .manifest("f", &for_fleet(json!({"components": [component("bmc", "2.00", "2.00")]})));
    let run = world
        .of(RUNS)
        .manifest("r", &for_fleet(json!({"runbook": "burn-in", "startBefore": FAR_OFF})));
    let document: Value = plan("--format json", &[firmware, run]).1.parse().unwrap();
    let [firmware, run] = ["IronicHostProfile", "IronicHostRun"].map(|kind| {
        document["items"].as_array().unwrap().iter().find(|it| it["kind"] == kind).unwrap()
    });
    assert_eq!(
        firmware["hosts"][0]["changes"],
        json!([{"field": "components.bmc", "from": "1.00", "to": "2.00"}])
    );
    assert_eq!(
        (text(run, "/hosts/0/host"), &run["hosts"][0]["effects"]),
        (&**name(0), &json!(["reboot"]))
    );
    assert_contains(text(run, "/hosts/1/blocked"), "none of the runbook's traits");

    profiles.create("p", &spec);
    let dry_run = world.fleet_reconciler(&["--dry-run"]);
    dry_run.wait_for_log("the IronicHostProfile p would change");
    dry_run.stop();
    assert_eq!(world.ironic.take_writes(), [""; 0]);

    // As a person would, who reports first. The order must not depend on which host hears of the policy first.
    profiles.edit("p", json!({"rollout": {"policy": "Report"}}));
    let _reconciler = world.fleet_reconciler(&[]);
    profiles.wait_for_hosts("p", "FirmwareDrift", json!({"blocked": 4}));
    profiles.edit("p", json!({"rollout": {"policy": "Always"}}));
    profiles.wait_for_hosts("p", "FirmwareDrift", json!({"upToDate": 3, "blocked": 1}));
    let changes = world
        .ironic
        .calls()
        .into_iter()
        .filter(|it| it.body.to_string().contains("apply_configuration"));
    let order: Vec<_> = changes
        .filter_map(|call| machines.iter().position(|it| call.path.contains(&it.uuid)))
        .collect();
    assert_eq!(order, [1, 2, 0]);
}
