//! The ownership marker that each resource carries in OpenStack:
//! `[openstack-sync/v1 <instance> <namespace>/<name> created|adopted]`, and directly after it the
//! binding, `[<digest>]` or `[<digest> <deletionPolicy>]`.
//!
//! It holds no UID, so that a restore into a rebuilt cluster finds everything again.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common_fields::DeletionPolicy;
use super::instance::InstanceName;
use crate::base::{ObjectKey, digest};

/// The key of Ironic's `extra` that holds the marker.
pub const EXTRA_KEY: &str = "_openstack_sync";

pub(super) const MARKER_START: &str = "[openstack-sync/";
pub(super) const MAX_NAME: usize = 63;
/// How many hex digits a binding's digest has.
const BINDING_DIGITS: usize = 8;
pub(crate) const LONGEST_BINDING: usize = BINDING_DIGITS + "[ Orphan]".len();

/// How a resource came to be ours, which decides whether deleting its object deletes it.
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
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Created,
    Adopted,
}

/// The object that owns a resource, as its marker names it. A long name is cut, and ends in a
/// digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Holder(pub(super) ObjectKey);

impl Holder {
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }
}

impl From<&ObjectKey> for Holder {
    fn from(key: &ObjectKey) -> Self {
        let mut key = key.clone();
        if key.name.chars().count() > MAX_NAME {
            let digest = digest(&key.name);
            let start: String = key.name.chars().take(MAX_NAME - 1 - digest.len()).collect();
            // No object's name has a tilde, so a cut name equals no whole one.
            key.name = format!("{start}~{digest}");
        }
        Self(key)
    }
}

impl Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub instance: InstanceName,
    pub holder: Holder,
    pub origin: Origin,
    /// Absent if release 0.1 wrote the marker, or if the description has no room for it.
    pub binding: Option<Binding>,
}

impl Marker {
    pub fn policy(&self) -> Option<DeletionPolicy> {
        self.binding.as_ref()?.policy
    }

    pub fn is_bound_to(&self, subject: &str) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.is_bound_to(subject))
    }

    /// Whether it is known, without the object, that the resource is to be deleted with it.
    pub fn permits_deletion(&self) -> bool {
        self.binding.is_some()
            && (self.policy())
                .map_or(self.origin == Origin::Created, |it| it == DeletionPolicy::Delete)
    }
}

impl Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARKER_START}v1 {} {} {}]", self.instance, self.holder, self.origin)?;
        self.binding.iter().try_for_each(|binding| binding.fmt(f))
    }
}

/// Ties a marker to one resource, so that a copy of it on another can be told apart. It also holds
/// the object's `deletionPolicy`, which must be known after the object has gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    digest: String,
    policy: Option<DeletionPolicy>,
}

impl Binding {
    /// `subject` is the resource's id. Neutron assigns ids itself, so a create request binds the
    /// marker to the name, and the next update binds it to the id.
    pub fn new(subject: &str, policy: Option<DeletionPolicy>) -> Self {
        Self { digest: digest(subject)[..BINDING_DIGITS].to_owned(), policy }
    }

    pub fn is_bound_to(&self, subject: &str) -> bool {
        digest(subject).starts_with(&self.digest)
    }

    /// The binding that `text` starts with.
    pub fn read(text: &str) -> Option<Self> {
        let (fields, _) = text.strip_prefix('[')?.split_once(']')?;
        let (digest, policy) = match fields.split_once(' ') {
            Some((digest, policy)) => (digest, Some(policy.parse().ok()?)),
            None => (fields, None),
        };
        let is_digest =
            digest.len() == BINDING_DIGITS && digest.bytes().all(|b| b.is_ascii_hexdigit());
        is_digest.then(|| Self { digest: digest.to_owned(), policy })
    }
}

impl Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.policy {
            Some(policy) => write!(f, "[{} {policy}]", self.digest),
            None => write!(f, "[{}]", self.digest),
        }
    }
}

/// The marker of a resource that several objects share. It names the instance and no object.
pub fn shared_marker(instance: &InstanceName) -> String {
    format!("{MARKER_START}v1 {instance}]")
}
