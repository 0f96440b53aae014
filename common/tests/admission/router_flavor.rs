use openstack_sync_common::kinds::router_flavor::RouterFlavorSpec;

use super::*;

fn check(changes: Value) -> Findings {
    let base = json!({"name": "a", "service_profiles": [{"driver": "a.B"}]});
    findings_of::<RouterFlavorSpec>(&manifest("a", base, changes), None, &[])
}

fn meta_info(meta_info: Value) -> Value {
    json!({"service_profiles": [{"driver": "a.B", "meta_info": meta_info}]})
}

#[test]
fn bad_field_is_refused_with_its_reason() {
    for (changes, field, reason) in [
        (json!({"name": " "}), "name", "is empty"),
        (json!({"service_type": "VPN"}), "service_type", "use L3_ROUTER_NAT"),
        (json!({"description": "d".repeat(923)}), "description", "the limit is 922"),
        (
            meta_info(json!({"vni_alloc": false})),
            "service_profiles[0].meta_info.vni_alloc",
            "in quotes",
        ),
        (
            meta_info(json!({"a": {"valueFrom": {}}})),
            "service_profiles[0].meta_info.a.valueFrom",
            "a Secret",
        ),
        (json!({"service_profiles": []}), "service_profiles", "give a profile"),
        (json!({"service_profiles": [{"driver": ""}]}), "service_profiles[0].driver", "is empty"),
        (
            meta_info(json!({"a": "x".repeat(3843)})),
            "service_profiles[0].meta_info",
            "3851 characters",
        ),
        (
            meta_info(json!({"_openstack_sync": 1})),
            "service_profiles[0].meta_info._openstack_sync",
            "marker",
        ),
    ] {
        assert_found(check(changes).faults(), &[(&format!("spec.{field}"), reason)]);
    }
}

#[test]
fn second_profile_is_admitted_with_a_warning() {
    let profiles = json!([{"driver": "a"}, {"driver": "b"}]);
    let findings = check(json!({"service_profiles": profiles, "description": "d".repeat(922)}));
    assert_found(findings.faults(), &[]);
    assert_found(findings.warnings(), &[("spec.service_profiles[1]", "only one")]);
}
