//! Who may write to a resource, and how it changes hands.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::*;

pub fn restored_backup_finds_its_resources_and_writes_only_secrets(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let ids = [objects.sync("a", &objects.spec(1)), objects.sync("b", &objects.spec(2))];
    let backup = objects.all();
    reconciler.stop();
    for (mut object, with_status) in backup.into_iter().zip([true, false]) {
        let name = text(&object, "/metadata/name").to_owned();
        objects.force_delete(&name);
        object["metadata"] = json!({"name": name, "finalizers": object["metadata"]["finalizers"]});
        Kubernetes.post(&objects.path(""), object.clone());
        if with_status {
            Kubernetes
                .call(
                    "PATCH",
                    &objects.path(&format!("{name}/status")),
                    json!({"status": object["status"]}),
                )
                .ok();
        }
    }

    objects.proxy().take_writes();
    let reconciler = objects.reconciler(&[]);
    objects.wait_for_resyncs();
    assert_eq!([objects.ready("a"), objects.ready("b")], ids);
    assert_eq!(
        objects.proxy().take_writes(),
        if objects.kind.has_secrets() { vec!["PATCH"; 2] } else { vec![] }
    );
    reconciler.expect_metric("drift_repairs_total", &[], 0);
}

pub fn object_is_renamed_in_either_order(objects: Objects) {
    let reconciler = objects.reconciler(&["--resync=1h", "--prune-delay=1h"]);
    let id = objects.sync("a", &objects.spec(1));
    objects.proxy().take_writes();
    assert_eq!(objects.sync("b", &objects.spec(1)), id);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    objects.delete("a");
    objects.gone("a");
    assert_contains(&objects.marker(&id), &objects.marker_for("b", "created"));

    objects.delete("b");
    objects.wait_for_reason("b", "Deleting");
    assert_eq!(objects.sync("c", &objects.spec(1)), id);
    objects.gone("b");
    assert_contains(&objects.marker(&id), &objects.marker_for("c", "created"));
    reconciler.expect_metric("prune_total", &[objects.label(), "kept"], 2);
    assert_eq!(count(objects), 1);
}

pub fn claimed_resource_is_not_deleted_even_if_its_successor_is_stuck(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    objects.create("b", &objects.variant(1, 1));
    objects.wait_for_message("b", "Conflict", &format!("belongs to {}/a", objects.world.name));
    reconciler.expect_metric("conflicts_total", &[objects.label(), "owned"], 1);
    objects.annotate("b", "paused", "true");
    objects.wait_for_reason("b", "Paused");
    objects.delete("a");
    objects.wait_for_message("a", "Deleting", "/b to take over");

    objects.annotate("b", "paused", "false");
    assert_eq!(objects.ready("b"), id);
    objects.gone("a");
}

pub fn second_instance_writes_nothing_until_it_may_take_over(objects: Objects) {
    let theirs = "[openstack-sync/v1 first other/name created]";
    let id = objects.by_hand(1, theirs);
    let reconciler = objects.reconciler(&[]);
    objects.create("a", &objects.spec_with(1, json!({"deletionPolicy": "Delete"})));
    objects.wait_for_message("a", "Conflict", "other/name of instance first");
    objects.annotate("a", "take-over", "third");
    objects.wait_for_resyncs();
    reconciler.expect_metric("conflicts_total", &[objects.label(), "foreign_instance"], 1);
    objects.delete("a");
    objects.gone("a");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.create("a", &objects.spec(1));
    objects.annotate("a", "take-over", &objects.world.name);
    assert_eq!(objects.ready("a"), id);
    assert_contains(&objects.marker(&id), &objects.marker_for("a", "created"));

    // Once the instance "first" has taken the resource back, deleting our object must not touch it.
    objects.annotate("a", "take-over", "first");
    objects.wait_for_resyncs();
    objects.set_marker(&id, theirs);
    objects.wait_for_reason("a", "Conflict");
    objects.delete("a");
    objects.gone("a");
    assert_eq!(objects.marker(&id), theirs);
}

pub fn resource_of_an_unwatched_namespace_is_a_conflict(objects: Objects) {
    objects.by_hand(1, &format!("[openstack-sync/v1 {} unwatched/a created]", objects.world.name));
    let reconciler = objects.reconciler(&["--prune-orphans"]);
    objects.create("a", &objects.spec(1));
    objects.wait_for_message("a", "Conflict", "not watched");
    objects.wait_for_resyncs();
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    reconciler.expect_metric("conflicts_total", &[objects.label(), "owned"], 1);
}

pub fn competing_writer_is_reported_and_not_fought(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    let cause_drift = || objects.edit_resource(&id, objects.kind.drift(objects.world, 1));
    for repairs in 1..=3 {
        cause_drift();
        reconciler.expect_metric("drift_repairs_total", &[objects.label()], repairs);
    }
    objects.proxy().take_writes();
    cause_drift();
    objects.wait_for_message("a", "CompetingWriter", "stop the other writer");
    objects.wait_for_resyncs();
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    reconciler.expect_metric("conflicts_total", &[objects.label(), "competing_writer"], 1);

    objects.delete("a");
    objects.gone("a");
    assert!(objects.resource(&id).is_some());
    reconciler.expect_metric("prune_total", &[objects.label(), "kept"], 1);
}

