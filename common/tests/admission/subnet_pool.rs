use openstack_sync_common::admission::normalise;
use openstack_sync_common::kinds::subnet_pool::SubnetPoolSpec;
use proptest::prelude::*;

use super::*;

fn pool(changes: Value) -> Value {
    manifest("a", json!({"name": "a", "prefixes": ["10.0.0.0/24"]}), changes)
}

fn nautobot(url: &str, id: &str) -> Value {
    let token = json!({"secretName": "s", "key": "k"});
    json!({"prefixes": null, "nautobot": {"url": url, "tokenSecretRef": token, "prefix_refs": [{"id": id}]}})
}

const ID: &str = "0B5E55ED-0000-4000-8000-00000000000a";

#[test]
fn bad_field_is_refused_with_its_reason() {
    for (changes, field, reason) in [
        (json!({"prefixes": null}), "prefixes", "or a nautobot block"),
        (
            json!({"nautobot": nautobot("http://n", ID)["nautobot"]}),
            "prefixes",
            "excludes nautobot",
        ),
        (json!({"prefixes": ["10.0.0.0/24", "fd00::/48"]}), "prefixes[1]", "another IP version"),
        (json!({"prefixes": ["10.0.01.0/24"]}), "prefixes[0]", "is not a CIDR"),
        (json!({"prefixes": ["10.0.0.0/+8"]}), "prefixes[0]", "is not a CIDR"),
        (json!({"minimum_prefix_length": 33}), "minimum_prefix_length", "use 0 to 32"),
        (
            json!({"default_prefix_length": 7}),
            "default_prefix_length",
            "the unset minimum_prefix_length, which is 8",
        ),
        (
            json!({"default_prefix_length": 29, "maximum_prefix_length": 28}),
            "maximum_prefix_length",
            "28 is below",
        ),
        (json!({"address_scope": {}}), "address_scope", "exactly one"),
        (
            json!({"shared": true, "address_scope": {"name": "s", "shared": false}}),
            "address_scope.shared",
            "only in a shared",
        ),
        (json!({"tags": vec!["t"; 50]}), "tags", "the limit is 49"),
        (json!({"tags": ["Prod", "prod"]}), "tags[1]", "one tag to MySQL"),
        (json!({"tags": ["e", "x", "é "]}), "tags[2]", "one tag to MySQL"),
        (
            json!({"tags": ["UnderStack-operator-neutron-subnet-pool"]}),
            "tags[0]",
            "one tag to MySQL",
        ),
        (nautobot("ftp://n", ID), "nautobot.url", "http or https"),
        (nautobot("http://n", "7"), "nautobot.prefix_refs[0].id", "not a UUID"),
    ] {
        let findings = findings_of::<SubnetPoolSpec>(&pool(changes), None, &[]);
        assert_found(findings.faults(), &[(&format!("spec.{field}"), reason)]);
    }
}

#[test]
fn host_bits_are_cleared_and_repeats_dropped() {
    let sloppy =
        pool(json!({"prefixes": ["FD00:0::5/48", "fd00::/48", "fd01::/48"]}))["spec"].take();
    let normalised = normalise::<SubnetPoolSpec>(sloppy).unwrap();
    assert_eq!(normalised.after["prefixes"], json!(["fd00::/48", "fd01::/48"]));
    let expected =
        [("spec.prefixes[0]", "stored as \"fd00::/48\""), ("spec.prefixes[1]", "repeats")];
    assert_found(normalised.findings.warnings(), &expected);
}

#[test]
fn text_that_only_some_databases_hold_gets_a_warning() {
    let changes = json!({"description": "fast 🚀", "tags": ["é", "🚀"]});
    let findings = findings_of::<SubnetPoolSpec>(&pool(changes), None, &[]);
    assert_found(findings.faults(), &[]);
    assert_found(
        findings.warnings(),
        &[("spec.tags[1]", "utf8mb3"), ("spec.description", "utf8mb3")],
    );
}

#[test]
fn synced_addresses_cannot_be_dropped() {
    let mut old = pool(json!({"prefixes": ["10.0.0.0/24", "10.9.0.0/24"], "shared": true}));
    old["status"] = json!({"id": "1", "prefixes": [{"cidr": "10.0.0.0/24"}]});
    let update = |changes| findings_of::<SubnetPoolSpec>(&pool(changes), Some(&old), &[]);
    assert_found(
        update(json!({"prefixes": ["10.0.0.0/25"]})).faults(),
        &[("spec.prefixes", "of 10.0.0.0/24")],
    );
    assert_found(update(json!({"shared": false})).faults(), &[("spec.shared", "cannot change")]);
    for fine in
        [json!({}), json!({"prefixes": ["10.0.0.0/25", "10.0.0.128/25"]}), nautobot("http://n", ID)]
    {
        assert_found(update(fine).iter(), &[]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn normalise_is_idempotent(prefixes in proptest::collection::vec("(10.0.0.[0-3]|[fF]d::[0-3])/(8|31|99)", 0..5)) {
        if let Some(once) = normalise::<SubnetPoolSpec>(pool(json!({"prefixes": prefixes}))["spec"].take()) {
            prop_assert!(normalise::<SubnetPoolSpec>(once.after).is_none());
        }
    }
}
