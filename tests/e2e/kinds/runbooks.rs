//! What is particular to runbooks.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::{Runbooks, SECRET};
use openstack_sync_tests::*;

#[test]
fn project_scope_syncs_once_and_cannot_publish() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let _reconciler = runbooks.reconciler(&[]);
    let id = runbooks.sync("a", &runbooks.spec_with(1, Objects::using("manager")));
    assert_eq!(runbooks.resource(&id).unwrap()["owner"], LAB.keystone_id("projects", "tenant"));
    let calls = if Feature::RunbookTraits.is_offered() { &["POST", "PUT"][..] } else { &["POST"] };
    assert_eq!(world.ironic.take_writes(), calls);
    runbooks.wait_for_resyncs();

    runbooks.edit("a", json!({"public": true}));
    runbooks.wait_for_message("a", "Forbidden", "spec.public: true needs system scope");
    assert_eq!(world.ironic.take_writes(), [""; 0]);
}

#[test]
fn masked_password_is_sent_again_only_for_a_new_generation() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let reconciler = runbooks.reconciler(&[]);
    let id = runbooks.sync("a", &runbooks.spec(1));
    assert_eq!(runbooks.resource(&id).unwrap()["steps"][1]["args"]["password"], "******");
    world.ironic.take_writes();
    reconciler.stop();
    let _reconciler = runbooks.reconciler(&[]);
    runbooks.wait_for_resyncs();
    assert_eq!(world.ironic.take_writes(), [""; 0]);

    runbooks.edit("a", runbooks.spec(1).to_string().replace(SECRET, "rotated").parse().unwrap());
    runbooks.ready("a");
    runbooks.wait_for_resyncs();
    assert_eq!(world.ironic.count(|call| call.body.to_string().contains("rotated")), 1);
    assert_eq!(world.ironic.take_writes(), ["PATCH"]);
}

#[test]
fn any_edit_leaves_the_steps_in_order_under_the_same_uuid() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let _reconciler = runbooks.reconciler(&["--resync=1h"]);
    let id = runbooks.sync("a", &runbooks.spec(1));
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..12 {
        let mut steps = Vec::new();
        for (place, name) in ["e", "B", "a", "é", "d"].into_iter().enumerate() {
            let interface = ["raid", "bios"][place % 2];
            let order = if random.u8(..4) == 0 { random.usize(..6) } else { place };
            let args = json!({if place % 2 == 0 { "n" } else { "password" }: random.u8(..4) == 0});
            steps.extend((place == 0 || random.u8(..5) > 0).then(
                || json!({"interface": interface, "step": name, "order": order, "args": args}),
            ));
        }
        world.ironic.take_writes();
        runbooks.edit("a", json!({"steps": steps}));
        assert_eq!(runbooks.ready("a"), id);

        steps.sort_by_key(|step| step["order"].as_u64());
        for secret in steps.iter_mut().filter_map(|step| step["args"].get_mut("password")) {
            *secret = "******".into();
        }
        let stored = runbooks.resource(&id).unwrap();
        assert_eq!(stored["steps"], json!(steps));
        if Feature::RunbookTraits.is_offered() {
            assert_eq!(stored["traits"], json!(["CUSTOM_A"]));
            let writes: Vec<_> =
                world.ironic.calls().into_iter().filter(|call| call.is_write()).collect();
            assert!(writes.len() <= 1 || writes[0].body == json!({"traits": []}), "{writes:#?}");
        }
    }
}

#[test]
fn scrambled_steps_are_put_back_in_sequence() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let mut body = Runbooks.body(&world, 1, "");
    body["steps"].as_array_mut().unwrap().reverse();
    let id = runbooks.post(body);
    let _reconciler = runbooks.reconciler(&[]);
    assert_eq!(runbooks.sync("a", &runbooks.spec(1)), id);
    assert!(Runbooks.matches(&runbooks.spec(1), &runbooks.resource(&id).unwrap()));
}

#[test]
fn foreign_extra_survives_and_a_dropped_entry_goes() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let _reconciler = runbooks.reconciler(&[]);
    let id =
        runbooks.sync("a", &runbooks.spec_with(1, json!({"extra": {"a.b/c": 1, "team": "x"}})));
    runbooks.edit_resource(&id, json!({"extra/theirs": true}));
    for (dropped, left) in
        [("team", json!({"a.b/c": 1, "theirs": true})), ("a.b/c", json!({"theirs": true}))]
    {
        runbooks.edit("a", json!({"extra": {dropped: null}}));
        runbooks.ready("a");
        let mut extra = runbooks.resource(&id).unwrap()["extra"].take();
        assert_eq!(extra["_understack_runbook_operator"], "managed");
        extra.as_object_mut().unwrap().retain(|key, _| !key.starts_with('_'));
        assert_eq!(extra, left);
    }
}

#[test]
fn unset_owner_is_never_changed() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let id =
        runbooks.post(merged(Runbooks.body(&world, 1, ""), json!({"public": true, "owner": "p"})));
    let _reconciler = runbooks.reconciler(&[]);
    runbooks.sync("a", &runbooks.spec_with(1, json!({"public": false})));
    let stored = runbooks.resource(&id).unwrap();
    assert_eq!((&stored["public"], &stored["owner"]), (&json!(false), &json!("p")));
}

