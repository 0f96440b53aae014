//! Validating the manifests of one kind in the order that a cluster does: mutation, the schema,
//! then the validating webhook's rules.

use std::any::Any;
use std::collections::HashMap;

use openstack_sync_common::admission::{self, ObjectIndex};
use openstack_sync_common::base::{Finding, Findings, ObjectKey, Path, Segment, Severity, quote};
use openstack_sync_common::model::{BootInterface, KindInfo, Object, OtherKinds, Spec, Summary};
use openstack_sync_common::schema::{self, UNKNOWN_FIELD, UnknownFields, crd};
use serde::Deserialize;
use serde_json::Value;

use super::diagnostic::LocatedFinding;
use super::metadata::check_metadata;
use crate::yaml::{Coercion, Node, coercions, secret_ranges};

/// A [`KindValidator`] of any kind.
pub trait Validator: Any {
    fn kind(&self) -> &'static KindInfo;
    fn validate(
        &mut self,
        manifest: Value,
        node: &Node,
        namespace: &str,
        others: &Others,
    ) -> Vec<LocatedFinding>;
    /// Checks only the names and the types of the fields that a kustomize patch has.
    fn validate_patch(&self, manifest: Value, node: &Node) -> Vec<LocatedFinding>;
    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>>;
    fn summaries(&self, namespace: &str) -> Vec<(String, Summary)>;
    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface>;
}

/// The validators of the other kinds, with the manifests that they have seen so far.
pub struct Others<'a>(pub &'a [Box<dyn Validator>]);

impl OtherKinds for Others<'_> {
    fn any_spec(&self, kind: &str, key: &ObjectKey) -> Option<Box<dyn Any>> {
        self.0.iter().find(|it| it.kind().kind == kind)?.spec(key)
    }

    fn any_summaries(&self, kind: &str, namespace: &str) -> Vec<(String, Summary)> {
        let validator = self.0.iter().find(|it| it.kind().kind == kind);
        validator.map(|it| it.summaries(namespace)).unwrap_or_default()
    }

    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface> {
        self.0.iter().flat_map(|validator| validator.boot_interfaces(node)).collect()
    }

    fn is_cluster(&self) -> bool {
        false
    }
}

pub fn validator<S: Spec>() -> Box<dyn Validator> {
    let schema = crd::manifest_schema::<S>();
    Box::new(KindValidator::<S> {
        schema,
        index: ObjectIndex::default(),
        objects: Vec::new(),
        positions: HashMap::new(),
    })
}

/// Remembers the objects that it has seen, so that later ones are checked against them.
pub struct KindValidator<S> {
    schema: Value,
    index: ObjectIndex<S>,
    pub objects: Vec<Object<S>>,
    /// The index of each object in `objects`.
    positions: HashMap<ObjectKey, usize>,
}

impl<S: Spec> Validator for KindValidator<S> {
    fn kind(&self) -> &'static KindInfo {
        S::KIND
    }

    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>> {
        Some(Box::new(self.index.get(key)?.clone()))
    }

    fn summaries(&self, namespace: &str) -> Vec<(String, Summary)> {
        self.index.summaries(namespace)
    }

    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface> {
        self.index.boot_interfaces(node)
    }

    fn validate(
        &mut self,
        manifest: Value,
        node: &Node,
        namespace: &str,
        others: &Others,
    ) -> Vec<LocatedFinding> {
        let findings = match schema::read_json::<S>(&manifest["spec"].to_string()) {
            Ok(spec) => self.review(spec, manifest, namespace, others),
            Err(too_large) => too_large,
        };
        self.locate(&findings, node)
    }

    fn validate_patch(&self, mut manifest: Value, node: &Node) -> Vec<LocatedFinding> {
        let (mut schema, mut spec) =
            (self.schema["properties"]["spec"].clone(), manifest["spec"].take());
        remove_entries(&mut schema, &|key, value| key == "required" && value.is_array());
        // Such as `$patch: replace`.
        remove_entries(&mut spec, &|key, _| key.starts_with('$'));
        let mut findings = Findings::default();
        if !spec.is_null() {
            schema::check(&schema, &spec, &Path::spec(), UnknownFields::Refuse, &mut findings);
        }
        self.locate(&findings, node)
    }
}

