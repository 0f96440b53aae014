//! Resources by their JSON, so that one that is listed again unchanged is kept once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::Mutex;

/// By the SHA-256 of the JSON.
pub struct Parsed<R>(Mutex<HashMap<[u8; 32], Weak<R>>>);

impl<R> Default for Parsed<R> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<R> Parsed<R> {
    pub fn get_or<E>(
        &self,
        json: &str,
        parse: impl FnOnce() -> Result<Arc<R>, E>,
    ) -> Result<Arc<R>, E> {
        let mut key = [0; 32];
        key.copy_from_slice(digest(&SHA256, json.as_bytes()).as_ref());
        let mut all = self.0.lock();
        if let Some(known) = all.get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        // Instead of growing, it first drops what nothing holds any more.
        if all.len() == all.capacity() {
            all.retain(|_, resource| resource.strong_count() > 0);
        }
        parse().inspect(|resource| drop(all.insert(key, Arc::downgrade(resource))))
    }
}
