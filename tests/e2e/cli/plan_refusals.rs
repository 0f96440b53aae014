//! What `plan` says that a service will refuse, against what the service then does.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

/// Plans the manifests, and gives the exit code under a gate that only a refusal fails.
fn plan(world: &World, manifests: &[Value]) -> (i32, String) {
    let args = format!("plan in.yaml -n {0} --instance {0} --fail-on erase", world.name);
    let (code, out, errors) = cli(world, &args, &list(manifests));
    (code, out + &errors)
}

/// Asserts that `plan` foresees a refusal of this spec, and that the reconciler then meets one.
#[track_caller]
fn expect_refusal(objects: Objects, others: &[Value], spec: &Value, part: &str, reason: &str) {
    let (code, out) = plan(objects.world, &[others, &[objects.manifest("a", spec)]].concat());
    assert_contains(&out, &format!("OpenStack will refuse this: {part}"));
    assert_eq!(code, 1);
    if !objects.try_edit("a", spec.clone()).is_ok() {
        objects.create("a", spec);
    }
    objects.wait_for_reason("a", reason);
}

#[test]
fn range_cannot_lose_an_id_that_is_in_use() {
    let world = World::new();
    let (ranges, first) = (world.of(&Ranges), world.first_id + 10);
    let _reconciler = ranges.reconciler(&[]);
    let up_to = |last| ranges.spec_with(1, json!({"maximum": last}));
    ranges.sync("a", &up_to(first + 9));
    let network = json!({"provider:network_type": "vxlan", "provider:segmentation_id": first + 5});
    let network = Neutron.post("networks", json!({"network": network}));
    assert_eq!(plan(&world, &[ranges.manifest("a", &up_to(first + 6))]).0, 0);
    let ids = format!("networks use the ids [{}]", first + 5);
    assert_contains(&plan(&world, &[]).1, &format!("the deletion will have to wait: {ids}"));
    expect_refusal(ranges, &[], &up_to(first + 4), &ids, "InUse");
    Neutron.delete(&format!("networks/{}", text(&network, "/network/id"))).ok();
}

#[test]
fn pools_cannot_overlap_in_a_scope_or_be_shared_in_a_private_one() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&[]);
    let scope = json!({"name": world.name, "ip_version": 4, "shared": false});
    let scope =
        Neutron.post("address-scopes", json!({"address_scope": scope}))["address_scope"]["id"]
            .take();
    let in_scope =
        |n, more| merged(pools.spec_with(n, json!({"address_scope": {"id": scope}})), more);
    pools.sync("first", &in_scope(1, json!({})));
    let first = [pools.manifest("first", &in_scope(1, json!({})))];
    let overlap = format!("\"{}-1\"", world.name);
    expect_refusal(pools, &first, &in_scope(2, json!({})), &overlap, "Conflict");
    let shared = in_scope(2, json!({"shared": true, "prefixes": ["10.1.0.0/24"]}));
    expect_refusal(pools, &first, &shared, "a shared pool needs a shared address scope", "Invalid");
    // Once the first has left the scope, there is room.
    let moved =
        [pools.manifest("first", &pools.spec(1)), pools.manifest("a", &in_scope(2, json!({})))];
    assert_eq!(plan(&world, &moved).0, 0);
}

#[test]
fn only_one_pool_of_a_family_is_the_default() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&[]);
    let spec = |n, is_default| {
        pools.spec_with(n, json!({"prefixes": ["fd00::/48"], "default_prefix_length": 64, "is_default": is_default}))
    };
    pools.sync("first", &spec(1, true));
    let handed_over =
        [pools.manifest("first", &spec(1, false)), pools.manifest("a", &spec(2, true))];
    assert_eq!(plan(&world, &handed_over).0, 0);
    let holder = format!("\"{}-1\"", world.name);
    expect_refusal(
        pools,
        &[pools.manifest("first", &spec(1, true))],
        &spec(2, true),
        &holder,
        "Invalid",
    );
}

#[test]
fn deletions_wait_for_subnets_and_routers() {
    let world = World::new();
    let (pools, flavors) = (world.of(&Pools), world.of(&Flavors));
    let _reconciler = world.reconciler(&[]);
    let (pool, flavor) = (pools.sync("p", &pools.spec(1)), flavors.sync("f", &flavors.spec(1)));
    assert!(!plan(&world, &[]).1.contains("have to wait"));
    let network = Neutron.post("networks", json!({"network": {}}))["network"]["id"].take();
    Neutron.post(
        "subnets",
        json!({"subnet": {"network_id": network, "subnetpool_id": pool, "ip_version": 4}}),
    );
    let router =
        Neutron.post("routers", json!({"router": {"flavor_id": flavor}}))["router"]["id"].take();
    let out = plan(&world, &[]).1;
    assert_contains(&out, "have to wait: it has subnets");
    assert_contains(&out, &format!("have to wait: routers use it, such as {}", text(&router, "")));
    Neutron.delete(&format!("routers/{}", text(&router, ""))).ok();
    Neutron.delete(&format!("networks/{}", text(&network, ""))).ok();
}

#[test]
fn driver_and_interface_must_be_enabled() {
    let world = World::new();
    let (new, known) = (Machine::racked(&world, 1), Machine::manageable(&world, 2, DELL));
    let _reconciler = world.reconciler(&[]);
    let spec = new.node_spec(json!({"driver": "idrac"}));
    expect_refusal(new.nodes(), &[], &spec, "no conductor has the driver \"idrac\"", "Unavailable");
    let spec = new.node_spec(json!({"interfaces": {"boot": "ipxe"}}));
    expect_refusal(new.nodes(), &[], &spec, "boot_interface \"ipxe\" is not enabled", "Invalid");
    let spec =
        merged(Objects::using("system"), json!({"node": known.name, "bootInterface": "pxe"}));
    expect_refusal(known.hosts(), &[], &spec, "boot_interface \"pxe\" is not enabled", "Invalid");
}
