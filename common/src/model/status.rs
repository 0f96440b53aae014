//! The status that every synced kind has. It is read leniently, since the Python operator or
//! another release may have written it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::details::Details;
use super::marker::Origin;
use crate::base::json::null_if_empty;

/// The longest message, in characters.
pub const MAX_MESSAGE: usize = 2048;
/// The condition that every object has.
pub const READY: &str = "Ready";
/// The condition of an object that only a person can make ready. Helm and Flux count it as failed.
pub const STALLED: &str = "Stalled";
/// The condition of a deletion that waits for a person.
pub const PRUNE_HELD: &str = "PruneHeld";

/// What the reconciler last saw and did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// `Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown`
    /// while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for
    /// a BIOS or a node.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub sync_status: Option<SyncStatus>,
    /// What is wrong and what to do, or a note on a synced resource.
    #[serde(deserialize_with = "lenient")]
    pub message: String,
    /// The `metadata.generation` that this status describes, or -1 until the reconciler has seen
    /// the object.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// When this status last changed. A resync with nothing to do leaves it.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub last_sync_time: Option<String>,
    /// The value of the annotation `sync` for which the object was last compared with OpenStack.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub last_handled_sync: Option<String>,
    /// The fields in which OpenStack differs from a paused object.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<String>,
    /// `Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one.
    #[serde(deserialize_with = "lenient")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The instance of the reconciler that this object belongs to. Any other leaves it alone.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Set while a request to OpenStack is under way, and for `--late-write-window` after one that
    /// got no answer, since OpenStack may still carry it out.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<PendingWrite>,
    #[serde(flatten)]
    pub record: Record,
    /// Fields of one kind alone, and those that this release does not know, kept as they are.
    #[serde(flatten)]
    #[schemars(skip)]
    pub details: Details,
}

// What the reconciler must remember of an object's resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// The resource's UUID in OpenStack.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether openstack-sync created or adopted the resource. It repeats the marker, in case
    /// someone strips that. Absent while the resource is marked for another object.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The cloud that holds the resource: the catalog's service id and the region.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub cloud: Option<String>,
    /// The scope of the token that last saw the resource.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The UID and generation of the spec that was last synced in full.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub synced_revision: Option<String>,
    /// The entries of `extra` or `tags` that came from the spec. Others are left alone.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Vec::is_empty")]
    pub managed_entries: Vec<String>,
    /// The values that the resource's immutable fields were last synced with.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "BTreeMap::is_empty")]
    pub immutable: BTreeMap<String, String>,
    /// Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments.
    /// They are sent again when that changes.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
    /// The UUIDs of resources that this object held under an earlier name, until each is deleted,
    /// kept or taken by another object.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Vec::is_empty")]
    pub left_behind: Vec<String>,
    /// The names under which this object has begun to create or take a resource. If the answer is
    /// lost and the spec changes, they still show which resource is this object's.
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Vec::is_empty")]
    pub acquiring: Vec<String>,
}

impl Record {
    /// Forgets the object's resource, and lists it as left behind if it was the object's own.
    pub fn leave_resource(&mut self) {
        let Self { id, origin, cloud, mut left_behind, acquiring, .. } = std::mem::take(self);
        left_behind.extend(id.filter(|_| origin.is_some()));
        *self = Self { cloud, left_behind, acquiring, ..Self::default() };
    }

    /// Whether the object holds the resource with this id, or has left it behind.
    pub fn has_id(&self, id: &str) -> bool {
        self.id.iter().chain(&self.left_behind).any(|own| own == id)
    }

    /// The same, or whether it was acquiring a resource with one of these names.
    pub fn refers_to(&self, id: &str, names: &[String]) -> bool {
        self.has_id(id) || self.acquiring.iter().any(|name| names.contains(name))
    }
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// The reason of `Ready`, if it is one of ours.
    pub fn reason(&self) -> Option<Reason> {
        self.condition(READY)?.reason.parse().ok()
    }

    pub fn is_stalled(&self) -> bool {
        self.condition(STALLED).is_some_and(|it| it.status == ConditionStatus::True)
    }

