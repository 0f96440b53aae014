use openstack_sync_common::kinds::inspection_rule::InspectionRuleSpec;

use super::*;

fn check(changes: Value) -> Findings {
    let actions = json!({"actions": [{"op": "log", "args": {"msg": "a"}}]});
    findings_of::<InspectionRuleSpec>(&manifest("a", actions, changes), None, &[])
}

#[test]
fn every_fault_is_reported_at_once() {
    let findings = check(json!({
        "uuid": "rule-1",
        "conditions": [{"op": "!contain", "args": {}}, {"op": "matches", "args": {"value": "a", "regex": "[a"}}],
        "actions": [{"op": "del-attribute", "args": {"path": "/extra"}}],
    }));
    let expected = [
        ("spec.uuid", "is not a UUID"),
        ("spec.conditions[0].op", "contains"),
        ("spec.conditions[1].args.regex", "is not a regular expression"),
        ("spec.actions[0].args.path", "markers"),
    ];
    assert_found(findings.faults(), &expected);
}

#[test]
fn loop_may_not_fill_in_text_that_people_choose() {
    for (item, value, is_refused) in [
        ("a", "{item}-{node.name}", false),
        ("{inventory[bmc_address]}", "{item}", false),
        ("a", "{node.description}", true),
        ("{node.extra[a]}", "{item}", true),
        ("a", "{{node.driver_info}}", true),
    ] {
        let action = json!({"op": "set-attribute", "loop": [item], "args": {"path": "/extra/a", "value": value}});
        assert_eq!(check(json!({"actions": [action]})).has_faults(), is_refused, "{item} {value}");
    }
}

#[test]
fn field_compared_with_a_number_warns() {
    let findings = check(
        json!({"conditions": [{"op": "gt", "args": {"values": ["{inventory[cpu][count]}", 4]}}]}),
    );
    assert_found(findings.iter(), &[("spec.conditions[0].args.values", "in quotes")]);
}
