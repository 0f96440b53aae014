//! Turning what the reconciler foresees into the items of a plan. Pure.

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::model::Spec;
use openstack_sync_openstack::Error;
use openstack_sync_reconciler::{
    Conflict, Effect, Fate, Forecast, Found, Orphan, Ownership, PlannedRollout, Problem,
};

use super::model::{Action, Doubt, Item};

pub fn of_problem(kind: &'static str, object: String, problem: Problem) -> Item {
    let Problem { reason, message, conflict, .. } = problem;
    let mut item = Item {
        action: if conflict.is_some() { Action::Conflict } else { Action::Error },
        kind,
        object,
        notes: vec![format!("{reason}: {message}")],
        ..Item::default()
    };
    if !reason.has_reached_cloud() {
        item.doubt = Doubt::CouldNotRun;
    } else if conflict == Some(Conflict::Adoption) {
        let doubt = "cannot tell whether this object already holds it, and someone has removed the marker: \
                     if so, those fields are reset";
        item.notes.push(doubt.into());
        (item.unknown, item.doubt) = (vec!["marker".into()], Doubt::Change);
    }
    item
}

/// For an object of a kind that could not be listed.
pub fn of_unplanned(kind: &'static str, object: String, error: &Error) -> Item {
    Item { doubt: Doubt::CouldNotRun, ..of_problem(kind, object, error.clone().into()) }
}

pub fn of_settings_without_host(object: String) -> Item {
    let note = "cannot tell what this does to a machine, because no manifest has an IronicHost of this name";
    let (kind, notes) = (SettingsSpec::KIND.kind, vec![note.into()]);
    Item { action: Action::Error, kind, object, notes, ..Item::default() }
}

pub fn of_forecast(kind: &'static str, object: String, forecast: Forecast) -> Item {
    let Forecast { id, ownership, mut plan, drift, effects, unknown, refusal } = forecast;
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
    if let Some(why) = refusal {
        let (drift, notes) =
            ([plan.diffs, drift].concat(), vec![format!("OpenStack will refuse this: {why}")]);
        return Item { action: Action::Error, kind, object, id, drift, notes, ..Item::default() };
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
        (&plan.masked, "has changed: it holds a value that cannot be read"),
        (&plan.unmanaged, "will be removed: it will if an earlier manifest had it"),
    ] {
        notes.extend(
            fields.iter().map(|it| format!("cannot tell whether {} {doubt}", it.escape_debug())),
        );
    }
    let fields = [plan.masked, plan.unmanaged].concat();
    let doubt = match (&unknown[..], &fields[..]) {
        ([], []) => Doubt::None,
        ([], _) => Doubt::Change,
        _ => Doubt::Anything,
    };
    let (unknown, hosts) = ([fields, unknown].concat(), Vec::new());
    Item { action, kind, object, id, changes, drift, effects, unknown, notes, hosts, doubt }
}

pub fn of_rollout(
    PlannedRollout { kind, key, hosts, is_incomplete, notes }: PlannedRollout,
) -> Item {
    let action = match hosts.first() {
        None => Action::None,
        Some(first) if first.wave.is_some() => Action::Update,
        Some(_) => Action::Drift,
    };
    let mut effects: Vec<_> = hosts.iter().flat_map(|it| it.effects.clone()).collect();
    effects.sort();
    effects.dedup();
    let (kind, object) = (kind.into(), key.to_string());
    let mut item = Item { action, kind, object, effects, notes, hosts, ..Item::default() };
    if is_incomplete {
        (item.unknown, item.doubt) = (vec!["hosts".into()], Doubt::Anything);
    }
    item
}

pub fn of_orphan(kind: &'static str, Orphan { found, fate, refusal }: Orphan) -> Option<Item> {
    let Found { id, name, marker, .. } = found;
    let marker = marker?;
    let outcome = match fate {
        Fate::Erased => "so the server is UNDEPLOYED: it is ERASED, and its data is LOST",
        Fate::Deleted => "so it is deleted with its object",
        Fate::Released => "so it only loses its marker",
        Fate::Unknown => "and its marker does not show whether its deletionPolicy keeps it",
    };
    let policy = marker.policy().map(|it| format!(" with deletionPolicy {it}")).unwrap_or_default();
    let note =
        format!("no manifest names {}; it was {}{policy}, {outcome}", quote(&name), marker.origin);
    let refusal = refusal.map(|why| format!("the deletion will have to wait: {why}"));
    Some(Item {
        action: if fate == Fate::Released { Action::Release } else { Action::Delete },
        kind,
        object: marker.holder.to_string(),
        id: Some(id),
        effects: if fate == Fate::Erased {
            vec![Effect::Reboot, Effect::Erase]
        } else {
            Vec::new()
        },
        unknown: Vec::from_iter((fate == Fate::Unknown).then(|| "deletionPolicy".into())),
        notes: [note].into_iter().chain(refusal).collect(),
        ..Item::default()
    })
}
