//! A resource keeps its name and its UUID, whichever object holds it.

use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::*;

/// Long enough that nothing is deleted or renamed while a test looks.
const LONG_PRUNE_DELAY: &[&str] = &["--prune-delay=1h"];

/// Entry `n` of a list. Neighbours differ in more than their names.
fn entry(objects: Objects, n: u32) -> Value {
    objects.variant(n, n % 4)
}

/// The objects `o0`, `o1` and so on, for the entries 1, 2 and so on.
fn list<const N: usize>(objects: Objects) -> [String; N] {
    for place in 0..N {
        objects.create(&format!("o{place}"), &entry(objects, place as u32 + 1));
    }
    std::array::from_fn(|place| objects.ready(&format!("o{place}")))
}

#[track_caller]
fn assert_only_markers_changed(objects: Objects, ids: &[String], before: &[Value]) {
    let writes = objects.take_writes_beyond_markers(ids);
    assert!(writes.is_empty(), "{writes:#?}");
    assert_eq!(ids.iter().map(|id| objects.contents(id)).collect::<Vec<_>>(), before);
}

pub fn entry_taken_out_of_a_list_deletes_only_its_own_resource(objects: Objects) {
    let (_webhook, reconciler) = (objects.world.webhook(), objects.reconciler(LONG_PRUNE_DELAY));
    let ids = list::<3>(objects);
    let before = ids.each_ref().map(|id| objects.contents(id));
    objects.proxy().take_writes();
    objects.edit("o0", entry(objects, 2));
    objects.wait_for_message("o0", "Conflict", "/o1; this object gets it once");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.edit("o1", entry(objects, 3));
    objects.delete("o2");
    objects.gone("o2");
    assert_eq!([objects.ready("o0"), objects.ready("o1")], ids[1..]);
    objects.wait_for_message("o0", "Reconciled", "will be deleted after");
    assert_only_markers_changed(objects, &ids, &before);

    drop(reconciler);
    let reconciler = objects.reconciler(&[]);
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
    assert_eq!((objects.resource(&ids[0]), count(objects)), (None, 2));
    assert_contains(&objects.marker(&ids[1]), &objects.marker_for("o0", "created"));
    objects.expect_no_writes();
}

pub fn entry_put_in_front_of_a_list_is_a_new_resource(objects: Objects) {
    let _reconciler = objects.reconciler(LONG_PRUNE_DELAY);
    let ids = list::<2>(objects);
    let before = ids.each_ref().map(|id| objects.contents(id));
    objects.proxy().take_writes();
    objects.edit("o0", entry(objects, 7));
    objects.wait_for_message("o0", "Renaming", "unless an object claims it");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);

    objects.edit("o1", entry(objects, 1));
    objects.create("o2", &entry(objects, 2));
    until("all to move", || [objects.ready("o1"), objects.ready("o2")], |now| *now == ids);
    let new = objects.resource(&objects.ready("o0")).unwrap();
    assert!(objects.kind.matches(&entry(objects, 7), &new), "{new}");
    assert_only_markers_changed(objects, &ids, &before);
    assert_eq!(count(objects), 3);
}

pub fn objects_that_swap_names_swap_resources(objects: Objects) {
    let (_webhook, _reconciler) = (objects.world.webhook(), objects.reconciler(&[]));
    let [a, b] = list::<2>(objects);
    let before = [objects.contents(&a), objects.contents(&b)];
    objects.proxy().take_writes();
    objects.edit("o0", entry(objects, 2));
    objects.edit("o1", entry(objects, 1));
    assert_eq!([objects.ready("o1"), objects.ready("o0")], [&*a, &*b]);
    objects.wait_for_resyncs();
    assert_only_markers_changed(objects, &[a, b], &before);
}

pub fn list_of_adopted_resources_shifts_in_any_order(objects: Objects) {
    let ids = [1, 2].map(|n| objects.by_hand(n, ""));
    let unrelated = objects.by_hand(3, "");
    let reconciler = objects.reconciler(LONG_PRUNE_DELAY);
    objects.sync_all(["o0", "o1"]);
    objects.delete("o1");
    objects.gone("o1");
    objects.edit("o0", objects.spec(3));
    objects.wait_for_message("o0", "Conflict", &format!("which is the name of {unrelated}"));

    // After a restart, the reconciler cannot know how long after o1's deletion this edit came.
    drop(reconciler);
    objects.edit("o0", objects.spec(2));
    let _reconciler = objects.reconciler(&[]);
    assert_eq!(objects.ready("o0"), ids[1]);
    assert!(!objects.marker(&ids[0]).contains("openstack-sync"));
    assert_eq!(objects.marker(&unrelated), "");
}

pub fn resource_left_behind_keeps_its_policy_and_is_held(objects: Objects) {
    let flags = ["--prune-limit=0"];
    let reconciler = objects.reconciler(&flags);
    let kept = objects.sync("o0", &objects.spec_with(1, json!({"deletionPolicy": "Orphan"})));
    let [held, last] = [2, 3].map(|n| objects.sync(&format!("o{}", n - 1), &objects.spec(n)));
    let mut without_policy = objects.spec(2);
    without_policy["deletionPolicy"] = Value::Null;
    objects.edit("o0", without_policy);
    objects.edit("o1", objects.spec(3));
    objects.delete("o2");
    assert_eq!([objects.ready("o0"), objects.ready("o1")], [&*held, &*last]);
    assert!(!objects.marker(&kept).contains("openstack-sync"));

    objects.edit("o0", objects.spec(3));
    objects.delete("o1");
    objects.wait_for_message("o0", "PruneHeld", &format!("({held}) was left behind"));
    drop(reconciler);
    let reconciler = objects.reconciler(&["--prune-limit=10"]);
    objects.wait_for_resyncs();
    assert_eq!(objects.wait_for_status("o0", "PruneHeld")["leftBehind"], json!([held]));
    // "true" is not enough: it would stay on the object, and later confirm its own deletion too.
    objects.annotate("o0", "confirm-prune", "true");
    objects.wait_for_resyncs();
    objects.wait_for_message("o0", "PruneHeld", &format!("confirm-prune={held}"));
    objects.annotate("o0", "confirm-prune", &held);
    assert_eq!((objects.ready("o0"), objects.resource(&held)), (last, None));
    drop(reconciler);
    let _reconciler = objects.reconciler(&flags);
    objects.delete("o0");
    objects.wait_for_reason("o0", "PruneHeld");
}

