//! Failures of the network, the services and the reconciler's own process.

use std::time::Duration;

use openstack_sync_tests::Service::{Keystone, Kubernetes};
use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::process::Signal;
use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::*;

pub fn lost_reply_to_a_create_makes_one_resource(objects: Objects) {
    let is_create = objects.is_create_of(1);
    objects.proxy().fault(Fault::LoseReply, is_create.clone());
    let reconciler = objects.reconciler(&["--resync=1h"]);
    let id = objects.sync("a", &objects.spec(1));
    assert_eq!((count(objects), objects.proxy().count(is_create)), (1, 1));
    assert_contains(&objects.marker(&id), &objects.marker_for("a", "created"));
    reconciler.expect_metric("openstack_requests_total", &["POST", "error"], 1);
}

pub fn rotated_password_revoked_token_and_expired_watch_are_survived(objects: Objects) {
    let (world, mut user) = (objects.world, Admin::create(objects.world));
    world.set_clouds(user.clouds());
    let reconciler = objects.reconciler(&["--prune-orphans"]);
    let id = objects.sync("a", &objects.spec(1));

    let token = objects.proxy().calls().pop().unwrap().headers["X-Auth-Token"].clone();
    let revoke = LAB.http.delete(format!("{}/v3/auth/tokens", Keystone.url()));
    LAB.send(revoke.header("X-Auth-Token", LAB.token(true)).header("X-Subject-Token", token)).ok();
    eventually("a 401", || reconciler.metric("openstack_requests_total", &["401"]) >= Some(1.0));
    objects.edit("a", objects.variant(1, 1));
    objects.ready("a");
    reconciler.expect_metric("reconcile_total", &["error"], 0);

    user.rotate_password();
    objects.wait_for_reason("a", "CredentialsError");
    world.set_clouds(user.clouds());
    objects.ready("a");

    world.kubernetes.expire_watches();
    eventually("a second listing", || reconciler.log().matches("\"watching\"").count() == 2);
    objects.edit("a", objects.variant(1, 2));
    assert_eq!(objects.ready("a"), id);
    reconciler.expect_metric("prune_total", &[], 0);
}

pub fn cloud_that_hangs_holds_up_no_other(objects: Objects) {
    let (world, hung) = (objects.world, Proxy::in_front_of(objects.kind.service()));
    hung.fault(Fault::Hang, |call| call.path != "/v1");
    let mut clouds = world.clouds();
    let far = json!({"region_name": "Far", "baremetal_endpoint_override": hung.url, "network_endpoint_override": hung.url});
    // This timeout is longer than the test's, so the test fails if the other cloud waits for it.
    clouds["hung"] =
        merged(merged(clouds[objects.kind.cloud()].clone(), far), json!({"api_timeout": 3600}));
    clouds["impatient"] = merged(clouds["hung"].clone(), json!({"api_timeout": 1}));
    world.set_clouds(clouds);
    for n in 10..40 {
        objects.create(&format!("hung-{n}"), &objects.spec_with(n, Objects::using("hung")));
    }
    let reconciler = objects.reconciler(&[]);
    eventually("a call that hangs", || hung.count(proxy::Call::is_listing) > 0);

    let id = objects.sync("a", &objects.spec(1));
    objects.edit_resource(&id, objects.kind.drift(world, 1));
    reconciler.expect_metric("drift_repairs_total", &[objects.label()], 1);
    objects.create("impatient", &objects.spec_with(2, Objects::using("impatient")));
    objects.wait_for_message("impatient", "Unavailable", "did not answer in time");
}

pub fn calls_are_bounded_and_retry_after_is_honoured(objects: Objects) {
    objects.proxy().fault(Fault::HoldReply, proxy::Call::is_write);
    let reconciler = objects.reconciler(&["--resync=1h"]);
    for n in 1..=8 {
        objects.create(&format!("o{n}"), &objects.spec(n));
    }
    let has_finalizer = |object: &&Value| object["metadata"]["finalizers"].is_array();
    eventually("the writes to queue up", || {
        objects.all().iter().filter(has_finalizer).count() >= 5
    });
    assert!(objects.proxy().count(proxy::Call::is_write) <= 4);
    objects.proxy().clear_faults();
    reconciler.expect_metric("resources", &[objects.label(), "Reconciled"], 8);

    objects.proxy().take_writes();
    objects.proxy().fault_once(Fault::retry_after(3), proxy::Call::is_write);
    objects.edit("o1", objects.variant(1, 1));
    objects.ready("o1");
    let writes = Vec::from_iter(objects.proxy().calls().into_iter().filter(proxy::Call::is_write));
    assert!(writes[1].at - writes[0].at >= Duration::from_secs(3));
}

