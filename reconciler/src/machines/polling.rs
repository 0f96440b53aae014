//! How often a node is read while Ironic works on it. Pure.

use std::time::{Duration, Instant};

use crate::runtime::Retry;

const SHORTEST: Duration = Duration::from_millis(500);
pub const LONGEST: Duration = Duration::from_secs(5);

/// The wait grows with the time since the request was sent. So the end of a quick step is seen soon, and a
/// slow one costs few calls.
pub fn next(sent_at: Option<Instant>, resync: Duration) -> Retry {
    let wait = sent_at.map_or(LONGEST, |at| at.elapsed() / 4);
    Retry::After(wait.clamp(SHORTEST, LONGEST).min(resync))
}
