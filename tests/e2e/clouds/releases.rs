//! What differs between releases of Neutron and Ironic. These run on every one that the lab has.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::{HOSTS, Pools, Ranges, Runbooks};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

#[test]
fn tag_that_someone_adds_just_before_ours_is_kept() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&[]);
    let id = pools.sync("a", &pools.spec_with(1, json!({"tags": []})));
    let is_tagging = |call: &proxy::Call| call.method == "POST" && call.path.ends_with("/tags");
    let mut ours = Vec::new();
    for (tag, theirs) in [("site:dfw 3", "first"), ("rack/7.a", "second")] {
        world.neutron.take_calls();
        world.neutron.fault(Fault::HoldReply, is_tagging);
        ours.push(tag);
        pools.edit("a", json!({"tags": ours}));
        world.neutron.wait_for_call(is_tagging);
        Neutron.call("PUT", &format!("subnetpools/{id}/tags/{theirs}"), Value::Null).ok();
        world.neutron.clear_faults();
        pools.wait_for_reason("a", "Reconciled");
    }
    let mut tags: Vec<String> =
        serde_json::from_value(pools.resource(&id).unwrap()["tags"].take()).unwrap();
    tags.sort();
    assert_eq!(tags[..4], ["first", "rack/7.a", "second", "site:dfw 3"]);
    pools.expect_no_writes();
}

#[test]
fn in_use_means_that_an_id_is_in_use() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&[]);
    let first = world.first_id + 100;
    ranges.sync("a", &ranges.spec_with(1, json!({"minimum": first, "maximum": first + 10})));
    let networks = [first, first + 5].map(|id| {
        let network = json!({"name": world.name, "provider:network_type": "vxlan", "provider:segmentation_id": id});
        Neutron.post("networks", json!({"network": network}))["network"]["id"].take()
    });
    ranges.edit("a", json!({"maximum": first + 4}));
    ranges.wait_for_reason("a", "InUse");
    ranges.edit("a", json!({"maximum": first + 8}));
    match LAB.release.is_empty() {
        true => ranges.wait_for_reason("a", "Reconciled"),
        false => {
            ranges.wait_for_message("a", "Unsupported", "widen the range at that end");
            ranges.edit("a", json!({"minimum": first - 1}));
            ranges.wait_for_reason("a", "Reconciled")
        }
    };
    networks.iter().for_each(|id| drop(Neutron.delete(&format!("networks/{}", text(id, ""))).ok()));
}

#[test]
fn remedy_for_a_runbook_on_an_older_ironic_is_admitted_and_works() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    world.offer_ironic_up_to(96);
    let (_webhook, _reconciler) = (world.webhook(), runbooks.reconciler(&[]));
    let name = format!("CUSTOM_{}", world.name.to_uppercase());
    runbooks
        .create("a", &runbooks.spec_with(1, json!({"runbookName": world.name, "traits": [name]})));
    runbooks.wait_for_message(
        "a",
        "Unsupported",
        &format!("set runbookName: {name} and traits: [{name}]"),
    );
    runbooks.edit("a", json!({"runbookName": name}));
    runbooks.wait_for_reason("a", "Reconciled");
}

#[test]
fn node_whose_group_has_no_conductor_is_unavailable_and_tried_again() {
    let world = World::new();
    let machine = Machine::enrol(&world, &world.name, DELL);
    // The lab has one conductor, so the proxy repeats what Ironic says of a group that has none.
    let into_no_group = json!([{"op": "add", "path": "/conductor_group", "value": "nobody"}]);
    let refusal = Service::Ironic.call("PATCH", &format!("nodes/{}", machine.uuid), into_no_group);
    world.ironic.fault(Fault::Answer(refusal.status, Vec::new(), refusal.text), |call| {
        call.method == "PATCH"
    });
    let _reconciler = world.of(HOSTS).reconciler(&["--resync=1h"]);
    machine.create_host(json!({}));
    machine.wait_for_message("Unavailable", "answered 400 (No valid host");
    world.ironic.clear_faults();
    machine.wait_for_reason("FirmwareNotReady");
}

#[test]
fn active_node_is_not_rebooted_into_an_agent_that_ironic_would_refuse() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machine = Machine::manageable(&world, 1, DELL);
    machine.set_provision_state(json!({"target": "adopt"}), "active");
    world.offer_ironic_up_to(110);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    machine.create_host(json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}}));
    machine.wait_for_message("Unsupported", "--driver-info fast_track=true");
    let host = machine.hosts().get(&machine.name).unwrap();
    let manifest = machine.hosts().manifest(&machine.name, &host["spec"]).to_string();
    let (_, plan, _) = programs::cli(&world, &format!("plan in.yaml -n {}", world.name), &manifest);
    assert_contains(&plan, "Unsupported: changing an active node");
    assert_eq!(machine.requested_targets(), [""; 0]);

    machine.set(json!({"driver_info/fast_track": "true"}));
    world.ironic.wait_for_call(|call| call.body["target"] == "service");
}
