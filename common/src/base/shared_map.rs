//! A map of strings that shares its memory with others that have the same keys. The BIOS settings of
//! thousands of machines of one model differ in a few values, such as their serial numbers.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

type Entries = [(String, String)];

/// By the hash of its keys, the first map that had them.
static FIRSTS: LazyLock<Mutex<HashMap<u64, Weak<Entries>>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Debug, Default)]
pub struct SharedMap {
    /// In the order of their keys.
    first: Arc<Entries>,
    /// The values that differ from those of `first`, with their places there.
    own: Arc<[(usize, Box<str>)]>,
}

impl SharedMap {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.first.binary_search_by(|it| it.0.as_str().cmp(key)).ok().map(|at| self.value_at(at))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.keys().enumerate().map(|(at, key)| (key, self.value_at(at)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.first.iter().map(|(key, _)| key.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    fn value_at(&self, place: usize) -> &str {
        let own = self.own.binary_search_by_key(&place, |it| it.0);
        own.map_or(&*self.first[place].1, |at| &self.own[at].1)
    }
}

impl<K: AsRef<str> + Ord, V: AsRef<str>> FromIterator<(K, V)> for SharedMap {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let (map, mut hasher) = (BTreeMap::from_iter(entries), DefaultHasher::new());
        let entries = || map.iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
        entries().for_each(|(key, _)| key.hash(&mut hasher));
        let has_the_keys =
            |it: &Arc<Entries>| it.iter().map(|it| &*it.0).eq(entries().map(|it| it.0));

        let mut firsts = FIRSTS.lock();
        let known = firsts.get(&hasher.finish()).and_then(Weak::upgrade).filter(has_the_keys);
        let first = known.unwrap_or_else(|| {
            let first: Arc<Entries> =
                entries().map(|(key, value)| (key.into(), value.into())).collect();
            firsts.retain(|_, it| it.strong_count() > 0);
            firsts.insert(hasher.finish(), Arc::downgrade(&first));
            first
        });
        let differing = entries().enumerate().filter(|(at, (_, value))| first[*at].1 != *value);
        Self { own: differing.map(|(at, (_, value))| (at, value.into())).collect(), first }
    }
}

impl PartialEq for SharedMap {
    fn eq(&self, other: &Self) -> bool {
        match Arc::ptr_eq(&self.first, &other.first) {
            true => self.own == other.own,
            false => self.iter().eq(other.iter()),
        }
    }
}

impl Serialize for SharedMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for SharedMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::<String, String>::deserialize(deserializer)?.into_iter().collect())
    }
}

impl JsonSchema for SharedMap {
    fn schema_name() -> Cow<'static, str> {
        "SharedMap".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, String>::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_with_the_same_keys_share_memory_and_keep_their_own_values() {
        let [one, other, longer] = [
            json!({"mode": "a", "serial": "1"}),
            json!({"mode": "a", "serial": "2"}),
            json!({"mode": "a", "serial": "1", "turbo": ""}),
        ]
        .map(|json| {
            let map = SharedMap::deserialize(&json).unwrap();
            assert_eq!(json!(map), json);
            map
        });
        assert!(Arc::ptr_eq(&one.first, &other.first) && other.own.len() == 1);
        assert_eq!(
            ["mode", "serial", "turbo"].map(|key| other.get(key)),
            [Some("a"), Some("2"), None]
        );
        assert!(one != other && one != longer && one == one.iter().collect());
    }
}
