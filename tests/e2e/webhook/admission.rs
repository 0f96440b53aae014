//! The webhook, as the API server and other clients meet it.

use std::io::{Read, Write};

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{Ranges, Runbooks};
use openstack_sync_tests::*;

#[test]
fn every_fault_is_reported_at_once() {
    let world = World::new();
    let (webhook, ranges) = (world.webhook(), world.of(&Ranges));
    let bad = json!({"name": "n".repeat(242), "network_type": "vlan", "physical_network": "p".repeat(65),
        "minimum": 1, "maximum": 4095});
    let refusal = ranges.try_create("rack-7", &ranges.spec_with(1, bad)).refusal();
    assert_contains(&refusal, "NeutronSegmentRange \"rack-7\" is invalid:\n  spec.name: ");
    assert_contains(&refusal, "has 242 characters; the limit is 241, because Neutron allows 255");
    assert_contains(&refusal, "has 65 characters; the limit is 64");
    assert_contains(&refusal, "\n  spec.maximum: 4095 is not a VLAN id; use 1 to 4094");
    assert!(
        webhook.metric("admission_total", &[ranges.label(), "validate", "denied"]) >= Some(1.0)
    );
    webhook.expect_metric("admission_total", &["IronicRunbook", "denied"], 0);
    webhook.stop();
}

#[test]
fn sloppy_spec_is_stored_canonically_and_a_canonical_one_as_it_is() {
    let world = World::new();
    let (_webhook, ranges) = (world.webhook(), world.of(&Ranges));
    let name = format!(" understack-sr:{}-1", world.name);
    let sloppy =
        ranges.spec_with(1, json!({"name": name, "network_type": "VxLAN", "physical_network": ""}));
    let answer = ranges.dry_run("a", &sloppy);
    assert_eq!(answer.ok()["spec"], ranges.spec(1));
    assert_contains(&answer.warnings(), r#"spec.network_type: \"VxLAN\" is stored as \"vxlan\""#);

    let answer = ranges.dry_run("a", &ranges.spec(1));
    assert_eq!((answer.ok()["spec"].take(), answer.warnings()), (ranges.spec(1), String::new()));
}

#[test]
fn overlap_and_duplicate_name_are_refused_while_the_other_object_lives() {
    let world = World::new();
    let (ranges, runbooks) = (world.of(&Ranges), world.of(&Runbooks));
    ranges.create("before", &ranges.spec(1));
    let _webhook = world.webhook();
    let overlapping = ranges.spec_with(1, json!({"name": "other"}));
    assert_contains(
        &ranges.dry_run("b", &overlapping).refusal(),
        &format!("overlaps {}/before", world.name),
    );
    assert_contains(&ranges.dry_run("copy", &ranges.spec(1)).warnings(), "is a copy of");

    let named = |name| runbooks.spec_with(1, json!({"runbookName": name}));
    runbooks.create("after", &named("wipe"));
    let upper_case = named("WIPE");
    until(
        "a refusal",
        || runbooks.dry_run("b", &upper_case),
        |answer| answer.text.contains("is taken by"),
    );

    Kubernetes
        .call("PATCH", &ranges.path("before"), json!({"metadata": {"finalizers": ["a.test/b"]}}))
        .ok();
    ranges.delete("before");
    until("admission", || ranges.dry_run("b", &overlapping), Answer::is_ok);
}

#[test]
fn object_that_predates_the_webhook_is_not_trapped() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    ranges.create("bad", &ranges.spec_with(1, json!({"maximum": 0})));
    let _webhook = world.webhook();
    assert_contains(&ranges.try_edit("bad", json!({"minimum": 5})).refusal(), "spec.maximum");
    Kubernetes
        .call("PATCH", &ranges.path("bad"), json!({"metadata": {"finalizers": ["a.test/b"]}}))
        .ok();
    ranges.delete("bad");
    ranges.edit("bad", json!({"deletionPolicy": "Orphan"}));
    ranges.force_delete("bad");
    ranges.gone("bad");
}

#[test]
fn oversized_deep_and_malformed_requests_are_refused() {
    let world = World::new();
    let webhook = world.webhook();
    let ca =
        reqwest::Certificate::from_pem(&std::fs::read(world.directory.join("tls.crt")).unwrap());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only(ca).build().unwrap();
    let review = |object: &str| {
        format!(
            r#"{{"request": {{"uid": "u", "operation": "CREATE", "object": {object},
                "kind": {{"group": "ironic.understack.rackspace.net", "kind": "IronicRunbook"}}}}}}"#
        )
    };
    let nested = |depth: usize| {
        review(&format!(r#"{{"a": {}{}}}"#, "[".repeat(depth - 3), "]".repeat(depth - 3)))
    };
    for route in ["mutate", "validate"] {
        let url = format!("https://{}/{route}", webhook.address("--listen"));
        for (body, status, reason) in [
            (nested(64), 200, "AdmissionReview"),
            (nested(65), 400, "nests 65 levels deep; the limit is 64"),
            ("[".repeat(1 << 20), 400, "the limit is 64"),
            (" ".repeat(8 << 20), 400, "not an AdmissionReview"),
            (" ".repeat((8 << 20) + 1), 413, "over 8 MiB"),
            (String::new(), 400, "not an AdmissionReview"),
            ("{}".into(), 400, "missing field `request`"),
            (review("null"), 400, "has no object"),
            (review("7"), 400, "not an AdmissionReview"),
        ] {
            let answer = LAB.send(client.post(&url).body(body));
            assert_eq!(answer.status, status, "{reason}");
            assert_contains(&answer.text, reason);
        }
    }

    let mut plain = std::net::TcpStream::connect(webhook.address("--listen")).unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let _ = plain.read_to_end(&mut Vec::new());
    world.wait_for_admission();
}

#[test]
fn spec_that_would_be_ready_and_wrong_is_refused() {
    let world = World::new();
    let _webhook = world.webhook();
    let (runbooks, flavors) = (world.of(&Runbooks), world.of(&fixtures::Flavors));
    let step = |step, args| json!({"steps": [{"interface": "deploy", "step": step, "order": 1, "args": args}]});
    let reference = json!({"password": {"valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}});
    let profile = json!({"driver": "a.B", "meta_info": {"vni_alloc": false}});
    for (objects, changes, reason) in [
        (world.of(&Ranges), json!({"project_id": "p"}), "add shared: false, or remove project_id"),
        (runbooks, step("hold", json!({})), "drops hold from a runbook"),
        (runbooks, json!({"extra": reference}), "cannot refer to a Secret"),
        (flavors, json!({"service_profiles": [profile]}), "vni_alloc: is the boolean false"),
    ] {
        assert_contains(&objects.dry_run("a", &objects.spec_with(1, changes)).refusal(), reason);
    }
}

#[test]
fn annotation_that_is_not_understood_is_refused() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    ranges.create("a", &ranges.spec(1));
    ranges.annotate("a", "older", "than the webhook");
    let _webhook = world.webhook();
    assert_contains(&ranges.try_annotate("a", "pause", "true").refusal(), "did you mean paused?");
    assert_contains(
        &ranges.try_annotate("a", "paused", "yes").refusal(),
        "\"yes\" is not understood",
    );
    assert_contains(&ranges.try_edit("a", ranges.variant(1, 1)).refusal(), "/older\"]: is unknown");
    ranges.annotate("a", "paused", "true");
}
