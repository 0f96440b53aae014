use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::model::PREFIX;

use super::*;

fn runbook(name: &str, changes: Value) -> Value {
    let steps = json!([{"interface": "deploy", "step": "site_check", "order": 1}]);
    manifest(name, json!({"runbookName": "check", "traits": ["CUSTOM_A"], "steps": steps}), changes)
}

fn check(changes: Value) -> Findings {
    findings_of::<RunbookSpec>(&runbook("a", changes), None, &[])
}

fn step(title: &str, args: Value) -> Value {
    let (interface, step) = title.split_once('.').unwrap();
    json!({"steps": [{"interface": interface, "step": step, "order": 1, "args": args}]})
}

fn nested(depth: usize) -> Value {
    (1..depth).fold(json!({}), |inner, _| json!({"a": inner}))
}

#[test]
fn bad_field_is_refused_with_its_reason() {
    let twice = json!({"interface": "bios", "step": "x", "order": 1});
    for (changes, field, reason) in [
        (json!({"runbookName": ""}), "runbookName", "is empty"),
        (
            json!({"runbookName": "n".repeat(256)}),
            "runbookName",
            "256 characters; the limit is 255",
        ),
        (json!({"runbookName": "a b"}), "runbookName", "contains ' '"),
        (json!({"runbookName": "a\n"}), "runbookName", "ends in a newline"),
        (json!({"runbookName": ".."}), "runbookName", "a URL takes it"),
        (json!({"runbookName": format!("-{}", "A".repeat(32))}), "runbookName", "for a UUID"),
        (json!({"description": "é".repeat(256)}), "description", "256 characters"),
        (json!({"public": true, "owner": "p"}), "owner", "cannot own a public runbook"),
        (json!({"public": "true"}), "public", "true or false, without quotes"),
        (json!({"traits": ["CUSTOM_a"]}), "traits[0]", "is not a trait"),
        (json!({"traits": ["CUSTOM_A\n"]}), "traits[0]", "is not a trait"),
        (json!({"traits": ["hw_cpu_x86_vmx"]}), "traits[0]", "did you mean HW_CPU_X86_VMX?"),
        (json!({"extra": {"_openstack_sync": 1}}), "extra._openstack_sync", "ownership marker"),
        (json!({"extra": {"a": "é".repeat(11_000)}}), "extra", "66009 bytes"),
        (json!({"extra": nested(24)}), "extra", "24 levels"),
        (json!({"steps": []}), "steps", "at least one"),
        (json!({"steps": [twice, twice]}), "steps[1]", "bios.x repeats spec.steps[0]"),
        (step("boot.x", json!({})), "steps[0].interface", "one of bios, deploy"),
        (step("deploy.wait", json!({})), "steps[0].step", "drops wait from a runbook"),
        (step("power.reboot", json!({})), "steps[0].step", "allow=reboot"),
        (
            step("deploy.x", json!({"a": [{"valueFrom": {}}]})),
            "steps[0].args.a[0].valueFrom",
            "a Secret",
        ),
        (json!({"extra": {"a": {"secretKeyRef": {}}}}), "extra.a.secretKeyRef", "a Secret"),
        (step("deploy.", json!({})), "steps[0].step", "is empty"),
        (step("deploy.x", nested(22)), "steps[0].args", "22 levels"),
        (step("deploy.x", json!({"a": [{"b": "?t=******"}]})), "steps[0].args.a", "real value"),
        (
            json!({"cloudCredentialsRef": {"secretName": "a/b", "cloudName": "c"}}),
            "cloudCredentialsRef.secretName",
            "cannot be a Secret's name",
        ),
    ] {
        assert_found(check(changes).faults(), &[(&format!("spec.{field}"), reason)]);
    }
}

