//! Adoption must not change by accident a resource that a person or another project made.

use openstack_sync_tests::Service::{Ironic, Neutron};
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges, Runbooks, Templates};
use openstack_sync_tests::*;

fn scope(world: &World, fields: Value) -> Value {
    let scope = merged(json!({"name": world.name, "ip_version": 4}), fields);
    Neutron.post("address-scopes", json!({"address_scope": scope}))["address_scope"]["id"].take()
}

#[test]
fn tenants_pool_and_private_scope_are_passed_over() {
    let world = World::new();
    let (pools, tenant) = (world.of(&Pools), json!({"project_id": "tenant"}));
    let theirs = pools.post(merged(Pools.body(&world, 1, ""), tenant.clone()));
    let (before, private) = (pools.resource(&theirs), scope(&world, tenant.clone()));
    let _reconciler = pools.reconciler(&[]);
    let ours = pools.sync("a", &pools.spec_with(1, json!({"address_scope": {"name": world.name}})));
    assert_ne!(ours, theirs);
    assert_ne!(pools.resource(&ours).unwrap()["address_scope_id"], private);
    assert_eq!(pools.resource(&theirs), before);

    // A shared scope, and a pool with the Python operator's tag, are found in any project.
    let name = format!("{}-shared", world.name);
    let shared = scope(&world, json!({"name": name, "project_id": "tenant", "shared": true}));
    let pythons = pools.post(merged(Pools.body(&world, 2, ""), tenant));
    let tags = json!({"tags": ["understack-operator-neutron-subnet-pool"]});
    Neutron.call("PUT", &format!("subnetpools/{pythons}/tags"), tags).ok();
    assert_eq!(
        pools.sync("b", &pools.spec_with(2, json!({"address_scope": {"name": name}}))),
        pythons
    );
    let other =
        pools.spec_with(3, json!({"address_scope": {"name": name}, "prefixes": ["10.3.0.0/24"]}));
    assert_eq!(pools.resource(&pools.sync("c", &other)).unwrap()["address_scope_id"], shared);
}

#[test]
fn tenants_runbook_is_adopted_only_if_the_spec_names_its_owner() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let owned = |n, extra| {
        runbooks
            .post(merged(Runbooks.body(&world, n, ""), json!({"owner": "tenant", "extra": extra})))
    };
    let (theirs, pythons) =
        (owned(1, json!({})), owned(2, json!({"_understack_runbook_operator": "managed"})));
    let _reconciler = runbooks.reconciler(&[]);
    runbooks.create("a", &runbooks.variant(1, 1));
    runbooks.wait_for_message("a", "Conflict", "belongs to project \"tenant\"");
    runbooks.edit("a", json!({"owner": "another"}));
    runbooks.wait_for_message("a", "Conflict", "belongs to project \"tenant\"");
    assert_eq!(world.ironic.take_writes(), [""; 0]);

    runbooks.edit("a", json!({"owner": "tenant"}));
    assert_eq!([runbooks.ready("a"), runbooks.sync("b", &runbooks.spec(2))], [theirs, pythons]);
}

/// Asserts that the `short` spec is a Conflict whose message lists the missing `lines`, and that
/// once they are `added`, adoption changes only the marker.
#[track_caller]
fn assert_needs(objects: Objects, id: &str, short: Value, lines: &[&str], added: Value) {
    let _reconciler = objects.reconciler(&[]);
    objects.create("a", &short);
    let message = objects.wait_for_message("a", "Conflict", &format!("add: {}", lines.join("; ")));
    assert_eq!(message.split_once("add: ").unwrap().1.split("; ").collect::<Vec<_>>(), lines);
    objects.wait_for_resyncs();
    assert_eq!(objects.proxy().take_writes(), [""; 0]);

    let visible =
        || merged(objects.contents(id), json!({"tags": null, "extra": null, "description": null}));
    let before = visible();
    objects.edit("a", added);
    assert_eq!(objects.ready("a"), id);
    objects.wait_for_resyncs();
    assert_eq!(visible(), before);
}

