//! Telling which of our kinds a document is, if any.

use openstack_sync_common::base::{Path, closest_match, quote, shorten};
use openstack_sync_common::kinds;
use openstack_sync_common::model::KindInfo;
use serde_json::Value;

use super::legacy::legacy_shape;
use crate::yaml::Node;

pub enum Identity {
    Empty,
    /// An object of another project, such as a Pod.
    Foreign,
    /// One of ours that SOPS has encrypted, so that its values cannot be judged.
    Encrypted,
    Ours(&'static KindInfo),
    /// Meant to be ours, but not recognisable as it is: the field at fault, and the message.
    Misidentified(Path, String),
}

/// The items of a `kind: List`, or else the document itself.
pub fn list_items(node: &Node) -> Vec<&Node> {
    let is_list =
        node.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("List"));
    match node.get("items").and_then(Node::items).filter(|_| is_list) {
        Some(items) => items.iter().flat_map(list_items).collect(),
        None => vec![node],
    }
}

pub fn identify(manifest: &Value) -> Identity {
    let wrong = |field, message| Identity::Misidentified(Path::default().key(field), message);
    let text = |field| manifest[field].as_str().unwrap_or_default();
    let (api_version, kind, all) = (text("apiVersion"), text("kind"), kinds::all());
    if manifest["sops"]["mac"].is_string() {
        let is_ours = all.iter().any(|it| it.kind == kind && it.api_version() == api_version);
        return if is_ours { Identity::Encrypted } else { Identity::Foreign };
    }
    if let Some(shape) = legacy_shape(manifest) {
        return Identity::Misidentified(
            shape.path(),
            format!("this is {shape}; convert it with `openstack-sync migrate`"),
        );
    }
    if let Some(info) = all.iter().find(|it| it.kind == kind && it.api_version() == api_version) {
        return Identity::Ours(info);
    }
    let mut entries = manifest.as_object().into_iter().flatten();
    match manifest {
        Value::Null => return Identity::Empty,
        _ if entries
            .any(|(key, it)| closest_match(key, ["items"]).is_some() && contains_our_kind(it)) =>
        {
            return wrong(
                "kind",
                "a list needs kind: List, and items: with a - before each".into(),
            );
        }
        Value::Array(_) if contains_our_kind(manifest) => {
            return Identity::Misidentified(
                Path::default(),
                "kubectl takes no bare list; make these the items of a kind: List".into(),
            );
        }
        _ => {}
    }

    let group = api_version.split('/').next().unwrap_or_default();
    let is_our_group =
        closest_match(without_tld(group), all.iter().map(|it| without_tld(it.group))).is_some();
    let meant = closest_match(kind, all.iter().map(|it| it.kind))
        .and_then(|name| all.iter().find(|it| it.kind == name));
    let has_credentials = manifest["spec"]["cloudCredentialsRef"]["cloudName"].is_string();
    let has_our_spec = kind.is_empty() && has_credentials && api_version.is_empty();
    // Metal3 has kinds of the same names as two of ours.
    if group.contains('.')
        && !is_our_group
        && !has_credentials
        && !["understack", "rackspace"].iter().any(|it| group.contains(it))
    {
        return Identity::Foreign;
    }
    match meant {
        Some(info) if info.kind == kind && api_version.is_empty() => {
            wrong("apiVersion", format!("is missing; use {}", info.api_version()))
        }
        Some(info) if info.kind == kind => wrong(
            "apiVersion",
            format!("{} has no {kind}; use {}", quote(api_version), info.api_version()),
        ),
        Some(info) if is_our_group => {
            wrong("kind", format!("{} is not a kind; did you mean {}?", quote(kind), info.kind))
        }
        _ if is_our_group || has_our_spec => {
            let names: Vec<_> = all.iter().map(|it| it.kind).collect();
            let what = match kind {
                "" => "is missing".into(),
                _ => format!("{} is not a kind", quote(kind)),
            };
            wrong("kind", format!("{what}; use one of {}", names.join(", ")))
        }
        _ => Identity::Foreign,
    }
}

/// Whether a text that does not parse may be meant to hold one of our objects.
pub fn mentions_our_kinds(text: &str) -> bool {
    let text = text.replace('\0', "");
    let declares =
        |key: &str, value: &str| text.lines().any(|it| it.contains(key) && it.contains(value));
    // Metal3's kinds of the same names are told apart by their group.
    let has_kind = |it: &KindInfo| declares("kind", it.kind) && !text.contains("metal3.io");
    kinds::all().iter().any(|it| text.contains(&it.api_version()) || has_kind(it))
}

fn contains_our_kind(value: &Value) -> bool {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().any(|item| matches!(identify(item), Identity::Ours(_)))
}

/// An API group without its top-level domain, since `.net` is often mistyped as `.com`.
fn without_tld(group: &str) -> &str {
    group.rsplit_once('.').map_or(group, |(without_tld, _)| without_tld)
}

/// The kind and name of a manifest for a message, such as `NeutronSegmentRange/rack-7`.
pub fn title(manifest: &Value) -> Option<String> {
    let (kind, name) = (manifest["kind"].as_str()?, manifest["metadata"]["name"].as_str()?);
    Some(shorten(&format!("{kind}/{name}"), 300).escape_debug().to_string())
}
