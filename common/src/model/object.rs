//! A stored object as the servers cache it: small, and readable whatever its spec holds, so
//! that one bad object cannot fail the list that it is in.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::NamespaceResourceScope;
use kube::api::ObjectMeta;

use super::annotations::{Annotations, FINALIZER};
use super::common_fields::{CommonFields, DeletionPolicy};
use super::kind::VERSION;
use super::managers::Managers;
use super::spec::Spec;
use super::status::Status;
use crate::base::{Findings, ObjectKey};

#[derive(Clone, Debug)]
pub struct Object<S> {
    /// Without annotations and managed fields, which are most of an object's size. It has labels only
    /// if [`Spec::IS_SELECTED_BY_LABELS`], and owners only if it is a part of another object.
    pub metadata: ObjectMeta,
    pub annotations: Annotations,
    pub managers: Managers,
    /// Normalised, but not validated.
    pub spec: Result<S, Box<Unparsed>>,
    pub status: Status,
}

/// The faults of a spec that does not parse, and what could still be read of it.
#[derive(Clone, Debug)]
pub struct Unparsed {
    pub findings: Findings,
    /// The credentials and the deletion policy, if they parse. They are enough for a deletion.
    pub common: Option<CommonFields>,
}

impl<S: Spec> Object<S> {
    /// An object from a manifest, which has no UID and no status.
    pub fn unstored(key: ObjectKey, annotations: &BTreeMap<String, String>, mut spec: S) -> Self {
        spec.normalise(&mut Findings::default());
        spec.set_object(&key);
        let (name, namespace) = (Some(key.name), Some(key.namespace));
        Self {
            metadata: ObjectMeta { name, namespace, ..ObjectMeta::default() },
            annotations: Annotations::read(annotations),
            managers: Managers::default(),
            spec: Ok(spec),
            status: Status::default(),
        }
    }

    pub fn key(&self) -> ObjectKey {
        let ObjectMeta { namespace, name, .. } = &self.metadata;
        ObjectKey::new(
            namespace.as_deref().unwrap_or_default(),
            name.as_deref().unwrap_or_default(),
        )
    }

    pub fn labels(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.metadata.labels.as_ref().unwrap_or(&NONE)
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// Identifies this version of the spec. It includes the UID, because generations start again
    /// from 1 when an object is restored from a backup.
    pub fn revision(&self) -> String {
        format!("{}/{}", self.uid(), self.metadata.generation.unwrap_or_default())
    }

    /// Whether `newer` asks for the same as this version. The specs are compared too, because a
    /// generation is used again after etcd is restored.
    pub fn asks_the_same(&self, newer: &Self) -> bool {
        self.uid() == newer.uid()
            && self.metadata.generation == newer.metadata.generation
            && self.spec.as_ref().ok() == newer.spec.as_ref().ok()
            && self.annotations == newer.annotations
            && self.metadata.labels == newer.metadata.labels
            && self.is_deleting() == newer.is_deleting()
            && (newer.has_finalizer() || !self.has_finalizer())
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().flatten().any(|name| name == FINALIZER)
    }

    /// The fields of the status that only this kind has. They are empty if they do not parse.
    pub fn own_status(&self) -> S::Status {
        self.status.details.parse()
    }

    /// The spec's, or else the kind's. With `None`, the resource's origin decides.
    pub fn deletion_policy(&self) -> Option<DeletionPolicy> {
        self.common().and_then(|common| common.deletion_policy).or(S::DEFAULT_POLICY)
    }

    pub fn common(&self) -> Option<&CommonFields> {
        match &self.spec {
            Ok(spec) => spec.common(),
            Err(unparsed) => unparsed.common.as_ref(),
        }
    }
}

impl<S: Spec> kube::Resource for Object<S> {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        S::KIND.kind.into()
    }

    fn group((): &()) -> Cow<'_, str> {
        S::KIND.group.into()
    }

    fn version((): &()) -> Cow<'_, str> {
        VERSION.into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        S::KIND.plural.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
