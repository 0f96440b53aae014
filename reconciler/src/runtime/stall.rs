//! When an object that is not ready gets the condition `Stalled`, which GitOps tools count as a
//! failure. Pure.

use std::time::{Duration, Instant};

use openstack_sync_common::model::Reason;

/// Whether it takes a person to make an object ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stall {
    /// The reconciler is at work, or waits for something that is expected.
    No,
    /// Yes, unless the manifests that are applied with it bring what is missing, such as a Secret.
    IfItLasts,
    Yes,
}

impl From<Reason> for Stall {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Reconciled
            | Reason::Unavailable
            | Reason::Renaming
            | Reason::Deleting
            | Reason::InUse
            | Reason::Paused
            | Reason::FirmwareNotReady
            | Reason::FirmwareApplying
            | Reason::Enrolling
            | Reason::RollingOut
            | Reason::NoNodeAvailable
            | Reason::Deploying => Self::No,
            Reason::Conflict | Reason::CredentialsError | Reason::FirmwareDrift => Self::IfItLasts,
            _ => Self::Yes,
        }
    }
}

/// Times one object's [`Stall::IfItLasts`].
#[derive(Default)]
pub(super) struct StallTimer {
    /// The generation that has the problem, and when it counts as lasting.
    running: Option<(Option<i64>, Instant)>,
}

impl StallTimer {
    /// `was_stalled` is what the stored status says of this generation, so a restart changes nothing.
    pub fn is_stalled(
        &mut self,
        stall: Stall,
        generation: Option<i64>,
        was_stalled: bool,
        (now, patience): (Instant, Duration),
    ) -> bool {
        let running = self.running.take().filter(|(timed, _)| *timed == generation);
        if stall != Stall::IfItLasts || was_stalled {
            return stall != Stall::No;
        }
        self.running = Some(running.unwrap_or((generation, now + patience)));
        self.ends_at().is_some_and(|end| end <= now)
    }

    pub fn ends_at(&self) -> Option<Instant> {
        self.running.map(|(_, end)| end)
    }
}

#[cfg(test)]
mod tests {
    use super::Stall::{IfItLasts, No, Yes};
    use super::*;

    #[test]
    fn problem_that_may_clear_stalls_once_it_has_lasted_for_one_generation() {
        let (start, mut timer) = (Instant::now(), StallTimer::default());
        for (second, stall, generation, was_stalled, is_stalled) in [
            (0, IfItLasts, 1, false, false),
            (9, IfItLasts, 1, false, false),
            (10, IfItLasts, 1, false, true),
            // An edit starts the time again, and so does progress.
            (11, IfItLasts, 2, false, false),
            (20, No, 2, false, false),
            (22, IfItLasts, 2, false, false),
            (23, Yes, 2, false, true),
            (24, IfItLasts, 2, true, true),
            (25, No, 2, true, false),
        ] {
            let time = (start + Duration::from_secs(second), Duration::from_secs(10));
            assert_eq!(
                timer.is_stalled(stall, Some(generation), was_stalled, time),
                is_stalled,
                "{second}"
            );
        }
    }
}