#[test]
fn bad_argument_of_a_well_known_step_is_refused() {
    let disk = |disk| json!({"raid_config": {"logical_disks": [disk]}});
    let firmware = |item| json!({"settings": [item]});
    for (title, args, field, reason) in [
        ("bios.apply_configuration", json!(null), "settings", "is missing; give a list"),
        ("bios.apply_configuration", json!({"settings": {"a": 1}}), "settings", "an object does"),
        (
            "bios.apply_configuration",
            firmware(json!({"name": "a"})),
            "settings[0].value",
            "missing",
        ),
        ("firmware.update", json!({"settings": []}), "settings", "one or more"),
        (
            "firmware.update",
            firmware(json!({"component": "disk", "url": "u"})),
            "settings[0].component",
            "\"disk\" does not fit; give bios, bmc",
        ),
        (
            "firmware.update",
            firmware(json!({"component": "nic:1", "url": "u", "wiat": 1})),
            "settings[0].wiat",
            "did you mean wait?",
        ),
        (
            "management.update_firmware",
            json!({"firmware_images": [{"url": "u", "checksum": "c", "wait": 0}]}),
            "firmware_images[0].wait",
            "from 1",
        ),
        (
            "raid.apply_configuration",
            disk(json!({"raid_level": 1, "size_gb": "MAX"})),
            "raid_config.logical_disks[0].raid_level",
            "one of the strings",
        ),
        (
            "raid.apply_configuration",
            disk(json!({"raid_level": "1", "size_gb": 1, "physical_disks": ["a"]})),
            "raid_config.logical_disks[0].controller",
            "physical_disks needs it",
        ),
        (
            "raid.create_configuration",
            json!({"delete_existing": "no"}),
            "delete_existing",
            "true or",
        ),
        ("vendor.send_raw", json!({"raw_bytes": 1}), "raw_bytes", "a string"),
    ] {
        let field = format!("spec.steps[0].args.{field}");
        assert_found(check(step(title, args)).faults(), &[(&field, reason)]);
    }
}

#[test]
fn doubtful_runbook_is_admitted_with_a_warning() {
    let mut no_ramdisk = step("deploy.erase_devices", json!({}));
    no_ramdisk["disableRamdisk"] = true.into();
    let tied = |step| json!({"interface": "bios", "step": step, "order": 1});
    for (changes, field, reason) in [
        (json!({"traits": null}), "traits", "no node can run"),
        (json!({"steps": [tied("x"), tied("y")]}), "steps[1].order", "run as listed"),
        (
            step("deploy.erase_devices", json!({"skip": []})),
            "steps[0].args.skip",
            "no such argument",
        ),
        (no_ramdisk, "steps[0].step", "needs the ramdisk"),
        (step("deploy.inject_files", json!({})), "steps[0].step", "not a clean step"),
        (step("deploy.erase_device", json!({})), "steps[0].step", "mean deploy.erase_devices?"),
        (step("raid.erase_devices", json!({})), "steps[0].step", "mean deploy.erase_devices?"),
    ] {
        let findings = check(changes);
        assert_found(findings.faults(), &[]);
        assert_found(findings.warnings(), &[(&format!("spec.{field}"), reason)]);
    }
}

#[test]
fn good_runbook_has_no_findings() {
    for changes in [
        json!({"description": null, "extra": nested(23), "disableRamdisk": null, "later": 1}),
        json!({"traits": ["HW_CPU_X86_VMX"], "public": true, "owner": ""}),
        step("deploy.x", nested(21)),
        step("bios.apply_configuration", json!({"settings": [{"name": "a", "value": false}]})),
    ] {
        assert_found(check(changes).iter(), &[]);
    }
}

#[test]
fn fault_in_an_argument_is_redacted_for_the_status() {
    for changes in
        [step("firmware.update", json!({"settings": "hunter2"})), step("bios.x", json!("hunter2"))]
    {
        let findings = check(changes);
        assert!(findings.faults().all(|fault| fault.message().contains("hunter2")));
        assert!(findings.redacted_faults().contains("the value does not fit"));
        assert!(!findings.redacted_faults().contains("hunter2"));
    }
}

#[test]
fn names_that_differ_in_case_clash() {
    let other = runbook("b", json!({"runbookName": "CHECK"}));
    let findings = findings_of::<RunbookSpec>(&runbook("a", json!({})), None, &[other]);
    assert_found(findings.faults(), &[("spec.runbookName", "taken by ns/b (\"CHECK\")")]);
}

#[test]
fn allow_admits_only_the_dropped_step_that_it_names() {
    for (allow, faults) in [("hold", 0), ("wait, Hold", 0), ("wait", 1)] {
        let mut new = runbook("a", step("deploy.hold", json!({})));
        new["metadata"]["annotations"] = json!({format!("{PREFIX}allow"): allow});
        assert_eq!(findings_of::<RunbookSpec>(&new, None, &[]).faults().count(), faults, "{allow}");
    }
}

#[test]
fn faults_and_values_are_bounded() {
    let findings = check(json!({"traits": vec!["x"; 10_000]}));
    assert_eq!(findings.faults().count(), 51);
    assert_found(findings.faults().skip(50), &[("spec", "more than these 50")]);
    let findings = check(step("firmware.update", json!({"settings": vec![json!({}); 10_000]})));
    assert_found(findings.faults(), &[("spec", "the limit is 20000")]);
}
