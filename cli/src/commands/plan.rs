//! `plan`: shows what the reconciler would do if the files were all that the cluster holds.

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::base::{Severity, quote};
use openstack_sync_common::for_each_kind;
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Error, ErrorKind};
use openstack_sync_reconciler::{
    Forecast, Found, Ownership, Planned, Preview, Previewable, Problem,
};

use super::clouds;
use super::options::{Plan, PlanFormat};
use crate::report::plan::{self, Action, Item};
use crate::report::{CheckReport, Exit, render, terminal};

pub async fn run(options: &Plan, out: &mut String) -> anyhow::Result<Exit> {
    let report = CheckReport::of(&options.manifests.paths, options.manifests.namespace.as_deref())?;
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

    let mut items = Vec::new();
    for kind in for_each_kind!(plan_kind(&preview, &report)) {
        items.extend(kind.await?);
    }
    *out = match options.format {
        PlanFormat::Human => plan::human(&items),
        PlanFormat::Json => plan::json(&items),
    };
    Ok(items.iter().map(|item| item.exit).max().unwrap_or(Exit::NothingFound))
}

fn plan_kind<'a, K: Previewable>(
    preview: &'a Preview,
    report: &'a CheckReport,
) -> LocalBoxFuture<'a, Result<Vec<Item>, Error>> {
    let (objects, kind) = (report.objects::<K>(), K::KIND.kind);
    async move {
        if objects.is_empty() && preview.instance.is_none() {
            return Ok(Vec::new());
        }
        let progress = terminal::spinner(format!("Reading {}s", K::KIND.noun));
        let cloud = match preview.connect::<K>().await {
            Ok((_, cloud)) => cloud,
            // The other kinds can still be planned.
            Err(error @ Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => {
                progress.suspend(|| {
                    terminal::print_stderr(format_args!("note: cannot look at {kind}: {error}"))
                });
                let unknown = |object: String| Item {
                    exit: Exit::CouldNotRun,
                    ..object_item(kind, object, Err(error.clone().into()))
                };
                return Ok(objects
                    .iter()
                    .map(|object| unknown(object.key().to_string()))
                    .collect());
            }
            Err(error) => return Err(error),
        };
        let Planned { forecasts, orphans } = preview.plan(objects, &cloud).await?;
        let forecasts = objects.iter().zip(forecasts);
        let items = forecasts
            .map(|(object, forecast)| object_item(kind, object.key().to_string(), forecast));
        Ok(items.chain(orphans.into_iter().filter_map(|found| orphan_item(kind, found))).collect())
    }
    .boxed_local()
}

fn object_item(kind: &'static str, object: String, forecast: Result<Forecast, Problem>) -> Item {
    let Forecast { id, ownership, mut plan } = match forecast {
        Ok(forecast) => forecast,
        Err(Problem { reason, message, conflict, .. }) => {
            let (action, exit) = match reason {
                _ if conflict.is_some() => (Action::Conflict, Exit::Found),
                Reason::Paused => (Action::None, Exit::NothingFound),
                Reason::Unavailable | Reason::CredentialsError => {
                    (Action::Error, Exit::CouldNotRun)
                }
                _ => (Action::Error, Exit::Found),
            };
            return Item {
                action,
                kind,
                object,
                id: None,
                changes: Vec::new(),
                notes: vec![format!("{reason}: {message}")],
                exit,
            };
        }
    };
    let action = match &ownership {
        _ if plan.is_empty() => Action::None,
        Ownership::Create => Action::Create,
        Ownership::Adopt | Ownership::TakeOver(_) => Action::Adopt,
        Ownership::Own(_) | Ownership::Share(_) => Action::Update,
    };
    if action != Action::Update {
        plan.diffs.retain(|diff| diff.field != "marker");
    }
    if let Ownership::TakeOver(last) = ownership {
        plan.notes.push(format!("it is taken over from {} of {}", last.holder, last.instance));
    }
    let masked = plan.masked.iter().map(|field| {
        format!("cannot tell whether {} has changed: Ironic masks it", field.escape_debug())
    });
    plan.notes.extend(masked.collect::<Vec<_>>());
    let exit = if action == Action::None { Exit::NothingFound } else { Exit::Found };
    Item { action, kind, object, id, changes: plan.diffs, notes: plan.notes, exit }
}

fn orphan_item(kind: &'static str, Found { id, name, marker, .. }: Found) -> Option<Item> {
    let marker = marker?;
    let outcome = match marker.binding {
        _ if marker.permits_deletion() => "so its object deletes it",
        Some(_) => "and will be kept",
        None => "and its object's deletionPolicy decides whether it is deleted",
    };
    let policy = marker.policy().map(|it| format!(" with deletionPolicy {it}")).unwrap_or_default();
    let note =
        format!("no manifest names {}; it was {}{policy}, {outcome}", quote(&name), marker.origin);
    let (object, notes) = (marker.holder.to_string(), vec![note]);
    Some(Item {
        action: Action::Orphan,
        kind,
        object,
        id: Some(id),
        changes: Vec::new(),
        notes,
        exit: Exit::Found,
    })
}
