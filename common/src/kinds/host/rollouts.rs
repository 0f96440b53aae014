//! What a host's status says of the profiles and the runs that are for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::IntoStaticStr,
)]
pub enum RolloutKind {
    IronicHostProfile,
    IronicHostRun,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostRollout {
    /// Whether it is a profile or a run.
    pub kind: RolloutKind,
    /// Its name.
    pub name: String,
    /// Where this host stands in it.
    pub state: RolloutState,
    /// Why the host has not started or has failed, in one word.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The same in full.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// A digest of what the rollout asked for when this was written.
    pub revision: String,
    /// A digest of its policy, its priority, its runbook's traits and its annotation `retry` then.
    pub terms: String,
    /// When this revision succeeded on the host. The first such hosts are its canaries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded_at: Option<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum RolloutState {
    Done,
    Running,
    Pending,
    Blocked,
    Failed,
}

// The profile or the run for which an operation is carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// Whether it is a profile or a run.
    pub kind: RolloutKind,
    /// Its name.
    pub name: String,
    /// The run, or a digest of each of the profile's entries that is sent. A failure counts for as long
    /// as the profile has all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<String>,
    /// When it had last got a new `retry`, as the phase began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
}
