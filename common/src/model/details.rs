//! The fields of a status that only one kind has, kept small: the servers cache thousands.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::SharedMap;
use crate::base::json::Map;

/// A map of strings with this many entries is kept as a [`SharedMap`].
const MIN_SHARED: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Map", into = "Map")]
pub struct Details {
    /// The other fields as JSON, or empty if there is none. Parsed, each object in them would take
    /// over 600 bytes.
    text: Box<str>,
    shared: Box<[(String, SharedMap)]>,
}

impl Details {
    pub fn to_map(&self) -> Map {
        let mut map: Map = serde_json::from_str(&self.text).unwrap_or_default();
        map.extend(self.shared.iter().map(|(name, it)| (name.clone(), json!(it))));
        map
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.to_map().remove(name)
    }

    /// False only if no small field has this text in its name or value. It parses nothing.
    pub fn mentions(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    /// The default if the fields do not parse.
    pub fn parse<T: DeserializeOwned + Default>(&self) -> T {
        match self.shared.is_empty() {
            true => serde_json::from_str(&self.text).unwrap_or_default(),
            false => serde_json::from_value(self.to_map().into()).unwrap_or_default(),
        }
    }
}

impl From<Map> for Details {
    fn from(mut map: Map) -> Self {
        let mut shared = Vec::new();
        map.retain(|name, value| {
            let entries = value.as_object().filter(|it| it.len() >= MIN_SHARED);
            let strings = entries
                .and_then(|it| it.iter().map(|(key, it)| Some((key, it.as_str()?))).collect());
            strings.map(|it| shared.push((name.clone(), it))).is_none()
        });
        let text = if map.is_empty() { String::new() } else { Value::from(map).to_string() };
        Self { text: text.into(), shared: shared.into() }
    }
}

impl From<Details> for Map {
    fn from(details: Details) -> Self {
        details.to_map()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_read_back_as_they_were() {
        let long =
            |value: Value| Map::from_iter((0..MIN_SHARED).map(|n| (n.to_string(), value.clone())));
        let fields =
            json!({"a": [1.5, null], "strings": long("b".into()), "numbers": long(1.into())});
        let details = Details::deserialize(&fields).unwrap();
        assert_eq!(
            (details.shared.len(), &json!(details), &details.parse::<Value>()),
            (1, &fields, &fields)
        );
    }
}
