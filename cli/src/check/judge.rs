//! The verdict on the manifests of one kind, in the order in which a cluster reaches it:
//! mutation, the schema, validation.

use std::any::Any;
use std::collections::HashMap;

use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::base::{
    Finding, Findings, ObjectKey, Path, Segment, Severity, is_dns_label, is_object_name, quote,
};
use openstack_sync_common::model::{KindInfo, NoOtherKinds, Object, Spec};
use openstack_sync_common::schema::{UNKNOWN_FIELD, UnknownFields, crd};
use openstack_sync_common::{admission, schema};
use serde::Deserialize;
use serde_json::Value;

use crate::input::yaml::{Node, Place, Surprise};

pub struct Remark {
    pub severity: Severity,
    pub path: Path,
    pub place: Place,
    pub message: String,
}

impl Remark {
    pub fn fault(path: Path, place: Place, message: String) -> Self {
        Self { severity: Severity::Fault, path, place, message }
    }
}

pub trait Judge: Any {
    fn kind(&self) -> &'static KindInfo;
    fn judge(&mut self, manifest: Value, node: &Node, namespace: &str) -> Vec<Remark>;
}

pub fn judge<S: Spec>() -> Box<dyn Judge> {
    let schema = crd::manifest_schema::<S>();
    Box::new(Of::<S> {
        schema,
        claims: ObjectIndex::default(),
        objects: Vec::new(),
        places: HashMap::new(),
    })
}

pub struct Of<S> {
    schema: Value,
    claims: ObjectIndex<S>,
    pub objects: Vec<Object<S>>,
    /// Where in `objects` each is.
    places: HashMap<ObjectKey, usize>,
}

impl<S: Spec> Judge for Of<S> {
    fn kind(&self) -> &'static KindInfo {
        S::KIND
    }

    fn judge(&mut self, manifest: Value, node: &Node, namespace: &str) -> Vec<Remark> {
        let findings = match schema::read_json::<S>(&manifest["spec"].to_string()) {
            Ok(spec) => self.review(spec, manifest, namespace),
            Err(too_large) => too_large,
        };
        let secrets = if findings.iter().next().is_some() { node.secrets() } else { Vec::new() };
        let remark = |finding: &Finding| {
            let (path, message) = (finding.path.clone(), finding.message());
            let place = node.locate(&path, message.starts_with(UNKNOWN_FIELD)).clone();
            let message = if secrets.contains(&place.bytes) { finding.redacted() } else { message };
            Remark { severity: finding.severity, path, place, message }
        };
        let mut remarks = findings.iter().map(remark).collect();
        self.point_out_surprises(node, &mut remarks);
        remarks
    }
}

impl<S: Spec> Of<S> {
    fn review(&mut self, spec: Value, mut manifest: Value, namespace: &str) -> Findings {
        let mut findings = Findings::default();
        if let Some(respelling) = admission::normalise::<S>(spec)
            && json_patch::patch(&mut manifest, &respelling.patch).is_ok()
        {
            findings = respelling.findings;
        }
        schema::check(
            &self.schema,
            &manifest,
            &Path::default(),
            UnknownFields::Refuse,
            &mut findings,
        );
        check_metadata(&manifest["metadata"], &mut findings);

        // The schema has said what is wrong with anything else.
        if let Some(object) = object_of(manifest, namespace) {
            findings.extend(admission::review(&object, None, &self.claims, &NoOtherKinds));
            self.keep(object, &mut findings);
        }
        findings
    }

    fn keep(&mut self, object: Object<S>, findings: &mut Findings) {
        self.claims.track(object.clone());
        let (key, next) = (object.key(), self.objects.len());
        match self.objects.get_mut(*self.places.entry(key.clone()).or_insert(next)) {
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

    /// An unquoted `off` or `010` explains a fault at its place, and is worth a warning elsewhere.
    fn point_out_surprises(&self, node: &Node, remarks: &mut Vec<Remark>) {
        let at: HashMap<_, _> =
            remarks.iter().enumerate().map(|(index, it)| (it.place.bytes.start, index)).collect();
        for Surprise { path, place, text, value } in node.surprises() {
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
            match at.get(&place.bytes.start) {
                Some(index) => remarks[*index].message += &format!(" ({hint})"),
                None if field["type"] == "boolean" => {}
                None => remarks.push(Remark {
                    severity: Severity::Warning,
                    path,
                    place: place.clone(),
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
    Some(Object::unstored(ObjectKey::new(namespace, name), &annotations, spec))
}

/// What the API server asks of any object's names and labels.
fn check_metadata(metadata: &Value, findings: &mut Findings) {
    let path = Path::default().key("metadata");
    if let Some(name) = metadata["name"].as_str().filter(|name| !is_object_name(name)) {
        let text = format!(
            "{} cannot name an object; use 1 to 253 of a-z, 0-9, - and ., with a letter or digit at each end",
            quote(name)
        );
        findings.fault(path.key("name"), text);
    }
    if let Some(name) =
        metadata["namespace"].as_str().filter(|name| !name.is_empty() && !is_dns_label(name))
    {
        findings.fault(
            path.key("namespace"),
            format!(
                "{} cannot name a namespace; use 1 to 63 of a-z, 0-9 and inner hyphens",
                quote(name)
            ),
        );
    }

    let is_word = |text: &str| {
        let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
        text.len() <= 63
            && text.starts_with(is_alphanumeric)
            && text.ends_with(is_alphanumeric)
            && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
    };
    let rule = "use up to 63 of A-Z, a-z, 0-9 and inner - _ .";
    for field in ["labels", "annotations"] {
        for (key, value) in metadata[field].as_object().into_iter().flatten() {
            let folded = if field == "labels" { key.clone() } else { key.to_lowercase() };
            if !folded
                .split_once('/')
                .map_or(is_word(key), |(domain, name)| is_object_name(domain) && is_word(name))
            {
                findings.fault(
                    path.key(field).key(key),
                    format!("is not a valid key; after an optional domain and /, {rule}"),
                );
            }
            if let Some(value) = value
                .as_str()
                .filter(|value| field == "labels" && !value.is_empty() && !is_word(value))
            {
                findings.fault(
                    path.key(field).key(key),
                    format!("{} is not a valid label; {rule}", quote(value)),
                );
            }
        }
    }
}
