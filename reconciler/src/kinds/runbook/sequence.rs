//! Getting a runbook's steps stored in the sequence in which they must run.
//!
//! Ironic runs steps as stored and ignores `order`. A patch of the steps leaves unchanged ones
//! in place and appends the rest sorted by name, so not every list can be stored by one patch.

use super::resource::Step;
use crate::kinds::steps::Comparison;

/// Whether `stored` is `wanted`, in sequence, as far as Ironic shows.
pub fn is_stored(stored: &[Step], wanted: &[Step]) -> bool {
    let in_place = |(index, step): (usize, &Step)| {
        step.find_in(stored)
            .is_some_and(|(place, like)| place == index && like != Comparison::Different)
    };
    stored.len() == wanted.len() && wanted.iter().enumerate().all(in_place)
}

/// The longest prefix of `wanted` that one patch stores in sequence, if each masked step is
/// unchanged. It grows with each such patch.
pub fn next_patch<'a>(stored: &[Step], wanted: &'a [Step]) -> &'a [Step] {
    &wanted[..storable(wanted, |step| {
        step.find_in(stored).filter(|(_, like)| *like != Comparison::Different)
    })]
}

/// Whether one patch stores all of `wanted` in sequence, whichever masked steps have changed.
pub fn one_patch_is_enough(stored: &[Step], wanted: &[Step]) -> bool {
    let masked =
        |step: &&Step| step.find_in(stored).is_some_and(|(_, like)| like == Comparison::Masked);
    // Of two masked steps, the first alone may have changed, and would land behind the second.
    wanted.iter().filter(masked).count() <= 1
        && next_patch(stored, wanted).len() == wanted.len()
        && storable(wanted, |step| {
            step.find_in(stored).filter(|(_, like)| *like == Comparison::Same)
        }) == wanted.len()
}

/// How many leading steps one patch stores in sequence. Ironic keeps those that `stay` in their
/// places, and appends the rest by name.
fn storable(wanted: &[Step], stay: impl Fn(&Step) -> Option<(usize, Comparison)>) -> usize {
    let position = |step| (stay(step).map_or(usize::MAX, |(place, _)| place), Step::name(step));
    let in_sequence = wanted.windows(2).take_while(|pair| position(&pair[0]) < position(&pair[1]));
    (in_sequence.count() + 1).min(wanted.len())
}
