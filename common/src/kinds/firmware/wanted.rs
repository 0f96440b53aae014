//! One wanted value, judged against a BIOS. Pure.
//!
//! Whatever the BIOS has now is valid and is no change, however untidy its registry is. Any other
//! value must pass the checks that Ironic makes, since Ironic fails the node if it does not.

use serde_json::Value;

use super::schema::{Attribute, AttributeType, SchemaSpec};
use super::secrets::{NEVER_STORED, has_secret_name};
use super::value::SettingValue;
use crate::base::{quote, suggestion};

const READ_ONLY: &str = "is read-only; remove it. If another setting locks it, such as a system \
                         profile, apply that one first and then see whether the FirmwareSchema \
                         still calls this one read-only";

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// With the JSON type that the BIOS takes.
    pub value: Value,
    /// Whether the BIOS has it already.
    pub is_met: bool,
}

impl Wanted {
    /// The error says what is wrong with the value.
    pub fn new(
        schema: &SchemaSpec,
        name: &str,
        given: &SettingValue,
        current: Option<&str>,
    ) -> Result<Self, String> {
        let attribute = schema.schema.get(name).ok_or_else(|| unknown(schema, name))?;
        let (value, text) = (typed(attribute, given, current), given.to_string());
        let is_met = current.is_some_and(|current| match &value {
            Value::Bool(is_on) => as_switch(current) == Some(*is_on),
            Value::Number(number) => current.parse().ok() == number.as_i64(),
            _ => value == current,
        });
        if !is_met {
            check(attribute, &value, current).map_err(|why| match why {
                Refusal::Whole(why) => why,
                Refusal::Give(wanted) => format!("{} does not fit; give {wanted}", quote(&text)),
            })?;
        }
        Ok(Self { value, is_met })
    }

    /// The value as a status shows it.
    pub fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned)
    }
}

