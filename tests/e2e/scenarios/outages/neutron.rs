//! Late creates of what resources share, conflicts that end, and routes that hang.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges};
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::scenario::NO_WRITES;
use openstack_sync_tests::*;

const FLAGS: &[&str] = &["--resync=1h", "--late-write-window=12s"];

/// Answers the first `times` calls that are `chosen` with a 504.
fn time_out(proxy: &Proxy, mut times: usize, chosen: impl Fn(&Call) -> bool + Send + 'static) {
    proxy.fault(Fault::html(504), move |call| {
        chosen(call) && times.checked_sub(1).map(|left| times = left).is_some()
    });
}

fn is_post_to(collection: &'static str) -> impl Fn(&Call) -> bool + Send {
    move |call| call.method == "POST" && call.path == format!("/v2.0/{collection}")
}

#[test]
fn scope_and_profile_from_a_late_create_are_deleted() {
    for (kind, collection) in
        [(&Pools as &'static dyn Fixture, "address-scopes"), (&Flavors, "service_profiles")]
    {
        let world = World::new();
        let objects = world.of(kind);
        let _reconciler = objects.reconciler(FLAGS);
        time_out(&world.neutron, 1, is_post_to(collection));
        let spec = objects.spec_with(1, kind.with_shared_resource(&world, 1));
        let id = objects.sync("a", &spec);
        world.neutron.deliver(&world.neutron.wait_for_call(is_post_to(collection))).ok();
        objects.wait_for_last_looks();
        assert_eq!([kind.leftovers(&world), kind.shared_twins(&world)], [[""; 0]; 2]);
        assert!(kind.matches(&spec, &objects.resource(&id).unwrap()));
    }
}

#[test]
fn two_creates_that_land_together_are_no_conflict() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let reconciler = flavors.reconciler(FLAGS);
    world.neutron.fault(Fault::html(504), is_post_to("flavors"));
    flavors.create("a", &flavors.spec(1));
    eventually("two creates", || world.neutron.count(is_post_to("flavors")) >= 2);
    drop(reconciler);
    for call in world.neutron.calls().iter().filter(|call| is_post_to("flavors")(call)) {
        world.neutron.deliver(call).ok();
    }

    let _reconciler = flavors.reconciler(FLAGS);
    let id = flavors.ready("a");
    assert_eq!(flavors.resources().iter().map(Objects::id_of).collect::<Vec<_>>(), [id]);
    flavors.expect_event("a", "DuplicateDeleted");
}

#[test]
fn late_creates_under_two_earlier_names_are_no_conflict() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let killed = flavors.reconciler(FLAGS);
    world.neutron.fault(Fault::html(504), is_post_to("flavors"));
    flavors.create("a", &flavors.spec(1));
    let late = [1, 2].map(|n| {
        let call = world.neutron.wait_for_call(flavors.is_create_of(n));
        flavors.edit("a", flavors.spec(n + 1));
        call
    });
    drop(killed);
    world.neutron.clear_faults();
    late.iter().for_each(|call| drop(world.neutron.deliver(call).ok()));

    let _reconciler = flavors.reconciler(FLAGS);
    let id = flavors.ready("a");
    assert_eq!(flavors.resources().iter().map(Objects::id_of).collect::<Vec<_>>(), [id]);
}

#[test]
fn late_create_of_a_range_is_a_twin_though_the_spec_has_other_ids_by_now() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(FLAGS);
    world.neutron.fault(Fault::html(504), ranges.is_create_of(1));
    ranges.create("a", &ranges.spec(1));
    let late = world.neutron.wait_for_call(ranges.is_create_of(1));
    let other = ranges.spec(2);
    ranges.edit("a", json!({"minimum": other["minimum"], "maximum": other["maximum"]}));
    world.neutron.clear_faults();
    let id = ranges.ready("a");
    world.neutron.deliver(&late).ok();
    ranges.wait_for_last_looks();
    assert_eq!(ranges.resources().iter().map(Objects::id_of).collect::<Vec<_>>(), [id]);
}

#[test]
fn twin_stays_for_as_long_as_it_is_in_use() {
    let world = World::new();
    let pools = world.of(&Pools);
    let first = pools.reconciler(FLAGS);
    time_out(&world.neutron, 1, is_post_to("subnetpools"));
    let id = pools.sync("a", &pools.spec(1));
    first.stop();
    let late = world.neutron.wait_for_call(is_post_to("subnetpools"));
    let twin = Objects::id_of(&pools.unwrapped(world.neutron.deliver(&late).ok()));
    let network = Neutron.post("networks", json!({"network": {}}))["network"]["id"].take();
    let subnet = json!({"network_id": network, "ip_version": 4, "subnetpool_id": twin});
    Neutron.post("subnets", json!({"subnet": subnet}));

    let _second = pools.reconciler(&[]);
    pools.wait_for_message("a", "Reconciled", &format!("({twin}), a duplicate"));
    pools.wait_for_last_looks();
    Neutron.delete(&format!("networks/{}", text(&network, ""))).ok();
    until("the twin to go", || pools.resource(&twin), Option::is_none);
    assert_eq!(pools.ready("a"), id);
}

#[test]
fn object_that_takes_a_resource_notices_a_late_delete_of_it() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(FLAGS);
    let id = flavors.sync("old", &flavors.spec(1));
    world.neutron.fault(Fault::html(504), |call| call.method == "DELETE");
    flavors.delete("old");
    let late = world.neutron.wait_for_call(|call| call.method == "DELETE");
    assert_eq!(flavors.sync("new", &flavors.spec(1)), id);
    world.neutron.clear_faults();
    world.neutron.deliver(&late).ok();
    until("a new flavor", || flavors.ready("new"), |now| *now != id);
}

