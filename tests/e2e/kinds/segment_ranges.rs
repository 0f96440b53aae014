//! What is particular to segment ranges.

use openstack_sync_common::model::Binding;
use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::*;

#[test]
fn name_of_241_characters_syncs_and_one_of_242_is_refused() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let (_webhook, _reconciler) = (world.webhook(), ranges.reconciler(&[]));
    let named = |length| ranges.spec_with(1, json!({"name": format!("{:é<length$}", world.name)}));
    assert_contains(&ranges.try_create("a", &named(242)).refusal(), "the limit is 241");
    // The object's name has the greatest length that Kubernetes allows.
    let object = "o".repeat(253);
    let id = ranges.sync(&object, &named(241));
    assert_eq!(text(&ranges.resource(&id).unwrap(), "/name").chars().count(), 255);
    ranges.expect_event(&object, "Created");
    ranges.expect_no_writes();
}

#[test]
fn range_in_use_keeps_its_finalizer_until_it_is_free() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&["--resync=1h"]);
    let id = ranges.sync("a", &ranges.spec(1));
    let network = json!({"provider:network_type": "vxlan", "provider:segmentation_id": ranges.spec(1)["minimum"]});
    let network = Neutron.post("networks", json!({"network": network}));

    ranges.delete("a");
    ranges.wait_for_message("a", "InUse", "NetworkSegmentRangeReferencedByProject");
    ranges.expect_event("a", "InUse");
    eventually("retries", || world.neutron.count(|call| call.method == "DELETE") >= 3);
    reconciler.expect_metric("prune_total", &[ranges.label(), "blocked"], 1);
    reconciler.expect_metric("prune_pending", &[ranges.label()], 1);
    reconciler.expect_metric("resource_not_ready", &[&format!("{}/a", world.name), "InUse"], 1);

    Neutron.delete(&format!("networks/{}", text(&network, "/network/id"))).ok();
    ranges.gone("a");
    assert_eq!(ranges.resource(&id), None);
    reconciler.expect_metric("prune_total", &[ranges.label(), "deleted"], 1);
    reconciler.expect_metric("prune_pending", &[ranges.label()], 0);
    assert_eq!(reconciler.metric("resource_not_ready", &[]), None);
}

#[test]
fn immutable_change_is_a_conflict_if_it_gets_past_admission_and_refused_otherwise() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&[]);
    let spec = json!({"network_type": "vlan", "physical_network": world.name, "minimum": 1, "maximum": 2,
        "shared": false, "project_id": "p"});
    let id = ranges.sync("a", &ranges.spec_with(1, spec.clone()));
    world.neutron.take_writes();
    let changes = [
        ("shared", json!({"shared": true})),
        ("project_id", json!({"project_id": "q"})),
        ("network_type", json!({"network_type": "gre", "physical_network": null})),
        ("physical_network", json!({"physical_network": "other"})),
    ];
    for (field, change) in &changes {
        ranges.edit("a", spec.clone());
        ranges.ready("a");
        ranges.edit("a", change.clone());
        ranges.wait_for_message("a", "Conflict", &format!("spec.{field} is"));
    }
    reconciler.expect_metric("conflicts_total", &[ranges.label(), "immutable"], 4);

    // The webhook must admit the edit that undoes the last of those changes.
    let _webhook = world.webhook();
    ranges.edit("a", spec);
    assert_eq!(ranges.ready("a"), id);
    for (field, change) in changes {
        assert_contains(
            &ranges.try_edit("a", change).refusal(),
            &format!("spec.{field}: cannot change"),
        );
    }
    assert_eq!(world.neutron.take_writes(), [""; 0]);
}

#[test]
fn existing_ranges_are_adopted_by_either_name_or_by_their_ids() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&["--resync=1h"]);
    let name = |n| format!("{}-{n}", world.name);
    let python = format!("understack-sr:{}", name(2));
    for (n, before, after) in
        [(1, name(1), name(1)), (2, python.clone(), python), (3, "other".into(), name(3))]
    {
        let id = ranges.post(merged(Ranges.body(&world, n, "Rack 7"), json!({"name": before})));
        assert_eq!(ranges.sync(&name(n), &ranges.spec(n)), id);
        assert_eq!(ranges.resource(&id).unwrap()["name"], after);
        let binding = Binding::new(&id, None);
        assert_eq!(
            ranges.marker(&id),
            format!("Rack 7 {}{binding}", ranges.marker_for(&name(n), "adopted"))
        );
        assert_eq!(world.neutron.take_writes(), ["PUT"]);
    }
}

