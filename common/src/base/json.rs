//! Free-form JSON: its size, its depth, and its numbers.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::quoting::{quote, shorten};
use super::secrets::redact_text;

/// A free-form object, such as a step's `args` or a runbook's `extra`.
pub type Map = serde_json::Map<String, Value>;

/// How deep a request or a manifest may nest.
pub const MAX_DEPTH: usize = 64;

/// How deep JSON text nests, found without parsing it.
pub fn text_depth(text: &[u8]) -> usize {
    let depths = punctuation(text).scan(0_usize, |depth, byte| {
        match byte {
            b'{' | b'[' => *depth += 1,
            b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// How many items and entries the lists and objects in JSON text have, found without parsing it.
/// An empty list or object counts as one.
pub fn text_values(text: &[u8]) -> usize {
    punctuation(text).filter(|byte| b"{[,".contains(byte)).count()
}

/// The brackets and commas that are outside strings.
fn punctuation(text: &[u8]) -> impl Iterator<Item = u8> {
    let (mut in_string, mut escaped) = (false, false);
    text.iter().copied().filter(move |byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' | b'}' | b']' | b',' => return !in_string,
            _ => {}
        }
        false
    })
}

/// Every value in `value` that is neither a list nor an object.
pub fn leaves(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter().flat_map(leaves)),
        Value::Object(map) => Box::new(map.values().flat_map(leaves)),
        leaf => Box::new(std::iter::once(leaf)),
    }
}

/// For `serialize_with` on a list or a map in a status, where a null removes the stored field.
pub(crate) fn null_if_empty<T, S>(items: &T, to: S) -> Result<S::Ok, S::Error>
where
    T: Serialize + Default + PartialEq,
    S: Serializer,
{
    Some(items).filter(|items| **items != T::default()).serialize(to)
}

/// A value as a message shows it: short, and with any secret inside it masked.
pub fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => quote(&redact_text(&shorten(text, 1000))),
        Value::Array(items) if items.is_empty() => "an empty list".into(),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}

/// Turns `1.0` into `1`, as the API server does when it decodes and encodes an object.
pub fn make_numbers_whole(value: &mut Value) {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(map) => map.values_mut().for_each(make_numbers_whole),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < EXACT) {
                *value = Value::from(whole as i64);
            }
        }
        _ => {}
    }
}

/// The length of `map` as Python's `json.dumps` writes it, which is how OpenStack stores it.
pub(crate) fn stored_size(map: &Map) -> usize {
    let entries = map.iter().map(|(key, value)| string_size(key) + 2 + value_size(value));
    list_size(entries)
}

fn value_size(value: &Value) -> usize {
    match value {
        Value::Object(map) => stored_size(map),
        Value::Array(items) => list_size(items.iter().map(value_size)),
        Value::String(text) => string_size(text),
        Value::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            float_size(float)
        }
        other => other.to_string().len(),
    }
}

/// Python writes `1e-05` and `1e+16`, and what lies between them without an exponent.
fn float_size(float: f64) -> usize {
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..16 => format!("{float:?}").len(),
        exponent => format!("{digits}e{exponent:+03}").len(),
    }
}

fn list_size(items: impl Iterator<Item = usize>) -> usize {
    items.map(|size| size + 2).sum::<usize>().max(2)
}

fn string_size(text: &str) -> usize {
    let width = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        ' '..='~' => 1,
        _ => 6 * c.len_utf16(),
    };
    2 + text.chars().map(width).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn brackets_in_strings_add_no_depth() {
        assert_eq!(text_depth(br#"{"a": ["\"[[[", "\\", {}]}"#), 3);
        assert_eq!(text_depth(b"]]]["), 1);
        assert_eq!(text_values(br#"{"a,": [1, "[,", 3], "b": 4}"#), 5);
    }

    #[test]
    fn stored_size_is_pythons() {
        let value = json!({"a": [1, null], "b": {}, "c": "é\n😀"});
        let python = r#"{"a": [1, null], "b": {}, "c": "\u00e9\n\ud83d\ude00"}"#;
        assert_eq!(stored_size(value.as_object().unwrap()), python.len());
        for python in
            ["1e-07", "1e-05", "0.0001", "-1.5e+16", "1000000000000000.0", "0.0", "1e+300"]
        {
            assert_eq!(float_size(python.parse().unwrap()), python.len(), "{python}");
        }
    }
}
