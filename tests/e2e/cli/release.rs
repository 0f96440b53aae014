//! `release`, after an uninstall.

use openstack_sync_tests::fixtures::{ENROLMENT, Flavors};
use openstack_sync_tests::instances::Network;
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::cli;
use openstack_sync_tests::*;

#[test]
fn markers_of_the_instance_go_and_nothing_else_changes() {
    let world = World::new();
    let mut kinds = world.offered_resources();
    kinds.extend(ENROLMENT.iter().filter_map(|kind| world.offered(*kind)));
    let (_network, machine) = (Network::new(&world), Machine::deployable(&world, 9));
    let reconciler = world.reconciler(&[]);
    world.create_instance("s", json!({}));
    machine.create_host(json!({}));
    let foreign = "[openstack-sync/v1 elsewhere a/b created]";
    let ids =
        Vec::from_iter(kinds.iter().map(|it| (it.sync("a", &it.spec(1)), it.by_hand(2, foreign))));
    let allocation = world.instances().ready("s");
    machine.wait_for_reason("Reconciled");
    reconciler.stop();

    let release = |flags| cli(&world, &format!("release --instance {} {flags}", world.name), "");
    let writes = || {
        [world.ironic.take_calls(), world.neutron.take_calls()]
            .concat()
            .into_iter()
            .filter(|it| it.is_write())
    };
    let count = kinds.len() + 2;
    let _ = writes();
    assert_contains(&release("--dry-run").1, &format!("Would take {count} markers"));
    assert_contains(&release("--namespace other").1, "Took 0 markers");
    assert_eq!(writes().count(), 0);

    // One that fails does not stop the others, and a second run finishes the work.
    let flavor = Objects::id_of(&world.of(&Flavors).get("a").unwrap()["status"]);
    world
        .neutron
        .fault_once(Fault::status(503), move |call| call.is_write() && call.path.contains(&flavor));
    let (code, out, errors) = release("");
    assert_eq!((code, errors.matches("keeps its marker").count()), (1, 1), "{out}{errors}");
    let (code, out, errors) = release("");
    assert_eq!(code, 0, "{errors}");
    assert_contains(&out, "Took 1 marker of");

    assert!(writes().all(|call| call.method != "DELETE" || call.path.contains("/tags/")));
    for (objects, (own, theirs)) in kinds.iter().zip(ids) {
        let resource = objects.resource(&own).unwrap();
        assert!(!resource.to_string().contains("[openstack-sync/"), "{resource}");
        assert!(objects.kind.matches(&objects.spec(1), &resource), "{resource}");
        assert_contains(&objects.marker(&theirs), foreign);
    }
    assert_eq!(world.instances().resource(&allocation).unwrap()["extra"], json!({}));
    assert_eq!(machine.node()["extra"]["_openstack_sync"], Value::Null);
    machine.assert_untouched();

    let (code, _, errors) = release("--os-cloud system");
    assert_eq!(code, 1);
    assert_contains(&errors, "markers of NeutronSegmentRange may be left");
}
