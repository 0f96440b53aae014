//! What a plan consists of.

use std::collections::HashSet;

use openstack_sync_common::base::Severity;
use openstack_sync_openstack::Id;
use openstack_sync_reconciler::{Diff, Effect, PlannedHost};
use serde::Serialize;

use crate::report::check_report::CheckReport;

#[derive(Default)]
pub struct PlanReport {
    /// `None` if the files could not be searched.
    pub check: Option<CheckReport>,
    pub items: Vec<Item>,
    pub unseen: Vec<Unseen>,
    /// Why the command could not run.
    pub error: Option<String>,
}

/// A kind for which a removed manifest may have gone unnoticed.
#[derive(Serialize)]
pub struct Unseen {
    pub kind: &'static str,
    pub reason: String,
    /// Whether deleting one of the kind erases a server.
    #[serde(skip)]
    pub erases: bool,
}

/// In the order of the summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Delete,
    Create,
    Adopt,
    Update,
    /// The resource loses its marker, and stays.
    Release,
    /// It differs, and the reconciler would leave it so.
    Drift,
    Conflict,
    /// The outcome cannot be determined, or the reconciler or the service would refuse the object.
    Error,
    #[default]
    None,
}

/// The most that could happen besides what an item shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Doubt {
    #[default]
    None,
    /// A field may be written.
    Change,
    /// A machine may be rebooted or erased.
    Anything,
    /// The credentials or the service kept it from being planned.
    CouldNotRun,
}

/// What would happen to one object, or to one resource that has lost its object.
#[derive(Default, Serialize)]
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
    pub doubt: Doubt,
}

impl Item {
    /// Items are shown in this order: what erases, what deletes, what reboots, and what is refused.
    pub fn rank(&self) -> u8 {
        match self.action {
            _ if self.effects.contains(&Effect::Erase) => 0,
            Action::Delete => 1,
            _ if self.effects.contains(&Effect::Reboot) => 2,
            Action::Conflict | Action::Error => 3,
            _ => 4,
        }
    }
}

impl PlanReport {
    pub fn count(&self, action: Action) -> usize {
        self.items.iter().filter(|item| item.action == action).count()
    }

    /// A node and its host are one machine. One that is yet to be enrolled has no id.
    pub fn machines(&self, effect: Effect) -> usize {
        let own =
            self.items.iter().filter(|it| it.effects.contains(&effect) && it.hosts.is_empty());
        let own = own.map(|it| it.id.as_ref().ok_or(&it.object));
        let hosts = self.items.iter().flat_map(|it| &it.hosts);
        let hosts = hosts.filter(|it| it.effects.contains(&effect));
        own.chain(hosts.map(|it| it.id.as_ref().ok_or(&it.host))).collect::<HashSet<_>>().len()
    }

    /// The result of `check`, if it has faults, so that nothing was planned.
    pub fn faults(&self) -> Option<&CheckReport> {
        self.check.as_ref().filter(|it| it.count(Severity::Fault) > 0)
    }
}
