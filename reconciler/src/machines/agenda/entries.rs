//! The entries of a host's `status.rollouts`.

use jiff::Timestamp;
use openstack_sync_common::base::shorten;
use openstack_sync_common::kinds::host::{HostRollout, RolloutState};
use openstack_sync_common::model::Reason;

use super::work::Work;
use crate::machines::gate::Obstacle;
use crate::machines::rollout::Rollout;

const MAX_MESSAGE: usize = 600;
const UNKNOWN_OUTCOME: &str =
    "the node records that it began, and no success; see the node's history";

/// What a pass has found of one piece of work.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// There is nothing to send.
    Idle,
    Running,
    /// Its operation has just ended, and the machine has all that was wanted.
    Succeeded,
    /// It starts in the next pass.
    Next,
    Waiting(Obstacle),
    /// With the cause, if the host's operation still has that.
    Failed(Option<String>),
}

/// `old` is the host's last entry for the rollout.
pub fn entry(
    rollout: &Rollout,
    work: &Work,
    standing: Standing,
    old: Option<&HostRollout>,
    now: Timestamp,
) -> HostRollout {
    let last_cause = old.filter(|it| it.state == RolloutState::Failed).map(|it| it.message.clone());
    let old = old.filter(|it| it.revision == rollout.revision);
    let succeeded_at = work
        .attempt
        .as_ref()
        .and_then(|it| it.succeeded_at)
        .or((standing == Standing::Succeeded).then_some(now));
    let succeeded_at =
        old.and_then(|it| it.succeeded_at.clone()).or(succeeded_at.map(|it| it.to_string()));
    let with = |state, reason: &str, message: &str| HostRollout {
        succeeded_at: succeeded_at.clone(),
        ..new(rollout, state, reason, message)
    };
    let has_ended =
        |it: &&HostRollout| matches!(it.state, RolloutState::Done | RolloutState::Failed);
    match (standing, &work.attempt) {
        (Standing::Running, _) => with(RolloutState::Running, "", ""),
        (Standing::Failed(why), _) => with(
            RolloutState::Failed,
            failure_reason(rollout),
            &why.or(last_cause).unwrap_or(UNKNOWN_OUTCOME.into()),
        ),
        // A node's record of a run is dropped some time after `startBefore`.
        (_, None)
            if let Some(old) = old.filter(has_ended)
                && rollout.deadline().is_some_and(|it| it <= now) =>
        {
            with(old.state, &old.reason, &old.message)
        }
        (Standing::Idle | Standing::Succeeded, _) => with(RolloutState::Done, "", ""),
        (Standing::Next, _) => with(RolloutState::Pending, "Next", "it starts next"),
        (Standing::Waiting(obstacle), _) => {
            let state =
                if obstacle.is_turn() { RolloutState::Pending } else { RolloutState::Blocked };
            let obstacle = work.explain(obstacle);
            // That text names other hosts, and would change with each of them.
            let text = match &obstacle {
                Obstacle::NoSlot { .. } => "other hosts are being changed first".into(),
                other => other.to_string(),
            };
            with(state, obstacle.reason(), &text)
        }
    }
}

/// For a pass that ended before it came to the host's work. Such a host must not hold a turn.
pub fn entry_after_error(
    rollout: &Rollout,
    old: Option<&HostRollout>,
    reason: Reason,
    has_failed: bool,
) -> HostRollout {
    let old = old.filter(|it| it.revision == rollout.revision);
    let blocked = new(
        rollout,
        RolloutState::Blocked,
        reason.into(),
        "the host is not being synced; see its condition Ready",
    );
    match old {
        Some(old) if matches!(old.state, RolloutState::Done | RolloutState::Failed) => {
            HostRollout { terms: blocked.terms, ..old.clone() }
        }
        _ if has_failed => {
            new(rollout, RolloutState::Failed, failure_reason(rollout), "see status.apply.error")
        }
        _ => HostRollout { succeeded_at: old.and_then(|it| it.succeeded_at.clone()), ..blocked },
    }
}

fn failure_reason(rollout: &Rollout) -> &'static str {
    if rollout.run().is_some() { "RunFailed" } else { Reason::FirmwareFailed.into() }
}

fn new(rollout: &Rollout, state: RolloutState, reason: &str, message: &str) -> HostRollout {
    HostRollout {
        kind: rollout.id.kind,
        name: rollout.name().to_owned(),
        state,
        reason: reason.to_owned(),
        message: shorten(message, MAX_MESSAGE),
        revision: rollout.revision.clone(),
        terms: rollout.terms.clone(),
        succeeded_at: None,
    }
}
