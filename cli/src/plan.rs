//! `plan`: what the reconciler would do if the files were all that the cluster holds.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::base::{Severity, quote};
use openstack_sync_common::for_each_kind;
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Error, ErrorKind, Id};
use openstack_sync_reconciler::{
    Diff, Forecast, Found, Ownership, Planned, Preview, Previewable, Problem,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::check::{self, Report};
use crate::options::{Plan, PlanFormat};
use crate::{Exit, clouds, output};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Adopt,
    Update,
    Conflict,
    Orphan,
    /// There is no telling, or the reconciler would refuse.
    Error,
    None,
}

impl Action {
    /// Its sign, its colour, and its words beside an object and in the summary.
    fn looks(self) -> (char, AnsiColor, &'static str, &'static str) {
        match self {
            Self::Create => ('+', AnsiColor::Green, "will be created", "to create"),
            Self::Adopt => ('=', AnsiColor::Cyan, "will be adopted", "to adopt"),
            Self::Update => ('~', AnsiColor::Yellow, "will be updated", "to update"),
            Self::Conflict => ('!', AnsiColor::Red, "is in conflict", "in conflict"),
            Self::Orphan => ('-', AnsiColor::Magenta, "is an orphan", "orphaned"),
            Self::Error => ('!', AnsiColor::Red, "cannot be synced", "failing"),
            Self::None => (' ', AnsiColor::White, "is unchanged", "unchanged"),
        }
    }
}

#[derive(Serialize)]
struct Item {
    action: Action,
    kind: &'static str,
    /// `namespace/name`.
    object: String,
    id: Option<Id>,
    changes: Vec<Diff>,
    notes: Vec<String>,
    #[serde(skip)]
    exit: Exit,
}

pub async fn run(options: &Plan, out: &mut String) -> anyhow::Result<Exit> {
    let report = Report::of(&options.manifests)?;
    if report.count(Severity::Fault) > 0 {
        output::tell(format_args!(
            "{}Nothing was planned; correct the faults first.",
            check::human(&report)
        ));
        return Ok(Exit::Found);
    }
    if report.objects == 0 {
        output::tell(check::human(&report).trim_end());
    }
    let mut preview = clouds::preview(&options.clouds)?;
    preview.instance = options.instance.clone();
    preview.namespace = options.manifests.namespace.clone();
    preview.options.nautobot = options.nautobot.clone();
    preview.secret = std::env::var("NAUTOBOT_TOKEN").map(String::into_bytes).map_err(|_| {
        ErrorKind::Credentials.error("there is no token for Nautobot; set NAUTOBOT_TOKEN")
    });

    let mut items = Vec::new();
    for kind in for_each_kind!(of_kind(&preview, &report)) {
        items.extend(kind.await?);
    }
    let all = [
        Action::Create,
        Action::Adopt,
        Action::Update,
        Action::Conflict,
        Action::Orphan,
        Action::Error,
        Action::None,
    ];
    let counts =
        all.map(|action| (action, items.iter().filter(|item| item.action == action).count()));
    *out = match options.format {
        PlanFormat::Human => human(&items, &counts),
        PlanFormat::Json => {
            let summary: Value = counts
                .iter()
                .filter_map(|(action, count)| Some((json!(action).as_str()?.to_owned(), *count)))
                .collect();
            format!("{:#}\n", json!({"items": items, "summary": summary}))
        }
    };
    Ok(items.iter().map(|item| item.exit).max().unwrap_or(Exit::NothingFound))
}

fn of_kind<'a, K: Previewable>(
    preview: &'a Preview,
    report: &'a Report,
) -> LocalBoxFuture<'a, Result<Vec<Item>, Error>> {
    let (objects, kind) = (report.objects::<K>(), K::KIND.kind);
    async move {
        if objects.is_empty() && preview.instance.is_none() {
            return Ok(Vec::new());
        }
        let progress = output::progress(format!("Reading {}s", K::KIND.noun));
        let cloud = match preview.connect::<K>().await {
            Ok((_, cloud)) => cloud,
            // The other kinds can still be planned.
            Err(error @ Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => {
                progress
                    .suspend(|| output::tell(format_args!("note: cannot look at {kind}: {error}")));
                let unknown = |object: String| Item {
                    exit: Exit::CouldNotRun,
                    ..item(kind, object, Err(error.clone().into()))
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
        let items =
            forecasts.map(|(object, forecast)| item(kind, object.key().to_string(), forecast));
        Ok(items.chain(orphans.into_iter().filter_map(|found| orphan(kind, found))).collect())
    }
    .boxed_local()
}

fn item(kind: &'static str, object: String, forecast: Result<Forecast, Problem>) -> Item {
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

fn orphan(kind: &'static str, Found { id, name, marker, .. }: Found) -> Option<Item> {
    let marker = marker?;
    let fate = match marker.binding {
        _ if marker.permits_deletion() => "so its object deletes it",
        Some(_) => "and will be kept",
        None => "and its object's deletionPolicy decides whether it is deleted",
    };
    let policy = marker.policy().map(|it| format!(" with deletionPolicy {it}")).unwrap_or_default();
    let note =
        format!("no manifest names {}; it was {}{policy}, {fate}", quote(&name), marker.origin);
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

fn human(items: &[Item], counts: &[(Action, usize)]) -> String {
    let (mut out, bold) = (String::new(), Style::new().bold());
    for Item { action, kind, object, id, changes, notes, .. } in items {
        if *action == Action::None && notes.is_empty() {
            continue;
        }
        let (sign, colour, words, _) = action.looks();
        let (colour, id) =
            (colour.on_default(), id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default());
        let _ = writeln!(out, "{colour}{sign}{colour:#} {bold}{kind} {object}{bold:#} {words}{id}");
        for change in changes {
            let sign = if change.from.is_null() {
                '+'
            } else if change.to.is_null() {
                '-'
            } else {
                '~'
            };
            let _ = writeln!(out, "    {colour}{sign}{colour:#} {change}");
        }
        out.extend(notes.iter().map(|note| format!("    # {note}\n")));
        out.push('\n');
    }
    let shown = counts.iter().filter(|(action, count)| {
        *count > 0 || matches!(action, Action::Create | Action::Adopt | Action::Update)
    });
    let parts: Vec<_> =
        shown.map(|(action, count)| format!("{count} {}", action.looks().3)).collect();
    let start =
        if items.iter().all(|item| item.action == Action::None) { "No changes. " } else { "" };
    format!("{out}{start}{bold}Plan:{bold:#} {}.\n", parts.join(", "))
}
