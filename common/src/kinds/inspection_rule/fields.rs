//! The `{fields}` that Ironic fills into a rule's text with Python's `str.format`. They can read
//! anything that the conductor can, so only those that cannot reach a secret are admitted.

use crate::base::secrets::is_secret_name;
use crate::base::{quote, shorten};

const ROOTS: [&str; 4] = ["node", "inventory", "plugin_data", "item"];

/// The node's attributes that hold secrets beside other entries. They may be read only key by key.
const WITH_SECRETS: [&str; 3] = ["driver_info", "driver_internal_info", "instance_info"];

/// The node's other attributes that a rule may read, besides its interfaces.
const HARMLESS: [&str; 22] = [
    "automated_clean",
    "boot_mode",
    "conductor_group",
    "description",
    "driver",
    "extra",
    "instance_uuid",
    "lessee",
    "maintenance",
    "name",
    "owner",
    "parent_node",
    "power_state",
    "properties",
    "protected",
    "provision_state",
    "resource_class",
    "retired",
    "secure_boot",
    "shard",
    "traits",
    "uuid",
];

/// Why the text could copy a secret, if it could. With `may_name_secret`, it may read one key that holds
/// a secret, since the operator only asks whether that is set.
pub(super) fn why_unsafe(text: &str, may_name_secret: bool) -> Option<String> {
    // Every brace is taken for the start of a field, since a loop fills a text in several times.
    text.split('{').skip(1).find_map(|rest| {
        let field = up_to_end_of_name(rest);
        let why = why_unsafe_field(field, may_name_secret)?;
        Some(format!("{} {why}", quote(&format!("{{{}}}", shorten(field, 70)))))
    })
}

/// Whether the text has a field whose value people or other rules can choose, braces included.
pub(super) fn reads_free_text(text: &str) -> bool {
    text.split('{').skip(1).map(up_to_end_of_name).any(|field| {
        (field.starts_with("node") || field.starts_with("plugin_data"))
            && !["node.name", "node.uuid"].contains(&field)
    })
}

/// The part before a conversion, a format or the closing brace, none of which counts in brackets.
fn up_to_end_of_name(rest: &str) -> &str {
    let mut is_in_brackets = false;
    let is_end = |c: char| {
        is_in_brackets = c == '[' || is_in_brackets && c != ']';
        !is_in_brackets && "}!:".contains(c)
    };
    rest.split(is_end).next().unwrap_or_default()
}

fn why_unsafe_field(field: &str, may_name_secret: bool) -> Option<&'static str> {
    let mut parts = parts(field);
    let (_, root) = parts.next()?;
    if !ROOTS.contains(&root) {
        return None;
    }
    if root == "node" {
        let attribute = parts.next().map_or("", |(_, name)| name);
        if WITH_SECRETS.contains(&attribute) {
            let is_harmless =
                |key: &str| may_name_secret || !is_secret_name(key) && !key.ends_with("_key");
            let is_one_key =
                parts.next().is_some_and(|(start, key)| start == '[' && is_harmless(key));
            if !is_one_key
                || attribute != "driver_info" && !may_name_secret && field.contains("steps")
            {
                return Some(
                    "could copy the BMC's password or another secret; read one key that holds none",
                );
            }
        } else if !HARMLESS.contains(&attribute) && !attribute.ends_with("_interface") {
            return Some(
                "could copy the BMC's password; read one field of the node, such as {node.name}",
            );
        }
    }
    parts
        .any(|(start, _)| start == '.')
        .then_some("reads an attribute of a Python object; write a key in brackets")
}

/// The root, and then each `.attribute` and `[key]` with the character that starts it.
fn parts(field: &str) -> impl Iterator<Item = (char, &str)> {
    let (mut rest, mut start) = (Some(field), ' ');
    std::iter::from_fn(move || {
        let text = rest?;
        let end =
            if start == '[' { text.find(']') } else { text.find(['.', '[']) }.unwrap_or(text.len());
        let part = (start, &text[..end]);
        let mut after = text[end..].strip_prefix(']').unwrap_or(&text[end..]).chars();
        rest = after.next().map(|next| {
            start = next;
            after.as_str()
        });
        Some(part)
    })
}

/// Whether filling the text in could leave a brace, which a loop would then take for a new field.
pub(super) fn could_leave_brace(text: &str) -> bool {
    let braces = text.chars().filter(|c| "{}".contains(*c));
    let is_paired =
        braces.clone().count() % 2 == 0 && braces.zip("{}".chars().cycle()).all(|(a, b)| a == b);
    // `{item[0]}` and `{item:.1}` take one character out of a text.
    let cuts_item = |rest: &str| {
        let name = up_to_end_of_name(rest);
        name.starts_with("item") && !rest[name.len()..].starts_with('}')
    };
    !is_paired || text.split('{').skip(1).any(cuts_item)
}

/// Whether the text takes a character or an item out of `item` by its number.
pub(super) fn indexes_item(text: &str) -> bool {
    text.split('{')
        .skip(1)
        .map(up_to_end_of_name)
        .filter(|name| name.starts_with("item"))
        .any(|name| parts(name).any(|(_, key)| key.starts_with(|c: char| c.is_numeric())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fields_that_cannot_reach_a_secret_are_safe() {
        for text in [
            "{node.name}-{inventory[system_vendor][product_name]}",
            "{node.driver_info[redfish_address]} {node[properties][a.b]:>9} {node.boot_interface!r}",
            r"^\d{2,3}$ {unknown.field} {nodes} {",
            "{plugin_data[all_interfaces][eno1][mac_address]}",
        ] {
            assert_eq!(why_unsafe(text, false), None, "{text}");
        }
        for text in [
            "{node}",
            "{node!r}",
            "{node.driver_info}",
            "{node[driver_info][ipmi_password]}",
            "{node.driver_info[redfish_password]}",
            "{node.driver_info.copy}",
            "{node.driver_internal_info[agent_secret_token]}",
            "{node.driver_internal_info[clean_steps]}",
            "{node._obj_driver_info}",
            "{node.name.__class__}",
            "{node.extra[a].b}",
            "{inventory._data}",
            "{{node.driver_info}}",
            "{node.name:{node.driver_info}}",
        ] {
            assert!(why_unsafe(text, false).is_some(), "{text}");
        }
        assert_eq!(why_unsafe("{node.driver_info[ipmi_password]}", true), None);
        assert!(why_unsafe("{node.driver_info}", true).is_some());
    }

    #[test]
    fn field_cannot_be_put_together_from_pieces() {
        for text in ["{{{item}}}", "{node.dri", "ver_info}", "{item:.1}", "{item!r}"] {
            assert!(could_leave_brace(text), "{text}");
        }
        assert!(!could_leave_brace("{item[path]}/{node.name:>4}") && indexes_item("{item[a][0]}"));
    }
}
