//! A small language for the arguments of a step or an inspection rule, and the check of a value against it.

use serde_json::Value;

use crate::base::json::{Map, describe};
use crate::base::{Findings, Path, SecretKeyRef, quote, suggestion};

pub(crate) enum Shape {
    Any,
    Boolean,
    Text,
    NonEmptyText,
    /// A whole number, at least this.
    AtLeast(i64),
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    NonEmptyList(&'static Shape),
    /// An object in which Ironic ignores other keys.
    Open(&'static [Field]),
    /// An object that Ironic refuses with any other key.
    Closed(&'static [Field]),
    /// A description of the value for messages, and the test that it must pass.
    Custom(&'static str, fn(&Value) -> bool),
}

pub(crate) struct Field {
    pub name: &'static str,
    pub required: bool,
    pub shape: Shape,
    /// Another field that must come with this one.
    pub needs: Option<&'static str>,
}

pub(crate) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { name, required: true, shape, needs: None }
}

pub(crate) const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, required: false, shape, needs: None }
}

impl Shape {
    fn fits(&self, value: &Value) -> bool {
        match self {
            Self::Any => true,
            _ if SecretKeyRef::read(value).is_some() => {
                matches!(self, Self::Text | Self::NonEmptyText | Self::OneOf(_))
            }
            Self::Boolean => value.is_boolean(),
            Self::Text => value.is_string(),
            Self::NonEmptyText => value.as_str().is_some_and(|text| !text.is_empty()),
            Self::AtLeast(least) => value.as_i64().is_some_and(|number| number >= *least),
            Self::OneOf(words) => value.as_str().is_some_and(|text| words.contains(&text)),
            Self::List(_) => value.is_array(),
            Self::NonEmptyList(_) => value.as_array().is_some_and(|items| !items.is_empty()),
            Self::Open(_) | Self::Closed(_) => value.is_object(),
            Self::Custom(_, test) => test(value),
        }
    }

    fn expected(&self) -> String {
        match self {
            Self::Any => "a value".into(),
            Self::Boolean => "true or false, without quotes".into(),
            Self::Text => "a string".into(),
            Self::NonEmptyText => "a string that is not empty".into(),
            Self::AtLeast(least) => format!("a whole number from {least}"),
            Self::OneOf(words) => {
                let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
                format!("one of the strings {}", quoted.join(", "))
            }
            Self::List(item) => format!("a list, each item {}", item.expected()),
            Self::NonEmptyList(item) => format!("a list of one or more, each {}", item.expected()),
            Self::Open(fields) | Self::Closed(fields) => {
                let names: Vec<_> = fields.iter().filter(|f| f.required).map(|f| f.name).collect();
                format!("an object with {}", names.join(" and "))
            }
            Self::Custom(expected, _) => (*expected).into(),
        }
    }

    fn check(&self, path: Path, value: &Value, findings: &mut Findings) {
        match (self, value) {
            _ if !self.fits(value) => {
                let text = format!("does not fit; give {}", self.expected());
                findings.fault_with_private_value(path, describe(value), text);
            }
            (Self::List(item) | Self::NonEmptyList(item), Value::Array(items)) => {
                for (index, value) in items.iter().enumerate() {
                    item.check(path.index(index), value, findings);
                }
            }
            (Self::Open(fields), Value::Object(map)) => check_fields(&path, fields, map, findings),
            (Self::Closed(fields), Value::Object(map)) => {
                check_fields(&path, fields, map, findings);
                for (key, hint) in unexpected(fields, map) {
                    let hint = if hint.is_empty() { "; remove it" } else { &hint };
                    let text = format!("Ironic refuses this key here{hint}");
                    findings.fault(path.key(key), text);
                }
            }
            _ => {}
        }
    }
}

/// Checks the known fields of an object.
pub(crate) fn check_fields(path: &Path, fields: &[Field], map: &Map, findings: &mut Findings) {
    for field in fields {
        let path_to = |name| path.key(name);
        match map.get(field.name) {
            Some(value) => {
                field.shape.check(path_to(field.name), value, findings);
                if let Some(other) = field.needs.filter(|other| !map.contains_key(*other)) {
                    findings.fault(path_to(other), format!("is missing; {} needs it", field.name));
                }
            }
            None if field.required => {
                let text = format!("is missing; give {}", field.shape.expected());
                findings.fault(path_to(field.name), text);
            }
            None => {}
        }
    }
}

/// The keys of `map` that are not among `fields`, each with a hint at the likely one.
pub(crate) fn unexpected<'a>(
    fields: &'a [Field],
    map: &'a Map,
) -> impl Iterator<Item = (&'a String, String)> {
    map.keys()
        .filter(|key| fields.iter().all(|field| field.name != *key))
        .map(|key| (key, suggestion(key, fields.iter().map(|field| field.name))))
}
