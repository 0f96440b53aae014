//! `IronicHost`: its spec and its rules.

use std::cmp::Ordering;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, is_uuid, quote};
use crate::model::{
    Column, CommonFields, DeletionPolicy, IRONIC_GROUP, KindInfo, Meta, Role, Spec,
};
use crate::rules::text::{MAX_TEXT_LENGTH, check_characters, check_required};

/// A node that is already enrolled in Ironic, and what its BIOS should be. It is never enrolled,
/// provisioned or deleted from here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The node's name or UUID. Immutable once synced.
    pub node: String,
    /// BIOS features by names that fit any vendor. They win over HostFirmwareSettings.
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

// The fields of the status that only a host has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    /// The node's provision state.
    pub provision_state: Option<String>,
    /// The version of the ramdisk agent that last reported from the node.
    pub agent_version: Option<String>,
    /// The change of the BIOS that is under way, or that failed.
    pub apply: Option<Apply>,
}

// A BIOS change in progress. It is stored before each request to Ironic, so that a restart neither
// loses nor repeats one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Apply {
    /// How far it has come.
    pub phase: Phase,
    /// The provision state that the node was in, and is to be in again.
    pub from: String,
    /// The node's `provision_updated_at` as the phase began. While it stands, the phase's
    /// request has not reached Ironic.
    pub stamp: String,
    /// A digest of the settings that were wanted. Empty for a failure that is not held against
    /// them.
    pub settings: String,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Phase {
    Managing,
    Applying,
    Returning,
    Failed,
}

/// A version as Python packages have them, such as `10.1.1.dev5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentVersion {
    /// Without zeros at the end, so that 9.10 is 9.10.0.
    release: Vec<u64>,
    /// A `.dev5` or an `rc1` comes before its release.
    is_final: bool,
}

impl FromStr for AgentVersion {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches('v');
        let (numbers, suffix) = text
            .split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let numbers = if suffix.is_empty() { numbers } else { numbers.trim_end_matches('.') };
        let mut release: Vec<u64> = numbers.split('.').map(str::parse).collect::<Result<_, _>>()?;
        while release.pop_if(|last| *last == 0).is_some() {}
        Ok(Self {
            release,
            is_final: !["dev", "a", "b", "rc"].iter().any(|early| suffix.starts_with(early)),
        })
    }
}

impl PartialOrd for AgentVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (&self.release, self.is_final).partial_cmp(&(&other.release, other.is_final))
    }
}

impl Spec for HostSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicHost",
        plural: "ironichosts",
        short_name: "ihost",
        noun: "node",
        name_field: "node",
        columns: &[
            Column::Always("Node", "node"),
            Column::Always("Policy", "firmwarePolicy"),
            Column::Status("State", "provisionState"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = HostStatus;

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

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![("node", Some(self.identity()))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agent_versions_compare_as_versions() {
        let version = |text: &str| text.parse::<AgentVersion>().unwrap();
        let rising = ["9.9", "9.10.0.0rc1", "9.10", "10.1.1.dev5", "10.1.1+site"].map(version);
        assert!(rising.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(version("9.10.0"), version("9.10"));
        assert!(["", "x", "9..1", "9."].iter().all(|text| text.parse::<AgentVersion>().is_err()));
    }
}
