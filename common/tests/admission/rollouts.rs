use openstack_sync_common::kinds::profile::ProfileSpec;
use openstack_sync_common::kinds::run::RunSpec;
use serde_json::{Value, json};

use crate::{assert_found, findings_of, manifest};

fn profile(changes: Value) -> Value {
    manifest("p", json!({"selector": {"matchLabels": {"a": "b"}}, "settings": {"A": 1}}), changes)
}

fn run(changes: Value) -> Value {
    let base = json!({"selector": {"matchLabels": {"a": "b"}}, "runbook": "r", "startBefore": "2099-01-01T00:00:00Z", "rollout": {"policy": "Always"}});
    manifest("r", base, changes)
}

#[test]
fn profile_is_refused_with_every_fault_at_once() {
    let component = |name, version, url| json!({"name": name, "version": version, "url": url});
    let bad = profile(json!({
        "selector": {},
        "settings": {"AdminPassword": "hunter2"},
        "components": [
            component("BMC", " 1 ", "https://example.com/f"),
            component("bmc", "", "https://me:hunter2@example.com/f"),
            component("raid", "1", "https://example.com/f?token=hunter2"),
            component("nic:1", "1", "file:///f"),
        ],
        "rollout": {"canaries": -1, "soak": "soon", "topologyKey": "a b", "maxUnavailable": "0%",
            "window": {"schedule": "daily", "duration": "1h", "timeZone": "Mars"}},
    }));
    let findings = findings_of::<ProfileSpec>(&bad, None, &[]);
    assert_found(
        findings.iter(),
        &[
            ("spec.selector", "would match every host"),
            ("spec.settings.AdminPassword", "never stored"),
            ("spec.components[1].version", "is empty"),
            ("spec.components[1].url", "carries a password"),
            ("spec.components[1].name", "repeats spec.components[0]"),
            ("spec.components[2].name", "\"raid\" is not a component"),
            ("spec.components[2].url", "carries a password or a token"),
            ("spec.components[3].url", "is not a URL"),
            ("spec.rollout.canaries", "-1 is negative"),
            ("spec.rollout.soak", "\"soon\" is not a time"),
            ("spec.rollout.topologyKey", "is not a valid key"),
            ("spec.rollout.maxUnavailable", "\"0%\" is not a number of hosts"),
            ("spec.rollout.window.timeZone", "\"Mars\" is not a time zone"),
            ("spec.rollout.window.schedule", "has 1 fields"),
        ],
    );
    assert!(findings.iter().all(|it| !it.message().contains("hunter2")));
    assert_found(findings_of::<ProfileSpec>(&profile(json!({})), None, &[]).iter(), &[]);
}

#[test]
fn run_needs_one_task_a_time_and_a_policy() {
    for (changes, expected) in [
        (json!({}), &[][..]),
        (json!({"runbook": null, "inspect": true}), &[]),
        (json!({"startBefore": "2001-01-01T00:00:00+02:00"}), &[]),
        (json!({"inspect": true}), &[("spec.runbook", "excludes inspect")]),
        (json!({"runbook": null, "inspect": false}), &[("spec.runbook", "is missing")]),
        (
            json!({"runbook": "CUSTOM_A"}),
            &[("spec.runbook", "the metadata.name of an IronicRunbook")],
        ),
        (
            json!({"startBefore": "2099-01-01"}),
            &[("spec.startBefore", "is not a time with its zone")],
        ),
        (json!({"rollout": {}}), &[("spec.rollout.policy", "is missing")]),
    ] {
        assert_found(findings_of::<RunSpec>(&run(changes), None, &[]).iter(), expected);
    }
}

#[test]
fn only_a_runs_rollout_and_its_start_before_may_be_edited() {
    for (changes, expected) in [
        (json!({"rollout": {"policy": "WhenIdle"}}), &[][..]),
        (json!({"startBefore": "2099-01-01T01:00:00+01:00"}), &[]),
        (json!({"startBefore": "2099-01-02T00:00:00Z"}), &[("spec.startBefore", "runs AGAIN")]),
        (json!({"selector": {"matchLabels": {"a": "c"}}}), &[("spec.selector", "cannot change")]),
        (json!({"runbook": "other"}), &[("spec.runbook", "cannot change")]),
    ] {
        assert_found(
            findings_of::<RunSpec>(&run(changes), Some(&run(json!({}))), &[]).iter(),
            expected,
        );
    }
}