#[test]
fn below_1_115_disable_ramdisk_is_never_patched() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    world.offer_ironic_up_to(113);
    let _reconciler = runbooks.reconciler(&[]);
    let id = runbooks.sync("a", &runbooks.spec(1));
    world.ironic.take_writes();
    runbooks.edit("a", json!({"disableRamdisk": true}));
    runbooks.wait_for_message("a", "Unsupported", &format!("delete runbook {id}"));
    assert_eq!(world.ironic.take_writes(), [""; 0]);
    runbooks.remove(&id).ok();
    assert_eq!(runbooks.resource(&runbooks.ready("a")).unwrap()["disable_ramdisk"], true);
}

#[test]
fn below_1_112_a_runbook_syncs_if_its_name_is_its_trait() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let offered = world.offer_ironic_up_to(111);
    let reconciler = runbooks.reconciler(&[]);
    let name = format!("CUSTOM_{}", world.name.to_uppercase());
    let id = runbooks
        .sync("old", &runbooks.spec_with(1, json!({"runbookName": name, "traits": [name]})));
    runbooks.edit("old", json!({"steps": runbooks.variant(1, 1)["steps"]}));
    runbooks.ready("old");
    runbooks.create("new", &runbooks.spec_with(2, json!({"traits": ["CUSTOM_A"]})));
    runbooks.wait_for_message(
        "new",
        "Unsupported",
        &format!("API 1.112, and this one offers {offered}"),
    );
    let version = |call: &proxy::Call| call.headers.get("X-OpenStack-Ironic-API-Version").cloned();
    assert_eq!(world.ironic.count(|call| version(call).is_some_and(|sent| sent != offered)), 0);
    runbooks.expect_no_writes();

    if !Feature::RunbookTraits.is_offered() {
        return;
    }
    // Once Ironic is upgraded, the runbook needs its name as a trait to stay runnable.
    reconciler.stop();
    world.ironic.clear_faults();
    let _reconciler = runbooks.reconciler(&[]);
    runbooks.ready("new");
    until(
        "the trait",
        || Ironic.get(&format!("runbooks/{id}")),
        |stored| stored["traits"] == json!([name]),
    );
}

#[test]
fn ironic_without_runbooks_never_means_gone() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let reconciler = runbooks.reconciler(&[]);
    runbooks.sync("a", &runbooks.spec(1));
    reconciler.stop();
    world.offer_ironic_up_to(91);
    let _reconciler = runbooks.reconciler(&[]);
    runbooks.delete("a");
    runbooks.wait_for_message("a", "Unsupported", "API 1.92, and this one offers 1.91");
}

#[test]
fn refused_steps_leave_the_runbook_runnable() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let _reconciler = runbooks.reconciler(&["--resync=1h"]);
    let id = runbooks.sync("a", &runbooks.spec(1));
    let refusal =
        json!({"error_message": json!({"faultstring": "Access was denied."}).to_string()});
    let forbidden = Fault::Answer(403, Vec::new(), refusal.to_string());
    world.ironic.fault(forbidden, |call| call.method == "PATCH");
    runbooks.edit("a", runbooks.variant(1, 1));
    runbooks.wait_for_reason("a", "Forbidden");
    assert!(Runbooks.matches(&runbooks.spec(1), &runbooks.resource(&id).unwrap()));
}

#[test]
fn uuid_in_an_odd_spelling_stops_nothing() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let uuid = format!("{:032X}", u128::from(world.first_id) << 64 | 0xABC);
    runbooks.post(merged(Runbooks.body(&world, 1, ""), json!({"uuid": uuid})));
    let _reconciler = runbooks.reconciler(&[]);
    assert_eq!(runbooks.sync("a", &runbooks.spec(1)), uuid);
}

#[test]
fn masked_arguments_that_someone_sent_back_are_sent_again() {
    for kind in [&Runbooks as &dyn Fixture, &fixtures::Templates] {
        let world = World::new();
        let Some(objects) = world.offered(kind) else { continue };
        let reconciler = objects.reconciler(&[]);
        let id = objects.sync("a", &objects.spec(1));
        let resends = || {
            world
                .ironic
                .count(|call| call.method == "PATCH" && call.body.to_string().contains(SECRET))
        };
        reconciler.stop();
        objects.edit_resource(
            &id,
            json!({"steps": objects.resource(&id).unwrap()["steps"], "extra/by": "hand"}),
        );
        let reconciler = objects.reconciler(&[]);
        objects.expect_event("a", "DriftRepaired");
        assert_eq!(resends(), 1);
        objects.expect_no_writes();

        // Patching only the steps does not change `updated_at`, so secrets are also resent on a timer.
        reconciler.stop();
        let shown = objects.resource(&id).unwrap();
        objects.edit_resource(&id, json!({"steps": shown["steps"]}));
        assert_eq!(objects.resource(&id), Some(shown));
        let reconciler = objects.reconciler(&["--resend-secrets=2s"]);
        eventually("two resends", || resends() >= 2);
        assert!(world.ironic.take_writes().iter().all(|method| method == "PATCH"));
        reconciler.expect_metric("drift_repairs_total", &[], 0);
    }
}
