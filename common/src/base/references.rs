//! `{valueFrom: {secretKeyRef: {name, key}}}`, which stands for a value of a Secret, as in a Pod.

use serde_json::{Value, json};

/// One key of a Secret in the object's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretKeyRef {
    pub name: String,
    pub key: String,
}

impl SecretKeyRef {
    pub fn new(name: &str, key: &str) -> Self {
        Self { name: name.to_owned(), key: key.to_owned() }
    }

    /// `None` unless `value` has exactly that form.
    pub fn read(value: &Value) -> Option<Self> {
        let fields = value.get("valueFrom")?.get("secretKeyRef")?;
        let reference = Self::new(fields["name"].as_str()?, fields["key"].as_str()?);
        (reference.to_value() == *value).then_some(reference)
    }

    /// Every reference in `value`, at any depth.
    pub fn find_all(value: &Value) -> Vec<Self> {
        match value {
            _ if let Some(reference) = Self::read(value) => vec![reference],
            Value::Array(items) => items.iter().flat_map(Self::find_all).collect(),
            Value::Object(map) => map.values().flat_map(Self::find_all).collect(),
            _ => Vec::new(),
        }
    }

    pub fn to_value(&self) -> Value {
        json!({"valueFrom": {"secretKeyRef": {"name": self.name, "key": self.key}}})
    }
}
