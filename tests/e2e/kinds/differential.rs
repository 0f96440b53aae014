//! Admission against the real services' own verdicts on boundary cases: what is admitted, the
//! service accepts, and what it accepts is admitted unless refused on purpose.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::cloud::verdicts::{KINDS, cases, spec_of};
use openstack_sync_tests::*;

/// Cases that the service accepts and we refuse, each with the words that must say why.
const DELIBERATE: &[(&str, &str)] = &[
    ("name is a dot", "a URL takes it"),
    ("name is two dots", "a URL takes it"),
    ("name is a UUID", "takes it for a UUID"),
    ("name is an upper-case UUID", "takes it for a UUID"),
    ("name is 32 hex digits", "takes it for a UUID"),
    ("public with an owner", "cannot own a public runbook"),
    ("step of 256", "the limit is 255"),
    ("order is a string of digits", "must be of type integer"),
    ("order 2^31", "use 0 to 2147483647"),
    ("network_segment_range: name of 255", "the limit is 241"),
    ("flavor: description of 1024", "the markers take the rest"),
    ("subnetpool: description of 255", "the markers take the rest"),
    ("shared unset with a project", "add shared: false"),
    ("name empty", "is empty"),
    ("name missing", "Required value"),
    ("name with a trailing newline", "newline"),
    ("physical network empty on vlan", "required for vlan"),
    ("vlan bounds as strings", "must be of type integer"),
    ("deploy_template: name with a trailing newline", "is not a trait"),
    ("priority 2^31", "use 0 to 2147483647"),
    ("subnetpool: name of 256", "the limit is 255"),
    ("gre to 2^31", "use 1 to 2147483647"),
    ("gre to 2^32-1", "use 1 to 2147483647"),
];

fn assert_admission_agrees(kind: &str) {
    let fixture = KINDS.iter().find(|(name, _)| *name == kind).unwrap().1;
    let world = World::new();
    // Nearly every case of a runbook has a name that is no trait.
    if kind == "runbook" && world.lacks(Feature::RunbookTraits) {
        return;
    }
    let Some(objects) = world.offered(fixture) else { return };
    let _webhook = world.webhook();
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    let cases = cases(kind);
    assert!(cases.len() >= 10);
    for (number, case) in cases.iter().enumerate() {
        let (name, title) = (format!("case-{number}"), text(case, "/case"));
        let Some(spec) = spec_of(case, objects) else { continue };
        let accepted =
            case["accepted"].as_bool().unwrap_or_else(|| is_accepted_by_service(objects, case));
        let deliberate = [format!("{kind}: {title}"), title.into()]
            .iter()
            .find_map(|key| DELIBERATE.iter().find(|(t, _)| t == key));
        // An older release may accept what the newest refuses, and admission cannot tell them apart.
        let of_newest = case["refusal"].as_str().filter(|_| !LAB.release.is_empty());
        let reason =
            deliberate.map(|(_, reason)| *reason).or(case["deliberate"].as_str()).or(of_newest);

        // The cache may still hold the last case, which had the same name.
        let is_settled = |answer: &Answer| !answer.text.contains("allow=conflict");
        let answer = until(
            "the last case to leave the cache",
            || objects.try_create(&name, &spec),
            is_settled,
        );
        if answer.is_ok() {
            assert!(reason.is_none(), "{title}: admitted, though it is to be refused");
            // Admission only warns of it, since it cannot know the database.
            let is_unstorable = LAB.has_mariadb && !accepted && title.contains("emoji");
            let expected = case["reason"].as_str().or(is_unstorable.then_some("Invalid"));
            let status = objects.wait_for_status(&name, expected.unwrap_or("Reconciled"));
            let id = expected.is_none().then(|| text(&status, "/id").to_owned());
            objects.delete(&name);
            objects.gone(&name);
            assert_eq!(id.and_then(|id| objects.resource(&id)), None, "{title}");
        } else if accepted {
            let reason = reason
                .unwrap_or_else(|| panic!("{title}: the service accepts it: {}", answer.text));
            assert_contains(&answer.refusal(), reason);
        } else {
            let expected = case["refusal"].as_str().unwrap_or_else(|| {
                panic!(
                    "{title}: the case lacks a \"refusal\" with the field and reason of {}",
                    answer.text
                )
            });
            assert_contains(&answer.refusal(), expected);
        }
    }
}

/// Sends a case's request to the service, and removes what that created.
fn is_accepted_by_service(objects: Objects, case: &Value) -> bool {
    let answer = objects.try_post(case["body"].clone());
    if !answer.is_ok() {
        return false;
    }
    let id = Objects::id_of(&objects.unwrapped(answer.json()));
    let put_traits =
        || Ironic.call("PUT", &format!("runbooks/{id}/traits"), json!({"traits": case["traits"]}));
    let accepted = case["traits"].is_null() || put_traits().is_ok();
    objects.remove(&id).ok();
    accepted
}

/// Makes a test for each kind, from its name among the cases.
macro_rules! tests {
    ($($test:ident: $kind:literal,)*) => {
        $(
            #[test]
            fn $test() {
                assert_admission_agrees($kind);
            }
        )*

        #[test]
        fn every_kind_of_resource_has_cases_and_a_test() {
            assert_eq!(KINDS.iter().map(|(name, _)| *name).collect::<Vec<_>>(), [$($kind),*]);
            let mut listed = fixtures::names(KINDS.iter().map(|(_, fixture)| *fixture));
            listed.dedup();
            assert_eq!(listed, fixtures::names([fixtures::RESOURCES, fixtures::ENROLMENT].concat()));
        }
    };
}

tests! {
    runbooks: "runbook",
    deploy_templates: "deploy_template",
    segment_ranges: "network_segment_range",
    router_flavors: "flavor",
    subnet_pools: "subnetpool",
    inspection_rules: "inspection_rule",
    nodes: "node",
    ports: "port",
}
