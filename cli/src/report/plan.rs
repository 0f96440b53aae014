//! The items of a plan, and how they are printed.

use std::collections::HashSet;
use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use openstack_sync_openstack::Id;
use openstack_sync_reconciler::{Diff, Effect, PlannedHost};
use serde::Serialize;
use serde_json::{Value, json};

use super::exit::Exit;
use super::terminal::plural;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Adopt,
    Update,
    /// It differs, and the reconciler would leave it so.
    Drift,
    Conflict,
    Orphan,
    /// The outcome cannot be determined, or the reconciler would refuse the object.
    Error,
    None,
}

impl Action {
    /// The action's sign, its colour, its wording beside an object, and its wording in the summary.
    fn style(self) -> (char, AnsiColor, &'static str, &'static str) {
        match self {
            Self::Create => ('+', AnsiColor::Green, "will be created", "to create"),
            Self::Adopt => ('=', AnsiColor::Cyan, "will be adopted", "to adopt"),
            Self::Update => ('~', AnsiColor::Yellow, "will be updated", "to update"),
            Self::Drift => ('?', AnsiColor::Yellow, "differs, and will not be changed", "drifted"),
            Self::Conflict => ('!', AnsiColor::Red, "is in conflict", "in conflict"),
            Self::Orphan => ('-', AnsiColor::Magenta, "is an orphan", "orphaned"),
            Self::Error => ('!', AnsiColor::Red, "cannot be synced", "failing"),
            Self::None => (' ', AnsiColor::White, "is unchanged", "unchanged"),
        }
    }
}

/// What would happen to one object, or to one resource that has lost its object.
#[derive(Serialize)]
pub struct Item {
    pub action: Action,
    pub kind: &'static str,
    /// `namespace/name`.
    pub object: String,
    pub id: Option<Id>,
    pub changes: Vec<Diff>,
    /// What differs and would not be changed.
    pub drift: Vec<Diff>,
    pub effects: Vec<Effect>,
    /// The fields that may change, though `plan` cannot tell. Each has a note.
    pub unknown: Vec<String>,
    pub notes: Vec<String>,
    /// For a profile or a run, the hosts that it has yet to be carried out on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<PlannedHost>,
    #[serde(skip)]
    pub exit: Exit,
}

impl Item {
    /// An item that has nothing but a note.
    pub fn new(
        action: Action,
        kind: &'static str,
        object: String,
        note: String,
        exit: Exit,
    ) -> Self {
        let (id, changes, drift, effects, unknown, hosts) = Default::default();
        Self {
            action,
            kind,
            object,
            id,
            changes,
            drift,
            effects,
            unknown,
            notes: vec![note],
            hosts,
            exit,
        }
    }
}

/// How many items have each action, in the order of the summary.
fn counts(items: &[Item]) -> [(Action, usize); 8] {
    let all = [
        Action::Create,
        Action::Adopt,
        Action::Update,
        Action::Drift,
        Action::Conflict,
        Action::Orphan,
        Action::Error,
        Action::None,
    ];
    all.map(|action| (action, items.iter().filter(|item| item.action == action).count()))
}

pub fn json(items: &[Item]) -> String {
    let summary: Value = counts(items)
        .iter()
        .filter_map(|(action, count)| Some((json!(action).as_str()?.to_owned(), *count)))
        .collect();
    format!("{:#}\n", json!({"items": items, "summary": summary}))
}

pub fn human(items: &[Item]) -> String {
    let (mut out, bold) = (String::new(), Style::new().bold());
    for Item { action, kind, object, id, changes, drift, notes, hosts, .. } in items {
        if *action == Action::None && notes.is_empty() {
            continue;
        }
        let (sign, colour, words, _) = action.style();
        let words = match action {
            Action::Update if !hosts.is_empty() => "will be rolled out",
            Action::Drift if !hosts.is_empty() => "has hosts left, and will start none",
            _ => words,
        };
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
        out.extend(drift.iter().map(|diff| format!("    {colour}?{colour:#} {diff}\n")));
        out.extend(hosts.iter().map(host_lines));
        out.extend(notes.iter().map(|note| format!("    # {note}\n")));
        out.push('\n');
    }
    let shown = counts(items).into_iter().filter(|(action, count)| {
        *count > 0 || matches!(action, Action::Create | Action::Adopt | Action::Update)
    });
    let parts: Vec<_> =
        shown.map(|(action, count)| format!("{count} {}", action.style().3)).collect();
    let is_quiet = items.iter().all(|item| item.action == Action::None && item.unknown.is_empty());
    let start = if is_quiet { "No changes. " } else { "" };
    out += &format!("{start}{bold}Plan:{bold:#} {}.\n", parts.join(", "));

    // A node and its host are one machine. One that is yet to be enrolled has no id.
    let machines = |effect| {
        let affected = items.iter().filter(|it| it.effects.contains(&effect));
        let own =
            affected.filter(|it| it.hosts.is_empty()).map(|it| it.id.as_ref().ok_or(&it.object));
        let of_rollouts =
            items.iter().flat_map(|it| &it.hosts).filter(|it| it.effects.contains(&effect));
        own.chain(of_rollouts.map(|it| it.id.as_ref().ok_or(&it.host)))
            .collect::<HashSet<_>>()
            .len()
    };
    let unknown = items.iter().filter(|it| !it.unknown.is_empty()).count();
    for (count, noun, words) in [
        (machines(Effect::Reboot), "machine", "will be REBOOTED"),
        (machines(Effect::Erase), "machine", "may be ERASED"),
        (unknown, "object", "could not be compared in full"),
    ] {
        if count > 0 {
            let _ = writeln!(out, "{bold}{} {words}.{bold:#}", plural(count, noun));
        }
    }
    out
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
                blocked.as_deref().unwrap_or_default()
            ),
            '?',
        ),
    };
    out.extend(changes.iter().map(|change| format!("        {sign} {change}\n")));
    out
}
