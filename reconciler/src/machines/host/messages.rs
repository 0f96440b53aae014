//! What a host says of its operation, and when it looks again. Pure.

use openstack_sync_common::base::{Findings, shorten};
use openstack_sync_common::kinds::host::{Cause, Phase, Request, Step, Task};
use openstack_sync_common::model::{PREFIX, Reason};
use openstack_sync_openstack::Microversion;

use crate::machines::agenda::Work;
use crate::machines::gate::{Obstacle, stall_for};
use crate::machines::node::Node;
use crate::machines::operation::Operation;
use crate::machines::servicing;
use crate::runtime::{Problem, Retry, Stall, Wait};

/// For a change that may not begin, go on, or be tried again.
pub fn blocked(
    obstacle: &Obstacle,
    operation: Option<&Operation>,
    work: &Work,
    findings: &Findings,
    node: &Node,
    poll: Retry,
) -> Problem {
    let is_under_way = operation.is_some_and(Operation::is_under_way);
    let retry = match obstacle {
        Obstacle::NoSlot { .. } | Obstacle::FailedValues(_) | Obstacle::Halted(_) => {
            Retry::WhenSiblingChanges
        }
        // A profile or a run wakes its hosts.
        Obstacle::Paused | Obstacle::Rollout(..) if !is_under_way => Retry::AtResync,
        _ if operation.is_some() || *obstacle == Obstacle::Locked => poll,
        _ => Retry::AtResync,
    };
    let (reason, what) = match operation {
        Some(operation) if operation.has_failed() => {
            let why = shorten(operation.error.as_deref().unwrap_or_default(), 800);
            (Reason::FirmwareFailed, format!("{why}; {}. It is to be tried again", state(node)))
        }
        Some(operation) if is_under_way => {
            (reason_while(operation), format!("the change waits: {}", state(node)))
        }
        _ if work.changes.is_empty() => {
            (Reason::FirmwareDrift, "the node is to be available again".into())
        }
        _ => {
            let reason = match obstacle {
                Obstacle::Invalid(_) => Reason::Invalid,
                Obstacle::FailedBefore => Reason::FirmwareFailed,
                _ => Reason::FirmwareDrift,
            };
            let who = work.rollout.as_ref().map_or("the BIOS".into(), |it| it.id.to_string());
            (reason, format!("{who} is to change {}", work.describe()))
        }
    };
    let is_paused = *obstacle == Obstacle::Paused && reason != Reason::FirmwareFailed;
    let warnings: String = findings.warnings().map(|it| format!("; {it}")).collect();
    let message = format!("{what}, but {obstacle}{warnings}");
    let problem = Problem::new(if is_paused { Reason::Paused } else { reason }, message);
    match reason {
        Reason::Invalid => problem.retry(retry),
        // It is about to be recovered. If the halt lasts, the rollout says so.
        Reason::FirmwareFailed if matches!(obstacle, Obstacle::Rollout(_)) => {
            problem.retry(retry).stall(Stall::No)
        }
        _ => problem.retry(retry).stall(stall_for(obstacle.reason())),
    }
}

/// It leads with the cause, and ends with the way out.
pub fn failed(
    why: &str,
    operation: Option<&Operation>,
    node: &Node,
    version: Microversion,
) -> Problem {
    let retry = format!("give this host a new value of the annotation {PREFIX}retry");
    let cause = operation.and_then(|it| it.cause);
    let mend = if cause == Some(Cause::Node) {
        "remove the cause"
    } else {
        "change the value if it is wrong"
    };
    let rollout = operation.and_then(|it| Some((it.task, it.rollout.as_ref()?)));
    let remedy = match cause {
        _ if node.has_failed() && !operation.is_some_and(|it| it.has_caused_state_of(node)) => {
            "Someone else has brought the node into that state, so recover it by hand".into()
        }
        _ if let Err(Problem { message, .. }) = servicing::check_abort(node, version) => {
            format!("To go on, {mend}; {message}")
        }
        _ if let Some((Task::Runbook | Task::Inspection, run)) = rollout => format!(
            "To recover the node, {retry}. To repeat the run with the same startBefore, give that to the IronicHostRun {}",
            run.name
        ),
        Some(Cause::Values) if let Some((_, profile)) = rollout => format!(
            "To go on, correct the IronicHostProfile {}, which also recovers the node, or {retry}",
            profile.name
        ),
        _ if node.has_failed() => {
            format!("To go on, {mend}, and {retry}, which also recovers the node")
        }
        Some(Cause::Node) => format!("This is not tried again; to go on, {mend}, and {retry}"),
        Some(Cause::Stopped) => "The change goes on once that is over".into(),
        Some(Cause::Moved) => {
            format!("The node is left alone; to go on, change the settings, or {retry}")
        }
        _ => format!("This is not tried again; to go on, change the value, or {retry}"),
    };
    let is_moved = cause == Some(Cause::Moved) && !node.has_failed();
    let reason = if is_moved { Reason::FirmwareDrift } else { Reason::FirmwareFailed };
    let message = format!("{}; {}. {remedy}", shorten(why, 1500), state(node));
    Problem::new(reason, message).retry(Retry::AtResync)
}

pub fn left_manageable() -> String {
    format!(
        "the node was available before a change of its BIOS, and is left manageable because someone else \
         has moved it; provide it, or give this host a new value of the annotation {PREFIX}retry"
    )
}

/// For a change that is under way.
pub fn progress(
    operation: Option<&Operation>,
    node: &Node,
    step: Option<&Step>,
    is_unanswered: bool,
    retry: Retry,
) -> Wait {
    let mut message = match operation {
        Some(operation) if operation.is_under_way() => {
            let what = match (&operation.rollout, operation.task) {
                (None, _) => "the BIOS is being changed".into(),
                (Some(profile), Task::Bios) => {
                    format!("the IronicHostProfile {} is being applied", profile.name)
                }
                (Some(run), _) => format!("the IronicHostRun {} is running", run.name),
            };
            format!("{what}, and {}", state(node))
        }
        _ => state(node),
    };
    if let Some(Step { name, since }) = step {
        message += &format!("; step {name} has been running since {since}");
    }
    if is_unanswered && !node.is_moving() {
        message += "; the last request got no answer, and Ironic may still carry it out";
    }
    let reason = operation.map_or(Reason::FirmwareApplying, reason_while);
    if let Some(Operation { phase, rollout, .. }) =
        operation.filter(|_| reason == Reason::Unavailable)
    {
        let request = if *phase == Phase::Returning { "to provide it" } else { "for it" };
        let unless = if rollout.is_some() { " as far as maxUnavailable allows" } else { "" };
        message += &format!(
            "; the change is stuck, since Ironic has not accepted the request {request}. Other hosts go \
             first{unless}, and it is tried again"
        );
    }
    Wait::new(reason, message, retry)
}

fn reason_while(operation: &Operation) -> Reason {
    match operation.request {
        Some(Request::Stalled) => Reason::Unavailable,
        _ => Reason::FirmwareApplying,
    }
}

fn state(node: &Node) -> String {
    let is_off = node.has_failed() && node.power_state.as_deref() == Some("power off");
    let off = if is_off { " and powered off" } else { "" };
    format!("the node is {}{off}", node.provision_state)
}
