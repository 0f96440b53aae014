//! `HostFirmwareSettings`: its spec, its status and its rules.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::SchemaSpec;
use super::secrets::{NEVER_STORED, is_secret};
use super::value::SettingValue;
use super::wanted::Wanted;
use crate::base::{Findings, ObjectKey, Path, SharedMap};
use crate::model::{
    Column, IRONIC_GROUP, KindInfo, Meta, OtherKinds, PREFIX, READY, Role, Spec, Status,
};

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SettingsStatus {
    /// The current values, as Ironic last cached them, without secrets.
    // Atomic, or `managedFields` would list every name again.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub settings: SharedMap,
    /// The node and its last change of state when the values were read, and a digest of them. They
    /// are read again when it no longer fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_version: Option<String>,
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
    pub(crate) fn refuse_secrets(&self, findings: &mut Findings) {
        for (name, value) in &self.settings {
            if is_secret(name, &value.to_string()) {
                findings.fault(Path::field("settings").key(name), NEVER_STORED);
            }
        }
    }

    /// Compares each setting with a BIOS. `findings` gains a fault for each that it would refuse.
    pub fn compare(
        &self,
        schema: &SchemaSpec,
        current: &SharedMap,
        findings: &mut Findings,
    ) -> BTreeMap<String, Wanted> {
        let mut fitting = BTreeMap::new();
        for (name, value) in &self.settings {
            // `validate` reports secrets. Finding a suggestion is slow, so none is made in vain.
            if is_secret(name, &value.to_string()) || findings.is_full() {
                continue;
            }
            match Wanted::new(schema, name, value, current.get(name)) {
                Ok(wanted) => drop(fitting.insert(name.clone(), wanted)),
                Err(why) => findings.fault(Path::field("settings").key(name), why),
            }
        }
        fitting
    }
}

impl Spec for SettingsSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "HostFirmwareSettings",
        plural: "hostfirmwaresettings",
        // Metal3 has `hfs` too.
        short_names: &["hfs", "ihfs"],
        noun: "settings",
        name_field: "",
        columns: &[
            Column::Condition(VALID),
            Column::Condition(CHANGE_DETECTED),
            Column::Condition(READY),
            Column::Status("Schema", "schema.name"),
        ],
        role: Role::Part { of: "IronicHost" },
        // Some clusters let only those who may delete an object set its owner references.
        verbs: &["get", "list", "watch", "create", "patch", "delete"],
    };

    type Status = SettingsStatus;

    fn validate(&self, meta: &Meta, findings: &mut Findings) {
        if meta.annotations.retry.is_some() {
            let path = Path::default().key("metadata").key("annotations");
            let text = "has no effect here; put it on the IronicHost";
            findings.warn(path.key(&format!("{PREFIX}retry")), text);
        }
        self.refuse_secrets(findings);
    }

    fn validate_against_other_kinds(
        &self,
        key: &ObjectKey,
        status: &Status,
        other_kinds: &dyn OtherKinds,
        findings: &mut Findings,
    ) {
        let status = status.details.parse::<SettingsStatus>();
        let known = status.schema.map(|it| ObjectKey::new(&key.namespace, &it.name));
        match known.and_then(|key| other_kinds.spec::<SchemaSpec>(&key)) {
            Some(schema) => drop(self.compare(&schema, &status.settings, findings)),
            None if self.settings.is_empty() || !other_kinds.is_cluster() => {}
            None => {
                let text = "cannot be checked until the host's schema is known; see the condition Valid then";
                findings.warn(Path::field("settings"), text);
            }
        }
    }
}
