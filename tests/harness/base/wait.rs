//! Waiting for a condition.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Long enough for a busy machine; only a failing test waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(90);

/// Calls `look` until `wanted` accepts its result, and gives that result.
#[track_caller]
pub fn until<T: Debug>(what: &str, mut look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if wanted(&seen) {
            return seen;
        }
        assert!(started.elapsed() < TIMEOUT, "gave up waiting for {what}; last saw {seen:#?}");
        std::thread::sleep(
            (started.elapsed() / 5).clamp(Duration::from_millis(30), Duration::from_millis(400)),
        );
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    until(what, holds, |holds| *holds);
}
