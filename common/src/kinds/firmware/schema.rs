//! `FirmwareSchema`: what a model's BIOS settings may be.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Findings;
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

impl Spec for SchemaSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "FirmwareSchema",
        plural: "firmwareschemas",
        short_names: &[],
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
