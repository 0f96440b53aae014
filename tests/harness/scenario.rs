//! Runs a scenario beside resources that are not its own, and checks that it leaves them alone.

use crate::{Fixture, Objects, World};

pub const NO_WRITES: [&str; 0] = [];

/// How many unrelated resources [`run`] creates.
const UNRELATED: usize = 2;

pub fn run(world: World, kind: &'static dyn Fixture, scenario: fn(Objects)) {
    let Some(objects) = world.offered(kind) else { return };
    // The second is another instance's, for an object with the name that the scenarios use.
    let foreign = format!("[openstack-sync/v1 elsewhere {}/a created]", world.name);
    let ids: [_; UNRELATED] = [objects.by_hand(98, ""), objects.by_hand(99, &foreign)];
    let before = ids.each_ref().map(|id| Some(objects.resource(id).unwrap()));
    scenario(objects);
    assert_eq!(ids.map(|id| objects.resource(&id)), before, "an unrelated resource was changed");
}

/// How many resources the world has, apart from the unrelated ones.
pub fn count(objects: Objects) -> usize {
    objects.resources().len() - UNRELATED
}
