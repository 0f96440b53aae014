//! Limits on the calls to one endpoint, from all credentials together. Two routes to one service
//! have limits of their own, so that one that hangs does not hold up the other.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Calls in flight per credential. It is below the endpoint's bound, so that one busy credential
/// leaves room for the others.
pub(crate) const CALLS_PER_CREDENTIAL: usize = 4;
const CALLS_PER_ENDPOINT: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub(crate) struct Limits {
    calls: Arc<Semaphore>,
    slow_writes: Arc<Semaphore>,
    paused_until: Mutex<Instant>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls: Semaphore::new(CALLS_PER_ENDPOINT).into(),
            slow_writes: Semaphore::new(1).into(),
            paused_until: Mutex::new(Instant::now()),
        }
    }
}

impl Limits {
    /// Waits until a call may be sent. It counts as in flight until the permits are dropped.
    pub async fn permits(
        &self,
        credential: &Arc<Semaphore>,
        is_slow_write: bool,
    ) -> Vec<OwnedSemaphorePermit> {
        let mut permits = Vec::new();
        let alone = is_slow_write.then_some(&self.slow_writes);
        for semaphore in alone.into_iter().chain([credential, &self.calls]) {
            permits.extend(semaphore.clone().acquire_owned().await);
        }
        self.wait_for_retry_after().await;
        permits
    }

    pub async fn wait_for_retry_after(&self) {
        while let Some(end) = self.pause_end() {
            tokio::time::sleep_until(end.into()).await;
        }
    }

    /// Holds back every call for as long as a `Retry-After` header asks.
    pub fn pause(&self, retry_after: &str) {
        if let Some(pause) = parse_retry_after(retry_after, Timestamp::now()) {
            let mut end = self.paused_until.lock();
            *end = (*end).max(Instant::now() + pause);
        }
    }

    fn pause_end(&self) -> Option<Instant> {
        Some(*self.paused_until.lock()).filter(|end| Instant::now() < *end)
    }
}

pub(crate) fn parse_retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let by_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        date.duration_since(now).try_into().ok()
    };
    let pause = header.trim().parse().map(Duration::from_secs).ok().or_else(by_date)?;
    Some(pause.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_bounded() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        for (header, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 2026 00:00:09 GMT", Some(9)),
            ("18446744073709551615", Some(300)),
            ("Wed, 31 Dec 2025 00:00:00 GMT", None),
            ("soon", None),
        ] {
            assert_eq!(
                parse_retry_after(header, now),
                seconds.map(Duration::from_secs),
                "{header}"
            );
        }
    }
}
