//! What is particular to router flavors.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::Flavors;
use openstack_sync_tests::*;

fn bound(flavors: Objects, id: &str) -> Value {
    flavors.resource(id).unwrap()["service_profiles"].take()
}

#[test]
fn flavors_created_together_share_a_profile_that_goes_with_the_last() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let mut clouds = world.clouds();
    clouds["again"] = clouds["admin"].clone();
    world.set_clouds(clouds);
    let names = ["a", "b", "c", "d"];
    for (n, name) in (1..).zip(names) {
        flavors.create(
            name,
            &flavors.spec_with(n, Objects::using(["admin", "again"][n as usize % 2])),
        );
    }
    let _reconciler = flavors.reconciler(&["--resync=1h"]);
    let ids = names.map(|name| flavors.ready(name));
    let [profile] = &Flavors::profiles(&world)[..] else { panic!("not one profile") };
    assert!(ids.iter().all(|id| bound(flavors, id) == json!([profile["id"]])));

    for (name, left) in names.into_iter().zip([1, 1, 1, 0]) {
        flavors.delete(name);
        flavors.gone(name);
        assert_eq!(Flavors::profiles(&world).len(), left);
    }
}

#[test]
fn changed_profile_is_bound_before_the_old_one_is_unbound() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(&["--resync=1h"]);
    let id = flavors.sync("a", &flavors.spec(1));
    world.neutron.take_writes();
    let described = merged(Flavors::profile(&world, 0), json!({"description": "new"}));
    flavors.edit("a", json!({"service_profiles": [described]}));
    flavors.ready("a");
    // Create, mark with its id, bind, unbind, delete.
    assert_eq!(world.neutron.take_writes(), ["POST", "PUT", "POST", "DELETE", "DELETE"]);
    let [profile] = &Flavors::profiles(&world)[..] else { panic!("not one profile") };
    assert_eq!(
        (bound(flavors, &id), &profile["description"]),
        (json!([profile["id"]]), &json!("new"))
    );
}

#[test]
fn other_peoples_profile_is_used_while_it_fits_and_never_deleted() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let wanted = Flavors::profile(&world, 0);
    let theirs = json!({"driver": wanted["driver"], "metainfo": wanted["meta_info"].to_string()});
    let theirs =
        Neutron.post("service_profiles", json!({"service_profile": theirs}))["service_profile"]
            .take();
    let id = flavors.by_hand(1, "");
    Neutron.post(
        &format!("flavors/{id}/service_profiles"),
        json!({"service_profile": {"id": theirs["id"]}}),
    );

    let _reconciler = flavors.reconciler(&[]);
    flavors.sync("a", &flavors.spec_with(1, json!({"deletionPolicy": "Delete"})));
    assert_eq!(bound(flavors, &id), json!([theirs["id"]]));
    flavors.edit("a", flavors.variant(1, 1));
    flavors.ready("a");
    flavors.wait_for_resyncs();
    flavors.delete("a");
    flavors.gone("a");
    assert_eq!(Flavors::profiles(&world), [theirs]);
}

#[test]
fn flavor_that_a_router_uses_keeps_all_its_profiles() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let reconciler = flavors.reconciler(&[]);
    let profiles = [0, 1].map(|variant| Flavors::profile(&world, variant));
    let id = flavors.sync("a", &flavors.spec_with(1, json!({"service_profiles": profiles})));
    let router = Neutron.post("routers", json!({"router": {"flavor_id": id}}));
    flavors.delete("a");
    flavors.wait_for_message("a", "InUse", "FlavorInUse");
    reconciler.expect_metric("prune_total", &[flavors.label(), "blocked"], 1);
    assert_eq!(bound(flavors, &id).as_array().unwrap().len(), 2);

    Neutron.delete(&format!("routers/{}", text(&router, "/router/id"))).ok();
    flavors.gone("a");
    assert_eq!(Flavors::profiles(&world).len(), 0);
}

#[test]
fn unknown_driver_is_named_and_the_old_profile_stays() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(&[]);
    let id = flavors.sync("a", &flavors.spec(1));
    let before = bound(flavors, &id);
    flavors.edit("a", json!({"service_profiles": [{"driver": "no.such.Driver"}]}));
    flavors.wait_for_message(
        "a",
        "Invalid",
        "\"no.such.Driver\"; correct it, or add it under [service_providers]",
    );
    assert_eq!(bound(flavors, &id), before);
}

#[test]
fn copy_of_our_profile_is_never_deleted_and_one_of_the_first_release_is() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(&[]);
    let id = flavors.sync("a", &flavors.spec(1));
    let ours = Flavors::profiles(&world).remove(0);
    let mut unbound: Value = text(&ours, "/metainfo").parse().unwrap();
    unbound["_openstack_sync"] = format!("[openstack-sync/v1 {}]", world.name).into();
    let create = |metainfo: &Value| {
        let profile = json!({"service_profile": {"driver": ours["driver"], "metainfo": metainfo}});
        Neutron.post("service_profiles", profile)["service_profile"]["id"].take()
    };
    let unbound = json!(unbound.to_string());
    let mut copies = vec![create(&ours["metainfo"]), create(&unbound)];
    let old = json!({"service_profile": {"id": create(&unbound)}});
    // A profile of the first release is older than the reconciler's listing, and so must this be.
    flavors.wait_for_resyncs();
    flavors.annotate("a", "paused", "true");
    flavors.wait_for_reason("a", "Paused");
    Neutron.post(&format!("flavors/{id}/service_profiles"), old);
    flavors.delete("a");
    flavors.annotate("a", "paused", "false");
    flavors.gone("a");
    let mut left: Vec<_> = Flavors::profiles(&world).iter().map(|it| it["id"].clone()).collect();
    copies.sort_by_key(Value::to_string);
    left.sort_by_key(Value::to_string);
    assert_eq!(left, copies);
}
