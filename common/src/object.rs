//! A stored object as the servers cache it: small, and readable whatever its spec holds, so
//! that one bad object cannot fail the list that it is in.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ObjectMeta;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::annotations::{Annotations, FINALIZER};
use crate::findings::Findings;
use crate::spec::{self, Meta, Spec, Target, VERSION};
use crate::status::Status;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectKey {
    pub namespace: String,
    pub name: String,
}

impl ObjectKey {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }
}

impl Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Object<S> {
    /// Without labels, annotations and managed fields, which are most of an object's size.
    pub metadata: ObjectMeta,
    pub annotations: Annotations,
    /// Normalised, but not validated.
    pub spec: Result<S, Box<Unparsed>>,
    pub status: Status,
}

/// What is left of a spec that does not parse.
#[derive(Clone, Debug)]
pub struct Unparsed {
    pub findings: Findings,
    /// Enough to delete the object properly, if this part is sound.
    pub target: Option<Target>,
}

impl<S: Spec> Object<S> {
    /// An object that no cluster has seen.
    pub fn unstored(key: ObjectKey, annotations: &BTreeMap<String, String>, mut spec: S) -> Self {
        spec.normalise(&mut Findings::default());
        let (name, namespace) = (Some(key.name), Some(key.namespace));
        Self {
            metadata: ObjectMeta { name, namespace, ..ObjectMeta::default() },
            annotations: Annotations::read(annotations),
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

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// Names this spec of this object. A generation alone starts again after a restore.
    pub fn revision(&self) -> String {
        format!("{}/{}", self.uid(), self.metadata.generation.unwrap_or_default())
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().flatten().any(|name| name == FINALIZER)
    }

    pub fn target(&self) -> Option<&Target> {
        match &self.spec {
            Ok(spec) => spec.target(),
            Err(unparsed) => unparsed.target.as_ref(),
        }
    }

    /// The spec, if it parses and breaks no rule. Objects can predate the webhook.
    pub fn valid_spec(&self) -> Result<&S, Findings> {
        let spec = self.spec.as_ref().map_err(|unparsed| unparsed.findings.clone())?;
        let findings = crate::admission::check(
            spec,
            &Meta { key: &self.key(), annotations: &self.annotations },
        );
        if findings.has_faults() { Err(findings) } else { Ok(spec) }
    }
}

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    metadata: Metadata,
    // Raw, since parsing has a depth limit and skipping has none.
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    deletion_timestamp: Option<Time>,
    finalizers: Option<Vec<String>>,
    annotations: Option<BTreeMap<String, String>>,
}

impl<'de, S: Spec> Deserialize<'de> for Object<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { metadata, spec, status } = Stored::deserialize(deserializer)?;
        Ok(Self {
            annotations: Annotations::read(&metadata.annotations.unwrap_or_default()),
            metadata: ObjectMeta {
                name: metadata.name,
                namespace: metadata.namespace,
                uid: metadata.uid,
                resource_version: metadata.resource_version,
                generation: metadata.generation,
                deletion_timestamp: metadata.deletion_timestamp,
                finalizers: metadata.finalizers,
                ..ObjectMeta::default()
            },
            spec: read_spec(spec.as_deref().map_or("{}", RawValue::get)),
            status: status.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default(),
        })
    }
}

fn read_spec<S: Spec>(text: &str) -> Result<S, Box<Unparsed>> {
    match spec::read::<S>(text).and_then(spec::parse::<S>) {
        Ok(mut spec) => {
            spec.normalise(&mut Findings::default());
            Ok(spec)
        }
        Err(findings) => {
            Err(Box::new(Unparsed { findings, target: serde_json::from_str(text).ok() }))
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

#[cfg(test)]
mod tests {
    use kube::api::{ObjectList, WatchEvent};

    use super::*;
    use crate::kinds::runbook::RunbookSpec;

    #[test]
    fn spec_too_deep_to_parse_fails_alone_and_keeps_its_credentials() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        let object = format!(
            r#"{{"metadata": {{"name": "a", "managedFields": {deep}}}, "spec": {{"extra": {{"a": {deep}}},
                "cloudCredentialsRef": {{"secretName": "s", "cloudName": "c"}}}}}}"#
        );
        let list =
            format!(r#"{{"apiVersion": "v", "kind": "k", "metadata": {{}}, "items": [{object}]}}"#);
        let list: ObjectList<Object<RunbookSpec>> = serde_json::from_str(&list).unwrap();
        assert!(list.items[0].valid_spec().is_err());
        assert_eq!(list.items[0].target().unwrap().cloud_credentials_ref.secret_name, "s");

        let event = format!(r#"{{"type": "ADDED", "object": {object}}}"#);
        serde_json::from_str::<WatchEvent<Object<RunbookSpec>>>(&event).unwrap();
    }
}