pub fn stored_object_that_does_not_parse_fails_alone_and_can_be_deleted(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    reconciler.stop();
    // Another release's CRD may have accepted a spec of any shape.
    let crd = format!("{}/{}", world::CRDS, objects.kind.info().crd_name());
    let mut lax = Kubernetes.get(&crd);
    lax["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    Kubernetes.call("PATCH", &crd, json!({"spec": lax["spec"]})).ok();
    let name_field = objects.kind.info().name_field;
    until("the lax schema", || objects.try_edit("a", json!({name_field: ["x"]})), Answer::is_ok);
    objects.create("worse", &json!(7));

    let reconciler = objects.reconciler(&[]);
    objects.sync("b", &objects.spec(2));
    objects.wait_for_message("a", "Invalid", &format!("spec.{name_field}: the value does not fit"));
    reconciler.expect_metric("resources", &[objects.label(), "Invalid"], 2);
    for name in ["a", "worse"] {
        objects.delete(name);
        objects.gone(name);
    }
    assert_eq!(objects.resource(&id), None);
}

pub fn standby_takes_over_and_the_old_leader_starts_no_write(objects: Objects) {
    let candidate = |name| objects.reconciler(&["--lease-duration=6s", "--lease-holder", name]);
    let mut frozen = candidate("frozen");
    let id = objects.sync("a", &objects.spec(1));
    let killed = candidate("killed");
    killed.wait_for_log("standing by");
    killed.wait_until_ready();
    assert_eq!((killed.metric("leader", &[]), killed.metric("resources", &[])), (Some(0.0), None));

    // The leader is stopped during a read whose answer will make it want to write.
    let is_read = {
        let id = id.clone();
        move |call: &proxy::Call| !call.is_write() && call.path.contains(&format!("/{id}"))
    };
    objects.proxy().take_writes();
    objects.proxy().fault(Fault::HoldReply, is_read.clone());
    objects.edit("a", objects.variant(1, 1));
    eventually("the read", || objects.proxy().count(&is_read) > 0);
    frozen.signal(Signal::SIGSTOP);
    objects.proxy().clear_faults();
    objects.edit("a", objects.variant(1, 2));
    objects.ready("a");
    killed.expect_metric("leader", &[], 1);
    objects.proxy().take_writes();
    frozen.signal(Signal::SIGCONT);
    assert_eq!(frozen.exit().code(), Some(1));
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    let last = candidate("last");
    drop(killed);
    objects.edit("a", objects.variant(1, 3));
    assert_eq!(objects.ready("a"), id);
    last.expect_metric("leader", &[], 1);
}

pub fn sigterm_finishes_the_pass_and_frees_the_lease(objects: Objects) {
    objects.proxy().fault(Fault::HoldReply, proxy::Call::is_write);
    let mut reconciler = objects.reconciler(&[]);
    objects.create("a", &objects.spec(1));
    eventually("a write", || objects.proxy().count(proxy::Call::is_write) > 0);
    reconciler.signal(Signal::SIGTERM);
    reconciler.wait_for_log("draining");
    objects.proxy().clear_faults();
    assert!(reconciler.exit().success());
    objects.ready("a");
    let lease = format!(
        "apis/coordination.k8s.io/v1/namespaces/{0}/leases/openstack-sync-{0}",
        objects.world.name
    );
    assert_eq!(Kubernetes.get(&lease)["spec"]["holderIdentity"], Value::Null);
}

pub fn dry_run_says_what_it_would_do_and_writes_nothing(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    objects.sync("edited", &objects.spec(1));
    objects.sync("deleted", &objects.spec(2));
    reconciler.stop();
    objects.edit("edited", objects.variant(1, 1));
    objects.delete("deleted");
    objects.create("new", &objects.spec(3));
    for proxy in [objects.proxy(), &objects.world.kubernetes] {
        proxy.take_writes();
    }

    let reconciler = objects.reconciler(&["--dry-run"]);
    objects.wait_for_resyncs();
    for action in ["would create", "would update", "would delete"] {
        reconciler.wait_for_log(action);
        assert_eq!(reconciler.log().matches(action).count(), 1);
    }
    reconciler.expect_metric("leader", &[], 0);
    reconciler.stop();
    for proxy in [objects.proxy(), &objects.world.kubernetes] {
        assert_eq!(proxy.take_writes(), NO_WRITES);
    }
}
