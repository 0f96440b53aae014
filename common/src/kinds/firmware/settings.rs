//! `HostFirmwareSettings`: its spec, its status and its rules.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::schema::{SchemaSpec, is_password};
use crate::base::{Findings, ObjectKey, Path};
use crate::model::{Column, IRONIC_GROUP, KindInfo, Meta, OtherKinds, PREFIX, Role, Spec, Status};

/// Whether every wanted setting fits the host's schema.
pub const VALID: &str = "Valid";
/// Whether any wanted setting differs from the current one.
pub const CHANGE_DETECTED: &str = "ChangeDetected";

/// The BIOS settings of the IronicHost of the same name, by the vendor's own names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SettingsSpec {
    /// The wanted values, as strings or integers. Put "true" and "false" in quotes. Settings that
    /// are not named are left as they are.
    pub settings: BTreeMap<String, SettingValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SettingValue {
    Number(i64),
    Text(String),
}

impl Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl JsonSchema for SettingValue {
    fn schema_name() -> Cow<'static, str> {
        "SettingValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"x-kubernetes-int-or-string": true})
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SettingsStatus {
    /// The current values, as Ironic last cached them, without passwords.
    pub settings: BTreeMap<String, String>,
    /// The host's FirmwareSchema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<SchemaRef>,
    /// When this status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub last_updated: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SchemaRef {
    /// Its name.
    pub name: String,
    /// Its namespace, which is this object's.
    pub namespace: String,
}

impl SettingsSpec {
    /// Finds every setting that the host would refuse.
    pub fn validate_against(&self, schema: &SchemaSpec, findings: &mut Findings) {
        for (name, value) in self.settings.iter().filter(|(name, _)| !is_password(name)) {
            // Skipped once no more faults would be reported, since finding a suggestion is slow.
            if !findings.is_full()
                && let Err(why) = schema.typed(name, &value.to_string())
            {
                findings.fault(Path::field("settings").key(name), why);
            }
        }
    }
}

impl Spec for SettingsSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "HostFirmwareSettings",
        plural: "hostfirmwaresettings",
        short_name: "hfs",
        noun: "settings",
        name_field: "",
        columns: &[
            Column::Condition(VALID),
            Column::Condition(CHANGE_DETECTED),
            Column::Status("Schema", "schema.name"),
        ],
        role: Role::Part { of: "IronicHost" },
        // Some clusters let only those who may delete an object set its owner references.
        verbs: &["get", "list", "watch", "create", "delete"],
    };

    type Status = SettingsStatus;

    fn validate(&self, meta: &Meta, findings: &mut Findings) {
        if meta.annotations.is_paused() && meta.annotations.faults.is_empty() {
            let path = Path::default().key("metadata").key("annotations");
            let text = "belongs on the IronicHost; move it there";
            findings.fault(path.key(&format!("{PREFIX}paused")), text);
        }
        for name in self.settings.keys().filter(|name| is_password(name)) {
            findings.fault(
                Path::field("settings").key(name),
                "is a password, and those are never stored; remove it",
            );
        }
    }

    fn validate_against_other_kinds(
        &self,
        key: &ObjectKey,
        status: &Status,
        other_kinds: &dyn OtherKinds,
        findings: &mut Findings,
    ) {
        let known = SettingsStatus::deserialize(&status.details)
            .unwrap_or_default()
            .schema
            .map(|it| ObjectKey::new(&key.namespace, &it.name));
        match known.and_then(|key| other_kinds.spec::<SchemaSpec>(&key)) {
            Some(schema) => self.validate_against(&schema, findings),
            None if self.settings.is_empty() || !other_kinds.is_cluster() => {}
            None => {
                let text = "cannot be checked until the host's schema is known; see the condition Valid then";
                findings.warn(Path::field("settings"), text);
            }
        }
    }
}
