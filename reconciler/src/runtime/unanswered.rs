//! An object's writes that got no answer: when to look for them, and for how long. Pure.

use std::time::{Duration, Instant};

use openstack_sync_common::model::PendingWrite;

const FIRST_LOOK: Duration = Duration::from_secs(3);
/// A look accepts a read of this age, so that many objects can share one listing.
const MAX_READ_AGE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Unanswered {
    /// The riskiest of the writes.
    pub write: PendingWrite,
    /// From then on, that one is not expected to be carried out, though a later change may be.
    write_until: Instant,
    /// When this process gave up on the latest, or found it in the status. Clocks of other
    /// processes are not trusted.
    since: Instant,
    /// From then on, none of the writes is expected to be carried out.
    until: Instant,
}

impl Unanswered {
    /// Adds a write to those that were unanswered `before`.
    pub fn new(before: Option<Self>, write: PendingWrite, window: Duration, now: Instant) -> Self {
        let until = now + window;
        match before {
            Some(before) if before.write > write => Self { since: now, until, ..before },
            _ => Self { write, write_until: until, since: now, until },
        }
    }

    /// The riskiest write that may be carried out after the reads of a pass that starts `now`.
    pub fn still_expected(&self, now: Instant) -> Option<PendingWrite> {
        if now < self.write_until + MAX_READ_AGE {
            return Some(self.write);
        }
        (!self.has_ended(now)).then_some(PendingWrite::Change)
    }

    /// How recent the reads of a pass that starts `now` must be.
    pub fn read_since(&self, now: Instant) -> Instant {
        now.checked_sub(MAX_READ_AGE).unwrap_or(now).clamp(self.since, self.until)
    }

    /// Whether the reads of a pass that starts `now` show all that the writes will ever do.
    pub fn has_ended(&self, now: Instant) -> bool {
        now >= self.until + MAX_READ_AGE
    }

    /// How long to wait for the next look. The pauses grow, and the last look follows the window.
    pub fn next_look(&self, now: Instant) -> Duration {
        let left = (self.until + MAX_READ_AGE).saturating_duration_since(now);
        (now.saturating_duration_since(self.since) / 2).max(FIRST_LOOK).min(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Duration = Duration::from_secs(60);

    #[test]
    fn looks_become_rarer_and_the_last_reads_after_the_window() {
        let start = Instant::now();
        let (it, mut now) = (Unanswered::new(None, PendingWrite::Change, WINDOW, start), start);
        let mut looks = Vec::new();
        while !it.has_ended(now) {
            now += it.next_look(now);
            looks.push((now - start).as_secs());
        }
        assert_eq!(looks, [3, 6, 9, 13, 20, 30, 45, 61]);
        assert_eq!([it.read_since(start), it.read_since(now)], [start, start + WINDOW]);
    }

    #[test]
    fn later_change_starts_the_window_again_but_not_that_of_a_create() {
        let start = Instant::now();
        let create = Unanswered::new(None, PendingWrite::Create, WINDOW, start);
        let both = Unanswered::new(Some(create), PendingWrite::Change, WINDOW, start + WINDOW);
        assert_eq!(both.write, PendingWrite::Create);
        assert!(create.has_ended(start + WINDOW * 2) && !both.has_ended(start + WINDOW * 2));
        assert_eq!(
            [1, 2, 3].map(|windows| both.still_expected(start + WINDOW * windows)),
            [Some(PendingWrite::Create), Some(PendingWrite::Change), None]
        );
    }
}
