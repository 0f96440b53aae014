//! `migrate`: older upstream manifests in today's shape. What cannot be derived is left for a
//! person, and named.

use std::fmt::{self, Display};

use anyhow::anyhow;
use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{Findings, Path, quote};
use openstack_sync_common::kinds::router_flavor::RouterFlavorSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::kinds::subnet_pool::SubnetPoolSpec;
use openstack_sync_common::model::NoOtherKinds;
use openstack_sync_common::model::{Object, Spec};
use openstack_sync_common::rules::ironic::is_trait;
use openstack_sync_common::schema::UnknownFields;
use openstack_sync_common::{admission, schema};
use serde_json::{Value, json};

use crate::check::{list_items, title};
use crate::input::yaml::{self, Unreadable};
use crate::input::{self, Source};
use crate::options::Migrate;
use crate::{Exit, output};

const OLDER_GROUP: &str = "baremetal.ironicproject.org/";
const OLDER_LENGTHS: [(&str, &str); 3] = [
    ("min_prefixlen", "minimum_prefix_length"),
    ("default_prefixlen", "default_prefix_length"),
    ("max_prefixlen", "maximum_prefix_length"),
];

#[derive(Clone, Copy)]
pub enum Older {
    Runbook,
    FlatFlavor,
    DraftPool,
}

impl Older {
    /// The field that gives it away.
    pub fn path(self) -> Path {
        if let Self::Runbook = self { Path::default().key("apiVersion") } else { Path::spec() }
    }
}

impl Display for Older {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Runbook => "a runbook of the older API group",
            Self::FlatFlavor => "a flavor in the older, flat shape",
            Self::DraftPool => "a pool in an older draft's shape",
        })
    }
}

pub fn older_shape(manifest: &Value) -> Option<Older> {
    let (api_version, kind) = (manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?);
    let has = |field| manifest["spec"].get(field).is_some();
    let is = |info: &openstack_sync_common::model::KindInfo| {
        kind == info.kind && api_version == info.api_version()
    };
    if kind == RunbookSpec::KIND.kind && api_version.starts_with(OLDER_GROUP) {
        Some(Older::Runbook)
    } else if is(RouterFlavorSpec::KIND)
        && !has("service_profiles")
        && (has("driver") || has("profile_id"))
    {
        Some(Older::FlatFlavor)
    } else {
        (is(SubnetPoolSpec::KIND)
            && (has("ip_version") || OLDER_LENGTHS.iter().any(|(old, _)| has(old))))
        .then_some(Older::DraftPool)
    }
}

pub fn run(options: &Migrate, out: &mut String) -> anyhow::Result<Exit> {
    let (mut converted, mut undecided) = (0, 0);
    for source in input::sources(&options.paths)? {
        let Source { name, text } = source?;
        let unreadable = |why: Unreadable| {
            anyhow!("{name}:{}:{}: {}", why.place.line, why.place.column, why.message)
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
            if items.iter().all(|(_, manifest)| older_shape(manifest).is_none()) {
                let own = text.get(bounds[0]..bounds[1]).unwrap_or_default();
                let has_marker = text[document.start..].starts_with("---");
                *out += &format!(
                    "{}{}{}",
                    if has_marker { "" } else { "---\n" },
                    own,
                    if own.ends_with('\n') { "" } else { "\n" }
                );
                continue;
            }
            for (node, mut manifest) in items {
                let line = node.place.line;
                let decisions =
                    older_shape(&manifest).map(|older| convert(older, &mut manifest, options));
                converted += usize::from(decisions.is_some());
                let mut comments = String::new();
                for decision in decisions.into_iter().flatten().chain(lost_spellings(node)) {
                    output::tell(format_args!(
                        "{name}:{line}: {}: {decision}",
                        title(&manifest).unwrap_or_default()
                    ));
                    comments += &format!("# Needs a person: {decision}\n");
                    undecided += 1;
                }
                *out +=
                    &output::document(&manifest).replacen("---\n", &format!("---\n{comments}"), 1);
            }
        }
    }
    output::tell(format_args!(
        "Converted {}; {} to decide.",
        output::count(converted, "manifest"),
        output::count(undecided, "thing")
    ));
    Ok(if undecided > 0 { Exit::Found } else { Exit::NothingFound })
}

