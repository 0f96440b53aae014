//! The trait that every kind's spec implements.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::annotations::Annotations;
use super::common_fields::{CommonFields, CredentialsRef, DeletionPolicy};
use super::id_range::IdRange;
use super::kind::KindInfo;
use super::status::Status;
use crate::base::{Findings, ObjectKey, Path, SecretKeyRef};

/// The spec of one kind, with its rules. All of them are pure functions.
pub trait Spec:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    const KIND: &'static KindInfo;

    /// The fields of the status that only this kind has.
    type Status: Clone
        + Default
        + PartialEq
        + Serialize
        + DeserializeOwned
        + JsonSchema
        + Send
        + Sync;

    /// How many values a spec may hold. Parsed, each can take over 600 bytes.
    const MAX_VALUES: usize = 20_000;

    /// Whether credentials of two projects mean two resources by one name.
    const NAMES_ARE_PER_PROJECT: bool = false;

    /// Whether other objects select these by their labels. If not, the labels are not kept.
    const IS_SELECTED_BY_LABELS: bool = false;

    /// What an unset `deletionPolicy` means, if that does not depend on the resource's origin.
    const DEFAULT_POLICY: Option<DeletionPolicy> = None;

    /// `None` for a kind that is not synced by itself.
    fn common(&self) -> Option<&CommonFields> {
        None
    }

    /// The resource's name in the cloud.
    fn name(&self) -> &str {
        ""
    }

    /// The name as the cloud compares it: two specs with one identity mean one resource.
    fn identity(&self) -> String {
        self.name().to_owned()
    }

    /// The ids that the resource reserves, if no other may share them.
    fn id_range(&self) -> Option<IdRange> {
        None
    }

    /// What no other object of the kind may have in the same cloud, besides the name.
    fn unique_values(&self) -> Vec<UniqueValue> {
        Vec::new()
    }

    /// The boot interface that the spec gives the node of its name.
    fn boot_interface(&self) -> Option<&str> {
        None
    }

    /// Tells the spec which object it is in. It is called once, when the object is read.
    fn set_object(&mut self, _key: &ObjectKey) {}

    /// Puts fields into their canonical form without changing their meaning, and warns of each.
    fn normalise(&mut self, _findings: &mut Findings) {}

    /// Finds every fault of a normalised spec.
    fn validate(&self, meta: &Meta, findings: &mut Findings);

    /// Refuses a description that might not fit beside the marker. Only admission asks this, since
    /// it must assume the longest name of an instance; the reconciler knows the real one.
    fn validate_room_for_marker(&self, _key: &ObjectKey, _findings: &mut Findings) {}

    /// Finds the faults of an update from `old`. It is called only once the resource exists.
    fn validate_update(
        &self,
        _old: &Self,
        _status: &Status,
        _meta: &Meta,
        _findings: &mut Findings,
    ) {
    }

    /// Finds the faults that only objects of other kinds show. `status` is the stored one.
    fn validate_against_other_kinds(
        &self,
        _key: &ObjectKey,
        _status: &Status,
        _other_kinds: &dyn OtherKinds,
        _findings: &mut Findings,
    ) {
    }

    /// What deleting the object would do to a machine, in plain words.
    fn warning_of_deletion(&self, _status: &Status) -> Option<String> {
        None
    }

    /// The same for a new value of the annotation `retry`.
    fn warning_of_retry(&self, _status: &Status) -> Option<String> {
        None
    }

    /// The fields that the cloud cannot change, each with its effective value, or `None` if the
    /// spec takes any.
    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        Vec::new()
    }

    /// Whether an immutable name is the one that a person has given the resource since it was synced.
    fn follows_rename(&self, _status: &Status) -> bool {
        false
    }

    /// The values of Secrets that are sent to Ironic.
    fn secret_keys(&self) -> Vec<SecretKeyRef> {
        Vec::new()
    }

    /// Values that must not show in a message, though a service's error may quote them.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A value that only one object may have.
pub struct UniqueValue {
    pub path: Path,
    /// In the form that is compared, and fit for a message, such as `the MAC address 52:54:00:12:34:56`.
    pub text: String,
}

/// An object that gives a node a boot interface.
pub struct BootInterface {
    pub kind: &'static str,
    pub object: ObjectKey,
    pub credentials: CredentialsRef,
    pub name: String,
}

/// The `Spec::Status` of a kind that has only the common status.
#[derive(Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoStatus {}

/// What the rules of other kinds need of an object. Each kind has a type of its own.
pub type Summary = Arc<dyn Any + Send + Sync>;

/// The objects of other kinds that a rule can look up.
pub trait OtherKinds {
    fn any_spec(&self, kind: &str, key: &ObjectKey) -> Option<Box<dyn Any>>;

    /// The name and the summary of each object of a kind in a namespace.
    fn any_summaries(&self, kind: &str, namespace: &str) -> Vec<(String, Summary)>;

    /// The boot interfaces that objects give the node of this name.
    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface>;

    /// Whether the objects come from a cluster. Manifests in files have no status, and lack the
    /// objects that the reconciler creates.
    fn is_cluster(&self) -> bool;
}

impl dyn OtherKinds + '_ {
    pub fn spec<S: Spec>(&self, key: &ObjectKey) -> Option<Box<S>> {
        self.any_spec(S::KIND.kind, key)?.downcast().ok()
    }

    pub fn summaries<S: Spec, T: Any + Send + Sync>(
        &self,
        namespace: &str,
    ) -> BTreeMap<String, Arc<T>> {
        let all = self.any_summaries(S::KIND.kind, namespace).into_iter();
        all.filter_map(|(name, summary)| Some((name, summary.downcast().ok()?))).collect()
    }
}

/// For reviewing a manifest by itself.
pub struct NoOtherKinds;

impl OtherKinds for NoOtherKinds {
    fn any_spec(&self, _: &str, _: &ObjectKey) -> Option<Box<dyn Any>> {
        None
    }

    fn any_summaries(&self, _: &str, _: &str) -> Vec<(String, Summary)> {
        Vec::new()
    }

    fn boot_interfaces(&self, _: &str) -> Vec<BootInterface> {
        Vec::new()
    }

    fn is_cluster(&self) -> bool {
        false
    }
}

/// What a rule may know of the object around a spec.
pub struct Meta<'a> {
    pub key: &'a ObjectKey,
    pub annotations: &'a Annotations,
}