#[test]
fn short_spec_does_not_reset_a_pool() {
    let world = World::new();
    let (pools, scope) = (world.of(&Pools), scope(&world, json!({})));
    let fields = json!({"address_scope_id": scope, "min_prefixlen": 24, "max_prefixlen": 28, "is_default": true});
    let id = pools.post(merged(Pools.body(&world, 1, "By hand"), fields));
    let lines = [
        r#"description: "By hand""#,
        &format!(r#"address_scope: {{"id":{scope}}}"#),
        "is_default: true",
        "minimum_prefix_length: 24",
        "default_prefix_length: 25",
        "maximum_prefix_length: 28",
    ];
    let added = serde_saphyr::from_str(&lines.join("\n")).unwrap();
    assert_needs(
        pools,
        &id,
        pools.spec_with(1, json!({"default_prefix_length": null})),
        &lines,
        added,
    );
    assert_contains(&pools.marker(&id), "By hand");
}

#[test]
fn short_spec_does_not_reset_a_flavor() {
    let world = World::new();
    let (flavors, profile) = (world.of(&Flavors), Flavors::profile(&world, 0));
    let id = flavors.post(merged(Flavors.body(&world, 1, "By hand"), json!({"enabled": false})));
    let bound = json!({"driver": profile["driver"], "metainfo": profile["meta_info"].to_string()});
    let bound = Neutron.post("service_profiles", json!({"service_profile": bound}));
    let binding = json!({"service_profile": {"id": bound["service_profile"]["id"]}});
    Neutron.post(&format!("flavors/{id}/service_profiles"), binding);
    let short = flavors.spec_with(1, json!({"service_profiles": [{"driver": profile["driver"]}]}));
    let meta_info = format!("service_profiles[0].meta_info: {}", profile["meta_info"]);
    let added =
        json!({"description": "By hand", "is_enabled": false, "service_profiles": [profile]});
    assert_needs(
        flavors,
        &id,
        short,
        &[r#"description: "By hand""#, "is_enabled: false", &meta_info],
        added,
    );
}

#[test]
fn short_spec_does_not_reset_a_runbook() {
    let world = World::new();
    if world.lacks(Feature::RunbookTraits) {
        return;
    }
    let runbooks = world.of(&Runbooks);
    let fields = json!({"public": true, "disable_ramdisk": true});
    let id = runbooks.post(merged(Runbooks.body(&world, 1, ""), fields));
    Ironic.call("PUT", &format!("runbooks/{id}/traits"), json!({"traits": ["CUSTOM_A"]})).ok();
    let lines = [r#"traits: ["CUSTOM_A"]"#, "disableRamdisk: true", "public: true"];
    let added = serde_saphyr::from_str(&lines.join("\n")).unwrap();
    assert_needs(runbooks, &id, runbooks.spec_with(1, json!({"traits": null})), &lines, added);
}

#[test]
fn short_spec_does_not_reset_a_template() {
    let world = World::new();
    let templates = world.of(&Templates);
    let (id, mut short) = (templates.by_hand(1, ""), templates.spec(1));
    short["steps"][0]["args"].take();
    assert_needs(
        templates,
        &id,
        short,
        &["steps[0].args, as Ironic shows them"],
        templates.spec(1),
    );
}

#[test]
fn description_is_whole_or_refused() {
    let world = World::new();
    let (pools, ranges, long) = (world.of(&Pools), world.of(&Ranges), "d".repeat(240));
    let _reconciler = world.reconciler(&[]);
    pools.create("stored", &pools.spec_with(1, json!({"description": long})));
    pools.wait_for_message("stored", "Invalid", "has 240 characters; the limit is 208");
    let range = ranges.by_hand(1, &long);
    ranges.create("a", &ranges.spec(1));
    ranges.wait_for_message(
        "a",
        "Conflict",
        "has 240 characters, and the limit beside the marker is 213",
    );
    assert_eq!(ranges.marker(&range), long);

    pools.edit("stored", json!({"description": long[..208]}));
    let id = pools.ready("stored");
    assert_eq!(
        pools.marker(&id),
        format!("{} {}", &long[..208], pools.marker_for("stored", "created"))
    );
    pools.expect_no_writes();
    let _webhook = world.webhook();
    let refusal =
        pools.try_create("new", &pools.spec_with(2, json!({"description": long}))).refusal();
    assert_contains(&refusal, "has 240 characters; the limit is 184");
    pools.delete("stored");
    pools.gone("stored");
    assert_eq!(pools.resource(&id), None);
}