impl<S: Spec> KindValidator<S> {
    fn locate(&self, findings: &Findings, node: &Node) -> Vec<LocatedFinding> {
        let secrets =
            if findings.iter().next().is_some() { secret_ranges(node) } else { Vec::new() };
        let locate = |finding: &Finding| {
            let (path, message) = (finding.path.clone(), finding.message());
            let location = node.locate(&path, message.starts_with(UNKNOWN_FIELD)).clone();
            let message =
                if secrets.contains(&location.bytes) { finding.redacted() } else { message };
            LocatedFinding { severity: finding.severity, path, location, message }
        };
        let mut located = findings.iter().map(locate).collect();
        self.explain_coercions(node, &mut located);
        located
    }

    fn review(
        &mut self,
        spec: Value,
        mut manifest: Value,
        namespace: &str,
        others: &Others,
    ) -> Findings {
        let mut findings = Findings::default();
        if let Some(normalised) = admission::normalise::<S>(spec)
            && json_patch::patch(&mut manifest, &normalised.patch).is_ok()
        {
            findings = normalised.findings;
        }
        schema::check(
            &self.schema,
            &manifest,
            &Path::default(),
            UnknownFields::Refuse,
            &mut findings,
        );
        check_metadata(&manifest["metadata"], &mut findings);

        // If the manifest does not parse, the schema check has already said why.
        if let Some(object) = object_of(manifest, namespace) {
            findings.extend(admission::review(&object, None, &self.index, others));
            self.remember(object, &mut findings);
        }
        findings
    }

    fn remember(&mut self, object: Object<S>, findings: &mut Findings) {
        self.index.track(object.clone());
        let (key, next) = (object.key(), self.objects.len());
        match self.objects.get_mut(*self.positions.entry(key.clone()).or_insert(next)) {
            Some(earlier) => {
                let text = format!(
                    "{} is defined twice, and this one wins; rename or remove one",
                    quote(&key.to_string())
                );
                findings.warn(Path::default().key("metadata").key("name"), text);
                *earlier = object;
            }
            None => self.objects.push(object),
        }
    }

    /// Adds a hint to a finding that an unquoted `off` or `010` has caused, and warns of the
    /// others.
    fn explain_coercions(&self, node: &Node, located: &mut Vec<LocatedFinding>) {
        let at: HashMap<_, _> = located
            .iter()
            .enumerate()
            .map(|(index, it)| (it.location.bytes.start, index))
            .collect();
        for Coercion { path, location, text, value } in coercions(node) {
            let field =
                path.segments().iter().fold(&self.schema, |schema, segment| match segment {
                    Segment::Key(key) => &schema["properties"][key],
                    Segment::Index(_) => &schema["items"],
                });
            let remedy = if field["type"] == "integer" {
                "write the number plainly"
            } else {
                "quote it to keep it as text"
            };
            let hint = format!("YAML reads an unquoted {text} as {value}, so {remedy}");
            match at.get(&location.bytes.start) {
                Some(index) => located[*index].message += &format!(" ({hint})"),
                None if field["type"] == "boolean" => {}
                None => located.push(LocatedFinding {
                    severity: Severity::Warning,
                    path,
                    location: location.clone(),
                    message: hint,
                }),
            }
        }
    }
}

fn object_of<S: Spec>(mut manifest: Value, namespace: &str) -> Option<Object<S>> {
    let spec = schema::parse(manifest["spec"].take()).ok()?;
    let metadata = &manifest["metadata"];
    let namespace =
        metadata["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(namespace);
    let name = Option::deserialize(&metadata["name"]).ok()?.unwrap_or_default();
    let annotations = Option::deserialize(&metadata["annotations"]).ok()?.unwrap_or_default();
    let mut object = Object::unstored(ObjectKey::new(namespace, name), &annotations, spec);
    object.metadata.labels = Option::deserialize(&metadata["labels"]).unwrap_or_default();
    Some(object)
}

/// Removes entries from every object in `value`.
fn remove_entries(value: &mut Value, is_removed: &dyn Fn(&str, &Value) -> bool) {
    match value {
        Value::Object(entries) => {
            entries.retain(|key, value| !is_removed(key, value));
            entries.values_mut().for_each(|it| remove_entries(it, is_removed));
        }
        Value::Array(items) => items.iter_mut().for_each(|it| remove_entries(it, is_removed)),
        _ => {}
    }
}
