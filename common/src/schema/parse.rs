//! Reading a spec, and a stored object, from JSON.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::api::ObjectMeta;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::check::{UnknownFields, check};
use super::generate::of;
use crate::base::{Findings, Path, json};
use crate::model::{Annotations, Managers, Object, Role, Spec, Unparsed};

/// Reads the text of a spec as JSON, unless it holds too many values for that.
pub fn read_json<S: Spec>(text: &str) -> Result<Value, Findings> {
    let value = match json::text_values(text.as_bytes()) {
        count if count > S::MAX_VALUES => {
            Err(format!("holds {count} values; the limit is {}, so split it", S::MAX_VALUES))
        }
        _ => {
            serde_json::from_str(text).map_err(|why| format!("cannot be read ({why}); simplify it"))
        }
    };
    value.map_err(|text| {
        let mut findings = Findings::default();
        findings.fault(Path::spec(), text);
        findings
    })
}

/// Parses a spec. Fields that this release does not know are ignored.
pub fn parse<S: Spec>(mut spec: Value) -> Result<S, Findings> {
    json::make_numbers_whole(&mut spec);
    S::deserialize(&spec).map_err(|_| {
        // serde stops at the first fault, and its message may quote a step's argument.
        let mut findings = Findings::default();
        let schema = of::<S>();
        check(&schema, &spec, &Path::spec(), UnknownFields::Ignore, &mut findings);
        if !findings.has_faults() {
            findings.fault(Path::spec(), "does not fit its schema; see kubectl explain");
        }
        findings
    })
}

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    metadata: Metadata,
    // Kept as text, so that a spec too deep for serde_json fails alone and not the whole listing.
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
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
    owner_references: Option<Vec<OwnerReference>>,
    managed_fields: Option<Box<RawValue>>,
}

impl<'de, S: Spec> Deserialize<'de> for Object<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { metadata, spec, status } = Stored::deserialize(deserializer)?;
        let annotations = metadata.annotations.unwrap_or_default();
        let managed_fields = metadata.managed_fields.as_deref().map_or("[]", RawValue::get);
        let is_part = matches!(S::KIND.role, Role::Part { .. });
        let mut object = Self {
            annotations: Annotations::read(&annotations),
            managers: Managers::read(metadata.labels.as_ref(), &annotations, managed_fields),
            metadata: ObjectMeta {
                name: metadata.name,
                namespace: metadata.namespace,
                uid: metadata.uid,
                resource_version: metadata.resource_version,
                generation: metadata.generation,
                deletion_timestamp: metadata.deletion_timestamp,
                finalizers: metadata.finalizers,
                labels: metadata.labels.filter(|_| S::IS_SELECTED_BY_LABELS),
                owner_references: metadata.owner_references.filter(|_| is_part),
                ..ObjectMeta::default()
            },
            spec: normalised_spec(spec.as_deref().map_or("{}", RawValue::get)),
            status: status.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default(),
        };
        let key = object.key();
        object.spec.iter_mut().for_each(|spec: &mut S| spec.set_object(&key));
        Ok(object)
    }
}

fn normalised_spec<S: Spec>(text: &str) -> Result<S, Box<Unparsed>> {
    match read_json::<S>(text).and_then(parse::<S>) {
        Ok(mut spec) => {
            spec.normalise(&mut Findings::default());
            Ok(spec)
        }
        Err(findings) => {
            Err(Box::new(Unparsed { findings, common: serde_json::from_str(text).ok() }))
        }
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
        assert!(list.items[0].spec.is_err());
        assert_eq!(list.items[0].common().unwrap().cloud_credentials_ref.secret_name, "s");

        let event = format!(r#"{{"type": "ADDED", "object": {object}}}"#);
        serde_json::from_str::<WatchEvent<Object<RunbookSpec>>>(&event).unwrap();
    }
}
