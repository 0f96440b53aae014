//! The fields that the spec of every synced kind has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonFields {
    /// The cloud to sync to, and the credentials for it.
    pub cloud_credentials_ref: CredentialsRef,
    /// What deleting this object does to its resource in OpenStack: `Delete` deletes it and
    /// `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is
    /// deleted only with `Delete`, and an instance must give a policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsRef {
    /// A Secret in this object's namespace, with the key `clouds.yaml`.
    pub secret_name: String,
    /// An entry under `clouds:` in that file.
    pub cloud_name: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum DeletionPolicy {
    Delete,
    Orphan,
}
