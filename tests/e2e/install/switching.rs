//! Taking over from the Python operator, with a way back.

use openstack_sync_common::model::FINALIZER;
use openstack_sync_tests::Service::{Ironic, Kubernetes, Neutron};
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges, Runbooks};
use openstack_sync_tests::*;

fn python_markers(what: &str, source: &str) -> Value {
    json!({
        format!("_understack_{what}_operator"): "managed",
        format!("_understack_{what}_marker_version"): "v1",
        format!("_understack_{what}_source"): source,
    })
}

/// Fills the cloud as the Python operator leaves it. Gives each resource's kind, number and id,
/// and the text by which that operator knows it.
fn fill(world: &World) -> Vec<(Objects<'_>, u32, String, &'static str)> {
    let (ranges, flavors, pools) = (world.of(&Ranges), world.of(&Flavors), world.of(&Pools));
    let runbook = world.offered(&Runbooks).map(|runbooks| {
        let extra = json!({"extra": python_markers("runbook", "IronicRunbook")});
        let id = runbooks.post(merged(Runbooks.body(world, 1, ""), extra));
        if Feature::RunbookTraits.is_offered() {
            Ironic
                .call("PUT", &format!("runbooks/{id}/traits"), json!({"traits": ["CUSTOM_A"]}))
                .ok();
        }
        (runbooks, 1, id, r#""_understack_runbook_operator":"managed""#)
    });

    let prefixed = ranges.post(merged(
        Ranges.body(world, 1, ""),
        json!({"name": format!("understack-sr:{}-1", world.name)}),
    ));

    let flavor = flavors.by_hand(1, "[understack-router-flavor-operator]");
    let wanted = Flavors::profile(world, 0);
    let meta_info =
        merged(wanted["meta_info"].clone(), python_markers("router_flavor", "NeutronRouterFlavor"));
    let profile =
        json!({"service_profile": {"driver": wanted["driver"], "metainfo": meta_info.to_string()}});
    let profile = Neutron.post("service_profiles", profile)["service_profile"]["id"].take();
    Neutron.post(
        &format!("flavors/{flavor}/service_profiles"),
        json!({"service_profile": {"id": profile}}),
    );

    let pool = pools.by_hand(1, "");
    let tags = json!({"tags": ["ours", "understack-operator-neutron-subnet-pool"]});
    Neutron.call("PUT", &format!("subnetpools/{pool}/tags"), tags).ok();
    let in_neutron = [
        (ranges, 1, prefixed, r#""name":"understack-sr:w"#),
        (ranges, 2, ranges.by_hand(2, ""), r#""name":"w"#),
        (flavors, 1, flavor, "[understack-router-flavor-operator]"),
        (pools, 1, pool, "understack-operator-neutron-subnet-pool"),
    ];
    runbook.into_iter().chain(in_neutron).collect()
}

#[test]
fn everything_is_adopted_in_place_and_keeps_the_python_markers() {
    let world = World::new();
    let resources = fill(&world);
    let profiles = Flavors::profiles(&world);
    for (objects, n, ..) in &resources {
        let mut object = objects.manifest(&format!("o{n}"), &objects.spec(*n));
        object["metadata"]["finalizers"] = json!([FINALIZER]);
        Kubernetes.post(&objects.path(""), object);
        let ready = json!({"type": "Ready", "status": "True", "reason": "Reconciled", "message": "Successfully reconciled",
            "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let status =
            json!({"syncStatus": "Synced", "observedGeneration": 1, "conditions": [ready]});
        Kubernetes
            .call("PATCH", &objects.path(&format!("o{n}/status")), json!({"status": status}))
            .ok();
    }

    let reconciler = world.reconciler(&["--prune-orphans"]);
    reconciler.expect_metric("resources", &["Reconciled"], resources.len() as u32);
    for (objects, n, id, marker) in &resources {
        let status = until(
            "our status",
            || objects.wait_for_status(&format!("o{n}"), "Reconciled"),
            |status| status["id"] == *id,
        );
        assert_eq!(status["conditions"][0]["lastTransitionTime"], "2026-01-01T00:00:00Z");
        assert_contains(&objects.resource(id).unwrap().to_string(), marker);
    }
    world.of(&Flavors).wait_for_resyncs();
    assert_eq!(
        (world.ironic.take_writes(), world.neutron.take_writes()),
        (vec!["PATCH".to_owned(); resources.len() - 4], vec!["PUT".to_owned(); 4])
    );
    assert_eq!(Flavors::profiles(&world), profiles);

    // New resources must get the Python operator's markers too, in case the site switches back.
    for (objects, _, _, marker) in resources.iter().filter(|(_, n, ..)| *n == 1) {
        let id = objects.sync("new", &objects.variant(3, 1));
        assert_contains(&objects.resource(&id).unwrap().to_string(), marker);
    }
    let is_pythons = |profile: &Value| {
        text(profile, "/metainfo").contains(r#""_understack_router_flavor_operator":"managed""#)
    };
    assert_eq!(Flavors::profiles(&world).iter().filter(|profile| is_pythons(profile)).count(), 2);
}
