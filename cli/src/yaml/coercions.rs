//! Finding unquoted scalars that YAML turns into something else, such as `off` and `010`.

use openstack_sync_common::base::Path;

use super::location::Location;
use super::node::{Content, Node};
use super::secrets::secret_ranges;

pub struct Coercion<'a> {
    pub path: Path,
    pub location: &'a Location,
    /// The scalar as it was written.
    pub text: &'a str,
    /// What YAML reads it as.
    pub value: String,
}

/// The coerced scalars in `node`. A secret's text and value are replaced by general words.
pub fn coercions(node: &Node) -> Vec<Coercion<'_>> {
    let mut found = Vec::new();
    collect(node, &Path::default, &mut found);
    let secrets = if found.is_empty() { Vec::new() } else { secret_ranges(node) };
    for coercion in found.iter_mut().filter(|it| secrets.contains(&it.location.bytes)) {
        (coercion.text, coercion.value) = ("secret", "a number".into());
    }
    found
}

fn collect<'a>(node: &'a Node, path: &dyn Fn() -> Path, found: &mut Vec<Coercion<'a>>) {
    match &node.content {
        Content::Scalar(value, Some(text)) => found.push(Coercion {
            path: path(),
            location: &node.location,
            text,
            value: value.to_string(),
        }),
        Content::Scalar(_, None) => {}
        Content::List(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| collect(item, &|| path().index(index), found));
        }
        Content::Map(entries) => {
            for (name, (key, value)) in entries {
                collect(key, path, found);
                collect(value, &|| path().key(name), found);
            }
        }
    }
}
