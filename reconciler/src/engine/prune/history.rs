//! What became of resources whose objects have gone. It is kept in a ConfigMap, so that a restart
//! forgets none of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::rules::Place;
use crate::engine::Engine;
use openstack_sync_openstack::{Cached, Error, ErrorKind};

/// The time over which deletions add up to a wave.
const WINDOW: Duration = Duration::from_mins(10);
const MAX_RELEASED: usize = 1000;

/// One kind's history. Each part is by the id of the resource.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The latest deletions.
    deleted: BTreeMap<String, Deletion>,
    /// When each lost its markers and was kept.
    released: BTreeMap<String, Timestamp>,
    /// Those that were to be kept and still have their markers, which may not say so. They are
    /// never deleted, until an object has them again.
    pub spared: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Deletion {
    at: Timestamp,
    #[serde(flatten)]
    place: Place,
}

impl History {
    /// No more than `most` are remembered, since more could not change a decision.
    pub fn record_deletion(&mut self, id: &str, place: Place, most: usize, now: Timestamp) {
        self.deleted.retain(|_, it| is_within(it.at, WINDOW, now));
        self.deleted.entry(id.to_owned()).or_insert(Deletion { at: now, place });
        keep_latest(&mut self.deleted, most, |it| it.at);
    }

    pub fn recent_deletions(&self, now: Timestamp) -> impl Iterator<Item = (&str, &Place)> {
        let recent = self.deleted.iter().filter(move |(_, it)| is_within(it.at, WINDOW, now));
        recent.map(|(id, it)| (id.as_str(), &it.place))
    }

    pub fn record_release(&mut self, id: &str, delay: Duration, now: Timestamp) {
        self.released.retain(|_, at| is_within(*at, delay + WINDOW, now));
        self.released.insert(id.to_owned(), now);
        keep_latest(&mut self.released, MAX_RELEASED, |at| *at);
    }

    pub fn was_released_within(&self, id: &str, span: Duration, now: Timestamp) -> bool {
        self.released.get(id).is_some_and(|at| is_within(*at, span, now))
    }
}

/// A time in the future, by another node's clock, is recent too.
pub(super) fn is_within(then: Timestamp, span: Duration, now: Timestamp) -> bool {
    Duration::try_from(now.duration_since(then)).ok().is_none_or(|age| age < span)
}

fn keep_latest<T>(map: &mut BTreeMap<String, T>, most: usize, time: impl Fn(&T) -> Timestamp) {
    while map.len() > most
        && let Some(oldest) = map.iter().min_by_key(|(_, it)| time(it)).map(|(id, _)| id.clone())
    {
        map.remove(&oldest);
    }
}

pub struct StoredHistory {
    engine: Arc<Engine>,
    kind: &'static str,
    history: Mutex<History>,
    loaded: Cached<(), Error>,
    /// The text last saved. Saves queue here, and one carries the changes of all that wait.
    saved: tokio::sync::Mutex<String>,
}

impl StoredHistory {
    pub fn new(engine: Arc<Engine>, kind: &'static str) -> Self {
        let (history, loaded, saved) = Default::default();
        Self { engine, kind, history, loaded, saved }
    }

    /// Empty until it is loaded.
    pub fn get(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// Reads the ConfigMap, once.
    pub async fn load(&self) -> Result<(), Error> {
        let load = async |_| {
            let Some(text) = self.engine.cluster.load(self.kind).await? else { return Ok(()) };
            *self.get() = serde_json::from_str(&text).map_err(|error| {
                ErrorKind::Unavailable.error(format!(
                    "the key {} of the ConfigMap openstack-sync-{} is damaged ({error}); restore it, \
                     or remove it",
                    self.kind, self.engine.settings.instance
                ))
            })?;
            Ok(())
        };
        self.loaded.get(|()| true, load).await
    }

    /// The change stands in memory even if it cannot be saved.
    pub async fn update(&self, change: impl FnOnce(&mut History)) -> Result<(), Error> {
        self.load().await?;
        change(&mut self.get());
        let mut saved = self.saved.lock().await;
        let text = serde_json::to_string(&*self.get()).unwrap_or_default();
        if text != *saved {
            self.engine.cluster.save(self.kind, &text).await?;
            *saved = text;
        }
        Ok(())
    }

    /// For a resource that has an object again. A failure leaves it spared, which is safe.
    pub async fn unspare(&self, id: &str) {
        if self.get().spared.contains(id) {
            let _ = self.update(|history| history.spared.retain(|other| other != id)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // This is stored in users' clusters: every later release must read it.
    #[test]
    fn history_is_written_and_read_exactly() {
        let (mut history, now) = (History::default(), Timestamp::UNIX_EPOCH);
        history.record_deletion("a", Place { namespace: "n".into(), cloud: "c".into() }, 9, now);
        history.record_release("b", Duration::ZERO, now);
        history.spared.insert("c".into());
        let text = r#"{"deleted":{"a":{"at":"1970-01-01T00:00:00Z","namespace":"n","cloud":"c"}},"released":{"b":"1970-01-01T00:00:00Z"},"spared":["c"]}"#;
        assert_eq!(serde_json::to_string(&history).unwrap(), text);
        assert_eq!(serde_json::from_str::<History>(text).unwrap(), history);
    }

    #[test]
    fn only_the_latest_deletions_of_ten_minutes_count() {
        let (mut history, at) = (History::default(), |s| Timestamp::from_second(s).unwrap());
        for (second, id) in [(0, "c"), (10, "b"), (20, "a")] {
            history.record_deletion(id, Place::default(), 2, at(second));
        }
        let ids = |second| history.recent_deletions(at(second)).map(|it| it.0).collect::<String>();
        assert_eq!([ids(5), ids(609), ids(610), ids(620)], ["ab", "ab", "a", ""]);
    }
}
