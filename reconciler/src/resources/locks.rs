//! Locks by name, which exist only while someone holds or awaits them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

type Table = Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>>;

#[derive(Default)]
pub(super) struct Locks(Table);

pub struct LockGuard {
    table: Table,
    name: String,
    held: Option<OwnedMutexGuard<()>>,
}

impl Locks {
    pub async fn lock(&self, name: String) -> LockGuard {
        let lock = self.0.lock().entry(name.clone()).or_default().clone();
        LockGuard { table: self.0.clone(), name, held: Some(lock.lock_owned().await) }
    }
}

impl Drop for LockGuard {
    fn drop(&mut self) {
        let mut table = self.table.lock();
        self.held = None;
        if table.get(&self.name).is_some_and(|lock| Arc::strong_count(lock) == 1) {
            table.remove(&self.name);
        }
    }
}
