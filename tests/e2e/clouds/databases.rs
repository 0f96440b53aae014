//! What MariaDB takes for equal, or cannot store. These run on SQLite too, where less goes wrong.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::fixtures::{Flavors, HOSTS, Pools, Ranges, Runbooks};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

fn vlans(ranges: Objects, n: u32, network: &str, first: u32) -> Value {
    let ids = json!({"network_type": "vlan", "physical_network": network, "minimum": first, "maximum": first + 9});
    ranges.spec_with(n, ids)
}

#[test]
fn physical_network_in_another_spelling_is_never_sent() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    // Neutron's own range is 4000-4049 on physnet1.
    for (n, (network, first)) in
        (1..).zip([("PHYSNET1", 4000), ("PHYSNET1", 100), ("physnét1", 200)])
    {
        ranges.create(&format!("r{n}"), &vlans(ranges, n, network, first));
    }
    // Neither of these is there yet, and they start at once.
    let (lower, upper) = (format!("{}-net", world.name), format!("{}-NET", world.name));
    ranges.create("lower", &vlans(ranges, 4, &lower, 100));
    ranges.create("upper", &vlans(ranges, 5, &upper, 200));
    let reconciler = ranges.reconciler(&[]);
    for name in ["r1", "r2", "r3"] {
        ranges.wait_for_message(name, "Invalid", "Neutron's \"physnet1\" are one to MySQL");
    }
    reconciler.expect_metric("resources", &["Invalid"], 4);
    reconciler.expect_metric("resources", &["Reconciled"], 1);
    assert_eq!(world.neutron.count(|call| call.method == "POST"), 1);
}

#[test]
fn last_range_of_a_second_spelling_is_not_deleted() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let _reconciler = ranges.reconciler(&[]);
    let id = ranges.sync("a", &vlans(ranges, 1, &format!("{}-NET", world.name), 100));
    let mut theirs = vlans(ranges, 2, &format!("{}-net", world.name), 200);
    theirs.as_object_mut().unwrap().remove("cloudCredentialsRef");
    ranges.post(theirs);
    ranges.wait_for_resyncs();
    ranges.delete("a");
    ranges.wait_for_message("a", "Invalid", "frees the ids that are in use");
    ranges.annotate("a", "cancel-prune", "true");
    ranges.gone("a");
    assert!(ranges.resource(&id).is_some());
}

#[test]
fn tags_that_the_database_takes_for_one_are_never_sent_together() {
    let world = World::new();
    let pools = world.of(&Pools);
    let (_webhook, _reconciler) = (world.webhook(), pools.reconciler(&[]));
    assert_contains(
        &pools.try_create("a", &pools.spec_with(1, json!({"tags": ["x", "x "]}))).refusal(),
        "one tag to MySQL",
    );

    let id = pools.sync("a", &pools.spec_with(1, json!({"tags": ["prod"]})));
    Neutron.call("PUT", &format!("subnetpools/{id}/tags/Theirs"), Value::Null).ok();
    world.neutron.take_calls();
    pools.edit("a", json!({"tags": ["prod", "theirs "]}));
    pools.wait_for_message("a", "Invalid", "the pool's tag \"Theirs\"");
    assert_eq!(world.neutron.count(proxy::Call::is_write), 0);

    // One spelling may replace another.
    pools.edit("a", json!({"tags": ["PROD"]}));
    pools.wait_for_reason("a", "Reconciled");
    let tags = pools.resource(&id).unwrap()["tags"].to_string();
    assert!(tags.contains("PROD") && tags.contains("Theirs") && !tags.contains("prod"), "{tags}");
}

#[test]
fn character_that_the_database_cannot_store_ends_as_invalid() {
    let world = World::new();
    let _reconciler = world.reconciler(&[]);
    let description = || json!({"description": "fast 😀"});
    let mut cases = vec![
        (world.of(&Pools), description()),
        (world.of(&Pools), json!({"tags": ["😀"]})),
        (world.of(&Flavors), description()),
        (
            world.of(&Ranges),
            json!({"network_type": "vlan", "physical_network": format!("{}😀", world.name), "minimum": 1, "maximum": 2}),
        ),
    ];
    if !world.lacks(Feature::RunbookTraits) {
        cases.push((world.of(&Runbooks), description()));
    }
    for (n, (objects, fields)) in (1..).zip(&cases) {
        objects.create(&format!("o{n}"), &objects.spec_with(n, fields.clone()));
    }
    for (n, (objects, fields)) in (1..).zip(&cases) {
        let name = format!("o{n}");
        if LAB.has_mariadb {
            objects.wait_for_message(&name, "Invalid", "(U+1F600) in");
            objects.edit(&name, fields.to_string().replace('😀', "é").parse().unwrap());
        }
        objects.wait_for_reason(&name, "Reconciled");
    }
}

#[test]
fn node_is_found_by_its_name_as_ironic_finds_it() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    let name = machine.name.to_uppercase();
    machine.create_host(json!({"node": name}));
    assert_eq!(
        Service::Ironic.call("GET", &format!("nodes/{name}"), Value::Null).is_ok(),
        LAB.has_mariadb
    );
    if !LAB.has_mariadb {
        return machine.wait_for_message("Invalid", "sees no node");
    }
    let status = machine.hosts().wait_for_status(&machine.name, "Reconciled");
    assert_eq!((text(&status, "/id"), text(&status, "/message")), (&*machine.uuid, ""));
    machine.hosts().expect_no_writes();
}
