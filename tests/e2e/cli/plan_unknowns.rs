//! `plan` exits 0 only if it knows that the reconciler would write nothing, and nothing differs.

use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::fixtures::{Pools, Ranges};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

#[track_caller]
fn expect_plan(world: &World, flags: &str, manifests: &[Value], code: i32, part: &str) {
    let (exit, out, errors) =
        cli(world, &format!("plan in.yaml -n {}{flags}", world.name), &list(manifests));
    assert_contains(&out, part);
    assert_eq!(exit, code, "{out}{errors}");
}

#[test]
fn removed_manifest_dropped_tag_and_paused_drift_are_not_no_changes() {
    let world = World::new();
    let (ranges, pools) = (world.of(&Ranges), world.of(&Pools));
    let reconciler = world.reconciler(&[]);
    let tagged = |tags| pools.spec_with(1, json!({"tags": tags}));
    let (range_id, _) =
        (ranges.sync("r", &ranges.spec(1)), pools.sync("p", &tagged(json!(["a", "b"]))));
    reconciler.stop();
    let (mut range, pool) =
        (ranges.manifest("r", &ranges.spec(1)), pools.manifest("p", &tagged(json!(["a", "b"]))));
    expect_plan(&world, "", &[range.clone(), pool.clone()], 0, "No changes.");

    expect_plan(
        &world,
        "",
        std::slice::from_ref(&pool),
        1,
        &format!("/r will be DELETED ({range_id})"),
    );
    let dropped = pools.manifest("p", &tagged(json!(["a"])));
    expect_plan(
        &world,
        "",
        &[range.clone(), dropped],
        1,
        "cannot tell whether tags[b] will be removed",
    );

    range["metadata"]["annotations"] = json!({format!("{PREFIX}paused"): "true"});
    expect_plan(&world, "", &[range.clone(), pool.clone()], 0, "No changes.");
    ranges.edit_resource(&range_id, json!({"maximum": world.first_id + 15}));
    expect_plan(
        &world,
        "",
        &[range, pool],
        1,
        &format!("differs, and will not be changed ({range_id})\n    ? maximum"),
    );
}

#[test]
fn manifest_is_planned_in_the_region_that_it_names() {
    let world = World::new();
    let (ranges, far) = (world.of(&Ranges), Proxy::in_front_of(Service::Neutron));
    ranges.by_hand(1, &ranges.marker_for("r", "created"));
    // The lab has one Neutron, so the second region is that one with nothing in it.
    far.fault(Fault::empty_listing(), proxy::Call::is_listing);
    let region = json!({"region_name": "Far", "network_endpoint_override": far.url});
    let clouds =
        merged(world.clouds(), json!({"far": merged(world.clouds()["admin"].take(), region)}));
    std::fs::write(world.directory.join("regions.yaml"), json!({"clouds": clouds}).to_string())
        .unwrap();

    let in_cloud =
        |name, n, cloud| [ranges.manifest(name, &ranges.spec_with(n, Objects::using(cloud)))];
    let flags = " --os-cloud admin,far";
    expect_plan(&world, flags, &in_cloud("r", 1, "far"), 1, "cloudName leads to another cloud");
    expect_plan(&world, flags, &in_cloud("new", 1, "far"), 1, "/new will be created");
    expect_plan(
        &world,
        flags,
        &in_cloud("r", 1, "elsewhere"),
        2,
        "cannot tell which cloud is meant",
    );
}

#[test]
fn credential_that_sees_nothing_does_not_promise_a_create() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    ranges.by_hand(1, "");
    let manifests = [ranges.manifest("r", &ranges.spec(1))];
    expect_plan(
        &world,
        " --os-cloud manager",
        &manifests,
        2,
        "cannot tell whether the segment range exists",
    );
}
