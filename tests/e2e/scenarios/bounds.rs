//! Input past a limit is refused. The benchmark measures what that costs.

use openstack_sync_tests::fixtures::{Pools, Runbooks, Templates};
use openstack_sync_tests::programs::oversized::{bad_traits, empty_settings, stall};
use openstack_sync_tests::*;

#[test]
fn spec_with_too_many_values_or_faults_gets_a_short_refusal() {
    let world = World::new();
    let runbooks = world.of(&Runbooks);
    let huge = runbooks.spec_with(1, empty_settings(430_000));
    runbooks.create("stored", &huge);
    let (_webhook, _reconciler) = (world.webhook(), runbooks.reconciler(&[]));
    runbooks.wait_for_message("stored", "Invalid", "values; the limit is 20000");
    for (spec, reason) in [
        (huge, "values; the limit is 20000"),
        (runbooks.spec_with(2, empty_settings(5000)), "more than these 50"),
        (runbooks.spec_with(2, bad_traits(10_000)), "more than these 50"),
    ] {
        let refusal = runbooks.try_create("a", &spec).refusal();
        assert_contains(&refusal, reason);
        assert!(refusal.len() < 16 << 10, "{} bytes", refusal.len());
    }
    runbooks.delete("stored");
    runbooks.gone("stored");
}

#[test]
fn client_that_stalls_is_disconnected() {
    let world = World::new();
    stall(&world, &world.webhook());
}

#[test]
fn listing_past_a_limit_is_refused_and_causes_no_write() {
    let world = World::new();
    let (templates, pools) = (world.of(&Templates), world.of(&Pools));
    let ids = [templates, pools].map(|objects| objects.by_hand(1, ""));
    for (objects, id, items, padding, is_endless, limit) in [
        (templates, &ids[0], 40, 1 << 20, false, "an answer over the limit of 32 MiB"),
        (templates, &ids[0], 1, 3 << 20, false, "the limit of 2 MiB in one item"),
        (templates, &ids[0], 1000, 0, true, "the limit of 30000 items"),
        (pools, &ids[1], 10, 1 << 20, true, "the limit of 32 MiB; remove some"),
        (pools, &ids[1], 1, 0, true, "the limit of 2000 pages"),
    ] {
        objects.try_create("a", &objects.spec(2));
        objects.inflate_listings(id, items, padding, is_endless);
        let _reconciler = objects.reconciler(&["--resync=1h", "--log-level=info"]);
        objects.wait_for_message("a", "Unavailable", limit);
        assert_eq!(objects.proxy().take_writes(), [""; 0]);
    }
}
