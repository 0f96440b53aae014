//! `FirmwareSchema`: what a model's BIOS settings may be.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Findings, quote, suggestion};
use crate::model::{Column, IRONIC_GROUP, KindInfo, Meta, NoStatus, Role, Spec};

/// The BIOS settings that one model of machine has, and their limits. The reconciler creates it,
/// and hosts of the model share it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchemaSpec {
    /// Who made the first machine that had these settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware_vendor: Option<String>,
    /// Its model, as in Metal3. Ironic does not tell it, so the reconciler leaves it unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware_model: Option<String>,
    /// Each setting, by name.
    pub schema: BTreeMap<String, Attribute>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attribute {
    /// The type of its value. Unset: anything goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute_type: Option<AttributeType>,
    /// The values of an Enumeration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowable_values: Option<Vec<String>>,
    /// The least Integer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_bound: Option<i64>,
    /// The greatest Integer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper_bound: Option<i64>,
    /// The shortest String.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_length: Option<i64>,
    /// The longest String.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<i64>,
    /// Whether it cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// Whether each machine has a value of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AttributeType {
    Enumeration,
    String,
    Integer,
    Boolean,
    Password,
}

/// Whether a setting's name marks it as a password, which is never stored in an object.
pub fn is_password(name: &str) -> bool {
    name.to_lowercase().contains("password")
}

impl SchemaSpec {
    /// The value to send for a setting, typed as the BIOS wants it; or what is wrong with it.
    pub fn typed(&self, name: &str, text: &str) -> Result<Value, String> {
        let Some(attribute) = self.schema.get(name) else {
            let hint = suggestion(name, self.schema.keys().map(String::as_str));
            return Err(format!(
                "this host has no such setting{}",
                if hint.is_empty() { "; see its FirmwareSchema" } else { &hint }
            ));
        };
        if attribute.read_only == Some(true) {
            return Err("is read-only; remove it".into());
        }
        let within = |number: i64, least: Option<i64>, most: Option<i64>| {
            least.is_none_or(|it| it <= number) && most.is_none_or(|it| number <= it)
        };
        let bounds = |least: Option<i64>, most: Option<i64>| {
            let from = least.map(|least| format!(" from {least}")).unwrap_or_default();
            from + &most.map(|most| format!(" up to {most}")).unwrap_or_default()
        };
        let Attribute { lower_bound, upper_bound, min_length, max_length, .. } = *attribute;
        let words = attribute.allowable_values.as_deref().unwrap_or_default();
        let wanted = match attribute.attribute_type {
            Some(AttributeType::Password) => {
                return Err("is a password, and those are never stored; remove it".into());
            }
            Some(AttributeType::Enumeration)
                if !words.is_empty() && !words.iter().any(|word| word == text) =>
            {
                format!(
                    "one of {}",
                    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(", ")
                )
            }
            Some(AttributeType::Integer) => match text.parse() {
                Ok(number) if within(number, lower_bound, upper_bound) => return Ok(number.into()),
                _ => format!("a whole number{}", bounds(lower_bound, upper_bound)),
            },
            Some(AttributeType::Boolean) => match text.parse::<bool>() {
                Ok(flag) => return Ok(flag.into()),
                Err(_) => "\"true\" or \"false\"".into(),
            },
            Some(AttributeType::String) if !within(text.len() as i64, min_length, max_length) => {
                format!("a length{} bytes", bounds(min_length, max_length))
            }
            _ => return Ok(text.into()),
        };
        Err(format!("{} does not fit; give {wanted}", quote(text)))
    }
}

impl Spec for SchemaSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "FirmwareSchema",
        plural: "firmwareschemas",
        short_name: "",
        noun: "schema",
        name_field: "",
        columns: &[Column::Always("Vendor", "hardwareVendor")],
        role: Role::Data { of: "IronicHost" },
        verbs: &["get", "create", "patch", "delete"],
    };

    type Status = NoStatus;

    /// Higher than usual, since a BIOS can have thousands of settings, each with its choices.
    const MAX_VALUES: usize = 100_000;

    fn validate(&self, _: &Meta, _: &mut Findings) {}
}
