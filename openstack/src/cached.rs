//! A cached value, such as a token or a listing. One task fetches it while the others wait.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

/// An error is cached too, so that a thousand waiting tasks do not each repeat the failed call.
pub trait CachedError: Clone {
    /// How long to return this error without fetching, after `repeats` earlier failures in a row.
    fn cache_for(&self, repeats: u32) -> Duration;
}

pub struct Cached<T, E>(Mutex<Slot<T, E>>);

struct Slot<T, E> {
    value: Option<T>,
    failure: Option<(E, Instant)>,
    repeats: u32,
}

impl<T, E> Default for Cached<T, E> {
    fn default() -> Self {
        Self(Mutex::new(Slot { value: None, failure: None, repeats: 0 }))
    }
}

impl<T: Clone, E: CachedError> Cached<T, E> {
    /// Returns the cached value if it `is_good`. Otherwise calls `fetch`, which gets the old value.
    pub async fn get<F: Future<Output = Result<T, E>>>(
        &self,
        is_good: impl FnOnce(&T) -> bool,
        fetch: impl FnOnce(Option<T>) -> F,
    ) -> Result<T, E> {
        let mut slot = self.0.lock().await;
        if let Some(value) = slot.value.as_ref().filter(|value| is_good(value)) {
            return Ok(value.clone());
        }
        if let Some((error, _)) = slot.failure.as_ref().filter(|(_, end)| Instant::now() < *end) {
            return Err(error.clone());
        }
        // Boxed, so that the future of every caller does not grow by the size of `fetch`'s.
        let result = Box::pin(fetch(slot.value.clone())).await;
        match &result {
            Ok(value) => *slot = Slot { value: Some(value.clone()), failure: None, repeats: 0 },
            Err(error) => {
                slot.failure =
                    Some((error.clone(), Instant::now() + error.cache_for(slot.repeats)));
                slot.repeats = slot.repeats.saturating_add(1);
            }
        }
        result
    }
}
