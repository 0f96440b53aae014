//! Running a runbook or an inspection once on many hosts.

use openstack_sync_tests::fixtures::{HOSTS, PROFILES, RUNS, Runbooks};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::rollouts::{FAR_OFF, apply_again, for_fleet, patched};
use openstack_sync_tests::*;

fn burn_in(changes: Value) -> Value {
    patched(for_fleet(json!({"runbook": "burn-in", "startBefore": FAR_OFF})), changes)
}

#[test]
fn run_happens_once_on_each_host_across_kills_and_a_rebuilt_cluster() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let machines = [
        Machine::manageable(&world, 1, DELL),
        Machine::available(&world, 2),
        Machine::active(&world, 3),
    ];
    let (runs, runbook_trait) = (world.of(RUNS), world.create_burn_in());
    machines.iter().for_each(|it| it.prepare_for(&runbook_trait));
    machines.iter().for_each(Machine::join);
    runs.create("expired", &burn_in(json!({"startBefore": "2020-01-01T00:00:00Z"})));
    let mut reconciler = world.fleet_reconciler(&[]);
    runs.wait_for_hosts("expired", "Expired", json!({"matched": 3, "succeeded": 0}));
    machines[0].wait_for_turn("expired", "Expired");
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));

    // Each kill comes while Ironic has a request, and has not answered.
    let requests = || machines.iter().flat_map(Machine::requested_targets).collect::<Vec<_>>();
    world.ironic.fault(Fault::HoldReply, |call| call.body["target"].is_string());
    runs.create("r", &burn_in(json!({})));
    for count in 1..=5 {
        until("the next request", requests, |it| it.len() >= count);
        drop(reconciler);
        reconciler = world.fleet_reconciler(&[]);
    }
    runs.wait_for_hosts("r", "Reconciled", json!({"succeeded": 3}));
    world.ironic.clear_faults();

    // A host that comes later is not part of it. Under another name it is the same run.
    let late = Machine::manageable(&world, 4, DELL);
    late.prepare_for(&runbook_trait);
    late.join();
    late.wait_for_message("Reconciled", "the IronicHostRun r had started before this host matched");
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(late.requested_targets(), [""; 0]);
    drop(reconciler);
    late.hosts().force_delete(&late.name);
    let mut manifests = world.lose_cluster();
    manifests[3][1].1["metadata"]["name"] = "renamed".into();
    manifests.iter().for_each(|it| apply_again(it));
    let _reconciler = world.fleet_reconciler(&[]);
    runs.wait_for_hosts("renamed", "Reconciled", json!({"succeeded": 3}));
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(requests(), ["clean", "manage", "clean", "provide", "service"]);
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [1; 3]);
    assert_eq!(
        machines.each_ref().map(|it| it.node()["provision_state"].take()),
        ["manageable", "available", "active"]
    );
}

#[test]
fn failed_run_halts_and_only_its_own_retry_repeats_it_and_an_edit_of_the_runbook_halts_it() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let machines = [1, 2, 3].map(|n| Machine::manageable(&world, n, DELL));
    let ([bad, good, without_trait], runs, runbook_trait) =
        (&machines, world.of(RUNS), world.create_burn_in());
    let reconciler = world.fleet_reconciler(&[]);
    [bad, good].iter().for_each(|it| it.prepare_for(&runbook_trait));
    machines.iter().for_each(Machine::join);
    machines.iter().for_each(|it| it.wait_for_reason("Reconciled"));
    bad.set_faults(json!({"failing_step": "burnin_cpu"}));
    runs.create("r", &burn_in(json!({})));
    let halted = || {
        runs.wait_for_hosts("r", "RolloutHalted", json!({"failed": 1, "pending": 1, "blocked": 1}))
    };
    assert_contains(text(&halted(), "/message"), "the lab was told to fail burnin_cpu");
    without_trait.wait_for_turn("r", "LacksTraits");

    bad.set_faults(json!({"failing_step": null}));
    bad.retry("1");
    bad.wait_for_reason("Reconciled");
    assert_contains(&bad.wait_for_turn("r", "RunFailed"), "the lab was told to fail");
    drop(reconciler);
    let mut manifests = world.lose_cluster();
    manifests[3][0].1["metadata"]["annotations"] =
        json!({"openstack-sync.understack.rackspace.net/retry": "old"});
    manifests.iter().for_each(|it| apply_again(it));
    let _reconciler = world.fleet_reconciler(&[]);
    halted();
    world.of(HOSTS).wait_for_resyncs();
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [1, 0, 0]);

    let steps = json!([{"interface": "deploy", "step": "burnin_cpu", "order": 2}]);
    world.of(&Runbooks).edit("burn-in", json!({"steps": steps}));
    runs.edit("r", json!({"rollout": {"maxFailures": 1}}));
    runs.wait_for_message("r", "RolloutHalted", "the runbook has been edited");
    good.wait_for_turn("r", "RunbookEdited");
    runs.annotate("r", "retry", "1");
    runs.wait_for_hosts("r", "RollingOut", json!({"succeeded": 2, "blocked": 1}));
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [2, 1, 0]);
}

