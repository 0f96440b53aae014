//! When a password that Keystone refused may be sent again. Pure.
//!
//! Keystone can lock an account after a few wrong passwords in a row. It gives the same 401 for a
//! scope in which the user has no role, so only a login without a scope tells the two apart.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::error::Error;

/// Short enough for a Secret that was changed just before the password was.
const FIRST_WAIT: Duration = Duration::from_mins(2);
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// One user's refused logins, whichever Secrets they came from.
#[derive(Default)]
pub(crate) struct Refusals {
    in_a_row: u32,
    /// By the digest of the password.
    latest: HashMap<String, Refusal>,
}

struct Refusal {
    scope: Option<String>,
    error: Error,
    until: Instant,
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
        if would_fail_too && now < last.until {
            Next::Wait(last.error.clone())
        } else {
            Next::CheckPassword
        }
    }

    pub fn refused(&mut self, password: &str, scope: Option<&str>, error: Error, now: Instant) {
        let wait = (FIRST_WAIT * 4_u32.pow(self.in_a_row.min(5))).min(LONGEST_WAIT);
        self.in_a_row = self.in_a_row.saturating_add(1);
        let refusal = Refusal { scope: scope.map(str::to_owned), error, until: now + wait };
        self.latest.insert(password.to_owned(), refusal);
    }

    /// Keystone, too, starts its count again.
    pub fn accepted(&mut self, password: &str) {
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

    /// The minutes of a day in which Keystone is sent a wrong password that has these scopes.
    fn attempts(scopes: &[&str]) -> Vec<u64> {
        let (mut refusals, start, mut sent) = (Refusals::default(), Instant::now(), Vec::new());
        for (minute, scope) in (0..1440).flat_map(|it| scopes.iter().map(move |s| (it, *s))) {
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
    fn wrong_password_is_sent_ever_more_rarely_however_many_entries_have_it() {
        assert_eq!(attempts(&["a", "a", "a"]), [0, 2, 10, 42, 170, 682]);
        assert_eq!(attempts(&["a", "b", "c", "d"]), [0, 0, 8, 40, 168, 680]);
    }

    #[test]
    fn new_password_or_corrected_scope_is_tried_at_once() {
        let (mut refusals, now) = (Refusals::default(), Instant::now());
        refusals.refused("old", Some("typo"), error(), now);
        assert_eq!(refusals.next("old", Some("typo"), now), Next::Wait(error()));
        assert_eq!(refusals.next("new", Some("typo"), now), Next::LogIn);
        assert_eq!(refusals.next("old", Some("right"), now), Next::CheckPassword);
        refusals.accepted("old");
        assert_eq!(refusals.next("old", Some("right"), now), Next::LogIn);
    }
}