    /// Why a deletion is held, if one is.
    pub fn hold(&self) -> Option<&str> {
        self.condition(PRUNE_HELD)
            .filter(|held| held.status == ConditionStatus::True)
            .map(|held| &*held.message)
    }
}

// The status of a kind whose only fields of its own are about Secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SecretStatus {
    /// The UID and `resourceVersion` of each Secret whose values were last sent, by its name.
    #[serde(serialize_with = "null_if_empty")]
    pub secret_versions: BTreeMap<String, String>,
}

// From the least risky to the most. Of several, the status shows the riskiest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum PendingWrite {
    Change,
    Create,
    StateChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SyncStatus {
    Synced,
    Failed,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The name of the condition.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether the condition holds.
    pub status: ConditionStatus,
    /// Why, in one word.
    #[serde(default)]
    pub reason: String,
    /// Why, in full.
    #[serde(default)]
    pub message: String,
    /// When `status` last flipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: Option<String>,
    /// The `metadata.generation` that this condition describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

impl From<bool> for ConditionStatus {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// Why an object is ready or not.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[non_exhaustive]
pub enum Reason {
    Reconciled,
    Invalid,
    Conflict,
    CompetingWriter,
    CloudChanged,
    CredentialsError,
    Forbidden,
    Unsupported,
    Unavailable,
    Renaming,
    Deleting,
    InUse,
    PruneHeld,
    Paused,
    NautobotPrefixMissing,
    FirmwareNotReady,
    FirmwareDrift,
    FirmwareApplying,
    FirmwareFailed,
    Enrolling,
    EnrollFailed,
    RollingOut,
    RolloutHalted,
    Expired,
    NoNodeAvailable,
    Deploying,
    DeployFailed,
    InstanceLost,
    NodeFailed,
}

impl Reason {
    /// False if a service or its credential has failed.
    pub fn has_reached_cloud(self) -> bool {
        !matches!(self, Self::Unavailable | Self::CredentialsError)
    }

    /// Whether an object with this reason has been compared with its resource.
    pub fn is_compared(self) -> bool {
        self.has_reached_cloud()
            && !matches!(
                self,
                Self::Invalid | Self::Forbidden | Self::Unsupported | Self::CloudChanged
            )
    }

    pub fn sync_status(self) -> SyncStatus {
        match self {
            Self::Reconciled => SyncStatus::Synced,
            Self::Renaming
            | Self::Deleting
            | Self::Paused
            | Self::FirmwareNotReady
            | Self::FirmwareApplying
            | Self::Enrolling
            | Self::RollingOut
            | Self::NoNodeAvailable
            | Self::Deploying => SyncStatus::Unknown,
            _ => SyncStatus::Failed,
        }
    }
}

/// A field that does not parse reads as unset, so that the other fields can still be read.
fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(d: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(d)?).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // This is stored in users' clusters: every later release must read it whole.
    #[test]
    fn stored_status_is_read_and_written_back_whole() {
        let stored = json!({
            "syncStatus": "Synced", "message": "", "observedGeneration": 3,
            "lastSyncTime": "2026-01-01T00:00:00Z",
            "conditions": [{"type": "Ready", "status": "True", "reason": "Reconciled",
                "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": 3}],
            "id": "a", "origin": "created", "cloud": "c/RegionOne", "scope": "system",
            "syncedRevision": "u/3", "managedEntries": ["k"], "immutable": {"shared": "true"},
            "fromALaterRelease": 1,
        });
        let status: Status = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(status.record.origin, Some(Origin::Created));
        assert_eq!(status.details.to_map().keys().collect::<Vec<_>>(), ["fromALaterRelease"]);
        assert_eq!(serde_json::to_value(status).unwrap(), stored);
    }

    #[test]
    fn unreadable_field_does_not_affect_the_others() {
        let stored = json!({"syncStatus": "Pending", "origin": 7, "id": "a",
            "conditions": [{"type": "Ready", "status": "False"}]});
        let status: Status = serde_json::from_value(stored).unwrap();
        assert_eq!((status.sync_status, status.record.id.as_deref()), (None, Some("a")));
        assert_eq!(status.conditions.len(), 1);
    }
}
