//! `import`: prints manifests for what a cloud holds. Each is planned first, so that the user
//! learns what applying it would change, or why it cannot be applied.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::base::secrets::MASK;
use openstack_sync_common::base::{Path, digest, is_object_name, quote, secrets};
use openstack_sync_common::kinds::segment_range::NAME_PREFIX;
use openstack_sync_common::model::{DeletionPolicy, NoOtherKinds, Object, SEND_TO_IRONIC};
use openstack_sync_common::{admission, for_each_kind};
use openstack_sync_openstack::{Error, ErrorKind};
use openstack_sync_reconciler::{Forecast, Found, Preview, Previewable, Problem, export};
use serde_json::{Value, json};

use super::clouds;
use super::options::Import;
use crate::report::Exit;
use crate::report::terminal::{self, plural};
use crate::yaml;

/// Leaves room for a digest within the 63 characters that a marker keeps of a name.
const MAX_NAME_LENGTH: usize = 50;

/// One manifest, or the comment that stands for it.
struct Document {
    /// Below `--output-dir`.
    path: PathBuf,
    text: String,
}

pub async fn run(options: &Import, out: &mut String) -> anyhow::Result<Exit> {
    let preview = clouds::preview(&options.clouds)?;
    let (mut documents, mut exit) = (Vec::new(), Exit::NothingFound);
    for kind in for_each_kind!(import_kind(&preview, options)) {
        let (own, found) = kind.await?;
        documents.extend(own);
        exit = exit.max(found);
    }
    if documents.is_empty() {
        let hint =
            if options.projects.is_empty() { "" } else { "; --project takes an id, not a name" };
        terminal::print_stderr(format_args!("note: there is nothing to import{hint}"));
    } else if documents.iter().any(|it| it.text.contains("cloudName: envvars")) {
        terminal::print_stderr(
            "note: cloudName is envvars; set OS_CLOUD_NAME to the name of the entry in the Secret",
        );
    }
    for Document { path, text } in documents {
        let Some(folder) = &options.output_dir else {
            out.push_str(&text);
            continue;
        };
        let path = folder.join(path);
        if write_new(&path, &text).with_context(|| format!("cannot write {}", path.display()))? {
            *out += &format!("{}\n", path.display());
        } else {
            terminal::print_stderr(format_args!(
                "warning: {} differs, and is left as it is",
                path.display()
            ));
            exit = Exit::Found;
        }
    }
    Ok(exit)
}

/// Returns false if the file is there already, with another text.
fn write_new(path: &std::path::Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Ok(fs::read(path)? == text.as_bytes())
        }
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}

/// Whether `--name` and `--project` let a resource through.
fn is_selected(found: &Found, Import { patterns, projects, .. }: &Import) -> bool {
    let spellings = [&found.name, found.name.trim_start_matches(NAME_PREFIX)];
    (patterns.is_empty()
        || patterns.iter().any(|pattern| spellings.iter().any(|it| pattern.is_match(it))))
        && (projects.is_empty() || found.project.as_ref().is_some_and(|it| projects.contains(it)))
}

