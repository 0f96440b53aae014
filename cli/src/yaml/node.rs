//! The tree of a YAML document, in which every value knows its location.

use std::collections::BTreeMap;

use openstack_sync_common::base::{Path, Segment};
use serde_json::Value;

use super::location::Location;

#[derive(Clone, Debug)]
pub struct Node {
    pub location: Location,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// The value, and its source text if YAML coerced it, as it does `off` to `false`.
    Scalar(Value, Option<String>),
    List(Vec<Node>),
    /// For each key, the node of the key and the node of the value.
    Map(BTreeMap<String, (Node, Node)>),
}

impl Node {
    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value, _) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, (_, value))| (key, value.to_value())).collect()
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Content::Map(entries) = &self.content {
            entries.get(key).map(|(_, value)| value)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Content::Scalar(value, _) = &self.content { value.as_str() } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null, _))
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    /// Where a diagnostic about `path` should point: at a scalar itself, or at the key of a list or
    /// a map. If the path does not exist, at its nearest parent that does.
    pub fn locate(&self, path: &Path, wants_key: bool) -> &Location {
        let (mut node, mut label) = (self, &self.location);
        for segment in path.segments() {
            let next = match (segment, &node.content) {
                (Segment::Key(key), Content::Map(entries)) => {
                    entries.get(key).map(|(key, value)| (value, &key.location))
                }
                (Segment::Index(index), Content::List(items)) => {
                    items.get(*index).map(|item| (item, &item.location))
                }
                _ => None,
            };
            let Some(next) = next else { return label };
            (node, label) = next;
        }
        let is_visible =
            matches!(node.content, Content::Scalar(..)) && !node.location.bytes.is_empty();
        if is_visible && !wants_key { &node.location } else { label }
    }
}
