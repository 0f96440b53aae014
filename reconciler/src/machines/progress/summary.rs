//! What the status of a profile or a run says. Pure.

use std::collections::BTreeMap;

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{FirmwarePolicy, RolloutState};
use openstack_sync_common::kinds::rollout::{Attention, MAX_ATTENTION};
use openstack_sync_common::model::{PREFIX, Reason};

use crate::machines::gate::stall_for;
use crate::machines::rollout::{Decision, Hold, HostView, Rollout};
use crate::runtime::Stall;

/// How many hosts a message names.
const MAX_NAMED: usize = 5;

pub struct Summary {
    counts: BTreeMap<RolloutState, i64>,
    pub attention: Vec<Attention>,
    pub reason: Reason,
    pub message: String,
    pub stall: Stall,
    /// Whether hosts should be starting or ending now, so that it is a fault if none does for long.
    pub should_progress: bool,
}

impl Summary {
    /// `is_fleet_halted` tells of `--max-firmware-failures`, and `was_ready` of a run that has ended well.
    pub fn new<'a>(
        rollout: &Rollout,
        decision: &Decision,
        view: impl Fn(&str) -> Option<&'a HostView>,
        is_fleet_halted: bool,
        was_ready: bool,
        now: Timestamp,
    ) -> Self {
        let in_state =
            |state| decision.states.iter().filter(move |it| *it.1 == state).map(|it| it.0.as_str());
        let mut counts = BTreeMap::new();
        decision.states.values().for_each(|state| *counts.entry(*state).or_default() += 1);
        let listed =
            rollout.run().and_then(|it| it.started.as_ref()).map_or(&[][..], |it| &it.hosts);
        let deleted: Vec<_> =
            listed.iter().filter(|it| !decision.states.contains_key(*it)).collect();
        // A run's host that is deleted cannot be seen to succeed. After the end, that no longer matters.
        let deleted = if was_ready { Vec::new() } else { deleted };
        *counts.entry(RolloutState::Blocked).or_default() += deleted.len() as i64;
        let in_state = |state| {
            let deleted = deleted
                .iter()
                .map(|it| it.as_str())
                .filter(move |_| state == RolloutState::Blocked);
            in_state(state).chain(deleted)
        };
        let explain = |host: &str| match view(host) {
            None => ("Deleted", "the host has been deleted"),
            Some(view) if view.is_paused => ("Paused", "the host is paused"),
            Some(view) if view.is_deleting => ("Deleting", "the host is being deleted"),
            view => view
                .and_then(|it| it.entry(rollout))
                .map_or(("", ""), |it| (&*it.reason, &*it.message)),
        };
        let attention = in_state(RolloutState::Failed).chain(in_state(RolloutState::Blocked));
        let attention = attention
            .take(MAX_ATTENTION)
            .map(|host| Attention { host: host.into(), reason: explain(host).0.into() });
        let mut summary = Self {
            counts,
            attention: attention.collect(),
            reason: Reason::RollingOut,
            message: String::new(),
            stall: Stall::No,
            should_progress: false,
        };

        let [done, running, pending, failed] = [
            RolloutState::Done,
            RolloutState::Running,
            RolloutState::Pending,
            RolloutState::Failed,
        ]
        .map(|it| summary.count(it));
        let (matched, is_run) = (summary.matched(), rollout.run().is_some());
        let first = |state| {
            in_state(state)
                .next()
                .map(|host| format!("{host}: {}", explain(host).1))
                .unwrap_or_default()
        };
        let failures = || {
            let nodes = decision.failed_nodes.iter().map(|it| format!("node {it}"));
            let names: Vec<_> =
                in_state(RolloutState::Failed).map(str::to_owned).chain(nodes).collect();
            let more = if names.len() > MAX_NAMED { ", and more" } else { "" };
            let cause = in_state(RolloutState::Failed)
                .next()
                .map(|host| format!(" ({})", explain(host).1))
                .unwrap_or_default();
            let mend = if is_run { "remove the cause and" } else { "correct the values, or" };
            format!(
                "it has failed on {}{more}{cause}. To go on, {mend} give this object a new value of the annotation \
                 {PREFIX}retry; or pause a failed host, to write it off",
                names[..names.len().min(MAX_NAMED)].join(", ")
            )
        };
        let has_expired = rollout.deadline().is_some_and(|it| it <= now);
        let hold = decision
            .turns
            .iter()
            .find_map(|(_, turn)| turn.as_ref().err().filter(|it| **it != Hold::Busy));
        let (reason, rest) = match (&decision.stop, hold) {
            _ if matched == 0 && is_run && !has_expired && !was_ready => (Reason::RollingOut, "no IronicHost matches the selector yet".into()),
            _ if done == matched && (matched > 0 || !is_run || was_ready) => (Reason::Reconciled, String::new()),
            _ if has_expired && running == 0 => (Reason::Expired, "startBefore has passed, so no more start".into()),
            (Some(Hold::Halted(_)), _) => (Reason::RolloutHalted, failures()),
            (Some(hold @ Hold::RunbookEdited), _) => (Reason::RolloutHalted, hold.to_string()),
            _ if is_fleet_halted && pending > 0 && running == 0 => (
                Reason::RolloutHalted,
                "so many hosts have failed that --max-firmware-failures stops every start; recover one of them".into(),
            ),
            (Some(Hold::Paused), _) => (Reason::Paused, format!("no host starts until {PREFIX}paused is removed")),
            _ if running + pending == 0 && failed > 0 => (Reason::RolloutHalted, failures()),
            _ if running + pending == 0 => {
                let reason = if is_run { Reason::RollingOut } else { Reason::FirmwareDrift };
                (reason, format!("the rest are blocked, such as {}", first(RolloutState::Blocked)))
            }
            _ if running == 0 && rollout.limits.policy == FirmwarePolicy::Report && !is_run => {
                (Reason::FirmwareDrift, "rollout.policy is Report, so nothing is applied".into())
            }
            (_, Some(hold)) => (Reason::RollingOut, format!("the rest wait: {hold}")),
            _ => (Reason::RollingOut, String::new()),
        };
        let has_only_blocked =
            running + pending == 0 && matches!(reason, Reason::RollingOut | Reason::FirmwareDrift);
        let lacks_runbook = matches!(decision.stop, Some(Hold::RunbookNotReady(_)))
            && rollout
                .run()
                .is_some_and(|run| run.runbook.as_ref().is_none_or(|it| it.status.is_stalled()));
        // An edit may be what mends a failure, and the host has yet to judge that.
        let awaits_hosts = in_state(RolloutState::Failed)
            .any(|host| view(host).is_some_and(|it| it.current_entry(rollout).is_none()));
        summary.stall = match has_only_blocked {
            _ if awaits_hosts && reason == Reason::RolloutHalted => Stall::No,
            _ if lacks_runbook && reason == Reason::RollingOut => Stall::IfItLasts,
            true => in_state(RolloutState::Blocked)
                .map(|host| stall_for(explain(host).0))
                .max()
                .unwrap_or(Stall::No),
            false => reason.into(),
        };
        let waits_for_time = matches!(hold, Some(Hold::Window(_) | Hold::Soak(_)));
        summary.should_progress = running > 0 || reason == Reason::RollingOut && !waits_for_time;
        let verb = if is_run { "have succeeded" } else { "are up to date" };
        let parts = [
            if matched == 0 && !is_run {
                "no IronicHost matches the selector".into()
            } else {
                format!("{done} of {matched} hosts {verb}")
            },
            rest,
        ];
        summary.message = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("; ");
        Self { reason, ..summary }
    }

    pub fn count(&self, state: RolloutState) -> i64 {
        self.counts.get(&state).copied().unwrap_or_default()
    }

    pub fn matched(&self) -> i64 {
        self.counts.values().sum()
    }
}
