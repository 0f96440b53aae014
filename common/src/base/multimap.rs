//! An index from a key to the few values that have it.

use std::collections::HashMap;
use std::hash::Hash;

/// Nearly every key has one value, so they are kept in a sorted list: a set would take ten times
/// the memory.
pub struct MultiMap<K, V>(HashMap<K, Vec<V>>);

impl<K, V> Default for MultiMap<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Hash + Eq, V: Ord> MultiMap<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        let values = self.0.entry(key).or_insert_with(|| Vec::with_capacity(1));
        if let Err(index) = values.binary_search(&value) {
            values.insert(index, value);
        }
    }

    pub fn remove(&mut self, key: &K, value: &V) {
        let Some(values) = self.0.get_mut(key) else { return };
        if let Ok(index) = values.binary_search(value) {
            values.remove(index);
        }
        if values.is_empty() {
            self.0.remove(key);
        }
    }

    /// The values of `key`, sorted.
    pub fn get(&self, key: &K) -> &[V] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    /// The values of any of `keys`, in order and each once.
    pub fn any_of(&self, keys: &[K]) -> Vec<&V> {
        let mut values: Vec<_> = keys.iter().flat_map(|key| self.get(key)).collect();
        values.sort();
        values.dedup();
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_sorted_and_unique_and_an_empty_key_is_removed() {
        let mut map = MultiMap::default();
        for (key, value) in [("a", 2), ("a", 1), ("a", 2), ("b", 1)] {
            map.insert(key, value);
        }
        assert_eq!(map.any_of(&["b", "a"]), [&1, &2]);
        map.remove(&"a", &3);
        map.remove(&"b", &1);
        assert_eq!((map.get(&"a"), map.0.len()), (&[1, 2][..], 1));
    }
}
