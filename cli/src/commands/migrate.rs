//! `migrate`: prints legacy manifests in the current shape, and names what a person must decide.

use anyhow::{Context, anyhow};
use openstack_sync_common::model::CredentialsRef;

use super::options::Migrate;
use crate::manifests::{self, File, Search, Source, convert, legacy_shape, list_items, title};
use crate::report::Exit;
use crate::report::terminal::{self, plural};
use crate::yaml::{self, Coercion, Node, ReadError};

pub fn run(options: &Migrate, out: &mut String) -> anyhow::Result<Exit> {
    let credentials =
        CredentialsRef { secret_name: options.secret.clone(), cloud_name: options.cloud.clone() };
    let (mut converted, mut undecided) = (0, 0);
    let search = Search { paths: &options.paths, exclude: &[], needs_whole_objects: true };
    for File { path, .. } in search.files()? {
        let name = manifests::name_of(&path);
        let Source { text, .. } =
            manifests::read(&path).with_context(|| format!("cannot read {name}"))?;
        let unreadable = |why: ReadError| {
            anyhow!("{name}:{}:{}: {}", why.location.line, why.location.column, why.message)
        };
        let text = text.map_err(unreadable)?;
        let documents: Vec<_> =
            yaml::documents(&text).collect::<Result<_, _>>().map_err(unreadable)?;
        let starts: Vec<_> = [0]
            .into_iter()
            .chain(documents.iter().skip(1).map(|it| it.start))
            .chain([text.len()])
            .collect();
        for (document, bounds) in documents.iter().zip(starts.windows(2)) {
            let items: Vec<_> = list_items(&document.root)
                .into_iter()
                .map(|node| (node, node.to_value()))
                .collect();
            if items.iter().all(|(_, manifest)| legacy_shape(manifest).is_none()) {
                // Copied as text, so that comments and layout survive.
                let original = text.get(bounds[0]..bounds[1]).unwrap_or_default();
                let has_separator = text[document.start..].starts_with("---");
                *out += &format!(
                    "{}{}{}",
                    if has_separator { "" } else { "---\n" },
                    original,
                    if original.ends_with('\n') { "" } else { "\n" }
                );
                continue;
            }
            for (node, mut manifest) in items {
                let line = node.location.line;
                let decisions = legacy_shape(&manifest)
                    .map(|shape| convert(shape, &mut manifest, &credentials));
                converted += usize::from(decisions.is_some());
                let mut comments = String::new();
                for decision in decisions.into_iter().flatten().chain(coercion_warnings(node)) {
                    terminal::print_stderr(format_args!(
                        "{name}:{line}: {}: {decision}",
                        title(&manifest).unwrap_or_default()
                    ));
                    comments += &format!("# Needs a person: {decision}\n");
                    undecided += 1;
                }
                *out +=
                    &yaml::to_document(&manifest).replacen("---\n", &format!("---\n{comments}"), 1);
            }
        }
    }
    terminal::print_stderr(format_args!(
        "Converted {}; {} to decide.",
        plural(converted, "manifest"),
        plural(undecided, "thing")
    ));
    Ok(if undecided > 0 { Exit::Found } else { Exit::NothingFound })
}

/// Warns of scalars such as an unquoted `off`. The output holds only the coerced value, so a later
/// `check` could not.
fn coercion_warnings(node: &Node) -> Vec<String> {
    let describe = |Coercion { path, text, value, .. }| {
        format!("{path}: an unquoted {text} has become {value}; quote it if it is text")
    };
    yaml::coercions(node).into_iter().map(describe).collect()
}
