//! `plan`: shows what the reconciler would do if the files were all that the cluster holds.

use std::collections::HashSet;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::base::{Severity, quote};
use openstack_sync_common::for_each_kind;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::{InstanceName, Marker, Reason, Spec};
use openstack_sync_openstack::{Error, ErrorKind};
use openstack_sync_reconciler::{
    Conflict, Effect, Forecast, Found, Ownership, Planned, PlannedRollout, Preview, Previewable,
    Problem, Rollouts,
};

use super::clouds;
use super::options::{Manifests, Plan, PlanFormat};
use crate::manifests::Search;
use crate::report::plan::{self, Action, Item};
use crate::report::{CheckReport, Exit, render, terminal};

pub async fn run(options: &Plan, out: &mut String) -> anyhow::Result<Exit> {
    let Manifests { paths, exclude, namespace } = &options.manifests;
    // An object that is left out would be planned as deleted.
    let report = CheckReport::of(
        Search { paths, exclude, needs_whole_objects: true },
        namespace.as_deref(),
    )?;
    report.unchecked.iter().for_each(terminal::print_stderr);
    if report.is_incomplete() {
        anyhow::bail!("nothing was planned, since some manifests are not known");
    }
    if report.count(Severity::Fault) > 0 {
        terminal::print_stderr(format_args!(
            "{}Nothing was planned; correct the faults first.",
            render::human(&report)
        ));
        return Ok(Exit::Found);
    }
    if report.objects == 0 {
        terminal::print_stderr(render::human(&report).trim_end());
    }
    let mut preview = clouds::preview(&options.clouds)?;
    preview.instance = options.instance.clone();
    preview.namespace = options.manifests.namespace.clone();
    preview.options.nautobot = options.nautobot.clone();
    preview.secret = std::env::var("NAUTOBOT_TOKEN").map(String::into_bytes).map_err(|_| {
        ErrorKind::Credentials.error("there is no token for Nautobot; set NAUTOBOT_TOKEN")
    });

    preview.settings =
        report.objects::<SettingsSpec>().iter().map(|it| (it.key(), it.clone())).collect();

    preview.nodes = report
        .objects::<NodeSpec>()
        .iter()
        .flat_map(|it| &it.spec)
        .map(|it| it.node_name.clone())
        .collect();

    preview.rollouts = Rollouts::new(report.objects(), report.objects(), report.objects());

    let mut kinds = Vec::new();
    for kind in for_each_kind!(plan_kind(&preview, &report)) {
        kinds.push(kind.await?);
    }
    // Without --instance and --namespace, the manifests and their resources show whose orphans matter.
    let instances: HashSet<_> = kinds.iter().flat_map(|it| it.instances.clone()).collect();
    let namespaces = kinds.iter().flat_map(|it| it.namespaces.clone());
    let namespaces: HashSet<_> = namespaces.chain(preview.namespace.clone()).collect();
    let is_ours = |Marker { instance, holder, .. }: &Marker| {
        preview.instance.is_some()
            || instances.contains(instance)
            || instances.is_empty() && namespaces.contains(holder.namespace())
    };
    let mut items = Vec::new();
    for KindPlan { kind, items: own, mut orphans, erases, .. } in kinds {
        orphans.retain(|found| found.marker.as_ref().is_some_and(is_ours));
        items.extend(
            own.into_iter()
                .chain(orphans.into_iter().filter_map(|found| orphan_item(kind, erases, found))),
        );
    }
    items.extend(settings_without_host(&report));
    items.extend(preview.rollouts.plan(report.objects()).into_iter().map(rollout_item));
    *out = match options.format {
        PlanFormat::Human => plan::human(&items),
        PlanFormat::Json => plan::json(&items),
    };
    Ok(items.iter().map(|item| item.exit).max().unwrap_or(Exit::NothingFound))
}

#[derive(Default)]
struct KindPlan {
    kind: &'static str,
    /// One for each manifest.
    items: Vec<Item>,
    orphans: Vec<Found>,
    /// Whether deleting one of them erases a server.
    erases: bool,
    instances: HashSet<InstanceName>,
    namespaces: HashSet<String>,
}

fn plan_kind<'a, K: Previewable>(
    preview: &'a Preview,
    report: &'a CheckReport,
) -> LocalBoxFuture<'a, Result<KindPlan, Error>> {
    let (objects, kind) = (report.objects::<K>(), K::KIND.kind);
    async move {
        let namespaces = objects.iter().map(|it| it.key().namespace).collect();
        let progress = terminal::spinner(format!("Reading {}s", K::KIND.noun));
        let Planned { forecasts, orphans, instances } = match preview.plan(objects).await {
            Ok(planned) => planned,
            // The other kinds can still be planned.
            Err(error @ Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => {
                progress.suspend(|| {
                    terminal::print_stderr(format_args!("note: cannot look at {kind}: {error}"))
                });
                let unknown = |object: String| Item {
                    exit: Exit::CouldNotRun,
                    ..problem_item(kind, object, error.clone().into())
                };
                let items =
                    objects.iter().map(|object| unknown(object.key().to_string())).collect();
                return Ok(KindPlan { kind, items, namespaces, ..KindPlan::default() });
            }
            Err(error) => return Err(error),
        };
        let items = objects.iter().zip(forecasts).map(|(object, forecast)| match forecast {
            Ok(forecast) => object_item(kind, object.key().to_string(), forecast),
            Err(problem) => problem_item(kind, object.key().to_string(), problem),
        });
        Ok(KindPlan {
            kind,
            items: items.collect(),
            orphans,
            erases: K::DELETION_ERASES,
            instances,
            namespaces,
        })
    }
    .boxed_local()
}

