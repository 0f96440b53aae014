//! Limits on the calls to one endpoint, from all credentials together. Two routes to one service
//! have limits of their own, so that one that hangs does not hold up the other.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Calls in flight per credential. It is below the endpoint's bound, so that one busy credential
/// leaves room for the others.
pub(crate) const CALLS_PER_CREDENTIAL: usize = 4;
const CALLS_PER_ENDPOINT: usize = 8;
/// The budget of this much time may be spent at once.
const BURST: Duration = Duration::from_secs(1);
pub const CALLS_PER_SECOND: NonZeroU32 = NonZeroU32::new(50).unwrap();
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub(crate) struct Limits {
    calls: Arc<Semaphore>,
    slow_writes: Arc<Semaphore>,
    paused_until: Mutex<Instant>,
    /// The share of the budget that one call takes.
    time_per_call: Duration,
    /// When the calls so far would have ended, had each taken that long.
    spent_until: Mutex<Instant>,
}

impl Limits {
    pub fn new(calls_per_second: NonZeroU32) -> Self {
        Self {
            calls: Semaphore::new(CALLS_PER_ENDPOINT).into(),
            slow_writes: Semaphore::new(1).into(),
            paused_until: Mutex::new(Instant::now()),
            time_per_call: BURST / calls_per_second.get(),
            spent_until: Mutex::new(Instant::now()),
        }
    }

    /// Takes a call out of the budget, and returns when it is within that.
    pub fn count_call(&self) -> Instant {
        let (now, mut spent_until) = (Instant::now(), self.spent_until.lock());
        *spent_until = now.max(*spent_until) + self.time_per_call;
        spent_until.checked_sub(BURST).unwrap_or(now)
    }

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
        let has_budget = self.spent_until.lock().checked_sub(BURST);
        self.wait_until(has_budget.unwrap_or_else(Instant::now)).await;
        permits
    }

    /// It waits longer if the service has asked for a pause.
    pub async fn wait_until(&self, time: Instant) {
        if time > Instant::now() {
            tokio::time::sleep_until(time.into()).await;
        }
        self.wait_for_retry_after().await;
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
    fn calls_beyond_a_seconds_budget_are_spread_out() {
        let limits = Limits::new(NonZeroU32::new(4).unwrap());
        let start = Instant::now();
        let times = [(); 8].map(|()| limits.count_call());
        assert!(times[3] <= Instant::now() && times[7] >= start + BURST);
    }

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
