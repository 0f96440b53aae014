//! Today's reconciler takes over what the release at commit 063d867 left behind.

use openstack_sync_tests::fixtures::HOSTS;
use openstack_sync_tests::samples::{self, Seeded};
use openstack_sync_tests::scenario::NO_WRITES;
use openstack_sync_tests::*;

/// Enough slots for every host, so that a repeated request would not be held back by the limit.
const FLAGS: &[&str] = &["--max-firmware-applies=9"];
/// The one sample whose status must move on: Ironic has its request, and the answer was lost.
const APPLYING: &str = "applying-host";
/// Its stored error quotes a step's arguments, which today's reconciler takes out.
const CLEAN_FAILED: &str = "clean-failed-host";

/// To record anew, unpack that commit, build its reconciler there, and with a lab up run
/// `OLD_CHECKOUT=<its folder> cargo test --workspace --test e2e record_samples -- --ignored`.
#[test]
#[ignore = "rewrites the samples, and needs a build of the earlier release"]
fn record_samples() {
    samples::record(std::env::var("OLD_CHECKOUT").unwrap().as_ref());
}

/// The fields of `old` that `new` lacks or has changed. New fields, and new conditions, are allowed.
fn lost_fields(path: &str, old: &Value, new: &Value) -> Vec<String> {
    // These must stay, but may get another value.
    let may_change =
        ["/lastSyncTime", "/lastUpdated", "/message"].iter().any(|end| path.ends_with(end));
    let within =
        |key: &dyn std::fmt::Display, old, new| lost_fields(&format!("{path}/{key}"), old, new);
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(key, old)| within(key, old, &new[key])).collect()
        }
        (Value::Array(olds), Value::Array(news)) if olds.len() <= news.len() => {
            (0..olds.len()).flat_map(|n| within(&n, &olds[n], &news[n])).collect()
        }
        _ if old == new || may_change && !new.is_null() => Vec::new(),
        _ => vec![format!("{path}: {old} became {new}")],
    }
}

#[track_caller]
fn assert_nothing_lost(objects: Objects, old: &Value) {
    let name = text(old, "/metadata/name");
    let lost = lost_fields("", old, &objects.get(name).unwrap());
    assert!(lost.is_empty(), "{} {name}: {lost:#?}", objects.label());
}

fn find<'a, 'w>(all: &'a [Seeded<'w>], name: &str) -> &'a Seeded<'w> {
    all.iter().find(|sample| sample.name == name).unwrap()
}

/// A stored object, as today's reconciler must leave it. What it must rewrite is left out.
fn lasting_part(sample: &str, object: &Value, was_unavailable: bool) -> Value {
    let mut object = object.clone();
    let is_host = object["kind"] == HOSTS.info().kind;
    let Some(status) = object.get_mut("status").and_then(Value::as_object_mut) else {
        return object;
    };
    match sample {
        APPLYING if is_host => {
            status.retain(|key, _| !["apply", "conditions", "syncStatus"].contains(&&**key))
        }
        CLEAN_FAILED if is_host => drop(status["apply"].as_object_mut().unwrap().remove("error")),
        APPLYING if status.contains_key("settings") => {
            status["settings"]["SriovGlobalEnable"] = "Disabled".into()
        }
        _ => {}
    }
    // An older Ironic has booted the agent to bring the node into the sample's state.
    if is_host
        && !Feature::BiosWithoutRamdisk.is_offered()
        && let Some(agent) = object.pointer_mut("/status/conditions/1")
    {
        *agent = json!({"type": "AgentSupported"});
    }
    // `Ready` was false in between, so its time has rightly moved.
    if was_unavailable && let Some(ready) = object.pointer_mut("/status/conditions/0") {
        ready.as_object_mut().unwrap().remove("lastTransitionTime");
    }
    object
}

/// Waits until the reconciler has been through every kind more than once.
fn wait_for_every_kind(world: &World) {
    for objects in fixtures::RESOURCES.iter().chain([&HOSTS]).map(|kind| world.of(*kind)) {
        if !objects.all().is_empty() {
            objects.wait_for_resyncs();
        }
    }
}

