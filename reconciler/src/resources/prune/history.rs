//! What became of the resources whose objects have gone. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::limit::Place;

/// The time over which deletions count towards `--prune-limit`.
const WINDOW: Duration = Duration::from_mins(10);
const MAX_RELEASED: usize = 1000;

/// One kind's history. Each part is by the id of the resource.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The latest deletions.
    deleted: BTreeMap<String, Deletion>,
    /// When each was unmarked and kept.
    released: BTreeMap<String, Timestamp>,
    /// Those that were to be kept, but could not be unmarked. Their markers may permit deletion, so
    /// this keeps `--prune-orphans` from them until an object has them again.
    #[serde(rename = "spared")]
    pub never_prune: BTreeSet<String>,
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

/// A time in the future counts as recent, since another node's clock may be ahead.
pub fn is_within(then: Timestamp, span: Duration, now: Timestamp) -> bool {
    Duration::try_from(now.duration_since(then)).ok().is_none_or(|age| age < span)
}

fn keep_latest<T>(map: &mut BTreeMap<String, T>, most: usize, time: impl Fn(&T) -> Timestamp) {
    while map.len() > most
        && let Some(oldest) = map.iter().min_by_key(|(_, it)| time(it)).map(|(id, _)| id.clone())
    {
        map.remove(&oldest);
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
        history.never_prune.insert("c".into());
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
