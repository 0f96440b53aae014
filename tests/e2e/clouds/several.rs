//! Conflicts between objects whose credentials may or may not lead to one cloud.

use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

fn using(secret: &str) -> Value {
    json!({"cloudCredentialsRef": {"secretName": secret, "cloudName": "admin"}})
}

/// A range with the ids of the first.
fn overlapping(ranges: Objects, secret: &str) -> Value {
    merged(ranges.spec_with(1, using(secret)), json!({"name": format!("{}-b", ranges.world.name)}))
}

#[test]
fn webhook_warns_until_it_knows_that_two_secrets_lead_to_one_cloud() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    world.set_secret(
        "second",
        json!({"clouds.yaml": json!({"clouds": world.clouds()}).to_string()}),
    );
    let (_webhook, _reconciler) = (world.webhook(), ranges.reconciler(&[]));
    ranges.sync("a", &ranges.spec(1));
    let manifest = ranges.manifest("b", &overlapping(ranges, "second"));
    let try_it = || {
        Service::Kubernetes.call(
            "POST",
            &format!("{}?dryRun=All", ranges.path("")),
            manifest.clone(),
        )
    };
    until_contains(|| try_it().warnings(), "a conflict if both are for one cloud");
    assert!(try_it().is_ok());

    ranges.sync("c", &ranges.spec_with(2, using("second")));
    assert_contains(&until("a refusal", try_it, |it| !it.is_ok()).refusal(), "overlaps");
}

#[test]
fn plan_logs_in_to_tell_whether_two_secrets_overlap() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let manifests = [
        ranges.manifest("a", &ranges.spec(1)),
        ranges.manifest("b", &overlapping(ranges, "second")),
    ];
    // The catalog does not have this region, so the endpoint counts as another cloud.
    let elsewhere = merged(world.clouds()["admin"].take(), json!({"region_name": "Elsewhere"}));
    let clouds = json!({"clouds": merged(world.clouds(), json!({"elsewhere": elsewhere}))});
    std::fs::write(world.directory.join("regions.yaml"), clouds.to_string()).unwrap();
    for (entries, second) in [
        ("admin", "conflict"),
        ("admin,second=manager", "conflict"),
        ("admin,second=elsewhere", "create"),
        (&format!("clouds=admin,{}/second=elsewhere", world.name), "create"),
        ("clouds=admin", "error"),
        ("clouds=manager,second=admin", "conflict"),
    ] {
        let args = format!("plan in.yaml -n {} --format json --os-cloud {entries}", world.name);
        let (_, printed, errors) = cli(&world, &args, &list(&manifests));
        let mut items = printed.parse::<Value>().expect(&errors)["items"].take();
        items.as_array_mut().unwrap().sort_by_key(|it| it["object"].to_string());
        assert_eq!(
            [&items[0]["action"], &items[1]["action"]],
            ["create", second],
            "{entries}: {items:#}"
        );
    }
}

#[test]
fn object_whose_entry_lacks_the_service_is_not_planned_in_another_cloud() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let bifrost = json!({"auth_type": "none", "baremetal_endpoint_override": lab::variable("LAB_STANDALONE_URL")});
    let clouds = json!({"clouds": merged(world.clouds(), json!({"bifrost": bifrost}))});
    std::fs::write(world.directory.join("regions.yaml"), clouds.to_string()).unwrap();
    let manifest = ranges.manifest("a", &ranges.spec_with(1, Objects::using("bifrost")));
    let args = format!("plan in.yaml -n {} --os-cloud admin,bifrost", world.name);
    assert_contains(
        &cli(&world, &args, &list(&[manifest])).1,
        "this entry of clouds.yaml has no Neutron",
    );
}
