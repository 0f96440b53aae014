//! The exit code of `plan`. Pure.

use clap::ValueEnum;
use openstack_sync_reconciler::Effect;

use super::model::{Action, Doubt, Item, PlanReport, Unseen};
use crate::report::exit::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    /// Any write to OpenStack
    Change,
    /// An object that is in conflict
    Conflict,
    /// A resource that is deleted, or a server that is undeployed
    Delete,
    /// A machine that is rebooted
    Reboot,
    /// A machine whose disks may be erased
    Erase,
}

impl FailOn {
    /// Whether the item does this, or may.
    fn applies_to(self, Item { action, effects, doubt, .. }: &Item) -> bool {
        let is_quiet = matches!(action, Action::None | Action::Drift | Action::Conflict);
        match self {
            Self::Change => !is_quiet || *doubt == Doubt::Change,
            Self::Conflict => *action == Action::Conflict,
            Self::Delete => *action == Action::Delete,
            Self::Reboot => effects.contains(&Effect::Reboot),
            Self::Erase => effects.contains(&Effect::Erase),
        }
    }

    fn may_be_hidden_by(self, unseen: &Unseen) -> bool {
        match self {
            Self::Change | Self::Delete => true,
            Self::Reboot | Self::Erase => unseen.erases,
            Self::Conflict => false,
        }
    }
}

impl PlanReport {
    /// With an empty `fail_on`, any difference and any doubt about an object gives 1.
    pub fn exit(&self, fail_on: &[FailOn]) -> Exit {
        if self.error.is_some() || self.items.iter().any(|it| it.doubt == Doubt::CouldNotRun) {
            return Exit::CouldNotRun;
        }
        let fails = |item: &Item| match fail_on {
            _ if item.action == Action::Error || item.doubt == Doubt::Anything => true,
            [] => item.action != Action::None || item.doubt != Doubt::None,
            listed => listed.iter().any(|it| it.applies_to(item)),
        };
        let is_hiding = |unseen| fail_on.iter().any(|it| it.may_be_hidden_by(unseen));
        if self.faults().is_some()
            || self.items.iter().any(fails)
            || self.unseen.iter().any(is_hiding)
        {
            return Exit::Found;
        }
        Exit::NothingFound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exit codes without the flag, and with each of its values in turn.
    fn exits(report: &PlanReport) -> String {
        let lists = [&[][..]].into_iter().chain(FailOn::value_variants().chunks(1));
        lists.map(|list| (report.exit(list) as u8).to_string()).collect()
    }

    #[test]
    fn only_what_is_listed_or_could_be_fails() {
        let (reboot, erase) = (Effect::Reboot, Effect::Erase);
        // Without the flag; change, conflict, delete, reboot, erase.
        for (action, effects, doubt, expected) in [
            (Action::None, vec![], Doubt::None, "000000"),
            (Action::Drift, vec![], Doubt::None, "100000"),
            (Action::Create, vec![], Doubt::None, "110000"),
            (Action::Release, vec![], Doubt::None, "110000"),
            (Action::Conflict, vec![], Doubt::None, "101000"),
            (Action::Delete, vec![], Doubt::None, "110100"),
            (Action::Update, vec![reboot], Doubt::None, "110010"),
            (Action::Delete, vec![reboot, erase], Doubt::None, "110111"),
            (Action::None, vec![], Doubt::Change, "110000"),
            (Action::Drift, vec![], Doubt::Anything, "111111"),
            (Action::Error, vec![], Doubt::None, "111111"),
            (Action::Error, vec![], Doubt::CouldNotRun, "222222"),
        ] {
            let items = vec![Item { action, effects, doubt, ..Item::default() }];
            let report = PlanReport { items, ..PlanReport::default() };
            assert_eq!(exits(&report), expected, "{action:?}, {doubt:?}");
        }
    }

    #[test]
    fn kind_that_was_not_seen_may_hide_a_deletion() {
        for (erases, expected) in [(false, "010100"), (true, "010111")] {
            let unseen = vec![Unseen { kind: "", reason: String::new(), erases }];
            assert_eq!(exits(&PlanReport { unseen, ..PlanReport::default() }), expected);
        }
    }
}
