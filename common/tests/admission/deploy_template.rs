use openstack_sync_common::kinds::deploy_template::DeployTemplateSpec;

use super::*;

fn check(name: &str, title: &str, priority: i64) -> Findings {
    let (interface, step) = title.split_once('.').unwrap();
    let spec = json!({"templateName": name, "steps": [{"interface": interface, "step": step, "priority": priority}]});
    findings_of::<DeployTemplateSpec>(&manifest("a", spec, json!({})), None, &[])
}

#[test]
fn bad_field_is_refused_with_its_reason() {
    let expected = [
        ("spec.templateName", "is not a trait"),
        ("spec.steps[0].args.settings", "is missing"),
        ("spec.steps[0].priority", "-1 is out of range"),
    ];
    assert_found(check("plain", "bios.apply_configuration", -1).faults(), &expected);
}

#[test]
fn step_that_a_deployment_lacks_warns_unless_it_is_disabled() {
    assert_found(
        check("CUSTOM_A", "deploy.erase_devices", 1).warnings(),
        &[("spec.steps[0].step", "not a deploy step")],
    );
    assert_found(
        check("CUSTOM_A", "deploy.deploy", 1).faults(),
        &[("spec.steps[0].priority", "only be disabled")],
    );
    for (title, priority) in [
        ("bios.apply_configuration", 0),
        ("deploy.deploy", 0),
        ("deploy.wait", 1),
        ("bios.factory_reset", 1),
    ] {
        assert_found(check("CUSTOM_A", title, priority).iter(), &[]);
    }
}
