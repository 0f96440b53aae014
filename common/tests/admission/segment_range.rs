use openstack_sync_common::admission::normalise;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::segment_range::SegmentRangeSpec;
use openstack_sync_common::model::PREFIX;
use proptest::prelude::*;

use super::*;

fn range(name: &str, changes: Value) -> Value {
    let base = json!({"name": name, "network_type": "vlan", "physical_network": "physnet1",
        "minimum": 100, "maximum": 200});
    manifest(name, base, changes)
}

fn tunnel(kind: &str, minimum: i64, maximum: i64) -> Value {
    json!({"network_type": kind, "physical_network": null, "minimum": minimum, "maximum": maximum})
}

fn check(new: &Value, others: &[Value]) -> Findings {
    findings_of::<SegmentRangeSpec>(new, None, others)
}

fn allowing(what: &str, mut manifest: Value) -> Value {
    manifest["metadata"]["annotations"] = json!({format!("{PREFIX}allow"): what});
    manifest
}

#[test]
fn bad_field_is_refused_with_its_reason() {
    for (changes, field, reason) in [
        (json!({"name": "é".repeat(242)}), "name", "242 characters; the limit is 241"),
        (json!({"name": "understack-sr: "}), "name", "is empty"),
        (json!({"name": "a\n"}), "name", "ends in a newline"),
        (json!({"name": "a\u{200b}b"}), "name", "U+200B"),
        (json!({"name": "a😀"}), "name", "U+1F600"),
        (json!({"network_type": "flat"}), "network_type", "one of vlan, vxlan, gre, geneve"),
        (json!({"physical_network": "p".repeat(65)}), "physical_network", "the limit is 64"),
        (json!({"physical_network": " "}), "physical_network", "required for vlan"),
        (json!({"network_type": "gre"}), "physical_network", "would be dropped"),
        (json!({"minimum": 0}), "minimum", "0 is not a VLAN id; use 1 to 4094"),
        (json!({"minimum": i64::MIN}), "minimum", "not a VLAN id"),
        (json!({"maximum": 4095}), "maximum", "4095 is not a VLAN id"),
        (json!({"maximum": 99}), "maximum", "below minimum 100"),
        (json!({"maximum": "200"}), "maximum", "without quotes"),
        (tunnel("geneve", 16_777_215, 16_777_216), "maximum", "use 1 to 16777215"),
        (tunnel("gre", 2_147_483_647, 2_147_483_648), "maximum", "use 1 to 2147483647"),
        (tunnel("vxlan", 1, 1_000_001), "maximum", "allow=large-range"),
        (json!({"project_id": "p"}), "project_id", "add shared: false, or remove project_id"),
        (json!({"shared": false}), "project_id", "required when shared is false"),
    ] {
        let findings = check(&range("a", changes), &[]);
        assert_found(findings.faults(), &[(&format!("spec.{field}"), reason)]);
    }
}

#[test]
fn every_fault_is_reported_at_once() {
    let bad = range("a", json!({"name": "", "maximum": 4095, "shared": false}));
    let expected = [
        ("spec.name", "empty"),
        ("spec.maximum", "VLAN id"),
        ("spec.project_id", "required"),
        ("spec", "100-4095 on vlan physnet1 overlaps ns/b (100-200)"),
    ];
    assert_found(check(&bad, &[range("b", json!({}))]).faults(), &expected);
}

#[test]
fn doubtful_range_is_admitted_with_a_warning() {
    let huge = allowing("large-range", range("a", tunnel("vxlan", 1, 1_000_001)));
    for (new, field, reason) in [
        (range("a", json!({"project_id": "p", "shared": true})), "spec.project_id", "is ignored"),
        (range("a", tunnel("vxlan", 1, 100_001)), "spec.maximum", "100001 ids"),
        (huge, "spec.maximum", "1000001 ids"),
    ] {
        let findings = check(&new, &[]);
        assert_found(findings.faults(), &[]);
        assert_found(findings.warnings(), &[(field, reason)]);
    }
}

#[test]
fn case_spaces_and_prefix_are_normalised() {
    let sloppy =
        json!({"name": " understack-sr:a ", "network_type": "VXLAN", "physical_network": ""});
    let normalised = normalise::<SegmentRangeSpec>(range("a", sloppy)["spec"].take()).unwrap();
    let mut canonical = range("a", json!({"network_type": "vxlan"}))["spec"].take();
    canonical.as_object_mut().unwrap().remove("physical_network");
    assert_eq!(normalised.after, canonical);
    let expected = [
        ("spec.name", "stored as \"a\""),
        ("spec.network_type", "stored as \"vxlan\""),
        ("spec.physical_network", "dropped"),
    ];
    assert_found(normalised.findings.warnings(), &expected);
}

#[test]
fn only_other_ranges_with_the_same_ids_in_one_id_space_clash() {
    let new = range("a", json!({}));
    let others = [
        range("c", json!({"physical_network": "physnet2"})),
        range("e", json!({"minimum": 201, "maximum": 300})),
        range("a", json!({"minimum": 150})),
    ];
    assert_found(check(&new, &others).iter(), &[]);
}

