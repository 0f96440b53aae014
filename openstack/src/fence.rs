//! Stops the requests of a process that may no longer be the leader.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use parking_lot::Mutex;

/// The deadline after which no request is sent. It is checked just before each one, because a
/// process that was frozen resumes at any line, before it learns that it has lost its Lease.
#[derive(Debug, Default)]
pub struct Fence(Mutex<Option<Instant>>);

impl Fence {
    pub fn extend_to(&self, deadline: Instant) {
        *self.0.lock() = Some(deadline);
    }

    pub fn close(&self) {
        self.extend_to(Instant::now());
    }

    /// A fence that was never extended allows only reads, as a dry run and `plan` need.
    pub fn allows(&self, is_write: bool) -> bool {
        self.0.lock().map_or(!is_write, |deadline| Instant::now() < deadline)
    }

    /// Runs `call` only for as long as it is allowed. A client may retry inside `call`, so one
    /// check at the start is not enough.
    pub async fn guard<T>(&self, is_write: bool, call: impl Future<Output = T>) -> Option<T> {
        let mut call = Box::pin(call);
        poll_fn(|context| match self.allows(is_write) {
            true => call.as_mut().poll(context).map(Some),
            false => Poll::Ready(None),
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_a_leader_writes_and_a_former_one_does_nothing() {
        let fence = Fence::default();
        assert!(fence.allows(false) && !fence.allows(true));
        fence.extend_to(Instant::now() + Duration::from_secs(3600));
        assert!(fence.allows(true));
        fence.close();
        assert!(!fence.allows(false) && !fence.allows(true));
    }

    #[tokio::test]
    async fn call_under_way_takes_no_further_step_once_the_fence_closes() {
        let (fence, mut attempts) = (Fence::default(), 0);
        fence.extend_to(Instant::now() + Duration::from_secs(3600));
        let retrying = async {
            attempts += 1;
            fence.close();
            tokio::task::yield_now().await;
            attempts += 1;
        };
        assert_eq!((fence.guard(true, retrying).await, attempts), (None, 1));
    }
}
