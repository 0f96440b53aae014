//! A plan as text.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use openstack_sync_reconciler::{Diff, Effect, PlannedHost, StepChange};
use strum::VariantArray;

use super::model::{Action, Item, PlanReport};
use crate::report::terminal::{one_line, plural};

const BOLD: Style = Style::new().bold();

/// An action's sign, its colour, its wording beside an object, and its wording in the summary.
fn style(action: Action) -> (char, AnsiColor, &'static str, &'static str) {
    match action {
        Action::Delete => ('-', AnsiColor::Red, "will be DELETED", "to delete"),
        Action::Create => ('+', AnsiColor::Green, "will be created", "to create"),
        Action::Adopt => ('=', AnsiColor::Cyan, "will be adopted", "to adopt"),
        Action::Update => ('~', AnsiColor::Yellow, "will be updated", "to update"),
        Action::Release => ('<', AnsiColor::Cyan, "will be released, and stays", "to release"),
        Action::Drift => ('?', AnsiColor::Yellow, "differs, and will not be changed", "drifted"),
        Action::Conflict => ('!', AnsiColor::Red, "is in conflict", "in conflict"),
        Action::Error => ('!', AnsiColor::Red, "cannot be synced", "failing"),
        Action::None => (' ', AnsiColor::White, "is unchanged", "unchanged"),
    }
}

/// Empty if nothing was planned, which standard error explains.
pub fn render(report: &PlanReport) -> String {
    if report.error.is_some() || report.faults().is_some() {
        return String::new();
    }
    let warnings = warnings(report).into_iter().map(|it| format!("{BOLD}{it}{BOLD:#}\n"));
    let summary = format!("{BOLD}{}{BOLD:#}\n", summary(report));
    report.items.iter().map(item).chain([summary]).chain(warnings).collect()
}

pub(super) fn summary(report: &PlanReport) -> String {
    let part = |action: &Action| {
        let count = report.count(*action);
        let is_shown =
            count > 0 || matches!(action, Action::Create | Action::Adopt | Action::Update);
        is_shown.then(|| format!("{count} {}", style(*action).3))
    };
    let parts = Vec::from_iter(Action::VARIANTS.iter().filter_map(part));
    let is_quiet = report.items.iter().all(|it| it.action == Action::None && it.unknown.is_empty());
    format!("{}Plan: {}.", if is_quiet { "No changes. " } else { "" }, parts.join(", "))
}

/// What a reader must not miss. No part of it is a user's text.
pub(super) fn warnings(report: &PlanReport) -> Vec<String> {
    let unknown = report.items.iter().filter(|it| !it.unknown.is_empty()).count();
    let counts = [
        (report.machines(Effect::Erase), "machine", "may be ERASED"),
        (report.count(Action::Delete), "resource", "will be DELETED"),
        (report.machines(Effect::Reboot), "machine", "will be REBOOTED"),
        (unknown, "object", "could not be compared in full"),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    let unseen = report
        .unseen
        .iter()
        .map(|it| format!("Deletions of {} may not be shown: {}.", it.kind, one_line(&it.reason)));
    counts
        .map(|(count, noun, words)| format!("{} {words}.", plural(count, noun)))
        .chain(unseen)
        .collect()
}

pub(super) fn item(
    Item { action, kind, object, id, changes, drift, notes, hosts, .. }: &Item,
) -> String {
    if *action == Action::None && notes.is_empty() {
        return String::new();
    }
    let (sign, colour, words, _) = style(*action);
    let words = match action {
        Action::Update if !hosts.is_empty() => "will be rolled out",
        Action::Drift if !hosts.is_empty() => "has hosts left, and will start none",
        _ => words,
    };
    let (colour, id) =
        (colour.on_default(), id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default());
    let mut out = format!("{colour}{sign}{colour:#} {BOLD}{kind} {object}{BOLD:#} {words}{id}\n");
    let signed = changes.iter().map(|it| (sign_of(it), it)).chain(drift.iter().map(|it| ('?', it)));
    for (sign, diff) in signed {
        let _ = writeln!(out, "    {colour}{sign}{colour:#} {}", one_line(diff));
    }
    out.extend(hosts.iter().map(host_lines));
    out.extend(notes.iter().map(|note| format!("    # {}\n", one_line(note))));
    out + "\n"
}

fn sign_of(diff: &Diff) -> char {
    match diff.step {
        Some(StepChange::Moved) => '>',
        _ if diff.from.is_null() => '+',
        _ if diff.to.is_null() => '-',
        _ => '~',
    }
}

fn host_lines(
    PlannedHost { host, state, wave, canary, changes, effects, blocked, .. }: &PlannedHost,
) -> String {
    let mut about = Vec::from_iter(state.as_deref().map(|it| it.escape_debug().to_string()));
    about.extend(canary.then(|| "canary".into()));
    let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) };
    let effect = |it: &Effect| match it {
        Effect::Reboot => "is REBOOTED",
        Effect::Erase => "may be ERASED",
    };
    let (mut out, sign) = match wave {
        Some(wave) => (
            format!(
                "    wave {wave}: {host}{about} {}\n",
                Vec::from_iter(effects.iter().map(effect)).join(" and ")
            ),
            '~',
        ),
        None => (
            format!(
                "    blocked: {host}{about}, because {}\n",
                one_line(blocked.as_deref().unwrap_or_default())
            ),
            '?',
        ),
    };
    out.extend(changes.iter().map(|change| format!("        {sign} {}\n", one_line(change))));
    out
}