pub fn copy_of_our_marker_is_not_ours(objects: Objects) {
    let _reconciler = objects.reconciler(&["--prune-orphans"]);
    let [original, _] = objects.sync_all(["a", "stays"]);
    // The first marker has no binding, as release 0.1 wrote it.
    let markers = [objects.marker_for("a", "created"), objects.marker(&original)];
    let copies = [objects.by_hand(3, &markers[0]), objects.by_hand(4, &markers[1])];
    let look = || copies.each_ref().map(|id| objects.resource(id));
    let before = look();
    objects.wait_for_resyncs();
    objects.remove(&original).ok();
    let new = until("a new resource", || objects.ready("a"), |id| *id != original);
    assert!(!copies.contains(&new));

    objects.remove(&new).ok();
    objects.delete("a");
    objects.gone("a");
    objects.wait_for_resyncs();
    objects.wait_for_resyncs();
    assert_eq!(look(), before);
}

pub fn marker_of_the_first_release_gains_a_binding_and_is_no_drift(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    reconciler.stop();
    let bound = objects.marker(&id);
    objects.set_marker(&id, &bound[..=bound.find("][").unwrap()]);
    let status = json!({"status": {"instance": null, "updatedAt": null}});
    Service::Kubernetes.call("PATCH", &objects.path("a/status"), status).ok();

    objects.proxy().take_writes();
    let reconciler = objects.reconciler(&[]);
    until("the binding", || objects.marker(&id), |marker| *marker == bound);
    objects.wait_for_resyncs();
    assert_eq!((objects.marker(&id), objects.proxy().count(proxy::Call::is_write)), (bound, 1));
    assert!(objects.take_writes_beyond_markers(&[id]).is_empty());
    reconciler.expect_metric("drift_repairs_total", &[], 0);
}

pub fn refused_edit_costs_no_resource(objects: Objects) {
    let (_webhook, _reconciler) =
        (objects.world.webhook(), objects.reconciler(&["--prune-delay=5s"]));
    let ids = list::<2>(objects);
    let before = ids.each_ref().map(|id| objects.contents(id));
    let bad = |n| merged(entry(objects, n), Objects::using(""));
    objects.proxy().take_writes();
    objects.edit("o0", entry(objects, 7));
    objects.try_edit("o1", bad(1)).refusal();
    objects.wait_for_message("o0", "Renaming", "admission refused \"o1\"");

    objects.edit("o1", entry(objects, 1));
    objects.try_create("o2", &bad(2)).refusal();
    objects.wait_for_message("o1", "Reconciled", "admission refused \"o2\"");
    assert_eq!([objects.ready("o1"), objects.sync("o2", &entry(objects, 2))], ids);
    assert_only_markers_changed(objects, &ids, &before);
}

pub fn new_object_leaves_what_an_earlier_one_of_its_name_had(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let ids = list::<3>(objects);
    let before = [objects.resource(&ids[0]), objects.resource(&ids[1])];
    reconciler.stop();
    ["o0", "o1", "o2"].into_iter().for_each(|name| objects.force_delete(name));

    let reconciler = objects.reconciler(&[]);
    assert_eq!(objects.sync("o0", &entry(objects, 3)), ids[2]);
    assert!(!ids.contains(&objects.sync("o1", &entry(objects, 7))));
    reconciler.expect_metric("orphans", &[objects.label()], 2);
    assert_eq!([objects.resource(&ids[0]), objects.resource(&ids[1])], before);
}

pub fn entry_with_policy_orphan_is_not_overwritten_by_one_without(objects: Objects) {
    let _reconciler = objects.reconciler(&[]);
    let kept = objects.sync("a", &objects.spec_with(1, json!({"deletionPolicy": "Orphan"})));
    objects.edit("a", objects.spec_with(2, json!({"deletionPolicy": "Delete"})));
    assert_ne!(objects.ready("a"), kept);
    assert!(objects.kind.matches(&objects.spec(1), &objects.resource(&kept).unwrap()));
    assert!(!objects.marker(&kept).contains("openstack-sync"));
}

pub fn copy_from_before_bindings_is_adopted_like_any_stranger(objects: Objects) {
    let _reconciler = objects.reconciler(&[]);
    objects.sync_all(["a"]);
    let copy = objects.by_hand(2, &objects.marker_for("a", "created"));
    assert_eq!(objects.sync("b", &objects.spec(2)), copy);
    assert_contains(&objects.marker(&copy), &objects.marker_for("b", "adopted"));

    let copy = objects.by_hand(3, &objects.marker_for("a", "created"));
    objects.wait_for_resyncs();
    objects.edit("a", objects.spec(3));
    objects.wait_for_message("a", "Conflict", &format!("which is the name of {copy}"));
}
