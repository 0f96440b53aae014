//! The fields of the status that only a node has.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// Each comes after the one before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
pub enum Level {
    #[default]
    Enrolled,
    Manageable,
    Inspected,
    Available,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeStatus {
    /// The node's provision state.
    pub provision_state: Option<String>,
    /// The node's power state.
    pub power_state: Option<String>,
    /// Whether the node is in maintenance.
    pub maintenance: Option<bool>,
    /// How far the node has come, whoever brought it there.
    pub reached: Option<Level>,
    /// The reconciler's own steps on the way to `enrollUntil`.
    pub enrollment: Option<Enrolment>,
    /// What the BMC's login was last sent for. It is sent again when this changes.
    pub login: Option<LoginSeen>,
}

// It is stored before each request to Ironic, so that a restart neither loses nor repeats one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Enrolment {
    /// The UUID of the node. It never goes on with another, even one of the same name.
    pub node: String,
    /// How far these steps have brought the node.
    pub reached: Level,
    /// The node's provision state, and the times of its last change and its last inspection, when it was
    /// last seen at rest. While they stand, nobody has moved it.
    pub position: String,
    /// `Resting`: no step is under way. `Pending`: its request is not sent yet. `Sent`: Ironic may have
    /// it. `Accepted`: Ironic has it. `Failed`: it is not tried again.
    pub phase: Phase,
    /// The step that is under way, or that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    /// Why it failed. With another phase than `Failed`, the node is being recovered from that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A digest of the parts of the spec whose change starts a failed step again. Unset: only `retry` does.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub goal: String,
    /// A digest of the annotation `retry` as the step began, or as it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Resting,
    Pending,
    Sent,
    Accepted,
    Failed,
}

// Each has the name of its request to Ironic.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Manage,
    Inspect,
    Provide,
}

impl Step {
    pub const ALL: [Self; 3] = [Self::Manage, Self::Inspect, Self::Provide];

    pub fn reaches(self) -> Level {
        match self {
            Self::Manage => Level::Manageable,
            Self::Inspect => Level::Inspected,
            Self::Provide => Level::Available,
        }
    }
}

impl Enrolment {
    pub fn is_under_way(&self) -> bool {
        !matches!(self.phase, Phase::Resting | Phase::Failed)
    }

    /// Whether its request is to bring the node back from the failure of its step.
    pub fn is_recovery(&self) -> bool {
        self.is_under_way() && self.error.is_some()
    }

    /// Whether Ironic may have a request whose outcome is not yet known.
    pub fn is_sent(&self) -> bool {
        matches!(self.phase, Phase::Sent | Phase::Accepted)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LoginSeen {
    /// The UID and `resourceVersion` of the Secret, by its name.
    pub secret_versions: BTreeMap<String, String>,
    /// A digest of the annotation `retry`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
}