#[test]
fn two_matches_are_a_conflict() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&[]);
    let one = ranges.by_hand(1, "");
    let other =
        ranges.post(merged(Ranges.body(&world, 2, ""), json!({"name": ranges.spec(1)["name"]})));
    ranges.create("a", &ranges.spec(1));
    ranges.wait_for_message("a", "Conflict", &other);
    reconciler.expect_metric("conflicts_total", &[ranges.label(), "ambiguous"], 1);
    assert_eq!(world.neutron.take_writes(), [""; 0]);
    ranges.remove(&other).ok();
    assert_eq!(ranges.ready("a"), one);
}

#[test]
fn default_range_is_never_touched() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&[]);
    // Neutron 24 cannot filter by `default`.
    let defaults = || {
        let all =
            Neutron.get("network_segment_ranges?fields=id&fields=revision_number&fields=default");
        Vec::from_iter(
            all["network_segment_ranges"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["default"] == true)
                .cloned(),
        )
    };
    let before = defaults();
    assert!(!before.is_empty());
    let same = json!({"network_type": "vlan", "physical_network": "physnet2", "minimum": 4000, "maximum": 4049});
    let id = ranges.sync("a", &ranges.spec_with(1, same));
    assert_eq!(ranges.resource(&id).unwrap()["default"], false);
    assert_eq!(defaults(), before);
}

#[test]
fn boundary_moves_once_the_neighbour_has_shrunk() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&["--resync=1h"]);
    ranges.sync("low", &ranges.spec(1));
    ranges.sync("high", &ranges.spec(2));
    ranges.edit("low", json!({"maximum": ranges.spec(2)["minimum"]}));
    ranges.wait_for_message("low", "Conflict", "overlaps");
    reconciler.expect_metric("conflicts_total", &[ranges.label(), "overlap"], 1);
    ranges.edit("high", json!({"minimum": ranges.spec(2)["maximum"]}));
    ranges.ready("low");
}

#[test]
fn system_scope_is_refused_before_any_call() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&[]);
    ranges.create("a", &ranges.spec_with(1, Objects::using("system")));
    ranges.wait_for_message("a", "Forbidden", "use a project's admin");
    assert_eq!(world.neutron.calls().len(), 0);
}

#[test]
fn range_is_replaced_by_one_of_another_name_on_the_same_ids() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&["--resync=1h"]);
    let old = ranges.sync("old", &ranges.spec(1));
    ranges.create(
        "new",
        &ranges.spec_with(
            1,
            json!({"name": ranges.spec(2)["name"], "shared": false, "project_id": "p"}),
        ),
    );
    ranges.wait_for_reason("new", "Conflict");
    ranges.delete("old");
    assert_ne!(ranges.ready("new"), old);
}

#[test]
fn deletion_that_waits_for_its_turn_can_still_be_called_off() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&["--resync=1h"]);
    let id = ranges.sync("a", &ranges.spec(1));
    world.neutron.take_writes();
    world.neutron.fault(Fault::HoldReply, proxy::Call::is_write);
    ranges.create("slow", &ranges.spec(2));
    eventually("the slow write", || world.neutron.count(proxy::Call::is_write) > 0);
    ranges.delete("a");
    eventually("the read before the deletion", || {
        world.neutron.count(|call| call.path.contains(&id)) > 0
    });
    ranges.edit("a", json!({"deletionPolicy": "Orphan"}));
    world.neutron.clear_faults();
    reconciler.expect_metric("prune_total", &[ranges.label(), "kept"], 1);
    assert!(ranges.resource(&id).is_some());
}

#[test]
fn neutron_that_refuses_a_harmless_change_of_a_busy_range_is_named() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let refusal = json!({"NeutronError": {"type": "NetworkSegmentRangeReferencedByProject"}});
    world
        .neutron
        .fault(Fault::Answer(409, Vec::new(), refusal.to_string()), |call| call.method == "PUT");
    let _reconciler = ranges.reconciler(&[]);
    ranges.sync("a", &ranges.variant(1, 1));
    ranges.edit("a", ranges.variant(1, 2));
    ranges.wait_for_message("a", "Unsupported", "upgrade it to 26.0.6");
    ranges.edit("a", ranges.variant(1, 0));
    ranges.wait_for_reason("a", "InUse");
}

#[test]
fn neighbour_of_a_dropped_entry_gets_its_ids() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let (_webhook, _reconciler) =
        (world.webhook(), ranges.reconciler(&["--resync=1h", "--prune-delay=1s"]));
    let [dropped, grown] = ranges.sync_all(["o0", "o1"]);
    let wide = ranges.spec_with(2, json!({"minimum": ranges.spec(1)["minimum"]}));
    ranges.edit("o0", wide.clone());
    ranges.delete("o1");
    assert_eq!((ranges.ready("o0"), ranges.resource(&dropped)), (grown.clone(), None));
    assert!(Ranges.matches(&wide, &ranges.resource(&grown).unwrap()));
}