/// A boolean, in any of the ways that it reads back. Ironic stores it as 0 or 1.
pub fn as_switch(text: &str) -> Option<bool> {
    match &*text.to_lowercase() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

fn unknown(schema: &SchemaSpec, name: &str) -> String {
    match suggestion(name, schema.schema.keys().map(String::as_str)) {
        _ if has_secret_name(name) => NEVER_STORED.into(),
        hint if hint.is_empty() => "this host has no such setting; see its FirmwareSchema".into(),
        hint => format!("this host has no such setting{hint}"),
    }
}

/// Without a registry, the type follows from how the value is written and from the current one.
fn typed(attribute: &Attribute, given: &SettingValue, current: Option<&str>) -> Value {
    let text = given.to_string();
    let (number, flag) = (text.parse::<i64>().ok(), text.to_lowercase().parse::<bool>().ok());
    let converted = match (attribute.attribute_type, current.unwrap_or_default()) {
        (Some(AttributeType::Integer), _) => number.map(Value::from),
        (Some(AttributeType::Boolean), _) => flag.map(Value::from),
        (None, "0" | "1") if flag.is_some() => flag.map(Value::from),
        (None, now) if matches!(given, SettingValue::Number(_)) && now.parse::<i64>().is_ok() => {
            number.map(Value::from)
        }
        _ => None,
    };
    converted.unwrap_or_else(|| text.into())
}

enum Refusal {
    /// No other value would do either.
    Whole(String),
    /// What would fit.
    Give(String),
}

fn check(attribute: &Attribute, value: &Value, current: Option<&str>) -> Result<(), Refusal> {
    let Attribute { lower_bound, upper_bound, min_length, max_length, .. } = *attribute;
    let text = value.as_str().unwrap_or_default();
    match attribute.attribute_type {
        _ if attribute.read_only == Some(true) => Err(Refusal::Whole(READ_ONLY.into())),
        Some(AttributeType::Password) => Err(Refusal::Whole(NEVER_STORED.into())),
        Some(AttributeType::Enumeration) => {
            check_choice(attribute.allowable_values.as_deref().unwrap_or_default(), text, current)
        }
        Some(AttributeType::Integer) => {
            check_bounds(value.as_i64(), lower_bound, upper_bound, ["a whole number", ""])
        }
        Some(AttributeType::String) => {
            check_bounds(text.len().try_into().ok(), min_length, max_length, ["a length", " bytes"])
        }
        Some(AttributeType::Boolean) if !value.is_boolean() => {
            Err(Refusal::Give("\"true\" or \"false\"".into()))
        }
        None => check_without_registry(text, current.unwrap_or_default()),
        _ => Ok(()),
    }
}

/// Refuses the texts that a BIOS with this current value is all but sure to refuse.
fn check_without_registry(text: &str, current: &str) -> Result<(), Refusal> {
    let is_switch = ["enable", "disable"].contains(&current.to_lowercase().trim_end_matches('d'));
    if is_switch && text.parse::<u64>().is_ok() {
        Err(Refusal::Give(format!("a word, as the BIOS shows {}", quote(current))))
    } else if [text, current].iter().all(|it| ["0", "1"].contains(it)) {
        Err(Refusal::Give(format!(
            "\"true\" or \"false\" for a switch, or {text} without quotes for a number"
        )))
    } else {
        Ok(())
    }
}

fn check_choice(choices: &[String], text: &str, current: Option<&str>) -> Result<(), Refusal> {
    let has = |word: &str| choices.iter().any(|choice| choice == word);
    if choices.is_empty() {
        return Ok(());
    }
    // Ironic would refuse a word. A number would never read back, and may be the present choice.
    if let Some(current) = current.filter(|current| !has(current))
        && choices.iter().all(|choice| choice.parse::<u64>().is_ok())
    {
        return Err(cannot_change(format!(
            "the BIOS shows {}, and its registry only numbers the choices",
            quote(current)
        )));
    }
    if has(text) {
        return Ok(());
    }
    let choices: Vec<_> = choices.iter().map(|choice| quote(choice)).collect();
    Err(Refusal::Give(format!("one of {}", choices.join(", "))))
}

fn check_bounds(
    number: Option<i64>,
    least: Option<i64>,
    most: Option<i64>,
    [what, unit]: [&str; 2],
) -> Result<(), Refusal> {
    let range = least.unwrap_or(i64::MIN)..=most.unwrap_or(i64::MAX);
    if range.is_empty() {
        return Err(cannot_change("the limits in the BIOS's registry allow no value".into()));
    }
    if number.is_some_and(|number| range.contains(&number)) {
        return Ok(());
    }
    let from = least.map(|least| format!(" from {least}")).unwrap_or_default();
    let up_to = most.map(|most| format!(" up to {most}")).unwrap_or_default();
    Err(Refusal::Give(format!("{what}{from}{up_to}{unit}")))
}

fn cannot_change(why: String) -> Refusal {
    Refusal::Whole(format!(
        "cannot be changed through Ironic: {why}; give the current value, or change it at the BMC"
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn current_value_is_met_and_any_other_is_typed_or_refused() {
        let choice = |words| json!({"attribute_type": "Enumeration", "allowable_values": words});
        let (numbered, words) = (choice(["0", "1"]), choice(["Off", "On"]));
        let locked = json!({"attribute_type": "Integer", "read_only": true});
        let empty = json!({"attribute_type": "Integer", "lower_bound": 0, "upper_bound": -1});
        let long = json!({"attribute_type": "String", "min_length": 12});
        let (switch, none) = (json!({"attribute_type": "Boolean"}), json!({}));
        for (attribute, current, given, expected) in [
            (&locked, "16", json!(16), "met"),
            (&locked, "16", json!("16"), "met"),
            (&locked, "16", json!(8), "If another setting locks it"),
            (&numbered, "Enable", json!("Enable"), "met"),
            (&numbered, "Enable", json!(1), "only numbers the choices"),
            (&numbered, "Enable", json!("Disable"), "only numbers the choices"),
            (&numbered, "0", json!(1), r#"send "1""#),
            (&words, "Auto", json!("Auto"), "met"),
            (&words, "Auto", json!("On"), r#"send "On""#),
            (&words, "On", json!("on"), r#"give one of "Off", "On""#),
            (&empty, "0", json!(0), "met"),
            (&empty, "0", json!(5), "allow no value"),
            (&long, "", json!(""), "met"),
            (&long, "", json!("short"), "a length from 12 bytes"),
            (&switch, "false", json!("True"), "send true"),
            (&switch, "true", json!("true"), "met"),
            (&none, "0", json!(3), "send 3"),
            (&none, "0", json!("true"), "send true"),
            (&none, "1", json!("true"), "met"),
            (&none, "1", json!("1"), "met"),
            (&none, "0", json!("1"), "for a switch, or 1 without quotes"),
            (&none, "0", json!(1), "send 1"),
            (&none, "Enable", json!("1"), "give a word"),
            (&none, "115200", json!("9600"), r#"send "9600""#),
            (&none, "Auto", json!(2), r#"send "2""#),
            (&none, "False", json!("True"), r#"send "True""#),
        ] {
            let schema = serde_json::from_value(json!({"schema": {"A": attribute}})).unwrap();
            let given = serde_json::from_value(given).unwrap();
            let verdict = match Wanted::new(&schema, "A", &given, Some(current)) {
                Ok(Wanted { is_met: true, .. }) => "met".into(),
                Ok(Wanted { value, .. }) => format!("send {value}"),
                Err(why) => why,
            };
            assert!(verdict.contains(expected), "{attribute} {current} {given}: {verdict}");
        }
    }
}
