//! Spacing out the logins that failed calls cause. Pure.

use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// When a failure last caused a login, and how long the next has to wait from then.
#[derive(Default)]
pub(crate) struct Renewals(Option<(Instant, Duration)>);

impl Renewals {
    /// Whether a call that has just failed may cause a login. The first does. If that did not help,
    /// each further one waits twice as long as the last.
    pub fn allow(&mut self, now: Instant) -> bool {
        let next_wait = match self.0 {
            Some((last, wait)) if now < last + wait => return false,
            Some((last, wait)) if now < last + LONGEST_WAIT * 2 => (wait * 2).min(LONGEST_WAIT),
            _ => FIRST_WAIT,
        };
        self.0 = Some((now, next_wait));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a login is made, if a call fails at each of `failures`.
    fn logins(failures: impl Iterator<Item = u64>) -> Vec<u64> {
        let (mut renewals, start) = (Renewals::default(), Instant::now());
        failures.filter(|second| renewals.allow(start + Duration::from_secs(*second))).collect()
    }

    #[test]
    fn failures_that_go_on_cause_ever_fewer_logins() {
        assert_eq!(logins(0..200), [0, 5, 15, 35, 75, 135, 195]);
    }

    #[test]
    fn quiet_time_starts_the_waits_again() {
        assert_eq!(logins((0..16).chain(500..506)), [0, 5, 15, 500, 505]);
    }
}
