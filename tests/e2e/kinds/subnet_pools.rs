//! What is particular to subnet pools.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::Pools;
use openstack_sync_tests::*;

#[test]
fn addresses_are_added_and_never_taken_out() {
    let world = World::new();
    let pools = world.of(&Pools);
    let (_webhook, _reconciler) = (world.webhook(), pools.reconciler(&[]));
    let id = pools.sync("a", &pools.spec(1));
    let answer = pools.try_edit("a", json!({"prefixes": ["10.0.0.0/24", "10.0.1.7/24"]}));
    assert_contains(&answer.warnings(), r#"is stored as \"10.0.1.0/24\""#);
    assert_eq!(
        pools.wait_for_status("a", "Reconciled")["prefixes"],
        json!([{"cidr": "10.0.0.0/24"}, {"cidr": "10.0.1.0/24"}])
    );
    assert_eq!(pools.resource(&id).unwrap()["prefixes"], json!(["10.0.0.0/23"]));
    assert_contains(
        &pools.try_edit("a", json!({"prefixes": ["10.0.0.0/24"]})).refusal(),
        "drops addresses",
    );

    pools.edit_resource(&id, json!({"prefixes": ["10.0.0.0/23", "10.9.0.0/24"]}));
    pools.wait_for_message("a", "Reconciled", "more addresses in 10.9.0.0/24");
    pools.expect_no_writes();
}

#[test]
fn scope_is_created_once_and_never_deleted() {
    let world = World::new();
    let pools = world.of(&Pools);
    let scoped = |n, scope| {
        pools.spec_with(
            n,
            json!({"prefixes": [format!("10.{n}.0.0/24")], "shared": true, "address_scope": scope}),
        )
    };
    pools.create("a", &scoped(1, json!({"name": world.name})));
    pools.create("b", &scoped(2, json!({"name": world.name})));
    let _reconciler = pools.reconciler(&["--resync=1h"]);
    let scope_of = |name| pools.resource(&pools.ready(name)).unwrap()["address_scope_id"].take();
    let scope = scope_of("a");
    pools.create("c", &scoped(3, json!({"id": text(&scope, "").to_uppercase()})));
    assert_eq!([scope_of("b"), scope_of("c")], [scope.clone(), scope]);

    pools.create("missing", &scoped(4, json!({"name": "nowhere", "create": false})));
    pools.wait_for_message("missing", "Invalid", "there is no IPv4 scope \"nowhere\"");
    pools.create(
        "clash",
        &merged(scoped(1, json!({"name": world.name})), json!({"name": pools.spec(5)["name"]})),
    );
    pools.wait_for_message("clash", "Conflict", "AddressScopePrefixConflict");
    pools.edit("c", json!({"address_scope": null}));
    assert_eq!(scope_of("c"), Value::Null);
    for name in ["a", "b", "c"] {
        pools.delete(name);
        pools.gone(name);
    }
    let scopes = Neutron.get(&format!("address-scopes?name={}", world.name));
    assert_eq!(scopes["address_scopes"].as_array().unwrap().len(), 1);
}

#[test]
fn other_peoples_tags_survive() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&[]);
    let many: Vec<_> = (0..48).map(|n| format!("a/{n}.é")).collect();
    let id = pools.sync("a", &pools.spec_with(1, json!({"tags": many})));
    Neutron.call("PUT", &format!("subnetpools/{id}/tags/theirs"), Value::Null).ok();
    let one_more = [&many[..], &["one more".into()]].concat();
    pools.edit("a", json!({"tags": one_more}));
    pools.wait_for_message("a", "Invalid", "would have 51 tags");
    pools.edit("a", json!({"tags": many[1..]}));
    pools.ready("a");
    let tags = pools.resource(&id).unwrap()["tags"].as_array().unwrap().clone();
    assert!(
        tags.len() == 49 && tags.contains(&json!("theirs")) && !tags.contains(&json!(many[0])),
        "{tags:?}"
    );
    pools.expect_no_writes();
}

#[test]
fn namesake_in_another_project_is_left_alone() {
    let world = World::new();
    let pools = world.of(&Pools);
    let theirs = pools.post(merged(Pools.body(&world, 1, ""), json!({"project_id": "theirs"})));
    let _reconciler = pools.reconciler(&[]);
    assert_ne!(pools.sync("a", &pools.spec_with(1, json!({"project_id": "ours"}))), theirs);
    assert_eq!(pools.marker(&theirs), "");
}

#[test]
fn pool_with_a_subnet_is_in_use() {
    let world = World::new();
    let pools = world.of(&Pools);
    let reconciler = pools.reconciler(&[]);
    let id = pools.sync("a", &pools.spec(1));
    let network = Neutron.post("networks", json!({"network": {}}))["network"]["id"].take();
    Neutron.post(
        "subnets",
        json!({"subnet": {"network_id": network, "subnetpool_id": id, "ip_version": 4}}),
    );
    pools.delete("a");
    pools.wait_for_message("a", "InUse", "SubnetPoolDeleteError");
    reconciler.expect_metric("prune_total", &[pools.label(), "blocked"], 1);
    Neutron.delete(&format!("networks/{}", text(&network, ""))).ok();
    pools.gone("a");
}

#[test]
fn other_name_with_other_addresses_is_no_rename() {
    let world = World::new();
    let pools = world.of(&Pools);
    let (_webhook, _reconciler) = (world.webhook(), pools.reconciler(&[]));
    let id = pools.sync("a", &pools.spec(1));
    let before = pools.resource(&id);
    let answer = pools.try_edit("a", pools.spec_with(2, json!({"prefixes": ["10.9.0.0/24"]})));
    assert_contains(&answer.warnings(), "a rename cannot carry out");
    pools.wait_for_message("a", "Conflict", "another name and other addresses");
    assert_eq!(pools.resource(&id), before);
}

#[test]
fn list_shifts_across_credentials_that_do_not_see_each_others_pools() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&["--prune-delay=1h"]);
    let tenants = pools.spec_with(1, Objects::using("manager"));
    let ids = [pools.sync("o0", &tenants), pools.sync("o1", &pools.spec(2))];
    pools.edit("o0", pools.spec(3));
    pools.edit("o1", tenants);
    pools.create("o2", &pools.spec(2));
    until("all to move", || [pools.ready("o1"), pools.ready("o2")], |now| *now == ids);
    assert!(!ids.contains(&pools.ready("o0")));
}

#[test]
fn pool_left_behind_without_a_binding_is_counted_as_an_orphan() {
    let world = World::new();
    let pools = world.of(&Pools);
    let reconciler = pools.reconciler(&["--prune-orphans", "--prune-delay=1h"]);
    let left = pools.sync("o0", &pools.spec_with(1, json!({"description": "d".repeat(205)})));
    let next = pools.sync("o1", &pools.spec(2));
    pools.edit("o0", pools.spec_with(2, json!({"description": ""})));
    pools.delete("o1");
    assert_eq!(pools.ready("o0"), next);
    reconciler.expect_metric("orphans", &[pools.label()], 1);
    pools.wait_for_resyncs();
    assert!(pools.resource(&left).is_some());
}
