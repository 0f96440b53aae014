//! Rules for the fields that refer to a Secret.

use serde_json::Value;

use super::text::check_required;
use crate::base::json::Map;
use crate::base::{Findings, Path, is_object_name, quote};
use crate::model::CredentialsRef;

pub(crate) fn check_credentials(reference: &CredentialsRef, findings: &mut Findings) {
    let path = Path::field("cloudCredentialsRef");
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

/// Refuses `valueFrom` and the like in free-form JSON. Nothing resolves them, so OpenStack would
/// get the reference instead of the value.
pub(crate) fn check_no_secret_reference(path: &dyn Fn() -> Path, map: &Map, out: &mut Findings) {
    fn check(path: &dyn Fn() -> Path, value: &Value, out: &mut Findings) {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            check(&|| path().index(index), item, out);
        }
        value.as_object().into_iter().for_each(|map| check_no_secret_reference(path, map, out));
    }
    for (key, value) in map {
        let folded = key.to_lowercase().replace(['_', '-'], "");
        if ["valuefrom", "secretkeyref", "configmapkeyref"].contains(&folded.as_str()) {
            let text = "cannot refer to a Secret or a ConfigMap: OpenStack would get the reference \
                        itself; give the value";
            out.fault(path().key(key), text);
        } else {
            check(&|| path().key(key), value, out);
        }
    }
}