/// The output has the value alone, so `check` could no longer point these out.
fn lost_spellings(node: &yaml::Node) -> Vec<String> {
    let describe = |yaml::Surprise { path, text, value, .. }| {
        format!("{path}: an unquoted {text} has become {value}; quote it if it is text")
    };
    node.surprises().into_iter().map(describe).collect()
}

/// Converts a manifest in place, and gives what a person must decide.
fn convert(older: Older, manifest: &mut Value, options: &Migrate) -> Vec<String> {
    drop_server_fields(manifest);
    let mut spec = manifest["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|_, value| !value.is_null());
    spec.entry("cloudCredentialsRef")
        .or_insert(json!({"secretName": options.secret, "cloudName": options.cloud}));
    let mut findings = Findings::default();
    let finish = match older {
        Older::Runbook => {
            runbook(&mut spec, &mut findings);
            finish::<RunbookSpec>
        }
        Older::FlatFlavor => {
            flavor(&mut spec, &mut findings);
            finish::<RouterFlavorSpec>
        }
        Older::DraftPool => {
            pool(&mut spec, &mut findings);
            finish::<SubnetPoolSpec>
        }
    };
    manifest["spec"] = spec.into();
    finish(manifest, &mut findings);
    findings.faults().map(ToString::to_string).collect()
}

/// Gives the manifest today's group, and finds what today's rules refuse in it.
fn finish<S: Spec>(manifest: &mut Value, findings: &mut Findings) {
    manifest["apiVersion"] = S::KIND.api_version().into();
    schema::check(
        &schema::of::<S>(),
        &manifest["spec"],
        &Path::spec(),
        UnknownFields::Refuse,
        findings,
    );
    if let Ok(object @ Object::<S> { spec: Ok(_), .. }) =
        serde_json::from_str(&manifest.to_string())
    {
        findings.extend(admission::review(&object, None, &ObjectIndex::default(), &NoOtherKinds));
    }
}

/// What `kubectl get` shows and `kubectl apply` must not be given.
fn drop_server_fields(manifest: &mut Value) {
    let remove = |object: Option<&mut Value>, key: &str| {
        object.and_then(Value::as_object_mut).and_then(|it| it.remove(key))
    };
    remove(Some(manifest), "status");
    for key in
        ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"]
    {
        remove(manifest.get_mut("metadata"), key);
    }
    remove(
        manifest.pointer_mut("/metadata/annotations"),
        "kubectl.kubernetes.io/last-applied-configuration",
    );
}

fn runbook(spec: &mut Map, findings: &mut Findings) {
    spec.retain(|field, value| field != "owner" || value != "");
    if spec.get("traits").is_some_and(|traits| *traits != json!([])) {
        return;
    }
    // Before Ironic had traits for runbooks, the name was the trait.
    match spec.get("runbookName").and_then(Value::as_str).unwrap_or_default() {
        name if is_trait(name) => drop(spec.insert("traits".into(), json!([name]))),
        name => {
            let text = format!(
                "is empty, and the name {} is no trait; add the traits of the nodes that may run it",
                quote(name)
            );
            findings.fault(Path::field("traits"), text);
        }
    }
}

fn flavor(spec: &mut Map, findings: &mut Findings) {
    let moved =
        [("driver", "driver"), ("profile_description", "description"), ("meta_info", "meta_info")];
    let profile: Map = moved
        .into_iter()
        .filter_map(|(old, new)| Some((new.to_owned(), spec.remove(old)?)))
        .collect();
    spec.insert("service_profiles".into(), json!([profile]));
    // It named the provider that `driver` already names by its class.
    spec.remove("service_provider");
    if let Some(id) = spec.remove("profile_id").filter(|id| id != "") {
        let text = format!(
            "a profile can no longer be named by its id, {id}; make service_profiles[0] equal to \
             `openstack network flavor profile show`, or it is replaced"
        );
        findings.fault(Path::field("profile_id"), text);
    }
}

fn pool(spec: &mut Map, findings: &mut Findings) {
    for (old, new) in OLDER_LENGTHS {
        let length = spec.remove(old);
        spec.extend(length.map(|length| (new.to_owned(), length)));
    }
    spec.remove("ip_version");
    if let Some(quota) = spec.remove("default_quota") {
        let text = format!(
            "{quota} is no longer managed: a pool keeps the quota that it has, and a new one has none; set it by hand if it matters"
        );
        findings.fault(Path::field("default_quota"), text);
    }
}
