//! The guards between a deleted object and a deleted resource.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::world::{CRDS, install_crds};
use openstack_sync_tests::*;

pub fn deleting_the_crd_keeps_the_cloud(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let ids = objects.sync_all(["a", "b"]);
    objects.annotate("b", "paused", "true");
    objects.proxy().take_writes();
    let crd = format!("{CRDS}/{}", objects.kind.info().crd_name());
    Kubernetes.delete(&crd).ok();
    eventually("the CRD to go", || Kubernetes.call("GET", &crd, Value::Null).status == 404);
    reconciler.wait_for_log("the CRD is not installed");
    reconciler.expect_metric("prune_total", &[objects.label(), "kept"], 2);
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    install_crds();
    assert_eq!(objects.sync_all(["a", "b"]), ids);
}

pub fn deleting_the_namespace_keeps_the_cloud(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let [id] = objects.sync_all(["a"]);
    objects.proxy().take_writes();
    Kubernetes.delete(&format!("api/v1/namespaces/{}", objects.world.name)).ok();
    // The namespace controller would do this too, once it has discovered the CRD.
    Kubernetes.delete(&objects.path("a"));
    objects.gone("a");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    assert_contains(&objects.marker(&id), &objects.marker_for("a", "created"));
    reconciler.wait_for_log("the namespace is being deleted");
}

pub fn nothing_is_deleted_while_the_api_server_cannot_rule_out_a_teardown(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    objects.sync_all(["a"]);
    objects
        .world
        .kubernetes
        .fault(Fault::status(500), |call| call.path.contains("customresourcedefinitions"));
    objects.delete("a");
    objects.wait_for_message("a", "Unavailable", "the API server failed");
    reconciler.expect_metric("prune_total", &[objects.label(), "failed"], 1);
    assert_eq!(count(objects), 1);
    objects.world.kubernetes.clear_faults();
    objects.gone("a");
    assert_eq!(count(objects), 0);
}

pub fn wave_of_deletions_is_held_across_a_restart(objects: Objects) {
    let flags = ["--prune-limit=2", "--prune-delay=1s"];
    let reconciler = objects.reconciler(&flags);
    let [a, b, c, _] = objects.sync_all(["a", "b", "c", "stays"]);
    reconciler.stop();
    for name in ["a", "b", "c"] {
        objects.delete(name);
    }
    let reconciler = objects.reconciler(&flags);
    for name in ["a", "b", "c"] {
        objects.wait_for_message(name, "PruneHeld", "confirm-prune=true; to keep it, with ");
        let status = objects.wait_for_status(name, "PruneHeld");
        assert_eq!(
            (text(&status, "/conditions/1/type"), text(&status, "/conditions/1/status")),
            ("PruneHeld", "True")
        );
    }
    reconciler.expect_metric("prune_total", &[objects.label(), "held"], 3);

    objects.annotate("a", "confirm-prune", "true");
    objects.edit("b", json!({"deletionPolicy": "Orphan"}));
    objects.gone("a");
    objects.gone("b");
    // The hold must survive a restart, although the one deletion that is left is within the limit.
    drop(reconciler);
    let reconciler = objects.reconciler(&flags);
    objects.wait_for_resyncs();
    objects.wait_for_reason("c", "PruneHeld");
    reconciler.expect_metric("prune_pending", &[objects.label()], 1);
    reconciler.expect_metric("prune_total", &[objects.label(), "held"], 0);
    assert_eq!([a, b, c].map(|id| objects.resource(&id).is_some()), [false, true, true]);
}

pub fn hold_covers_those_whose_cloud_is_out_of_reach(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    objects.sync_all(["near", "far", "stays"]);
    reconciler.stop();
    objects.edit("far", Objects::using("nowhere"));
    objects.delete("near");
    objects.delete("far");
    let _reconciler = objects.reconciler(&["--prune-limit=1"]);
    objects.wait_for_reason("far", "CredentialsError");
    objects.edit("near", json!({"deletionPolicy": "Orphan"}));
    objects.gone("near");
    objects.edit("far", Objects::using(objects.kind.cloud()));
    objects.wait_for_reason("far", "PruneHeld");
}

pub fn deletions_add_up_and_the_last_of_a_kind_is_held(objects: Objects) {
    let reconciler = objects.reconciler(&["--prune-limit=10"]);
    objects.sync_all(["a", "b", "c"]);
    for name in ["a", "b"] {
        objects.delete(name);
        objects.gone(name);
    }
    objects.delete("c");
    objects.wait_for_message("c", "PruneHeld", "every resource of this kind");
    reconciler.expect_metric("prune_total", &[objects.label(), "held"], 1);
}

