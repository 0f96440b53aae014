//! The API server's rules for the names, labels and annotations of any object.

use openstack_sync_common::base::{Findings, Path, is_dns_label, is_object_name, quote};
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
