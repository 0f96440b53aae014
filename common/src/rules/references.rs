//! Rules for the fields that refer to a Secret.

use serde_json::Value;

use super::text::{check_characters, check_required};
use crate::base::json::Map;
use crate::base::{Findings, Path, SecretKeyRef, is_object_name, quote};
use crate::model::CredentialsRef;

pub(crate) fn check_credentials(field: &str, reference: &CredentialsRef, findings: &mut Findings) {
    let path = Path::field(field);
    check_secret_name(path.key("secretName"), &reference.secret_name, findings);
    check_required(path.key("cloudName"), &reference.cloud_name, 256, "", findings);
}

pub(crate) fn check_secret_name(path: Path, name: &str, findings: &mut Findings) {
    if !is_object_name(name) {
        let text =
            format!("{} cannot be a Secret's name; use 1 to 253 of a-z, 0-9, - and .", quote(name));
        findings.fault(path, text);
    }
}

pub(crate) fn check_secret_key(path: Path, key: &str, findings: &mut Findings) {
    check_required(path.clone(), key, 253, "", findings);
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    check_characters(path, key, allowed, "a Secret's key has only A-Za-z0-9._-", findings);
}

/// How a value refers to a Secret.
pub(crate) const FORM: &str = "{valueFrom: {secretKeyRef: {name: SECRET, key: KEY}}}";

/// Whether a value in free-form JSON may refer to a Secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum References {
    Resolved,
    Refused,
}

/// Refuses all that looks like a reference and would not be resolved, since OpenStack would get
/// the reference itself in place of the value.
pub(crate) fn check_references(
    path: &dyn Fn() -> Path,
    map: &Map,
    references: References,
    out: &mut Findings,
) {
    for (key, value) in map {
        let folded = key.to_lowercase().replace(['_', '-'], "");
        if !["valuefrom", "secretkeyref", "configmapkeyref"].contains(&folded.as_str()) {
            check_value(&|| path().key(key), value, references, out);
        } else if references == References::Resolved {
            let text = format!(
                "is not quite a reference to a Secret, so Ironic would get it as it is; in place of a value, write exactly {FORM}"
            );
            out.fault(path().key(key), text);
        } else {
            let text = "cannot refer to a Secret or a ConfigMap here: OpenStack would get the reference itself; give the value";
            out.fault(path().key(key), text);
        }
    }
}

pub(crate) fn check_value(
    path: &dyn Fn() -> Path,
    value: &Value,
    references: References,
    out: &mut Findings,
) {
    match (value, SecretKeyRef::read(value)) {
        (_, Some(SecretKeyRef { name, key })) if references == References::Resolved => {
            let path = path().key("valueFrom").key("secretKeyRef");
            check_secret_name(path.key("name"), &name, out);
            check_secret_key(path.key("key"), &key, out);
        }
        (Value::Object(map), _) => check_references(path, map, references, out),
        (Value::Array(items), _) => {
            for (index, item) in items.iter().enumerate() {
                check_value(&|| path().index(index), item, references, out);
            }
        }
        _ => {}
    }
}