#[test]
fn profile_a_run_and_the_hosts_own_change_take_turns_on_one_node() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let machine = Machine::available(&world, 1);
    machine.prepare_for(&world.create_burn_in());
    machine.settings().create(&machine.name, &json!({"settings": {"SerialNumber": "OWN"}}));
    machine.join();
    world.of(PROFILES).create("p", &for_fleet(json!({"settings": {"BootMode": "Bios"}})));
    world.of(RUNS).create("r", &burn_in(json!({})));
    let _reconciler = world.fleet_reconciler(&["--max-firmware-applies=9"]);
    machine.wait_for_turn("r", "Busy");
    world.of(PROFILES).wait_for_hosts("p", "Reconciled", json!({"upToDate": 1}));
    world.of(RUNS).wait_for_hosts("r", "Reconciled", json!({"succeeded": 1}));
    machine.wait_for_reason("Reconciled");
    assert_eq!(machine.requested_targets(), [["manage", "clean", "provide"]; 3].concat());
    assert_eq!(machine.runs(), [r#"{"SerialNumber":"OWN"}"#, r#"{"BootMode":"Bios"}"#]);
    assert_eq!(machine.burn_ins(), 1);
    assert!(machine.hosts().events(&machine.name).iter().all(|it| it["reason"] != "NodeMoved"));
}

#[test]
fn inspection_runs_once_and_the_nodes_values_are_put_back_before_it_is_available() {
    let world = World::new();
    let (mut machine, active) = (Machine::racked(&world, 1), Machine::active(&world, 2));
    let _reconciler = world.fleet_reconciler(&["--kind=irn", "--resync=1h"]);
    machine.create_node(json!({"enrollUntil": "Available", "properties": {"memory_mb": 7}}));
    machine.nodes().ready(&machine.name);
    [&machine, &active].into_iter().for_each(Machine::join);
    machine.wait_for_reason("Reconciled");
    let inspected_at = machine.status()["hardware"]["inspectedAt"].take();
    world.ironic.take_calls();

    world.of(RUNS).create("r", &for_fleet(json!({"inspect": true, "startBefore": FAR_OFF})));
    world.of(RUNS).wait_for_hosts("r", "RollingOut", json!({"succeeded": 1, "blocked": 1}));
    assert_contains(
        &active.wait_for_turn("r", "Unsupported"),
        "an active node cannot be inspected",
    );
    let step = |call: proxy::Call| match call.body["target"].as_str() {
        Some(target) => Some(target.to_owned()),
        None => call.body.to_string().contains("memory_mb").then(|| "put back".to_owned()),
    };
    let steps: Vec<_> = world
        .ironic
        .calls()
        .into_iter()
        .filter(proxy::Call::has_succeeded)
        .filter_map(step)
        .collect();
    assert_eq!(steps, ["manage", "inspect", "put back", "provide"]);
    assert_eq!(machine.node()["properties"]["memory_mb"], 7);
    assert_ne!(machine.status()["hardware"]["inspectedAt"], inspected_at);
}

#[test]
fn runs_of_one_runbook_and_time_go_side_by_side_and_a_retry_from_before_a_failure_is_used_up() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let (machines, runs, runbook_trait) = (
        [1, 2].map(|n| Machine::manageable(&world, n, DELL)),
        world.of(RUNS),
        world.create_burn_in(),
    );
    let ([slow, other], _reconciler) =
        (&machines, world.fleet_reconciler(&["--max-firmware-applies=2"]));
    let start = |machine: &Machine, name| {
        machine.prepare_for(&runbook_trait);
        machine.join_with(json!({"metadata": {"labels": {"fleet": name}}}));
        runs.create(name, &burn_in(json!({"selector": {"matchLabels": {"fleet": name}}})));
    };
    slow.set_faults(json!({"hanging_step": "burnin_cpu", "failing_step": "burnin_cpu"}));
    start(slow, "a");
    eventually("the step to begin", || slow.burn_ins() == 1);
    start(other, "b");
    runs.wait_for_hosts("b", "Reconciled", json!({"succeeded": 1}));

    runs.annotate("a", "retry", "too early");
    until(
        "the retry",
        || runs.wait_for_status("a", "RollingOut"),
        |it| it["retry"]["at"].is_string(),
    );
    slow.hosts().wait_for_resyncs();
    slow.set_faults(json!({"hanging_step": null}));
    slow.wait_for_reason("FirmwareFailed");
    slow.retry("1");
    slow.wait_for_reason("Reconciled");
    runs.wait_for_hosts("a", "RolloutHalted", json!({"failed": 1}));
    slow.hosts().delete(&slow.name);
    runs.wait_for_hosts("a", "RollingOut", json!({"blocked": 1}));
    assert_eq!(machines.each_ref().map(Machine::burn_ins), [1, 1]);
}

// Ironic files this failure under deployments.
#[test]
fn runbook_that_fails_on_an_active_node_gives_its_cause() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let (machine, _reconciler) = (Machine::active(&world, 1), world.fleet_reconciler(&[]));
    machine.prepare_for(&world.create_burn_in());
    machine.set_faults(json!({"failing_step": "burnin_cpu"}));
    machine.join();
    world.of(RUNS).create("r", &burn_in(json!({})));
    assert_contains(&machine.wait_for_turn("r", "RunFailed"), "the lab was told to fail");
}