#[test]
fn late_create_is_a_twin_after_a_rename_and_after_a_take_over() {
    for is_taken_over in [false, true] {
        let world = World::new();
        let (flavors, second) = (world.of(&Flavors), format!("{}-b", world.name));
        let _first = flavors.reconciler(FLAGS);
        time_out(&world.neutron, 1, is_post_to("flavors"));
        let id = flavors.sync("a", &flavors.spec_with(1, json!({"deletionPolicy": "Orphan"})));
        let _second = flavors.reconciler(&[FLAGS, &["--instance", &second]].concat());
        if is_taken_over {
            flavors.annotate("a", "take-over", &second);
            until_contains(|| flavors.marker(&id), &format!("v1 {second} "));
        } else {
            flavors.edit("a", json!({"name": flavors.spec(2)["name"]}));
            flavors.ready("a");
        }
        world.neutron.deliver(&world.neutron.wait_for_call(is_post_to("flavors"))).ok();
        flavors.expect_event("a", "DuplicateDeleted");
        assert_eq!(flavors.resources().iter().map(Objects::id_of).collect::<Vec<_>>(), [id]);
    }
}

#[test]
fn object_that_adopts_a_resource_notices_a_late_unmark_of_it() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(FLAGS);
    let id = flavors.sync("old", &flavors.spec_with(1, json!({"deletionPolicy": "Orphan"})));
    world.neutron.take_calls();
    time_out(&world.neutron, 1, Call::is_write);
    flavors.delete("old");
    let late = world.neutron.wait_for_call(Call::is_write);
    flavors.wait_for_message("old", "Deleting", "stays for 12s");
    assert_eq!(flavors.sync("new", &flavors.spec(1)), id);
    world.neutron.deliver(&late).ok();
    until_contains(|| flavors.marker(&id), "/new ");
}

#[test]
fn cancelled_deletion_waits_for_its_unanswered_delete() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(FLAGS);
    flavors.sync("a", &flavors.spec(1));
    world.neutron.fault(Fault::html(504), |call| call.method == "DELETE");
    flavors.delete("a");
    flavors.wait_for_reason("a", "Unavailable");
    flavors.annotate("a", "cancel-prune", "true");
    flavors.wait_for_message("a", "Deleting", "stays for 12s");
    flavors.gone("a");
}

#[test]
fn empty_listing_of_scopes_alone_makes_no_second_scope() {
    let world = World::new();
    let pools = world.of(&Pools);
    let scoped = |n| {
        let fields = json!({"prefixes": [format!("10.{n}.0.0/24")]});
        pools.spec_with(n, merged(fields, Pools.with_shared_resource(&world, 0)))
    };
    let first = pools.reconciler(&[]);
    pools.sync("a", &scoped(1));
    first.stop();
    let is_scopes = |call: &Call| call.is_listing() && call.path.contains("address-scopes");
    world.neutron.fault(Fault::empty_listing(), is_scopes);
    world.neutron.take_writes();
    pools.create("b", &scoped(2));
    let _second = pools.reconciler(&[]);
    pools.wait_for_message("b", "Unavailable", "listed no address_scopes");
    assert_eq!(world.neutron.take_writes(), NO_WRITES);
    world.neutron.clear_faults();
    pools.ready("b");
    assert_eq!(Pools::scopes(&world).len(), 1);
}

#[test]
fn next_of_several_that_overlap_syncs_when_the_winner_goes() {
    for kind in [&Ranges as &'static dyn Fixture, &Pools] {
        let world = World::new();
        let objects = world.of(kind);
        for n in 1..=6 {
            // Pools overlap only within a scope, which Neutron alone checks.
            let mut spec = objects.spec_with(n, kind.with_shared_resource(&world, 0));
            if let Some(maximum) = spec.get_mut("maximum") {
                *maximum = (world.first_id + 100).into();
            }
            objects.create(&format!("o{n}"), &spec);
        }
        let _reconciler = objects.reconciler(&["--resync=1h"]);
        for conflicts in (0..6).rev() {
            let with = |reason| {
                let mut all = objects.all();
                all.retain(|it| it["status"]["conditions"][0]["reason"] == reason);
                all
            };
            let look = || (with("Reconciled"), with("Conflict").len());
            let (ready, _) = until("one winner", look, |it| it.0.len() == 1 && it.1 == conflicts);
            let winner = text(&ready[0], "/metadata/name");
            objects.delete(winner);
            objects.gone(winner);
        }
    }
}

#[test]
fn routes_that_hang_do_not_hold_up_another_to_the_same_neutron() {
    for kind in [&Ranges as &'static dyn Fixture, &Pools] {
        let (world, hung) = (World::new(), Proxy::in_front_of(Neutron));
        let objects = world.of(kind);
        hung.fault(Fault::Hang, Call::is_write);
        // This timeout is longer than the test's, so the test fails if the good route waits for it.
        let route = json!({"network_endpoint_override": hung.url, "api_timeout": 3600});
        let mut clouds = world.clouds();
        for cloud in ["hung-0", "hung-1"] {
            clouds[cloud] = merged(clouds["admin"].clone(), route.clone());
        }
        world.set_clouds(clouds);
        let _reconciler = objects.reconciler(&["--resync=1h"]);
        objects.sync("a", &objects.spec(1));
        for n in 10..20 {
            let spec = objects.spec_with(n, Objects::using(&format!("hung-{}", n % 2)));
            objects.create(&format!("hung-{n}"), &spec);
        }
        let at_once = if kind.collection() == Ranges.collection() { 1 } else { 8 };
        eventually("writes that hang", || hung.count(Call::is_write) == at_once);
        objects.edit("a", objects.variant(1, 1));
        objects.ready("a");
    }
}
