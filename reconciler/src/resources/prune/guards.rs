//! The guards between an unwanted resource and its deletion, in their order. Pure.

use std::time::Duration;

use openstack_sync_common::model::{
    DeletionPolicy, Holder, Marker, Origin, PREFIX, PendingWrite, Reason,
};

use crate::runtime::{Problem, Progress, Retry, Wait};

/// How often to try to unmark a resource in a cloud that is down, before it is left as it is.
const UNMARK_ATTEMPTS: u32 = 3;

/// Why a resource stays when its object goes, if it does. An unknown origin counts as created,
/// since the marker may yet say so.
pub fn reason_to_keep(
    policy: Option<DeletionPolicy>,
    origin: Option<Origin>,
) -> Option<&'static str> {
    match (policy, origin) {
        (Some(DeletionPolicy::Orphan), _) => Some("deletionPolicy is Orphan"),
        (None, Some(Origin::Adopted)) => Some("it was adopted"),
        _ => None,
    }
}

/// The same by the marker alone, which has the policy that was last synced.
pub fn marker_reason_to_keep(marker: &Marker) -> Option<&'static str> {
    reason_to_keep(marker.policy(), Some(marker.origin))
}

/// Whether an object that is being deleted may go although `problem` keeps its resource from being
/// unmarked. An outage gets a few attempts first, and an `expected` create or reboot its window.
pub fn may_skip_unmark(problem: &Problem, failures: u32, expected: Option<PendingWrite>) -> bool {
    (problem.reason != Reason::Unavailable || failures >= UNMARK_ATTEMPTS)
        && expected <= Some(PendingWrite::Change)
}

/// What is known of a resource that its object no longer wants.
#[derive(Clone, Default)]
pub struct Guards {
    /// How messages name the resource, such as `runbook "a" (its id)`.
    pub noun: &'static str,
    pub title: String,
    pub reason_to_keep: Option<&'static str>,
    /// A live object that wants the resource.
    pub successor: Option<Holder>,
    /// `--prune-delay`, and how much of it has passed.
    pub delay: Duration,
    pub waited: Duration,
    /// Whether it is a server, whose data cannot be brought back.
    pub loses_data: bool,
    /// Whether an earlier pass held the deletion, which shows that the delay had passed.
    pub was_held: bool,
    /// The wait for an object that admission refused, and that names the resource.
    pub refusal: Option<Wait>,
    /// Why the deletion waits for a person, and what that person can do.
    pub hold: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Disposal {
    Delete,
    /// Remove the markers, for this reason.
    Unmark(&'static str),
}

impl Guards {
    pub fn decide(&self) -> Result<Progress<Disposal>, Problem> {
        let Self { noun, title, delay, .. } = self;
        let left = delay.saturating_sub(self.waited);
        let wait =
            |message, retry| Ok(Progress::Waiting(Wait::new(Reason::Deleting, message, retry)));
        let for_successor = self.successor.as_ref().map(|successor| {
            format!(
                "waiting for {successor} to take over {noun} {title}; if it cannot, see its status"
            )
        });
        if let Some(why) = self.reason_to_keep {
            // Taken over while it is marked, the resource keeps its origin. But a successor that is
            // stuck must not keep the object for ever.
            return match for_successor.filter(|_| !left.is_zero()) {
                Some(message) => wait(message, Retry::After(left)),
                None => Ok(Progress::Done(Disposal::Unmark(why))),
            };
        }
        if let Some(message) = for_successor {
            let message =
                format!("{message}. To delete the {noun} instead, delete that object first");
            return wait(message, Retry::WhenSiblingChanges);
        }
        if !left.is_zero() && !self.was_held {
            let mut message = format!(
                "{noun} {title} will be deleted after {delay:?}, unless an object claims it"
            );
            if self.loses_data {
                message += &format!(
                    ". Its data will be LOST. To keep it, annotate this object with {PREFIX}cancel-prune=true; \
                     to wait no longer, with {PREFIX}confirm-prune=true"
                );
            }
            return wait(message, Retry::After(left));
        }
        if let Some(refusal) = &self.refusal {
            return Ok(Progress::Waiting(refusal.clone()));
        }
        match &self.hold {
            Some(message) => Err(Problem::new(Reason::PruneHeld, message)),
            None => Ok(Progress::Done(Disposal::Delete)),
        }
    }
}

#[cfg(test)]
mod tests {
    use DeletionPolicy::*;
    use Origin::*;

    use super::*;
    use crate::resources::testing::holder;

    #[test]
    fn policy_wins_and_otherwise_only_an_adopted_resource_is_kept() {
        for (policy, origin, is_kept) in [
            (None, Some(Created), false),
            (None, Some(Adopted), true),
            (None, None, false),
            (Some(Orphan), Some(Created), true),
            (Some(Delete), Some(Adopted), false),
        ] {
            assert_eq!(reason_to_keep(policy, origin).is_some(), is_kept, "{policy:?} {origin:?}");
        }
    }

    #[test]
    fn first_guard_that_applies_decides() {
        for (facts, expected) in [
            ("", "Delete"),
            ("successor early refusal hold", "waiting for ns/next"),
            ("early refusal hold", "will be deleted after 10s"),
            ("refusal hold", "refused"),
            ("hold", "PruneHeld"),
            ("early was-held hold", "PruneHeld"),
            ("early was-held", "Delete"),
            ("successor was-held", "waiting for ns/next"),
            ("keep early refusal hold", "Unmark"),
            ("keep successor early", "waiting for ns/next"),
            ("keep successor", "Unmark"),
        ] {
            let has = |fact| facts.split(' ').any(|it| it == fact);
            let guards = Guards {
                reason_to_keep: has("keep").then_some("why"),
                successor: has("successor").then(|| holder("next")),
                delay: Duration::from_secs(10),
                waited: Duration::from_secs(if has("early") { 9 } else { 10 }),
                was_held: has("was-held"),
                refusal: has("refusal")
                    .then(|| Wait::new(Reason::Deleting, "refused", Retry::Backoff)),
                hold: has("hold").then(String::new),
                ..Guards::default()
            };
            let decided = match guards.decide() {
                Ok(Progress::Done(disposal)) => format!("{disposal:?}"),
                Ok(Progress::Waiting(wait)) => wait.message,
                Err(problem) => problem.reason.to_string(),
            };
            assert!(decided.contains(expected), "{facts}: {decided}");
        }
    }

    #[test]
    fn only_an_outage_is_retried_before_the_marker_is_left() {
        let skips = |reason, failures| may_skip_unmark(&Problem::new(reason, ""), failures, None);
        assert!(skips(Reason::Forbidden, 0) && skips(Reason::Unavailable, 3));
        assert!(!skips(Reason::Unavailable, 2));
    }

    #[test]
    fn marker_is_not_left_while_a_create_or_a_reboot_may_still_arrive() {
        use PendingWrite::*;
        let skips = |write| may_skip_unmark(&Problem::new(Reason::Forbidden, ""), 9, Some(write));
        assert_eq!([Change, Create, StateChange].map(skips), [true, false, false]);
    }
}