pub fn foreign_status_causes_no_ping_pong(objects: Objects) {
    let reconciler = objects.reconciler(&["--resync=1h"]);
    let id = objects.sync("a", &objects.spec(1));
    objects.expect_event("a", "Reconciled");
    let api = &objects.world.kubernetes;
    for proxy in [api, objects.proxy()] {
        proxy.take_writes();
    }
    for round in 0..10 {
        let mut object = objects.get("a").unwrap();
        object["status"] = json!({"syncStatus": "Synced", "message": format!("theirs, {round}")});
        Kubernetes.call("PUT", &objects.path("a/status"), object).ok();
    }
    // Watch events arrive in order, so the pass that this triggers follows all ten status writes.
    objects.annotate("a", "allow", "conflict");
    assert_eq!(objects.ready("a"), id);
    assert_eq!(api.count(|call| call.is_write() && call.path.contains("/status")), 1);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    reconciler.expect_metric("drift_repairs_total", &[], 0);
}

pub fn other_cloud_is_not_written_to_until_it_is_accepted(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    let mut clouds = objects.world.clouds();
    clouds[objects.kind.cloud()]["region_name"] = "RegionTwo".into();
    objects.world.set_clouds(clouds);
    objects.proxy().take_writes();
    objects.edit("a", objects.variant(1, 1));
    let message = objects.wait_for_message("a", "CloudChanged", "accept-cloud=");
    objects.annotate("a", "accept-cloud", "another");
    reconciler.expect_metric("conflicts_total", &[objects.label(), "cloud_changed"], 1);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.annotate("a", "accept-cloud", message.rsplit_once("accept-cloud=").unwrap().1);
    assert_eq!(objects.ready("a"), id);
}

pub fn paused_object_is_neither_synced_nor_pruned(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    objects.annotate("a", "paused", "true");
    objects.wait_for_reason("a", "Paused");
    objects.proxy().take_writes();
    objects.edit("a", objects.variant(1, 1));
    objects.delete("a");
    objects.wait_for_reason("a", "Paused");
    reconciler.expect_metric("prune_pending", &[objects.label()], 1);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.annotate("a", "paused", "false");
    objects.gone("a");
    assert_eq!(objects.resource(&id), None);
}

pub fn paused_object_says_how_it_differs(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    objects.annotate("a", "paused", "true");
    objects.wait_for_message("a", "Paused", "OpenStack equals the spec");
    objects.proxy().take_writes();
    objects.edit_resource(&id, objects.kind.drift(objects.world, 1));
    objects.wait_for_message("a", "Paused", "it differs in ");
    assert!(objects.wait_for_status("a", "Paused")["drift"][0].is_string());
    reconciler.expect_metric("paused_with_drift", &[objects.label()], 1);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.annotate("a", "paused", "false");
    assert_eq!(objects.wait_for_status("a", "Reconciled")["drift"], Value::Null);
    assert_eq!(reconciler.metric("paused_with_drift", &[]), None);
}

pub fn new_value_of_sync_compares_at_once(objects: Objects) {
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    let id = objects.sync("a", &objects.spec(1));
    objects.wait_for_last_looks();
    let has_handled = |value: &str| objects.get("a").unwrap()["status"]["lastHandledSync"] == value;
    for value in ["1", "2"] {
        objects.edit_resource(&id, objects.kind.drift(objects.world, 1));
        objects.annotate("a", "sync", value);
        eventually("the comparison", || has_handled(value));
        assert!(objects.kind.matches(&objects.spec(1), &objects.resource(&id).unwrap()));
    }
    objects.proxy().fault(Fault::status(503), |_| true);
    objects.annotate("a", "sync", "3");
    objects.wait_for_reason("a", "Unavailable");
    assert!(has_handled("2"));
    objects.proxy().clear_faults();
    eventually("the comparison", || has_handled("3"));
}

pub fn failed_adoption_leaves_the_object_free(objects: Objects) {
    let id = objects.by_hand(1, "");
    let before = objects.resource(&id);
    let path = id.clone();
    objects
        .proxy()
        .fault(Fault::status(503), move |call| call.is_write() && call.path.contains(&path));
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    objects.create("a", &objects.spec(1));
    objects.wait_for_reason("a", "Unavailable");
    objects.edit("a", objects.spec(2));
    assert_ne!(objects.ready("a"), id);
    assert_eq!(objects.resource(&id), before);
}

pub fn object_belongs_to_one_of_two_instances(objects: Objects) {
    let (first, second) = (objects.world.name.as_str(), format!("{}-b", objects.world.name));
    let both = [objects.reconciler(&[]), objects.reconciler(&["--instance", &second])];
    both.iter().for_each(|reconciler| reconciler.wait_for_log("watching"));
    let names = ["a", "b", "c"];
    let ids = objects.sync_all(names);
    for name in names {
        // It sees either the owner's status first, or the owner's marker.
        let is_from_other =
            |it: &Value| it["reason"] == "Conflict" && text(it, "/note").contains("take-over=");
        until(
            "the other instance's Event",
            || objects.events(name),
            |all| all.iter().any(is_from_other),
        );
    }
    objects.expect_no_writes();
    assert_eq!(count(objects), 3);

    let owner = objects.wait_for_status("a", "Reconciled")["instance"].take();
    let other = if owner == first { &second } else { first };
    objects.annotate("a", "take-over", other);
    until("the take-over", || objects.marker(&ids[0]), |it| it.contains(&format!("v1 {other} ")));
    for name in names {
        objects.delete(name);
        objects.gone(name);
    }
    assert_eq!(count(objects), 0);
}
