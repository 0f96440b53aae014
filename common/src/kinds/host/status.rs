//! The fields of the status that only a host has.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hardware::{Component, Hardware};
use super::rollouts::{HostRollout, Origin};
use crate::base::json::null_if_empty;
use crate::model::Object;

/// BIOS settings by name, each value as text.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HostStatus {
    /// The node's present name. A host follows a node that is renamed.
    pub node_name: Option<String>,
    /// The node's provision state.
    pub provision_state: Option<String>,
    /// The node's power state.
    pub power_state: Option<String>,
    /// Whether the node is in maintenance.
    pub maintenance: Option<bool>,
    /// The node's BIOS interface. With `no-bios`, nothing can be read or changed.
    pub bios_interface: Option<String>,
    /// The version of the ramdisk agent that last reported from the node.
    pub agent_version: Option<String>,
    /// What the last inspection found.
    pub hardware: Option<Hardware>,
    /// The versions of the machine's firmware, as Ironic last read them.
    #[serde(serialize_with = "null_if_empty")]
    pub components: Vec<Component>,
    /// The node's `provision_updated_at` when `components` was read. It is read again when that changes.
    pub components_read_at: Option<String>,
    /// The node's traits. It can run a runbook that has one of them.
    #[serde(serialize_with = "null_if_empty")]
    pub traits: Vec<String>,
    /// The IronicHostProfiles that match this host, from the highest priority down.
    #[serde(serialize_with = "null_if_empty")]
    pub profiles: Vec<String>,
    /// Where this host stands in each profile and run, and why it has not started.
    #[serde(serialize_with = "null_if_empty")]
    pub rollouts: Vec<HostRollout>,
    /// The clean or service step that Ironic is running.
    pub step: Option<Step>,
    /// The change or the run that is under way, or that failed.
    pub apply: Option<Apply>,
    /// Some of the hosts that this one waits for, because they are being changed or have failed.
    #[serde(serialize_with = "null_if_empty")]
    pub waiting_for: Vec<String>,
    /// The values that failed on this host, and those that it needs and that failed on another. They
    /// are sent to a host only after that host gets a new `retry`.
    #[serde(serialize_with = "null_if_empty")]
    pub failed_values: Vec<FailedValue>,
    /// The annotation `retry`, as it was last seen.
    pub retry: Option<RetrySeen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// Its interface and name, such as `bios.apply_configuration`.
    pub name: String,
    /// When it was first seen to run.
    pub since: String,
}

// It is stored before each request to Ironic, so that a restart neither loses nor repeats one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Apply {
    /// The work that it does. Unset: it changes settings or firmware.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// The profile or the run that it is for. Unset: the host's own values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Origin>,
    /// How far it has come.
    pub phase: Phase,
    /// The provision state that the node was in, and is to be in again.
    pub from: String,
    /// The node's `provision_updated_at` as the phase began. While it stands, the phase's
    /// request has not reached Ironic.
    pub stamp: String,
    /// A digest of the settings that were wanted.
    pub settings: String,
    /// What is sent: settings, one component, or a run.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub values: Values,
    /// When the phase began, stalled or was resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// The phase's request. `Pending`: not sent yet. `Sent`: Ironic may have it. `Stalled`: it could
    /// not be sent for 30 seconds, so other hosts go first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What the failure is put down to. `Values`: the settings. `Node`: something else that Ironic
    /// failed or refused. `Moved`: someone else moved the node. `Stopped`: maintenance, or a lower
    /// policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// A digest of the annotation `retry` as the phase began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    /// Someone else has moved the node, so only `retry` makes it available again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays_manageable: bool,
    /// An earlier phase has been carried out, so a window that closes does not stop it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_begun: bool,
    /// How many values differed and were left for other profiles, or for the host's own turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferred: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    #[default]
    Bios,
    Runbook,
    Inspection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Phase {
    Managing,
    Applying,
    Returning,
    Failed,
    Recovering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Request {
    Pending,
    Sent,
    Stalled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Cause {
    Values,
    Node,
    Moved,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedValue {
    /// The setting's name.
    pub setting: String,
    /// Its value.
    pub value: String,
    /// When it failed.
    pub at: String,
    /// The host on which it failed, as `namespace/name`, or the node if no host is known.
    pub host: String,
    /// That host's UID, or empty.
    pub uid: String,
    /// The UUID of its node.
    pub node: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RetrySeen {
    /// A digest of its value.
    pub digest: String,
    /// When it got that value. Unset if the object was created with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

impl RetrySeen {
    pub fn time(seen: Option<&Self>) -> Option<Timestamp> {
        seen?.at.as_ref()?.parse().ok()
    }

    /// Records a new value of the object's `retry`. One that it was created with gets no time: an old
    /// manifest must not override a failure that came after it.
    pub fn update<S>(seen: &mut Option<Self>, object: &Object<S>, now: Timestamp) {
        if let Some(digest) = object.annotations.retry.clone()
            && seen.as_ref().is_none_or(|seen| seen.digest != digest)
        {
            *seen = Some(Self { digest, at: object.status.reason().map(|_| now.to_string()) });
        }
    }
}