fn import_kind<'a, K: Previewable>(
    preview: &'a Preview,
    options: &'a Import,
) -> LocalBoxFuture<'a, anyhow::Result<(Vec<Document>, Exit)>> {
    let (kind, noun) = (K::KIND.kind, K::KIND.noun);
    let is_named = options.kinds.names(kind);
    async move {
        let (mut documents, mut exit) = (Vec::new(), Exit::NothingFound);
        if !options.kinds.includes(kind) {
            return Ok((documents, exit));
        }
        let progress = terminal::spinner(format!("Reading {noun}s"));
        let note = |line: String| progress.suspend(|| terminal::print_stderr(line));
        let (cloud_name, cloud) = match preview.connect::<K>().await {
            Ok(connected) => connected,
            Err(error @ Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported | ErrorKind::NoService, .. }) if !is_named => {
                note(format!("note: {kind} is not imported: {error}"));
                return Ok((documents, exit));
            }
            Err(error) => bail!("cannot import {kind}: {error}"),
        };
        if !cloud.service.sees_everything() {
            note(format!("note: {kind} may be incomplete: scope {} does not see every {noun}", cloud.service.scope));
        }

        let mut exports = export::<K>(&cloud).await?;
        exports.retain(|(found, _)| is_selected(found, options));
        let (all, own) = (exports.len(), cloud.service.scope.project());
        if !options.all_projects && options.projects.is_empty() {
            exports.retain(|(found, _)| !found.is_private || found.project.as_deref() == own);
        }
        if exports.len() < all {
            note(format!("note: left out {} of other projects; --all-projects prints them", plural(all - exports.len(), noun)));
        }

        let mut names = HashSet::new();
        for (found, export) in exports {
            let mut spec = Value::from(export.0);
            let masked = secrets::redact(&Path::spec(), &mut spec);
            spec["cloudCredentialsRef"] = json!({"secretName": options.secret, "cloudName": cloud_name});
            // The resource's marker may say that we created it. Without `Orphan`, removing the
            // manifest would then delete the resource.
            if K::CAN_BE_DELETED {
                spec["deletionPolicy"] = json!(DeletionPolicy::Orphan);
            }
            let name = object_name(&found, noun, &mut names);
            let (metadata, path) = (json!({"name": name}), [K::KIND.plural, &format!("{name}.yaml")].iter().collect());
            let manifest = json!({"apiVersion": K::KIND.api_version(), "kind": kind, "metadata": metadata, "spec": spec});
            let mut object = serde_json::from_str::<Object<K>>(&manifest.to_string())?;
            object.metadata.namespace = Some(found.marker.as_ref().map_or("default", |it| it.holder.namespace()).into());
            let what = format!("{noun} {} ({})", quote(&found.name), found.id);
            let outcome = match why_invalid(&object, &masked) {
                Some(why) => Err(why),
                None => changes(preview.forecast_alone(&object, &cloud).await, &found),
            };
            match outcome {
                Ok(changes) => {
                    if !changes.is_empty() {
                        note(format!("note: applying {what} changes {}", changes.join(", ")));
                    }
                    let keys = object.spec.iter().flat_map(K::secret_keys);
                    let keys: BTreeSet<_> = keys.map(|it| format!("key {} in Secret {}", it.key, it.name)).collect();
                    if !keys.is_empty() {
                        let keys = Vec::from_iter(keys).join(", ");
                        note(format!("note: {what} needs {keys}, with the label {SEND_TO_IRONIC}=true"));
                    }
                    documents.push(Document { path, text: yaml::to_document(&manifest) });
                }
                Err(why) => {
                    note(format!("warning: {what} is commented out: {why}"));
                    documents.push(Document { path, text: commented_out(&manifest, &why) });
                    exit = Exit::Found;
                }
            }
        }
        Ok((documents, exit))
    }
    .boxed_local()
}

/// Why a manifest cannot be applied as it is printed, whatever the cloud holds.
fn why_invalid<K: Previewable>(object: &Object<K>, masked: &[Path]) -> Option<String> {
    if !masked.is_empty() {
        let paths: Vec<_> = masked.iter().map(Path::to_string).collect();
        return Some(format!(
            "{}: a secret is shown as {MASK}; put the real value back",
            paths.join(", ")
        ));
    }
    let findings = admission::review(object, None, &ObjectIndex::default(), &NoOtherKinds);
    findings.has_faults().then(|| findings.redacted_faults())
}

/// The fields that applying a manifest would change, or why it cannot be applied.
fn changes(forecast: Result<Forecast, Problem>, found: &Found) -> Result<Vec<String>, String> {
    let Forecast { id, plan, .. } = forecast.map_err(|problem| problem.message)?;
    if id.as_ref() != Some(&found.id) {
        return Err("a manifest would not find it; give it a plain name in OpenStack".into());
    }
    Ok(plan.fields().into_iter().filter(|field| field != "marker").collect())
}

fn commented_out(manifest: &Value, why: &str) -> String {
    let text = format!("Needs a person: {why}\n{}", yaml::to_document(manifest));
    text.lines().map(|line| format!("# {line}\n")).collect()
}

/// A valid object name that is not `taken`: the one in the marker, or else one derived from the
/// resource's name.
fn object_name(found: &Found, noun: &str, taken: &mut HashSet<String>) -> String {
    let marked = found
        .marker
        .as_ref()
        .map(|marker| marker.holder.name())
        .filter(|name| is_object_name(name));
    let name =
        marked.map_or_else(|| slug(found.name.trim_start_matches(NAME_PREFIX)), str::to_owned);
    let name = if name.is_empty() { slug(noun) } else { name };
    let name = if taken.contains(&name) {
        format!("{}-{}", slug(&name), digest(found.id.as_str()))
    } else {
        name
    };
    taken.insert(name.clone());
    name
}

fn slug(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-").to_ascii_lowercase();
    slug[..slug.len().min(MAX_NAME_LENGTH)].trim_end_matches('-').to_owned()
}
