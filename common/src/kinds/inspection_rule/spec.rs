//! The spec of an inspection rule, and the rules for the whole of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::operation::Operation;
use crate::base::{Findings, ObjectKey, Path, is_uuid, name_uuid, quote};
use crate::model::{
    Column, CommonFields, IRONIC_GROUP, KindInfo, Meta, NoStatus, Reason, Role, Spec, Status,
};
use crate::rules::description::check_description;

/// Ironic's, for the text and the marker together.
pub const DESCRIPTION_LIMIT: usize = 255;
/// Python's JSON can take six times as many bytes as ours, and a request to Ironic may have 1 MiB.
const MAX_SIZE: usize = 150_000;

/// One of Ironic's inspection rules. It is tried on every node, at every inspection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InspectionRuleSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The UUID of a rule to adopt, or to create. It cannot change. Unset: one that is made from this
    /// object's namespace and name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    /// What the rule is for. It shares 255 characters with the ownership marker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// 0 to 9999. The highest runs first, so where two rules set one field, the lowest wins. Default: 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// When it runs. Ironic has only `main`, the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// Make Ironic hide the conditions and actions. That cannot be undone. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensitive: Option<bool>,
    /// All of these must hold. With none, the rule applies to every node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Vec<Operation>>,
    /// What the rule does, in this order; at least one.
    pub actions: Vec<Operation>,
    /// What stands for an unset `uuid`.
    #[serde(skip)]
    default_uuid: String,
}

impl InspectionRuleSpec {
    pub fn conditions(&self) -> &[Operation] {
        self.conditions.as_deref().unwrap_or_default()
    }

    pub fn is_sensitive(&self) -> bool {
        self.sensitive.unwrap_or(false)
    }
}

impl Spec for InspectionRuleSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicInspectionRule",
        plural: "ironicinspectionrules",
        short_names: &["iir"],
        noun: "inspection rule",
        name_field: "uuid",
        columns: &[
            Column::Always("Priority", "priority"),
            Column::Always("Description", "description"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = NoStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    /// A rule has no name in Ironic, so its UUID stands for one.
    fn name(&self) -> &str {
        self.uuid.as_ref().unwrap_or(&self.default_uuid)
    }

    fn set_object(&mut self, key: &ObjectKey) {
        if self.uuid.is_none() {
            self.default_uuid = name_uuid(&format!("{} {key}", Self::KIND.kind));
        }
    }

    fn normalise(&mut self, findings: &mut Findings) {
        if let Some(uuid) = self.uuid.as_mut().filter(|it| is_uuid(it)) {
            findings.normalise_field(Path::field("uuid"), uuid, uuid.to_lowercase());
        }
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        if let Some(uuid) = self.uuid.as_ref().filter(|it| !is_uuid(it)) {
            findings.fault(
                Path::field("uuid"),
                format!("{} is not a UUID; give that of a rule, or remove it", quote(uuid)),
            );
        }
        if let Some(priority) = self.priority.filter(|it| !(0..=9999).contains(it)) {
            findings.fault(
                Path::field("priority"),
                format!("{priority} is out of range; use 0 to 9999"),
            );
        }
        if let Some(phase) = self.phase.as_ref().filter(|it| *it != "main") {
            findings.fault(
                Path::field("phase"),
                format!("{} is not a phase that Ironic has; use main", quote(phase)),
            );
        }
        if self.actions.is_empty() {
            findings.fault(Path::field("actions"), "is empty; give at least one action");
        }
        let size = json!([self.conditions(), self.actions]).to_string().len();
        if size > MAX_SIZE {
            return findings.fault(
                Path::spec(),
                format!("takes {size} bytes as JSON; the limit is {MAX_SIZE}, so split it"),
            );
        }
        for (index, condition) in self.conditions().iter().enumerate() {
            condition.validate_condition(&Path::field("conditions").index(index), findings);
        }
        for (index, action) in self.actions.iter().enumerate() {
            action.validate_action(&Path::field("actions").index(index), findings);
        }
    }

    fn validate_room_for_marker(&self, key: &ObjectKey, findings: &mut Findings) {
        check_description(
            self.description.as_deref().unwrap_or_default(),
            "",
            DESCRIPTION_LIMIT,
            key,
            findings,
        );
    }

    fn validate_update(&self, old: &Self, status: &Status, _: &Meta, findings: &mut Findings) {
        let was_synced = status.reason() == Some(Reason::Reconciled);
        if old.is_sensitive() && !self.is_sensitive() && was_synced {
            let text = "cannot become false, because Ironic does not allow that; delete this object and create it again";
            findings.fault(Path::field("sensitive"), text);
        }
    }

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![("uuid", Some(self.identity()))]
    }

    fn secrets(&self) -> Vec<String> {
        let leaves = self.conditions().iter().chain(&self.actions).flat_map(Operation::leaves);
        leaves.filter_map(|leaf| leaf.as_str().map(str::to_owned)).collect()
    }
}
