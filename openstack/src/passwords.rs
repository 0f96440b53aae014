//! When a password that Keystone refused may be sent again. Pure.
//!
//! Keystone can lock an account after a few wrong passwords in a row. It gives the same 401 for a
//! scope in which the user has no role, so only a login without a scope tells the two apart.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::error::Error;

/// The wait after each refusal of a password. The first is short, for a Secret that was changed just
/// before the password was. After four in a row, no refused password is sent again: Keystone counts
/// failed logins until one succeeds, and sites lock an account at the fifth or sixth.
const WAITS: [Duration; 3] =
    [Duration::from_mins(2), Duration::from_mins(10), Duration::from_hours(3)];

/// One user's refused logins, whichever Secrets they came from.
#[derive(Default)]
pub(crate) struct Refusals {
    in_a_row: usize,
    /// By the digest of the password.
    latest: HashMap<String, Refusal>,
    /// The scopes that have worked. If one of these is refused, the password is the likely cause.
    good_scopes: HashSet<String>,
}

struct Refusal {
    /// How often this password has been refused.
    count: usize,
    scope: Option<String>,
    error: Error,
    /// `None` is for ever.
    until: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next {
    LogIn,
    /// Log in without a scope first.
    CheckPassword,
    /// Send nothing, and report this again.
    Wait(Error),
}

impl Refusals {
    pub fn next(&self, password: &str, scope: Option<&str>, now: Instant) -> Next {
        let Some(last) = self.latest.get(password) else { return Next::LogIn };
        let would_fail_too = last.scope.as_deref().is_none_or(|refused| Some(refused) == scope);
        if would_fail_too && last.until.is_none_or(|until| now < until) {
            Next::Wait(last.error.clone())
        } else {
            Next::CheckPassword
        }
    }

    pub fn refused(&mut self, password: &str, scope: Option<&str>, error: Error, now: Instant) {
        let earlier = self.latest.get(password).map_or(0, |last| last.count);
        let wait = WAITS.get(earlier).filter(|_| self.in_a_row < WAITS.len());
        self.in_a_row = self.in_a_row.saturating_add(1);
        let scope = scope.filter(|it| !self.good_scopes.contains(*it)).map(str::to_owned);
        let refusal = Refusal { count: earlier + 1, scope, error, until: wait.map(|it| now + *it) };
        self.latest.insert(password.to_owned(), refusal);
    }

    /// Call this before [`Self::refused`] if the password was accepted without the scope. The wait
    /// is then for that scope alone.
    pub fn lacks_role(&mut self, scope: Option<&str>) {
        self.good_scopes.retain(|it| Some(it.as_str()) != scope);
    }

    /// Keystone, too, starts its count again.
    pub fn accepted(&mut self, password: &str, scope: Option<&str>) {
        self.good_scopes.extend(scope.map(str::to_owned));
        self.in_a_row = 0;
        self.latest.remove(password);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    fn error() -> Error {
        ErrorKind::Credentials.error("401")
    }

    /// The minutes of a week in which Keystone is sent a wrong password that has these scopes.
    fn attempts(scopes: &[&str]) -> Vec<u64> {
        let (mut refusals, start, mut sent) = (Refusals::default(), Instant::now(), Vec::new());
        for (minute, scope) in (0..7 * 1440).flat_map(|it| scopes.iter().map(move |s| (it, *s))) {
            let now = start + Duration::from_mins(minute);
            match refusals.next("wrong", Some(scope), now) {
                Next::Wait(_) => continue,
                Next::LogIn => refusals.refused("wrong", Some(scope), error(), now),
                Next::CheckPassword => refusals.refused("wrong", None, error(), now),
            }
            sent.push(minute);
        }
        sent
    }

    #[test]
    fn wrong_password_is_sent_four_times_however_many_entries_have_it() {
        assert_eq!(attempts(&["a", "a", "a"]), [0, 2, 12, 192]);
        assert_eq!(attempts(&["a", "b", "c", "d"]), [0, 0, 10, 190]);
    }

    #[test]
    fn password_that_stops_working_costs_one_login_whatever_the_scopes() {
        let (mut refusals, now) = (Refusals::default(), Instant::now());
        refusals.accepted("old", Some("a"));
        for password in ["old", "typo"] {
            refusals.refused(password, Some("a"), error(), now);
            assert_eq!(refusals.next(password, Some("b"), now), Next::Wait(error()));
            assert_eq!(refusals.next(password, Some("b"), now + WAITS[0]), Next::CheckPassword);
        }
    }

    #[test]
    fn role_that_is_lost_in_one_scope_does_not_hold_up_another() {
        let (mut refusals, now) = (Refusals::default(), Instant::now());
        refusals.accepted("right", Some("a"));
        refusals.lacks_role(Some("a"));
        refusals.refused("right", Some("a"), error(), now);
        assert_eq!(refusals.next("right", Some("a"), now), Next::Wait(error()));
        assert_eq!(refusals.next("right", Some("b"), now), Next::CheckPassword);
    }

    #[test]
    fn new_password_or_corrected_scope_is_tried_at_once() {
        let (mut refusals, now) = (Refusals::default(), Instant::now());
        refusals.refused("old", Some("typo"), error(), now);
        assert_eq!(refusals.next("old", Some("typo"), now), Next::Wait(error()));
        assert_eq!(refusals.next("new", Some("typo"), now), Next::LogIn);
        assert_eq!(refusals.next("old", Some("right"), now), Next::CheckPassword);
        refusals.accepted("old", None);
        assert_eq!(refusals.next("old", Some("right"), now), Next::LogIn);
    }
}
