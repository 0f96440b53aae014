//! The items of a plan, and how they are printed.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use openstack_sync_openstack::Id;
use openstack_sync_reconciler::Diff;
use serde::Serialize;
use serde_json::{Value, json};

use super::exit::Exit;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Adopt,
    Update,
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
    pub notes: Vec<String>,
    #[serde(skip)]
    pub exit: Exit,
}

/// How many items have each action, in the order of the summary.
fn counts(items: &[Item]) -> [(Action, usize); 7] {
    let all = [
        Action::Create,
        Action::Adopt,
        Action::Update,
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
    for Item { action, kind, object, id, changes, notes, .. } in items {
        if *action == Action::None && notes.is_empty() {
            continue;
        }
        let (sign, colour, words, _) = action.style();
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
    let shown = counts(items).into_iter().filter(|(action, count)| {
        *count > 0 || matches!(action, Action::Create | Action::Adopt | Action::Update)
    });
    let parts: Vec<_> =
        shown.map(|(action, count)| format!("{count} {}", action.style().3)).collect();
    let start =
        if items.iter().all(|item| item.action == Action::None) { "No changes. " } else { "" };
    format!("{out}{start}{bold}Plan:{bold:#} {}.\n", parts.join(", "))
}
