//! An object is healthy once the cloud matches it, in progress until then, and failed if it needs a person.

use std::process::Command;

use openstack_sync_common::kinds;
use openstack_sync_common::model::{PREFIX, Role};
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{HOSTS, PROFILES, RUNS, Ranges, SETTINGS};
use openstack_sync_tests::kubernetes::argocd;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::process::{output, run};
use openstack_sync_tests::rollouts::{FAR_OFF, for_fleet};
use openstack_sync_tests::*;

/// Runs the real `helm --wait` on a chart of these manifests. Gives its error, if any.
fn helm_wait(world: &World, manifests: &[Value], timeout: &str) -> Option<String> {
    let chart = world.directory.join("chart");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: it, version: 0.1.0}").unwrap();
    let documents: String = manifests.iter().map(|it| format!("---\n{it}\n")).collect();
    std::fs::write(chart.join("objects.txt"), documents).unwrap();
    std::fs::write(chart.join("templates/all.yaml"), r#"{{ .Files.Get "objects.txt" }}"#).unwrap();
    let args =
        ["upgrade", "--install", "it", "--namespace", &world.name, "--wait", "--timeout", timeout];
    let ran = output(Command::new("helm").args(args).arg(chart));
    (!ran.status.success()).then(|| String::from_utf8(ran.stderr).unwrap())
}

#[test]
fn no_kind_is_healthy_before_the_reconciler_has_seen_it() {
    let world = World::new();
    let resources = fixtures::RESOURCES.iter().chain(fixtures::ENROLMENT);
    let mut specs: Vec<_> = resources.map(|kind| (*kind, world.of(*kind).spec(1))).collect();
    specs.extend([
        (HOSTS, merged(Objects::using("system"), json!({"node": "a"}))),
        (SETTINGS, json!({"settings": {}})),
        (PROFILES, for_fleet(json!({"settings": {"BootMode": "Uefi"}}))),
        (RUNS, for_fleet(json!({"inspect": true, "startBefore": FAR_OFF}))),
        (fixtures::INSTANCES, world.instance_spec("a", json!({}))),
    ]);
    let manifests: Vec<_> =
        specs.iter().map(|(kind, spec)| world.of(*kind).manifest("a", spec)).collect();
    let error = helm_wait(&world, &manifests, "10s").expect("helm did not wait");
    for kind in kinds::all().iter().filter(|it| !matches!(it.role, Role::Data { .. })) {
        assert_contains(
            &error,
            &format!("{}/{}/a not ready. status: InProgress", kind.kind, world.name),
        );
    }
    specs.iter().for_each(|(kind, _)| world.of(*kind).expect_health("a", "Progressing"));
}

#[test]
fn helm_waits_for_the_cloud_and_fails_on_what_only_an_edit_mends() {
    let world = World::new();
    let (ranges, machine) = (world.of(&Ranges), Machine::manageable(&world, 1, DELL));
    let _reconciler = world.reconciler(&["--kind=nsr,ihost", "--resync=1h"]);
    let (hosts, settings, name) = (machine.hosts(), machine.settings(), &machine.name);
    let wait = |range: Value, policy: &str, boot_mode: &str| {
        let host =
            merged(Objects::using("system"), json!({"node": name, "firmwarePolicy": policy}));
        let manifests = [
            ranges.manifest("a", &ranges.spec_with(1, range)),
            hosts.manifest(name, &host),
            settings.manifest(name, &json!({"settings": {"BootMode": boot_mode}})),
        ];
        helm_wait(&world, &manifests, "90s")
    };
    let failed = |objects: Objects, name: &str| {
        format!("{}/{}/{name} not ready. status: Failed", objects.label(), world.name)
    };

    assert_eq!(wait(json!({}), "WhenManageable", "Bios"), None);
    assert_eq!((ranges.resources().len(), &machine.bios()["BootMode"]), (1, &json!("Bios")));
    settings.expect_health(name, "Healthy");

    let error = wait(json!({"minimum": 0}), "WhenManageable", "Bios").unwrap();
    assert_contains(&error, &failed(ranges, "a"));
    ranges.expect_health("a", "Degraded");
    // A value that the BIOS lacks, and then one that the policy does not let through.
    for boot_mode in ["Nope", "Uefi"] {
        assert!(wait(json!({}), "Report", boot_mode).is_some());
        [settings, hosts].iter().for_each(|it| it.expect_health(name, "Degraded"));
        let error = wait(json!({}), "Report", boot_mode).unwrap();
        [settings, hosts].iter().for_each(|it| assert_contains(&error, &failed(*it, name)));
    }

    hosts.annotate(name, "paused", "true");
    [settings, hosts].iter().for_each(|it| it.expect_health(name, "Suspended"));
    machine.set_maintenance(Some("a person is at work"));
    hosts.edit(name, json!({"firmwarePolicy": "Always"}));
    hosts.try_annotate(name, "paused", Value::Null).ok();
    machine.wait_for_message("FirmwareDrift", "in maintenance");
    [settings, hosts].iter().for_each(|it| it.expect_health(name, "Progressing"));
}

