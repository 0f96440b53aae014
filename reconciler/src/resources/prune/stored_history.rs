//! One kind's [`History`], kept in a ConfigMap so that a restart forgets none of it.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_openstack::{Cached, Error, ErrorKind};
use parking_lot::{Mutex, MutexGuard};

use super::history::History;
use super::limit::{Place, PruneLimit};
use crate::runtime::Runtime;

pub struct StoredHistory {
    runtime: Arc<Runtime>,
    kind: &'static str,
    history: Mutex<History>,
    loaded: Cached<(), Error>,
    /// The text last saved. Saves queue at this lock, and one save stores the changes of all that
    /// wait.
    saved: tokio::sync::Mutex<String>,
}

impl StoredHistory {
    pub fn new(runtime: Arc<Runtime>, kind: &'static str) -> Self {
        let (history, loaded, saved) = Default::default();
        Self { runtime, kind, history, loaded, saved }
    }

    /// Empty until it is loaded.
    pub fn get(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// Reads the ConfigMap, once.
    pub async fn load(&self) -> Result<(), Error> {
        let load = async |_| {
            let Some(text) = self.runtime.cluster.load(self.kind).await? else { return Ok(()) };
            *self.get() = serde_json::from_str(&text).map_err(|error| {
                ErrorKind::Unavailable.error(format!(
                    "the key {} of the ConfigMap openstack-sync-{} is damaged ({error}); restore it, \
                     or remove it",
                    self.kind, self.runtime.config.instance
                ))
            })?;
            Ok(())
        };
        self.loaded.get(|()| true, load).await
    }

    /// The change stays in memory even if it cannot be saved.
    pub async fn update(&self, change: impl FnOnce(&mut History)) -> Result<(), Error> {
        self.load().await?;
        change(&mut self.get());
        let mut saved = self.saved.lock().await;
        let text = serde_json::to_string(&*self.get()).unwrap_or_default();
        if text != *saved {
            self.runtime.cluster.save(self.kind, &text).await?;
            *saved = text;
        }
        Ok(())
    }

    /// Counts a finished deletion, for this process and the next.
    pub async fn record_deletion(
        &self,
        id: &str,
        place: Place,
        limit: PruneLimit,
    ) -> Result<(), Error> {
        let Some(most) = limit.enough() else { return Ok(()) };
        self.update(|it| it.record_deletion(id, place, most, Timestamp::now())).await
    }

    /// For a resource that has an object again. If this fails it is never pruned, which is safe.
    pub async fn allow_prune(&self, id: &str) {
        if self.get().never_prune.contains(id) {
            let _ = self.update(|history| history.never_prune.retain(|other| other != id)).await;
        }
    }
}
