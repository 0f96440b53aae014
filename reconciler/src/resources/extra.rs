//! Ironic's `extra`, in which only our own entries are managed.

use openstack_sync_common::base::json::Map;
use openstack_sync_common::model::EXTRA_KEY;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::{Plan, PlanContext};
use super::raw_json::RawJson;

/// The key that says which arguments of the steps come from Secrets.
pub const SECRETS_KEY: &str = "_openstack_sync_secrets";

/// `extra` as Ironic shows it. The marker is read often, so it is kept parsed.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Option<RawJson<Map>>")]
pub struct Extra {
    entries: Option<RawJson<Map>>,
    marker: Box<str>,
}

impl From<Option<RawJson<Map>>> for Extra {
    fn from(entries: Option<RawJson<Map>>) -> Self {
        let marker = entries.as_ref().and_then(|it| it.get().remove(EXTRA_KEY));
        Self { marker: marker.as_ref().and_then(Value::as_str).unwrap_or_default().into(), entries }
    }
}

impl Extra {
    pub fn get(&self) -> Map {
        self.entries.as_ref().map(RawJson::get).unwrap_or_default()
    }

    pub fn marker(&self) -> &str {
        &self.marker
    }

    /// False only if there is no such key. It parses nothing.
    pub fn mentions(&self, key: &str) -> bool {
        self.entries.as_ref().is_some_and(|it| it.text().contains(key))
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.entries.as_ref().map_or(0, |it| it.text().len())
    }

    /// The patch that takes the markers off. The secrets stay in the steps, so their list stays too.
    pub fn unmark(&self, other_markers: &[(&str, &str)]) -> Vec<Value> {
        let old = self.get();
        let mut new = without_markers(&old, other_markers);
        new.extend(old.get_key_value(SECRETS_KEY).map(|(key, value)| (key.clone(), value.clone())));
        patch(&old, &new)
    }
}

#[cfg(test)]
impl serde::Serialize for Extra {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

/// What `old` should become: with the spec's entries and the markers, without what an earlier
/// spec put there, and with everything else as it is.
pub fn plan<C>(
    old: &Map,
    spec: Option<&Map>,
    other_markers: &[(&str, &str)],
    context: &PlanContext,
    plan: &mut Plan<C>,
) -> Map {
    let mut new = old.clone();
    new.retain(|key, _| !context.managed.contains(key));
    new.extend(spec.cloned().unwrap_or_default());
    plan.managed = spec.into_iter().flat_map(Map::keys).cloned().collect();
    let others = without_markers(&new, other_markers).into_iter().map(|(key, _)| key);
    plan.unmanaged = others
        .filter(|key| !plan.managed.contains(key))
        .map(|key| format!("extra.{key}"))
        .collect();
    for key in changed_keys(old, &new) {
        // A null that is added or removed would look like no change.
        let show =
            |map: &Map| map.get(key).map(|v| if v.is_null() { "null".into() } else { v.clone() });
        plan.differs(&format!("extra.{key}"), show(old), show(&new));
    }

    let markers = |map: &Map| {
        let has_others =
            other_markers.iter().all(|(key, value)| map.get(*key).is_some_and(|v| v == value));
        map.get(EXTRA_KEY).filter(|_| has_others).cloned()
    };
    new.remove(SECRETS_KEY);
    new.insert(EXTRA_KEY.into(), context.marker.to_string().into());
    new.extend(other_markers.iter().map(|(key, value)| ((*key).into(), (*value).into())));
    plan.differs("marker", markers(old), markers(&new));
    new
}

pub fn without_markers(extra: &Map, other_markers: &[(&str, &str)]) -> Map {
    let mut extra = extra.clone();
    extra.retain(|key, _| {
        key != EXTRA_KEY
            && key != SECRETS_KEY
            && other_markers.iter().all(|(other, _)| other != key)
    });
    extra
}

/// The operations of a patch from `old` to `new`. They touch single keys where Ironic can
/// address them, so that an entry that someone adds at the same moment survives.
pub fn patch(old: &Map, new: &Map) -> Vec<Value> {
    let is_word = |key: &String| {
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
    };
    if !changed_keys(old, new).all(is_word) {
        return vec![set("extra", new.clone())];
    }
    patch_keys("extra", old, new)
}

/// The same for any `field`, if all the keys that change can be addressed.
pub fn patch_keys(field: &str, old: &Map, new: &Map) -> Vec<Value> {
    let operation = |key: &String| match new.get(key) {
        Some(value) => set(&format!("{field}/{key}"), value.clone()),
        None => json!({"op": "remove", "path": format!("/{field}/{key}")}),
    };
    changed_keys(old, new).map(operation).collect()
}

/// The operation that sets a field, whether or not it has a value.
pub fn set(field: &str, value: impl Into<Value>) -> Value {
    json!({"op": "add", "path": format!("/{field}"), "value": value.into()})
}

pub fn changed_keys<'a>(old: &'a Map, new: &'a Map) -> impl Iterator<Item = &'a String> {
    let added = new.keys().filter(|key| !old.contains_key(*key));
    old.keys().chain(added).filter(|key| old.get(*key) != new.get(*key))
}
