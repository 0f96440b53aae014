//! Passwords that change, roles that are lost, tokens that are refused, and endpoints that move.

use openstack_sync_tests::Service::Neutron;
use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::fixtures::{Pools, Runbooks};
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::*;

fn is_refused(call: &Call) -> bool {
    call.answered.get().is_some_and(|answer| answer.status == 401)
}

#[test]
fn secrets_that_follow_a_new_password_late_do_not_lock_the_account() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let mut user = Admin::create(&world);
    let users = [("one", "system"), ("two", "system"), ("three", "admin"), ("four", "admin")];
    let store = |user: &Admin| {
        let file = json!({"clouds": user.clouds()}).to_string();
        users.iter().for_each(|(name, _)| world.set_secret(name, json!({"clouds.yaml": file})));
    };
    store(&user);
    let reconciler = runbooks.reconciler(&[]);
    for (n, (name, cloud)) in (1..).zip(users) {
        let credential = json!({"cloudCredentialsRef": {"secretName": name, "cloudName": cloud}});
        runbooks.sync(name, &runbooks.spec_with(n, credential));
    }

    user.rotate_password();
    users.iter().for_each(|(name, _)| runbooks.wait_for_reason(name, "CredentialsError"));
    eventually("many passes", || reconciler.metric("reconcile_total", &["error"]) > Some(60.0));
    assert_eq!(world.keystone.count(is_refused), 1);
    assert!(!user.is_locked_out());
    store(&user);
    users.iter().for_each(|(name, _)| drop(runbooks.ready(name)));
}

#[test]
fn wrong_scope_stops_no_other_entry_and_works_as_soon_as_it_is_corrected() {
    let world = World::new();
    let (pools, user) = (world.of(&Pools), Admin::create(&world));
    let mut clouds = user.clouds();
    clouds["typo"] = clouds["admin"].clone();
    clouds["typo"]["auth"]["project_name"] = "amdin".into();
    world.set_clouds(clouds.clone());
    let _reconciler = pools.reconciler(&["--resync=1h"]);
    pools.create("typo", &pools.spec_with(1, Objects::using("typo")));
    pools.wait_for_message("typo", "CredentialsError", "Keystone answered 401");
    pools.sync("right", &pools.spec(2));
    clouds["typo"] = clouds["admin"].clone();
    world.set_clouds(clouds);
    pools.ready("typo");
}

#[test]
fn service_that_refuses_every_token_causes_few_logins() {
    let world = World::new();
    let pools = world.of(&Pools);
    let reconciler = pools.reconciler(&["--resync=1h"]);
    pools.sync("first", &pools.spec(99));
    let refusal =
        json!({"error": {"code": 401, "message": "The request requires authentication."}});
    world.neutron.fault(Fault::Answer(401, Vec::new(), refusal.to_string()), Call::is_write);
    world.keystone.take_calls();
    for n in 1..=30 {
        pools.create(&format!("p{n}"), &pools.spec(n));
    }
    eventually("many passes", || reconciler.metric("reconcile_total", &["error"]) >= Some(120.0));
    // The waits between them add up to more than the test's timeout.
    assert!((1..=5).contains(&world.keystone.calls().len()), "{}", world.keystone.calls().len());
    world.neutron.clear_faults();
    reconciler.expect_metric("resources", &[pools.label(), "Reconciled"], 31);
}

#[test]
fn pool_that_a_lost_role_hides_is_not_taken_for_gone() {
    let world = World::new();
    let (pools, user) = (world.of(&Pools), Admin::create(&world));
    user.set_role("member", true);
    world.set_clouds(user.clouds());
    let _reconciler = pools.reconciler(&["--resync=1h"]);
    let tenant = json!({"project_id": LAB.keystone_id("projects", "tenant")});
    let id = pools.sync("a", &pools.spec_with(1, tenant));

    user.set_role("admin", false);
    let token = world.neutron.calls().pop().unwrap().headers["X-Auth-Token"].clone();
    let read = || {
        let request = LAB.http.get(format!("{}/v2.0/subnetpools/{id}", Neutron.url()));
        LAB.send(request.header("X-Auth-Token", token.clone())).status
    };
    until("the same token to lose sight of the pool", read, |status| *status == 404);
    pools.delete("a");
    pools.wait_for_message("a", "Forbidden", "cannot tell whether it is gone");

    user.set_role("admin", true);
    pools.gone("a");
    assert_eq!(pools.resource(&id), None);
}

#[test]
fn endpoint_that_moves_in_the_catalog_is_followed() {
    let (world, moved) = (World::new(), Proxy::in_front_of(Neutron));
    let pools = world.of(&Pools);
    let publish = |url: &str| {
        let url = url.to_owned();
        let edit = Fault::edit(move |reply| {
            reply.body = reply.body.to_string().replace(&Neutron.url(), &url).into();
        });
        world.keystone.fault(edit, |_| true);
    };
    let entry = merged(world.clouds()["admin"].take(), json!({"network_endpoint_override": null}));
    world.set_clouds(json!({"admin": entry}));
    publish(&world.neutron.url);
    let _reconciler = pools.reconciler(&["--resync=1h"]);
    let id = pools.sync("a", &pools.spec(1));

    publish(&moved.url);
    world.neutron.fault(Fault::html(404), |_| true);
    pools.edit("a", pools.variant(1, 1));
    assert_eq!(pools.ready("a"), id);
    assert_eq!(moved.take_writes(), ["PUT"]);
}

#[test]
fn token_goes_on_working_while_keystone_is_down() {
    let world = World::new();
    let pools = world.of(&Pools);
    let _reconciler = pools.reconciler(&["--resync=1h"]);
    pools.sync("a", &pools.spec(1));
    for proxy in [&world.keystone, &world.neutron] {
        proxy.fault(Fault::html(502), |_| true);
    }
    world.keystone.take_calls();
    pools.edit("a", pools.variant(1, 1));
    world.keystone.wait_for_call(|_| true);
    world.neutron.clear_faults();
    pools.ready("a");
}

#[test]
fn edit_and_idle_resync_need_no_login_and_no_extra_call() {
    let world = World::new();
    let pools = world.of(&Pools);
    let first = pools.reconciler(&["--resync=1h"]);
    pools.sync("a", &pools.spec(1));
    let take = || [&world.keystone, &world.neutron].map(Proxy::take_calls).concat();
    take();
    pools.edit("a", pools.variant(1, 1));
    pools.ready("a");
    assert_eq!(take().iter().map(|call| &*call.method).collect::<Vec<_>>(), ["GET", "PUT"]);
    first.stop();

    let _second = pools.reconciler(&[]);
    pools.wait_for_resyncs();
    take();
    pools.wait_for_resyncs();
    let calls = take();
    assert!(calls.iter().all(|it| it.is_listing() && it.path.contains("subnetpools")), "{calls:?}");
}