#[test]
fn conflict_is_a_fault_in_one_cloud_and_a_warning_where_that_is_not_known() {
    let ready = |mut object: Value, place: &str| {
        let (cloud, scope) = place.split_once(' ').unwrap_or_default();
        let condition = json!({"type": "Ready", "status": "True", "reason": "Reconciled", "message": "", "lastTransitionTime": ""});
        if !place.is_empty() {
            object["status"] = json!({"cloud": cloud, "scope": scope, "conditions": [condition]});
        }
        object
    };
    // Ours, theirs, and the numbers of faults and warnings for the same ids and for the same name.
    for (our_place, their_place, for_ids, for_name) in [
        ("", "", (0, 1), (0, 1)),
        ("", "x p", (0, 1), (0, 1)),
        ("x p", "x p", (1, 0), (1, 0)),
        ("x p", "x q", (1, 0), (1, 0)),
        ("x p", "y p", (0, 0), (0, 0)),
    ] {
        for (namespace, secret, cloud) in
            [("other", "s", "c"), ("ns", "other", "c"), ("ns", "s", "other")]
        {
            let mut theirs = range(
                "b",
                json!({"cloudCredentialsRef": {"secretName": secret, "cloudName": cloud}}),
            );
            theirs["metadata"]["namespace"] = namespace.into();
            let ours = range("c", json!({"physical_network": "apart"}));
            let others = [ready(theirs, their_place), ready(ours, our_place)];
            let counts =
                [json!({}), json!({"name": "b", "physical_network": "physnet2"})].map(|changes| {
                    let findings = check(&range("a", changes), &others);
                    (findings.faults().count(), findings.warnings().count())
                });
            assert_eq!(
                counts,
                [for_ids, for_name],
                "{our_place}; {their_place}; {namespace}/{secret}/{cloud}"
            );
        }
    }
}

#[test]
fn exact_copy_warns_and_allow_admits_an_overlap() {
    let others = [range("b", json!({}))];
    let copy = check(&range("a", json!({"name": "b"})), &others);
    assert_found(copy.faults(), &[]);
    assert_found(copy.warnings(), &[("spec", "is a copy of ns/b")]);
    assert_found(check(&allowing("conflict", range("a", json!({}))), &others).iter(), &[]);
}

#[test]
fn field_is_immutable_once_there_is_a_resource() {
    let update = |new: &Value, old: &Value| findings_of::<SegmentRangeSpec>(new, Some(old), &[]);
    let (mut old, new) = (range("a", json!({})), range("a", json!({"physical_network": "p2"})));
    assert_found(update(&new, &old).iter(), &[]);

    old["status"] = json!({"id": "1"});
    let refusal = [("spec.physical_network", "from \"physnet1\" to \"p2\"")];
    assert_found(update(&new, &old).faults(), &refusal);
    assert_found(update(&range("a", json!({"shared": true})), &old).iter(), &[]);

    // The stored spec was edited while the webhook was off, and the resource is still on p2.
    old["status"]["immutable"] = json!({"physical_network": "p2"});
    assert_found(update(&new, &old).iter(), &[]);
}

#[test]
fn rename_only_warns_since_a_charts_list_may_have_shifted() {
    let mut old = range("a", json!({}));
    old["status"] = json!({"id": "1"});
    let others = [range("b", json!({"physical_network": "p2"}))];
    let update =
        |changes| findings_of::<SegmentRangeSpec>(&range("a", changes), Some(&old), &others);
    let shifted = update(json!({"name": "b", "physical_network": "p2", "maximum": 300}));
    assert_found(shifted.faults(), &[]);
    let expected =
        [("spec.physical_network", "a list has shifted"), ("spec.name", "name of ns/b too")];
    assert_found(shifted.warnings(), &expected);
    let overlapping = update(json!({"name": "c", "physical_network": "p2"}));
    assert_found(overlapping.faults(), &[("spec", "overlaps ns/b")]);
}

#[test]
fn range_that_moves_or_goes_frees_only_its_own_ids() {
    let mut index = ObjectIndex::<SegmentRangeSpec>::default();
    let wide = object(&range("wide", json!({"minimum": 1, "maximum": 999})));
    let clashes =
        |index: &ObjectIndex<_>| review(&wide, None, index, &NoOtherKinds).faults().count();
    let mut moved = range("a", json!({}));
    index.track(object(&moved));
    index.track(object(&range("b", json!({"minimum": 300, "maximum": 400}))));
    assert_eq!(clashes(&index), 2);

    moved["spec"]["cloudCredentialsRef"]["cloudName"] = "other".into();
    index.track(object(&moved));
    assert_eq!(clashes(&index), 1);
    index.remove(&ObjectKey::new("ns", "b"));
    assert_eq!(clashes(&index), 0);
    index.track(object(&range("a", json!({}))));
    assert_eq!(clashes(&index), 1);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn normalise_is_idempotent(
        name in "( |\u{a0}|understack-sr:|a|\n){0,6}",
        kind in "(?i-u:vlan|vxlan|gre|geneve)",
        network in proptest::option::of("[ p]{0,3}"),
    ) {
        let changes = json!({"name": name, "network_type": kind, "physical_network": network});
        if let Some(once) = normalise::<SegmentRangeSpec>(range("a", changes)["spec"].take()) {
            prop_assert!(normalise::<SegmentRangeSpec>(once.after).is_none());
        }
    }

    #[test]
    fn index_finds_the_overlaps_that_a_scan_does(
        bounds in proptest::collection::vec((1..2000_i64, 0..11_u32, 0..2000_i64), 2..6),
    ) {
        let bounds: Vec<_> = bounds.iter().map(|(at, bits, n)| (*at, at + n % (1 << bits))).collect();
        let ranges: Vec<_> = bounds.iter().enumerate()
            .map(|(i, (min, max))| range(&format!("r{i}"), json!({"minimum": min, "maximum": max})))
            .collect();
        let scanned = bounds[1..].iter().filter(|s| s.0 <= bounds[0].1 && bounds[0].0 <= s.1).count();
        prop_assert_eq!(check(&ranges[0], &ranges).faults().count(), scanned);
    }
}
