//! Finding the secrets in a document, so that a diagnostic can mask them.

use std::ops::Range;

use openstack_sync_common::base::secrets::{
    NAME_KEYS, could_be_secret, is_secret_entry, is_secret_name, redact_text,
};

use super::node::{Content, Node};

/// The byte ranges of the scalars that are secrets, or contain one.
pub fn secret_ranges(node: &Node) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    collect(node, false, &mut found);
    found
}

fn collect(node: &Node, is_secret: bool, found: &mut Vec<Range<usize>>) {
    match &node.content {
        Content::Scalar(value, _) => {
            let contains_secret = || value.as_str().is_some_and(|text| redact_text(text) != text);
            if is_secret && could_be_secret(value) || contains_secret() {
                found.push(node.location.bytes.clone());
            }
        }
        // A fault is often a setting in the wrong shape, such as `[AdminPassword, …]`, or with a
        // misspelt `value`. So any value next to a secret's name counts as the secret.
        Content::List(items) => {
            let is_pair =
                matches!(&items[..], [name, _] if name.as_str().is_some_and(is_secret_name));
            for (index, item) in items.iter().enumerate() {
                collect(item, is_secret || is_pair && index == 1, found);
            }
        }
        Content::Map(entries) => {
            let text = |key| node.get(key).and_then(Node::as_str);
            let name = NAME_KEYS.into_iter().find_map(text);
            let is_setting = entries.len() == 2 && name.is_some_and(is_secret_name);
            for (key, (key_node, value)) in entries {
                let is_value = is_setting && !NAME_KEYS.contains(&&**key);
                let is_data =
                    text("kind") == Some("Secret") && ["data", "stringData"].contains(&&**key);
                // Without a space after its colon, the value is part of the key.
                collect(key_node, key.contains(':') && (is_value || is_secret_name(key)), found);
                collect(
                    value,
                    is_secret || is_value || is_data || is_secret_entry(key, name),
                    found,
                );
            }
        }
    }
}
