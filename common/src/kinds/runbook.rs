//! `IronicRunbook`: its spec and its rules.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::Map;
use crate::base::{Findings, Path, SecretKeyRef, quote};
use crate::model::{
    Annotations, Column, CommonFields, IRONIC_GROUP, KindInfo, Meta, PREFIX, Role, SecretStatus,
    Spec,
};
use crate::rules::ironic;
use crate::rules::steps::{self, Action, Usage};
use crate::rules::text::{MAX_TEXT_LENGTH, check_length, warn_of_4_byte_characters};

/// The entries of `extra` by which the Python operator knows its runbooks.
pub const PYTHON_MARKERS: [(&str, &str); 3] = [
    ("_understack_runbook_operator", "managed"),
    ("_understack_runbook_marker_version", "v1"),
    ("_understack_runbook_source", "IronicRunbook"),
];

/// Steps that the conductor itself runs, on any interface.
const FLOW_CONTROL: [&str; 5] = ["wait", "hold", "reboot", "power_on", "power_off"];

/// A runbook in Ironic: a named list of steps for cleaning or servicing nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunbookSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The name in Ironic: 1 to 255 of `A-Za-z0-9._~-`, and not `.`, `..` or a UUID. Names that
    /// differ only in case clash. Changing it renames the runbook, or moves this object to the
    /// runbook of that name if another object had it.
    pub runbook_name: String,
    /// At most 255 characters. Needs Ironic API 1.112.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A node can run the runbook if it has one of these traits: `CUSTOM_` followed by
    /// `A-Z0-9_`, or a standard trait. Below Ironic API 1.112, the name must be the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traits: Option<Vec<String>>,
    /// What the runbook does; at least one step.
    pub steps: Vec<Step>,
    /// Run the steps without booting the agent's ramdisk. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disable_ramdisk: Option<bool>,
    /// Let every project use the runbook. Needs a system-scoped credential, and excludes
    /// `owner`. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public: Option<bool>,
    /// The id of the project that owns the runbook. Unset: the owner is left as it is, a
    /// project-scoped credential owns what it creates, and no other project's runbook is adopted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Free-form metadata. Entries that others add in Ironic are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Map>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    #[serde(flatten)]
    pub action: Action,
    /// Steps run from the lowest order to the highest; 0 or more.
    pub order: i64,
}

impl RunbookSpec {
    pub fn traits(&self) -> &[String] {
        self.traits.as_deref().unwrap_or_default()
    }

    pub fn is_public(&self) -> bool {
        self.public.unwrap_or(false)
    }

    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty())
    }

    fn validate_steps(&self, annotations: &Annotations, findings: &mut Findings) {
        let usage = Usage::Runbook { disable_ramdisk: self.disable_ramdisk.unwrap_or(false) };
        steps::check(self.steps.iter().map(|step| (&step.action, usage)), findings);

        let list = Path::field("steps");
        let mut seen = HashMap::new();
        for (index, Step { action, order }) in self.steps.iter().enumerate() {
            if FLOW_CONTROL.contains(&action.step.as_str()) && !annotations.allows(&action.step) {
                let text = format!(
                    "Ironic 39 drops {0} from a runbook, and runs the other steps without it; \
                     remove it, or if your release keeps it, annotate with {PREFIX}allow={0}",
                    action.step
                );
                findings.fault(list.index(index).key("step"), text);
            }
            let path = list.index(index).key("order");
            steps::check_order_or_priority(path.clone(), *order, findings);
            let first = *seen.entry(order).or_insert(index);
            if first != index {
                let other = list.index(first);
                let text = format!("{order} is also the order of {other}; they run as listed");
                findings.warn(path, text);
            }
        }
    }
}

impl Spec for RunbookSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicRunbook",
        plural: "ironicrunbooks",
        short_names: &["irb"],
        noun: "runbook",
        name_field: "runbookName",
        columns: &[
            Column::Always("Runbook", "runbookName"),
            Column::Wide("Description", "description"),
            Column::Always("Public", "public"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = SecretStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.runbook_name
    }

    /// MySQL compares names without regard to case.
    fn identity(&self) -> String {
        self.runbook_name.to_lowercase()
    }

    fn validate(&self, meta: &Meta, findings: &mut Findings) {
        ironic::check_name(Path::field("runbookName"), &self.runbook_name, findings);
        for (field, text) in [("description", &self.description), ("owner", &self.owner)] {
            let text = text.as_deref().unwrap_or_default();
            check_length(Path::field(field), text, MAX_TEXT_LENGTH, "", findings);
            warn_of_4_byte_characters(Path::field(field), text, findings);
        }
        if let Some(owner) = self.owner().filter(|_| self.is_public()) {
            let text = format!(
                "{} cannot own a public runbook; remove owner, or set public to false",
                quote(owner)
            );
            findings.fault(Path::field("owner"), text);
        }
        for (index, name) in self.traits().iter().enumerate() {
            ironic::check_trait(Path::field("traits").index(index), name, findings);
        }
        if self.traits().is_empty() {
            let text = "is empty, so no node can run this runbook; add a trait that its nodes have";
            findings.warn(Path::field("traits"), text);
        }
        self.validate_steps(meta.annotations, findings);
        if let Some(extra) = &self.extra {
            ironic::check_extra(extra, &PYTHON_MARKERS.map(|(key, _)| key), findings);
        }
    }

    fn secret_keys(&self) -> Vec<SecretKeyRef> {
        self.steps.iter().flat_map(|step| step.action.secret_keys()).collect()
    }

    fn secrets(&self) -> Vec<String> {
        self.steps.iter().flat_map(|step| step.action.secrets()).collect()
    }
}
