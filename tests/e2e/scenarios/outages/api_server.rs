//! A watch that stalls, an etcd that is restored, and a load balancer in the API server's place.

use std::process::Command;

use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::process::run;
use openstack_sync_tests::*;

fn lab(command: &str) {
    run(Command::new(repository("tests/lab/lab")).arg(command));
}

/// The ids of range number `n`, under another name.
fn overlapping(ranges: Objects, n: u32) -> Value {
    ranges.spec_with(n, json!({"name": ranges.spec(50)["name"]}))
}

#[test]
fn webhook_whose_watch_stalls_is_not_ready_and_lists_again() {
    let world = World::new();
    let (ranges, webhook) = (world.of(&Ranges), world.webhook());
    world.kubernetes.stall_watches(true);
    ranges.create("a", &ranges.spec(1));
    until("the webhook to notice", || webhook.probe("/readyz").status, |status| *status == 503);
    until("a refusal", || ranges.dry_run("b", &overlapping(ranges, 1)), |it| !it.is_ok());
    world.kubernetes.stall_watches(false);
    webhook.wait_until_ready();
}

#[test]
fn both_programs_list_again_after_etcd_is_restored() {
    let world = World::alone();
    let ranges = world.of(&Ranges);
    let (webhook, reconciler) = (world.webhook(), ranges.reconciler(&["--resync=1h"]));
    let id = ranges.sync("kept", &ranges.spec(1));
    lab("snapshot");
    // These put the watches far ahead of the snapshot, so that the restored etcd stays behind them.
    for turn in 1..=100 {
        ranges.annotate("kept", "take-over", &format!("instance-{turn}"));
    }
    ranges.edit("kept", ranges.variant(1, 1));
    ranges.ready("kept");
    ranges.sync("lost", &ranges.spec(2));
    lab("restore");

    // This uses generation 2 again, for another spec.
    until("the webhook", || ranges.try_edit("kept", ranges.variant(1, 2)), Answer::is_ok);
    ranges.create("new", &ranges.spec(3));
    assert_eq!(ranges.ready("kept"), id);
    assert!(Ranges.matches(&ranges.variant(1, 2), &ranges.resource(&id).unwrap()));
    ranges.ready("new");
    until("the ids to be free", || ranges.dry_run("x", &overlapping(ranges, 2)), Answer::is_ok);
    assert_contains(&ranges.dry_run("x", &overlapping(ranges, 3)).refusal(), "overlaps");
    webhook.wait_until_ready();
    reconciler.expect_metric("prune_total", &[], 0);
}

#[test]
fn load_balancers_404_is_no_teardown_and_no_missing_crd() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let (webhook, reconciler) = (world.webhook(), ranges.reconciler(&[]));
    let id = ranges.sync("a", &ranges.spec(1));
    let is_listing = |call: &proxy::Call| !call.is_write() && call.path.contains("ranges?");
    world.kubernetes.fault(Fault::html(404), is_listing);
    world.kubernetes.expire_watches();
    [&webhook, &reconciler].iter().for_each(|it| it.wait_for_log("<h1>404</h1>"));
    assert_contains(&ranges.dry_run("b", &overlapping(ranges, 1)).refusal(), "overlaps");

    world
        .kubernetes
        .fault(Fault::html(404), |call| call.path.contains("customresourcedefinitions"));
    ranges.delete("a");
    ranges.wait_for_message("a", "Unavailable", "answered 404 in its place");
    world.kubernetes.clear_faults();
    ranges.gone("a");
    assert_eq!(ranges.resource(&id), None);
}
