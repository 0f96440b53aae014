//! The tests' lists of kinds are those of `common`, so that a new kind cannot go untested.
//!
//! The storm runs over `fixtures::RESOURCES` and `ENROLMENT` themselves. The scenarios and the differential test make a
//! test for each kind, so each has a list of its own, with a test beside it.

use openstack_sync_common::kinds;
use openstack_sync_common::model::Role;
use openstack_sync_tests::fixtures;

#[test]
fn every_kind_has_one_fixture() {
    let mut declared: Vec<_> = kinds::all().iter().map(|kind| kind.kind).collect();
    declared.sort_unstable();
    assert_eq!(fixtures::names(fixtures::all()), declared);
}

#[test]
fn only_kinds_about_nodes_are_left_out_of_the_scenarios() {
    for kind in fixtures::MACHINES {
        assert!(
            ["nodes", "allocations"].contains(&kind.collection()),
            "{} belongs in RESOURCES",
            kind.info().kind
        );
    }
    for kind in fixtures::RESOURCES.iter().chain(fixtures::ENROLMENT) {
        assert_eq!(kind.info().role, Role::Synced, "{} belongs in MACHINES", kind.info().kind);
    }
}