fn settings_without_host(report: &CheckReport) -> impl Iterator<Item = Item> {
    let hosts: HashSet<_> = report.objects::<HostSpec>().iter().map(|it| it.key()).collect();
    let keys = report.objects::<SettingsSpec>().iter().map(|it| it.key());
    keys.filter(move |key| !hosts.contains(key)).map(|key| {
        let note = "cannot tell what this does to a machine, because no manifest has an IronicHost of this name";
        Item::new(Action::Error, SettingsSpec::KIND.kind, key.to_string(), note.into(), Exit::Found)
    })
}

fn problem_item(
    kind: &'static str,
    object: String,
    Problem { reason, message, conflict, .. }: Problem,
) -> Item {
    let (action, exit) = match reason {
        _ if conflict.is_some() => (Action::Conflict, Exit::Found),
        Reason::Unavailable | Reason::CredentialsError => (Action::Error, Exit::CouldNotRun),
        _ => (Action::Error, Exit::Found),
    };
    let mut item = Item::new(action, kind, object, format!("{reason}: {message}"), exit);
    if conflict == Some(Conflict::Adoption) {
        let doubt = "cannot tell whether this object already holds it, and someone has removed the marker: \
                     if so, those fields are reset";
        item.notes.push(doubt.into());
        item.unknown.push("marker".into());
    }
    item
}

fn object_item(kind: &'static str, object: String, forecast: Forecast) -> Item {
    let Forecast { id, ownership, mut plan, drift, effects, unknown } = forecast;
    let action = match &ownership {
        _ if plan.is_empty() && drift.is_empty() && plan.waiting.is_empty() => Action::None,
        _ if plan.is_empty() => Action::Drift,
        Ownership::Create => Action::Create,
        Ownership::Adopt | Ownership::TakeOver(_) => Action::Adopt,
        Ownership::Own(_) | Ownership::Share(_) => Action::Update,
    };
    if action != Action::Update {
        plan.diffs.retain(|diff| diff.field != "marker");
    }
    // No earlier spec can have put entries on a resource that is only now adopted.
    if !matches!(ownership, Ownership::Own(_) | Ownership::TakeOver(_)) {
        plan.unmanaged.clear();
    }
    if let Ownership::TakeOver(last) = &ownership
        && action == Action::Adopt
    {
        plan.notes.push(format!("it is taken over from {} of {}", last.holder, last.instance));
    }
    let (changes, mut notes) = (plan.diffs, plan.notes);
    for (fields, doubt) in [
        (&plan.masked, "has changed: Ironic masks it"),
        (&plan.unmanaged, "will be removed: it will if an earlier manifest had it"),
    ] {
        notes.extend(
            fields.iter().map(|it| format!("cannot tell whether {} {doubt}", it.escape_debug())),
        );
    }
    let unknown = [plan.masked, plan.unmanaged, unknown].concat();
    let exit =
        if action == Action::None && unknown.is_empty() { Exit::NothingFound } else { Exit::Found };
    Item {
        action,
        kind,
        object,
        id,
        changes,
        drift,
        effects,
        unknown,
        notes,
        hosts: Vec::new(),
        exit,
    }
}

fn rollout_item(PlannedRollout { kind, key, hosts, is_incomplete, notes }: PlannedRollout) -> Item {
    let action = match hosts.first() {
        None => Action::None,
        Some(first) if first.wave.is_some() => Action::Update,
        Some(_) => Action::Drift,
    };
    let mut effects: Vec<_> = hosts.iter().flat_map(|it| it.effects.clone()).collect();
    effects.sort();
    effects.dedup();
    let unknown = Vec::from_iter(is_incomplete.then(|| "hosts".into()));
    let exit =
        if action == Action::None && !is_incomplete { Exit::NothingFound } else { Exit::Found };
    Item {
        effects,
        unknown,
        notes,
        hosts,
        ..Item::new(action, kind.into(), key.to_string(), String::new(), exit)
    }
}

fn orphan_item(
    kind: &'static str,
    erases: bool,
    Found { id, name, marker, .. }: Found,
) -> Option<Item> {
    let marker = marker?;
    let erases = erases && marker.permits_deletion();
    let outcome = match marker.binding {
        _ if erases => {
            "so deleting its object UNDEPLOYS the server: it is ERASED, and its data is LOST"
        }
        _ if marker.permits_deletion() => "so its object deletes it",
        Some(_) => "and will be kept",
        None => "and its object's deletionPolicy decides whether it is deleted",
    };
    let policy = marker.policy().map(|it| format!(" with deletionPolicy {it}")).unwrap_or_default();
    let note =
        format!("no manifest names {}; it was {}{policy}, {outcome}", quote(&name), marker.origin);
    Some(Item {
        id: Some(id),
        effects: Vec::from_iter(erases.then_some(Effect::Erase)),
        ..Item::new(Action::Orphan, kind, marker.holder.to_string(), note, Exit::Found)
    })
}
