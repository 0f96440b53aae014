//! The fields that the steps of runbooks and deploy templates share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json::{self, Map};
use crate::base::{SecretKeyRef, shorten};

// In alphabetical order, which is how Ironic sorts the steps that a patch adds.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Interface {
    Bios,
    Deploy,
    Firmware,
    Management,
    Power,
    Raid,
    Vendor,
}

// A step without its `order` or `priority`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    /// The driver interface that offers the step.
    pub interface: Interface,
    /// The step's name, such as `apply_configuration`. An interface and step may appear once.
    pub step: String,
    /// The step's arguments. Those of Ironic's well-known steps are checked. Any value may be
    /// `{valueFrom: {secretKeyRef: {name, key}}}`, for a Secret with the label `send-to-ironic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Map>,
}

impl Action {
    /// `interface.step`, fit for a message.
    pub fn title(&self) -> String {
        format!("{}.{}", self.interface, shorten(&self.step, 80).escape_debug())
    }

    pub fn secret_keys(&self) -> impl Iterator<Item = SecretKeyRef> {
        self.args.iter().flat_map(Map::values).flat_map(SecretKeyRef::find_all)
    }

    /// The text and numbers in the arguments, any of which may be a secret.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = String> {
        self.args.iter().flat_map(Map::values).flat_map(json::leaves).filter_map(
            |leaf| match leaf {
                Value::String(text) => Some(text.clone()),
                Value::Number(number) => Some(number.to_string()),
                _ => None,
            },
        )
    }
}

/// How a step will be run, which decides what it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Runbook { disable_ramdisk: bool },
    Deploy { is_disabled: bool },
}
