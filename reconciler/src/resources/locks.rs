//! Locks by name and by range of ids, which exist only while someone holds or awaits them.

use std::collections::HashMap;
use std::sync::Arc;

use openstack_sync_common::model::IdRange;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedMutexGuard};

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

#[derive(Default)]
pub(super) struct RangeLocks {
    held: Mutex<Vec<IdRange>>,
    released: Notify,
}

pub struct RangeGuard<'a> {
    locks: &'a RangeLocks,
    range: IdRange,
}

impl RangeLocks {
    pub async fn lock(&self, range: IdRange) -> RangeGuard<'_> {
        loop {
            let released = self.released.notified();
            {
                let mut held = self.held.lock();
                if !held
                    .iter()
                    .any(|other| other.overlaps(&range) || other.is_spelt_otherwise(&range))
                {
                    held.push(range.clone());
                    return RangeGuard { locks: self, range };
                }
            }
            released.await;
        }
    }
}

impl Drop for RangeGuard<'_> {
    fn drop(&mut self) {
        self.locks.held.lock().retain(|other| *other != self.range);
        self.locks.released.notify_waiters();
    }
}
