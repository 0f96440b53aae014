//! The ordinary life of a resource.

use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::*;

pub fn resource_is_created_edited_renamed_repaired_and_deleted(objects: Objects) {
    let reconciler = objects.reconciler(&[]);
    let id = objects.sync("a", &objects.spec(1));
    let is_synced = |spec: &Value| objects.kind.matches(spec, &objects.resource(&id).unwrap());
    assert!(is_synced(&objects.spec(1)));
    assert_contains(&objects.marker(&id), &objects.marker_for("a", "created"));
    objects.expect_event("a", "Created");
    reconciler.expect_metric("resources", &[objects.label(), "Reconciled"], 1);
    objects.expect_no_writes();

    let new_name = if objects.kind.can_be_renamed() { 2 } else { 1 };
    let renamed = merged(objects.variant(1, 1), objects.kind.naming(objects.world, new_name));
    for spec in [objects.variant(1, 1), renamed.clone()] {
        objects.edit("a", spec.clone());
        assert_eq!(objects.ready("a"), id);
        assert!(is_synced(&spec));
    }
    reconciler.expect_metric("drift_repairs_total", &[objects.label()], 0);

    objects.edit_resource(&id, objects.kind.drift(objects.world, 1));
    reconciler.expect_metric("drift_repairs_total", &[objects.label()], 1);
    assert!(is_synced(&renamed));
    assert_contains(&objects.marker(&id), &objects.marker_for("a", "created"));
    objects.expect_event("a", "DriftRepaired");

    objects.remove(&id).ok();
    let id = until("a new resource", || objects.ready("a"), |new| objects.resource(new).is_some());
    objects.delete("a");
    objects.gone("a");
    assert_eq!((objects.resource(&id), count(objects)), (None, 0));
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
    objects.expect_event("a", "Deleted");
}

pub fn adopted_resource_is_kept_unless_the_policy_says_otherwise(objects: Objects) {
    let reconciler = objects.reconciler(&["--resync=1h"]);
    let cases = [(true, None, true), (true, Some("Delete"), false), (false, Some("Orphan"), true)];
    for (n, (exists, policy, is_kept)) in (1..).zip(cases) {
        // After the first round, this is newer than the reconciler's listing.
        let by_hand = exists.then(|| objects.by_hand(n, ""));
        let id = objects.sync("a", &objects.spec_with(n, json!({"deletionPolicy": policy})));
        assert_eq!(by_hand.as_ref().unwrap_or(&id), &id);
        assert_contains(&objects.marker(&id), if exists { "adopted]" } else { "created]" });

        objects.delete("a");
        objects.gone("a");
        let left = objects
            .resource(&id)
            .map(|resource| resource.to_string().replace("understack-sr:", ""));
        assert_eq!(left.is_some(), is_kept);
        assert!(left.is_none_or(|text| !text.contains("openstack-sync")
            && !text.contains("_understack")
            && !text.contains("understack-")));
    }
    reconciler.expect_metric("prune_total", &[objects.label(), "kept"], 2);
    reconciler.expect_metric("prune_total", &[objects.label(), "deleted"], 1);
}

pub fn every_page_is_read_and_a_bad_one_causes_no_write(objects: Objects) {
    let ids: Vec<_> = (1..=5).map(|n| objects.by_hand(n, "")).collect();
    let collection = objects.kind.collection();
    let without_ids = Fault::edit(move |reply| {
        reply.body[collection] = json!([{"name": "no id"}]);
    });
    let faults =
        [Fault::status(500), without_ids, Fault::edit(|reply| reply.body = "<html>".into())];
    for n in 1..=5 {
        objects.create(&format!("o{n}"), &objects.spec(n));
    }
    for fault in faults {
        objects.proxy().rule(move |call| match call.path.contains("marker=") {
            true => fault.clone(),
            false => Fault::PageSize(2),
        });
        let reconciler = objects.reconciler(&["--prune-orphans"]);
        reconciler.expect_metric("resources", &[objects.label(), "Unavailable"], 5);
        assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    }

    objects.proxy().rule(|_| Fault::PageSize(2));
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    assert_eq!((1..=5).map(|n| objects.ready(&format!("o{n}"))).collect::<Vec<_>>(), ids);
    assert!(objects.proxy().count(|call| call.path.contains("marker=")) >= 3);
    let path = format!("/{collection}");
    assert_eq!(
        objects
            .proxy()
            .count(|call| call.method == "POST"
                && call.path.split('?').next().unwrap().ends_with(&path)),
        0
    );
}

pub fn failing_object_delays_no_other(objects: Objects) {
    let name_field = objects.kind.info().name_field;
    let failing_name = objects.spec(1)[name_field].as_str().unwrap().to_owned();
    objects
        .proxy()
        .fault(Fault::status(500), move |call| call.body.to_string().contains(&failing_name));
    objects.create("refused", &objects.spec(1));
    objects.create("invalid", &objects.spec_with(2, json!({name_field: ""})));
    objects.create("lost", &objects.spec_with(3, Objects::using("nowhere")));
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    objects.wait_for_message("refused", "Unavailable", "answered 500");
    objects.wait_for_message("invalid", "Invalid", &format!("spec.{name_field}: "));
    objects.wait_for_message("lost", "CredentialsError", "no cloud \"nowhere\"");

    let id = objects.sync("a", &objects.spec(4));
    assert!(objects.kind.matches(&objects.spec(4), &objects.resource(&id).unwrap()));
    for name in ["refused", "invalid", "lost"] {
        objects.delete(name);
        objects.gone(name);
    }
}