#[test]
fn earlier_releases_state_is_read_whole_and_only_markers_are_written() {
    let world = World::new();
    let all = samples::seed(&world);
    let stored = || all.iter().flat_map(|sample| &sample.objects);
    // Today's CRDs must not prune any field.
    stored().for_each(|(objects, old)| assert_nothing_lost(*objects, old));
    // Ironic's periodic power check sets these two on any node.
    let contents = |sample: &Seeded| {
        merged(
            sample.objects[0].0.contents(&sample.id),
            json!({"health": null, "reservation": null}),
        )
    };
    let (before, profiles) =
        (all.iter().map(contents).collect::<Vec<_>>(), fixtures::Flavors::profiles(&world));

    let reconciler = world.reconciler(&[FLAGS, &["--prune-orphans"]].concat());
    let applying = find(&all, APPLYING).machine.as_ref().unwrap();
    applying.wait_for_reason("Reconciled");
    // The stored statuses already look final, so the metrics must show that each was looked at.
    reconciler.expect_metric("resources", &["FirmwareFailed"], 2);
    reconciler.expect_metric("resources", &["Reconciled"], all.len() as u32 - 2);
    wait_for_every_kind(&world);

    let mut writes = [world.ironic.calls(), world.neutron.calls()].concat();
    writes.retain(proxy::Call::is_write);
    for (sample, before) in all.iter().zip(before) {
        let (name, (objects, old)) = (&sample.name, &sample.objects[0]);
        let own: Vec<_> = writes.extract_if(.., |call| call.path.contains(&sample.id)).collect();
        assert!(own.iter().all(|call| objects.writes_only_marker(call)), "{name}: {own:#?}");
        // The lab's SQLite sometimes refuses a write, which is then rightly repeated.
        assert!(own.iter().filter(|call| call.has_succeeded()).count() <= 1, "{name}: {own:#?}");
        // For a node this includes its provision state, and when that last changed.
        let after = contents(sample);
        assert!(after == before, "{name}: {:#?}", lost_fields("", &before, &after));
        let marker = objects.marker_for(text(old, "/metadata/name"), text(old, "/status/origin"));
        assert_contains(&objects.marker(&sample.id), &marker);
        let was_unavailable = own.iter().any(|call| !call.has_succeeded());
        for (objects, old) in &sample.objects {
            assert_nothing_lost(*objects, &lasting_part(name, old, was_unavailable));
        }
    }
    let failed = find(&all, CLEAN_FAILED).machine.as_ref().unwrap();
    let status = failed.hosts().wait_for_status(&failed.name, "FirmwareFailed");
    assert_contains(text(&status, "/apply/error"), "the BIOS refuses this serial number");
    assert!(!text(&status, "/apply/error").contains("REFUSED"), "{status}");
    // Release 0.1 would have sent it again after a rescue.
    assert_eq!(status["failedValues"][0]["value"], "REFUSED");
    assert!(writes.is_empty(), "writes to something else: {writes:#?}");
    assert_eq!(fixtures::Flavors::profiles(&world), profiles);
    reconciler.expect_metric("drift_repairs_total", &[], 0);

    assert_stored_records_are_acted_on(&all);
}

/// A field that is only copied along would pass the checks above, so this makes each one matter.
fn assert_stored_records_are_acted_on(all: &[Seeded]) {
    let edited = |name, changes| {
        let sample = find(all, name);
        let objects = sample.objects[0].0;
        objects.edit(name, changes);
        assert_eq!(objects.ready(name), sample.id);
        objects.resource(&sample.id).unwrap()
    };
    // Only an entry that `status.managedEntries` lists is ever removed.
    let has_extra = |it: &&Seeded| ["created-runbook", "created-template"].contains(&&*it.name);
    for sample in all.iter().filter(has_extra) {
        let extra = edited(&*sample.name, json!({"extra": {"team": null}}))["extra"].take();
        assert_eq!((extra.get("team"), &extra["tier"]), (None, &json!(1)));
    }
    let pool = edited("created-pool", json!({"tags": ["ours"]}));
    assert!(!pool["tags"].as_array().unwrap().contains(&json!("blue")), "{pool}");

    for sample in all.iter().filter(|sample| sample.machine.is_none()) {
        let (objects, old) = &sample.objects[0];
        objects.delete(&sample.name);
        objects.gone(&sample.name);
        let is_kept = objects.resource(&sample.id).is_some();
        assert_eq!(is_kept, old["status"]["origin"] == "adopted", "{}", sample.name);
    }
}

/// With the BIOS as wanted there is no reason to repeat the request. Here there would be one.
#[test]
fn request_that_had_arrived_is_not_repeated_though_the_bios_still_differs() {
    let world = World::new();
    let all = samples::seed(&world);
    let machine = find(&all, APPLYING).machine.as_ref().unwrap();
    machine.set_bios_by_hand("SriovGlobalEnable", "Enabled");

    let _reconciler = world.of(HOSTS).reconciler(FLAGS);
    match LAB.release.is_empty() {
        true => machine.wait_for_message("FirmwareDrift", "someone else has moved the node"),
        // An older Ironic keeps no record of the second cleaning.
        false => machine.wait_for_message("FirmwareFailed", "did not stick"),
    }
    machine.hosts().wait_for_resyncs();
    assert_eq!(machine.requested_targets(), NO_WRITES);
}

#[test]
fn a_changed_or_missing_field_counts_as_lost() {
    let old = json!({"status": {"id": "a", "list": [1], "lastSyncTime": "then"}});
    let new = json!({"status": {"id": "a", "list": [1], "lastSyncTime": "now", "more": 1}});
    assert_eq!(lost_fields("", &old, &new), [""; 0]);
    assert_eq!(lost_fields("", &old, &json!({"status": {"id": "b", "list": []}})).len(), 3);
}