pub fn deletion_waits_for_its_secret_and_for_its_cloud(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let [a, kept] = objects.sync_all(["a", "kept"]);
    objects.world.delete_secret("clouds");
    objects.edit("kept", json!({"deletionPolicy": "Orphan"}));
    objects.delete("kept");
    objects.delete("a");
    objects.wait_for_message("a", "CredentialsError", "/clouds: it does not exist");
    objects.gone("kept");

    objects.proxy().fault(Fault::status(503), |_| true);
    objects.world.set_clouds(objects.world.clouds());
    objects.wait_for_message("a", "Unavailable", "503");
    objects.proxy().clear_faults();
    objects.gone("a");
    assert_eq!([a, kept].map(|id| objects.resource(&id).is_some()), [false, true]);
    for result in ["failed", "deleted", "kept"] {
        reconciler.expect_metric("prune_total", &[objects.label(), result], 1);
    }
}

pub fn scope_that_cannot_see_the_resource_neither_creates_nor_releases(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let [id] = objects.sync_all(["a"]);
    objects.proxy().take_writes();
    objects.edit("a", merged(objects.variant(1, 1), Objects::using("manager")));
    objects.wait_for_reason("a", "Forbidden");
    objects.delete("a");
    objects.wait_for_reason("a", "Forbidden");
    reconciler.expect_metric("prune_total", &[objects.label(), "failed"], 1);
    assert_eq!(count(objects), 1);
    assert_eq!(objects.proxy().count(|call| call.method == "POST"), 0);

    objects.edit("a", Objects::using(objects.kind.cloud()));
    objects.gone("a");
    assert_eq!(objects.resource(&id), None);
}

pub fn last_look_spares_a_resource_that_changed_hands(objects: Objects) {
    let reconciler = objects.reconciler(&["--resync=1h", "--prune-limit=0"]);
    let [id] = objects.sync_all(["a"]);
    objects.delete("a");
    objects.wait_for_reason("a", "PruneHeld");
    objects.set_marker(&id, "[openstack-sync/v1 first other/name created]");
    objects.annotate("a", "confirm-prune", "true");
    objects.gone("a");
    assert_eq!(count(objects), 1);
    reconciler.expect_metric("prune_total", &[objects.label(), "kept"], 1);
}

pub fn orphans_are_counted_and_deleted_only_when_asked(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    objects.by_hand(2, "");
    let [created, adopted, _] = objects.sync_all(["created", "adopted", "live"]);
    reconciler.stop();
    objects.force_delete("created");
    objects.force_delete("adopted");
    let ids = [created, adopted];
    for flags in
        [&[][..], &["--prune-orphans", "--prune-limit=1"], &["--prune-orphans", "--dry-run"]]
    {
        let reconciler = objects.reconciler(flags);
        objects.wait_for_resyncs();
        reconciler.wait_for_log("is an orphan");
        let expected = (!flags.contains(&"--dry-run")).then_some(2.0);
        assert_eq!(
            (reconciler.metric("orphans", &[objects.label()]), count(objects)),
            (expected, 3)
        );
    }

    let reconciler = objects.reconciler(&["--prune-orphans"]);
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
    reconciler.expect_metric("orphans", &[objects.label()], 1);
    assert_eq!(ids.map(|id| objects.resource(&id).is_some()), [false, true]);

    // With no object left, the cluster has more likely lost them, so no orphan is deleted.
    objects.annotate("live", "paused", "true");
    objects.force_delete("live");
    reconciler.expect_metric("orphans", &[objects.label()], 2);
    objects.wait_for_resyncs();
    assert_eq!(count(objects), 2);
}

pub fn emptied_namespace_is_held_though_another_has_the_kind(objects: Objects) {
    let neighbour = objects.world.neighbour();
    let theirs = neighbour.of(objects.kind);
    let flags = ["--kind", objects.label(), "--prune-limit=10"];
    let reconciler = objects.world.cluster_wide_reconciler(&flags);
    theirs.sync_all(["stays"]);
    objects.sync_all(["a", "b", "c"]);
    reconciler.stop();
    ["a", "b", "c"].into_iter().for_each(|name| objects.delete(name));
    let _reconciler = objects.world.cluster_wide_reconciler(&flags);
    for name in ["a", "b", "c"] {
        objects.wait_for_message(
            name,
            "PruneHeld",
            "every resource of this kind in this namespace",
        );
    }
    assert_eq!(count(objects), 3);
}

