//! Checking a value against a schema, as the API server does.

use serde_json::Value;

use crate::base::json::describe;
use crate::base::{Findings, Path, suggestion};

/// The start of the message about a field that the schema lacks.
pub const UNKNOWN_FIELD: &str = "unknown field";

/// What to do with a field that the schema lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownFields {
    /// It may be a field of a later release.
    Ignore,
    /// It is a typing error, as it is to `kubectl`.
    Refuse,
}

/// Finds everything in `value` that the API server would refuse under `schema`.
pub fn check(
    schema: &Value,
    value: &Value,
    path: &Path,
    unknown: UnknownFields,
    out: &mut Findings,
) {
    walk(schema, value, &|| path.clone(), unknown, out);
}

/// `path` is a closure, so that a path is allocated only when there is a fault to report.
fn walk(
    schema: &Value,
    value: &Value,
    path: &dyn Fn() -> Path,
    unknown: UnknownFields,
    out: &mut Findings,
) {
    if let Some(remedy) = type_error(schema, value) {
        return out.fault_with_private_value(path(), describe(value), remedy);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        walk(&schema["items"], item, &|| path().index(index), unknown, out);
    }
    let Some(map) = value.as_object() else { return };
    let fields = schema["properties"].as_object();
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if map.get(name).is_none_or(Value::is_null) {
            let expected = expected(&schema["properties"][name]);
            out.fault(path().key(name), format!("is missing; give {expected}"));
        }
    }
    for (name, value) in map {
        match fields.and_then(|fields| fields.get(name)).or(schema.get("additionalProperties")) {
            // The API server drops a null.
            Some(_) if value.is_null() => {}
            Some(field) => walk(field, value, &|| path().key(name), unknown, out),
            None if unknown == UnknownFields::Refuse && fields.is_some() => {
                let hint = suggestion(name, fields.into_iter().flatten().map(|(k, _)| k.as_str()));
                let hint = if hint.is_empty() { "; remove it" } else { &hint };
                out.fault(path().key(name), format!("{UNKNOWN_FIELD}{hint}"));
            }
            None => {}
        }
    }
}

fn type_error(schema: &Value, value: &Value) -> Option<String> {
    if schema["x-kubernetes-int-or-string"] == true && !value.is_string() && !value.is_i64() {
        return Some("does not fit; give a whole number, or a string in quotes".into());
    }
    let fits = match schema["type"].as_str()? {
        "string" => value.is_string(),
        "integer" => value.is_i64(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    if fits && schema["enum"].as_array().is_none_or(|words| words.contains(value)) {
        return None;
    }
    let quoting = match (schema["type"].as_str(), value) {
        (Some("string"), Value::Bool(_) | Value::Number(_)) => ", in quotes",
        (Some("integer" | "boolean"), Value::String(_)) => ", without quotes",
        _ => "",
    };
    Some(format!("does not fit; give {}{quoting}", expected(schema)))
}

fn expected(schema: &Value) -> String {
    if let Some(words) = schema["enum"].as_array() {
        let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
        return format!("one of {}", words.join(", "));
    }
    match schema["type"].as_str() {
        Some("string") => "a string",
        Some("integer") => "a whole number",
        Some("boolean") => "true or false",
        Some("array") => "a list",
        _ => "an object",
    }
    .to_owned()
}
