//! `status`, and the commands that it prints.

use std::process::Command;

use openstack_sync_tests::fixtures::{Pools, Ranges};
use openstack_sync_tests::process::{binary, run};
use openstack_sync_tests::programs::run_in;
use openstack_sync_tests::*;

fn status(world: &World, flags: &str) -> (i32, String, String) {
    let config = format!("KUBECONFIG={}", std::env::var("KUBECONFIG").unwrap());
    run_in(world, binary("openstack-sync"), &format!("status -n {} {flags}", world.name), &config)
}

fn document(world: &World) -> Value {
    status(world, "--format json").1.parse().unwrap()
}

#[test]
fn commands_that_are_printed_mend_what_is_wrong() {
    let world = World::new();
    let (ranges, pools) = (world.of(&Ranges), world.of(&Pools));
    assert_contains(&status(&world, "").1, "There are no objects");
    let _reconciler = world.reconciler(&["--prune-limit=0"]);
    let held = ranges.sync_all(["a", "b"]);
    pools.sync("misspelt", &pools.spec(1));
    assert_eq!(status(&world, "").0, 0);

    ["a", "b"].iter().for_each(|name| ranges.delete(name));
    pools.annotate("misspelt", "pause", "true");
    pools.by_hand(2, "[openstack-sync/v1 elsewhere a/b created]");
    pools.create("contested", &pools.spec(2));
    ["a", "b"].iter().for_each(|name| ranges.wait_for_reason(name, "PruneHeld"));
    pools.wait_for_reason("misspelt", "Paused");
    pools.wait_for_reason("contested", "Conflict");
    let (code, out, _) = status(&world, "");
    assert_eq!(code, 1);
    assert_contains(&out, "! Conflict: nsp/contested\n");
    assert_contains(&out, "# To DELETE it in OpenStack:");

    for finding in document(&world)["findings"].as_array().unwrap() {
        run(Command::new("bash").args(["-c", text(finding, "/remedies/0/command")]));
    }
    let _ = (pools.ready("contested"), pools.ready("misspelt"));
    ["a", "b"].iter().for_each(|name| ranges.gone(name));
    assert!(held.iter().all(|id| ranges.resource(id).is_some()));
    assert_eq!(status(&world, "").0, 0);
}

#[test]
fn last_comparison_advances_without_a_write_and_a_missing_reconciler_is_a_problem() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&["--lease-duration=16s"]);
    ranges.sync("a", &ranges.spec(1));
    ranges.expect_no_writes();
    let (stored, compared) =
        (ranges.get("a"), || text(&document(&world), "/objects/0/lastCompared").to_owned());
    let first = compared();
    until("a later comparison", compared, |it| *it > first);
    assert_eq!(ranges.get("a"), stored);
    assert_contains(&status(&world, "--wide").1, "nsr/a    Reconciled");

    reconciler.stop();
    let (code, out, _) = status(&world, "");
    assert_eq!(code, 1);
    assert_contains(&out, &format!("NoLeader: instance {}", world.name));
    assert_eq!(status(&world, "--context none").0, 2);
}