#[test]
fn run_without_its_runbook_and_host_without_its_node_fail_unless_that_is_on_its_way() {
    let world = World::new();
    let runs = world.of(RUNS);
    let _reconciler = world.reconciler(&["--kind=irn,ihost,ihr,irb", "--resync=1h"]);
    runs.create("r", &for_fleet(json!({"runbook": "missing", "startBefore": FAR_OFF})));
    runs.expect_health("r", "Degraded");

    let other = Machine::racked(&world, 2);
    let mut paused = other.nodes().manifest(&other.name, &other.node_spec(json!({})));
    paused["metadata"]["annotations"] = json!({format!("{PREFIX}paused"): "true"});
    Kubernetes.post(&other.nodes().path(""), paused);
    other.nodes().wait_for_reason(&other.name, "Paused");
    other.create_host(json!({}));
    other.wait_for_reason("Invalid");
    other.hosts().expect_health(&other.name, "Progressing");
    other.nodes().force_delete(&other.name);
    other.hosts().expect_health(&other.name, "Degraded");
}

#[test]
fn edit_that_mends_a_halted_profile_is_never_shown_as_failed() {
    let world = World::new();
    let (machine, profiles) = (Machine::manageable(&world, 1, DELL), world.of(PROFILES));
    let _reconciler = world.fleet_reconciler(&[]);
    machine.join();
    profiles.create("p", &for_fleet(json!({"settings": {"SerialNumber": "REFUSED"}})));
    profiles.wait_for_reason("p", "RolloutHalted");
    world.kubernetes.take_calls();
    profiles.edit("p", json!({"settings": {"SerialNumber": "GOOD"}}));
    profiles.wait_for_reason("p", "Reconciled");
    let is_stalled = |call: &proxy::Call| {
        let status = &call.body[2]["value"];
        call.path.contains("/ironichostprofiles/p/status")
            && status["observedGeneration"] == 2
            && status.to_string().contains("Stalled")
    };
    assert_eq!(world.kubernetes.count(is_stalled), 0);
    assert!(world.kubernetes.count(|call| call.body[2]["value"]["observedGeneration"] == 2) > 0);
}

#[test]
fn what_the_rest_of_an_apply_may_bring_is_a_failure_only_once_it_has_lasted() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let lost = json!({"cloudCredentialsRef": {"secretName": "later", "cloudName": "admin"}});
    let patient = ranges.reconciler(&["--prune-delay=1h"]);
    ranges.create("a", &ranges.spec_with(1, lost));
    ranges.wait_for_reason("a", "CredentialsError");
    ranges.expect_health("a", "Progressing");
    patient.stop();

    // Nothing but the time wakes the second object.
    let reconciler = ranges.reconciler(&["--prune-delay=2s", "--resync=1h"]);
    ranges.by_hand(2, "[openstack-sync/v1 elsewhere a/b created]");
    ranges.create("b", &ranges.spec(2));
    ["a", "b"].iter().for_each(|name| ranges.expect_health(name, "Degraded"));
    reconciler.stop();

    world.kubernetes.take_calls();
    let restarted = ranges.reconciler(&["--prune-delay=1h"]);
    restarted.expect_metric("resources", &["Conflict"], 1);
    ranges.wait_for_resyncs();
    assert_eq!(world.kubernetes.count(|it| it.is_write() && it.path.contains("/status")), 0);
}

#[test]
fn patch_for_argo_cd_adds_a_check_for_each_kind_and_keeps_the_other_settings() {
    let world = World::new();
    let path = format!("api/v1/namespaces/{}/configmaps", world.name);
    Kubernetes.post(&path, json!({"metadata": {"name": "argocd-cm"}, "data": {"url": "theirs"}}));
    let args = ["-n", &world.name, "patch", "configmap", "argocd-cm", "--patch-file"];
    run(Command::new("kubectl").args(args).arg(repository(argocd::PATCH)));
    let data = Kubernetes.get(&format!("{path}/argocd-cm"))["data"].take();
    assert_eq!(data["url"], "theirs");
    for kind in kinds::all().iter().filter(|it| !matches!(it.role, Role::Data { .. })) {
        assert_contains(
            data[argocd::key(&kind.api_version(), kind.kind)].as_str().unwrap(),
            "Degraded",
        );
    }
}
