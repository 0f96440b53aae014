//! The API server's rules for the names, labels and annotations of any object.

use openstack_sync_common::base::{Findings, Path, is_dns_label, is_object_name, quote};
use openstack_sync_common::rules::labels::{check_label_key, check_label_value};
use serde_json::Value;

pub fn check_metadata(metadata: &Value, findings: &mut Findings) {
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

    for field in ["labels", "annotations"] {
        for (key, value) in metadata[field].as_object().into_iter().flatten() {
            let (path, is_label) = (path.key(field).key(key), field == "labels");
            let folded = if is_label { key.clone() } else { key.to_lowercase() };
            check_label_key(path.clone(), &folded, findings);
            if let Some(value) = value.as_str().filter(|_| is_label) {
                check_label_value(path, value, findings);
            }
        }
    }
}