pub fn finished_deletions_count_across_a_restart(objects: Objects) {
    let reconciler = objects.reconciler(&["--prune-limit=2"]);
    objects.sync_all(["a", "b", "c", "stays"]);
    for name in ["a", "b"] {
        objects.delete(name);
        objects.gone(name);
    }
    drop(reconciler);
    let _reconciler = objects.reconciler(&["--prune-limit=2"]);
    objects.delete("c");
    objects.wait_for_message("c", "PruneHeld", "more than 2");
}

pub fn orphan_policy_outlives_its_object(objects: Objects) {
    let (world, orphan) = (objects.world, json!({"deletionPolicy": "Orphan"}));
    let reconciler = objects.reconciler(&[]);
    let [synced, unsynced, default] = objects.sync_all(["synced", "unsynced", "default"]);
    objects.edit("synced", orphan.clone());
    objects.ready("synced");
    // Without credentials, this object's policy cannot be written to its marker.
    world.delete_secret("clouds");
    objects.edit("unsynced", orphan);
    objects.wait_for_reason("unsynced", "CredentialsError");
    objects.delete("unsynced");
    objects.gone("unsynced");
    reconciler.stop();
    objects.force_delete("synced");
    objects.force_delete("default");

    world.set_clouds(world.clouds());
    objects.create("live", &objects.spec(4));
    let reconciler = objects.reconciler(&["--prune-orphans"]);
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
    objects.wait_for_resyncs();
    let exist = [&synced, &unsynced, &default].map(|id| objects.resource(id).is_some());
    assert_eq!(exist, [true, true, false]);

    // A manifest without the policy adopts it, as if its marker had been removed.
    objects.proxy().fault_once(Fault::status(503), |call| call.is_write());
    assert_eq!(objects.sync("synced", &objects.spec(1)), synced);
    objects.delete("synced");
    objects.gone("synced");
    assert!(objects.resource(&synced).is_some());
}

pub fn cancelled_hold_keeps_the_origin(objects: Objects) {
    let reconciler = objects.reconciler(&["--prune-limit=0"]);
    let [id, _] = objects.sync_all(["a", "stays"]);
    objects.delete("a");
    objects.wait_for_message("a", "PruneHeld", "cancel-prune=true");
    objects.proxy().take_writes();
    objects.annotate("a", "cancel-prune", "true");
    objects.gone("a");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    drop(reconciler);

    // The resource is kept, even under --prune-orphans, until its object is created again.
    let reconciler = objects.reconciler(&["--prune-orphans"]);
    reconciler.expect_metric("orphans", &[objects.label()], 1);
    objects.wait_for_resyncs();
    assert_eq!(objects.sync("a", &objects.spec(1)), id);
    objects.delete("a");
    objects.gone("a");
    assert_eq!(objects.resource(&id), None);
}

pub fn annotation_that_is_not_understood_stops_a_deletion(objects: Objects) {
    let _reconciler = objects.reconciler(&[]);
    objects.sync_all(["a", "b"]);
    for (name, annotation, value, remedy) in
        [("a", "pause", "true", "did you mean paused?"), ("b", "paused", "yes", "give \"true\"")]
    {
        objects.annotate(name, annotation, value);
        objects.delete(name);
        objects.wait_for_message(name, "Paused", remedy);
    }
    assert_eq!(count(objects), 2);
    objects.try_annotate("a", "pause", Value::Null).ok();
    objects.gone("a");
}

pub fn orphan_policy_outlives_a_teardown(objects: Objects) {
    let neighbour = objects.world.neighbour();
    let flags = ["--kind", objects.label(), "--prune-orphans"];
    let reconciler = objects.world.cluster_wide_reconciler(&flags);
    objects.sync_all(["live"]);
    let theirs = neighbour.of(objects.kind);
    let ids = theirs.sync_all(["synced", "paused", "default"]);
    theirs.annotate("paused", "paused", "true");
    for name in ["synced", "paused"] {
        theirs.edit(name, json!({"deletionPolicy": "Orphan"}));
    }
    theirs.ready("synced");
    Kubernetes.delete(&format!("api/v1/namespaces/{}", neighbour.name)).ok();
    Kubernetes.delete(&theirs.path(""));
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
    drop(reconciler);
    let reconciler = objects.world.cluster_wide_reconciler(&flags);
    objects.wait_for_resyncs();
    objects.wait_for_resyncs();
    reconciler.expect_metric("orphans", &[objects.label()], 2);
    assert_eq!(ids.map(|id| objects.resource(&id).is_some()), [true, true, false]);
}
