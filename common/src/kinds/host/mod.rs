//! `IronicHost`: its spec and its rules.

mod agent_version;
mod hardware;
mod rollouts;
mod status;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, ObjectKey, Path, is_uuid, quote};
use crate::model::{
    Column, CommonFields, DeletionPolicy, IRONIC_GROUP, KindInfo, Meta, OtherKinds, Role, Spec,
    Status,
};
use crate::rules::ironic;
use crate::rules::text::{MAX_TEXT_LENGTH, check_characters, check_required};

pub use agent_version::AgentVersion;
pub use hardware::{Component, Cpu, Disk, Hardware, Nic};
pub use rollouts::{HostRollout, Origin, RolloutKind, RolloutState};
pub use status::{
    Apply, Cause, FailedValue, HostStatus, Phase, Request, RetrySeen, Step, Task, Values,
};

/// A node that is already enrolled in Ironic, and what its BIOS should be. It is never enrolled,
/// provisioned or deleted from here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The node's name or UUID. Once synced, it can change only to `status.nodeName`.
    pub node: String,
    /// BIOS features by names that fit any vendor. They win over HostFirmwareSettings and profiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware: Option<Features>,
    /// What may be done to change the BIOS. `Report`, the default: nothing. `WhenManageable`:
    /// clean a manageable node. `WhenIdle`: also an available one, whose way back runs automated
    /// cleaning, DISK ERASE INCLUDED. `Always`: also service an active node, which REBOOTS it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware_policy: Option<FirmwarePolicy>,
    /// The node's shard. Unset: left as it is. Needs Ironic API 1.82.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    /// The node's boot interface, such as `redfish-https`. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot_interface: Option<String>,
    /// The oldest ramdisk agent that `AgentSupported` accepts, such as "9.10".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum_agent_version: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Features {
    /// Intel VT-x or AMD-V. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtualization_enabled: Option<bool>,
    /// Hyper-threading. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simultaneous_multithreading_enabled: Option<bool>,
    /// SR-IOV. Unset: left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sriov_enabled: Option<bool>,
}

// Ordered: each policy allows everything that the one before it does.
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
pub enum FirmwarePolicy {
    #[default]
    Report,
    WhenManageable,
    WhenIdle,
    Always,
}

impl FirmwarePolicy {
    /// The lowest policy that allows work on a node in this provision state, if any does.
    pub fn needed_for(state: &str) -> Option<Self> {
        match state {
            "manageable" => Some(Self::WhenManageable),
            "available" => Some(Self::WhenIdle),
            "active" => Some(Self::Always),
            _ => None,
        }
    }
}

impl Spec for HostSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicHost",
        plural: "ironichosts",
        short_names: &["ihost"],
        noun: "node",
        name_field: "node",
        columns: &[
            Column::Always("Node", "node"),
            Column::Always("Policy", "firmwarePolicy"),
            Column::Status("State", "provisionState"),
            Column::Status("Power", "powerState"),
            Column::WideStatus("Model", "hardware.model"),
            Column::WideStatus("Serial", "hardware.serialNumber"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = HostStatus;

    const IS_SELECTED_BY_LABELS: bool = true;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.node
    }

    fn identity(&self) -> String {
        if is_uuid(&self.node) { self.node.to_lowercase() } else { self.node.clone() }
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        check_required(Path::field("node"), &self.node, MAX_TEXT_LENGTH, "", findings);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._~-".contains(c);
        check_characters(
            Path::field("node"),
            &self.node,
            allowed,
            "a node's name has only A-Za-z0-9._~-",
            findings,
        );
        for (field, text) in [("shard", &self.shard), ("bootInterface", &self.boot_interface)] {
            text.iter().for_each(|text| {
                check_required(Path::field(field), text, MAX_TEXT_LENGTH, "", findings)
            });
        }
        if let Some(text) =
            self.minimum_agent_version.as_ref().filter(|it| it.parse::<AgentVersion>().is_err())
        {
            findings.fault(
                Path::field("minimumAgentVersion"),
                format!("{} is not a version; give one such as \"9.10\"", quote(text)),
            );
        }
        if self.common.deletion_policy == Some(DeletionPolicy::Delete) {
            findings.warn(
                Path::field("deletionPolicy"),
                "is ignored, because a node is never deleted; remove it",
            );
        }
    }

    fn boot_interface(&self) -> Option<&str> {
        self.boot_interface.as_deref()
    }

    fn validate_against_other_kinds(
        &self,
        key: &ObjectKey,
        _: &Status,
        other_kinds: &dyn OtherKinds,
        findings: &mut Findings,
    ) {
        ironic::check_boot_interface(
            self,
            key,
            Path::field("bootInterface"),
            other_kinds,
            findings,
        );
    }

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![("node", Some(self.identity()))]
    }

    fn follows_rename(&self, status: &Status) -> bool {
        status.details.get("nodeName").is_some_and(|name| name == self.node)
    }
}
