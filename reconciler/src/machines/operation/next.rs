//! The next action, given the two places in which an operation is stored.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::Phase;

use super::before_request::begin;
use super::inputs::{Action, Inputs};
use super::running::Running;
use super::stored::Operation;
use crate::machines::gate::check_idle;
use crate::machines::node::Node;

/// The status is written first and cleared last. So the node is further on only if the status was
/// lost, or restored from a backup, or belongs to another object than the one that began.
pub fn next(inputs: &Inputs) -> Action {
    let node = inputs.node;
    let in_extra = inputs.in_extra.filter(|it| it.node == node.uuid);
    let in_status = inputs.in_status;
    if in_status.is_some_and(|it| it.node != node.uuid) {
        return Action::Store(None);
    }
    // In a rebuilt cluster an object may be applied before the settings that it is to have. The
    // node's record must still be there when those arrive.
    if let Some(unrelated) = in_extra.filter(|it| it.goal != inputs.goal.digest)
        && in_status.is_none()
        && !inputs.goal.is_pending()
    {
        // The values that the machine has are no longer held against other hosts.
        let mut rest = unrelated.clone();
        rest.values.retain(|name, value| inputs.goal.wanted.get(name) != Some(value));
        let is_well = !node.has_failed() && check_idle(node).is_ok() && !inputs.consent.is_paused;
        return if is_well && rest != *unrelated {
            Action::CopyToNode(Some(rest))
        } else {
            Action::Done
        };
    }
    if let Some(further) = in_extra.filter(|it| is_further_on(it, in_status, node)) {
        return match (has_done_nothing(further, node), check_idle(node)) {
            (false, _) => Action::Store(Some(further.restored(inputs.retry, inputs.goal.rollout))),
            (true, Ok(())) => Action::CopyToNode(None),
            (true, Err(_)) => Action::Wait,
        };
    }

    let for_extra = in_status.map(Operation::for_extra);
    let is_copied = in_extra == for_extra.as_ref();
    match (by_status(inputs), check_idle(node)) {
        (Action::Send(_) | Action::EndMaintenance, _) if !is_copied => {
            Action::CopyToNode(for_extra)
        }
        (Action::Failed(_) | Action::LeftManageable, Ok(()))
            if in_extra.is_some() && !is_copied =>
        {
            Action::CopyToNode(for_extra)
        }
        (Action::Store(None), Ok(())) if in_extra.is_some() => Action::CopyToNode(None),
        // `extra` cannot be patched now, and the status is cleared only after it.
        (Action::Store(None), Err(obstacle)) if in_extra.is_some() => match in_status {
            Some(operation) if operation.is_under_way() => Action::Wait,
            _ if inputs.goal.is_pending() => Action::Blocked(obstacle),
            _ => Action::Done,
        },
        (action, _) => action,
    }
}

fn by_status(inputs: &Inputs) -> Action {
    let Some(operation) = inputs.in_status else { return begin(inputs) };
    let running = Running { inputs, node: inputs.node, operation };
    match operation.phase {
        Phase::Failed => running.after_failure(),
        _ if running.has_moved() => running.after_request(),
        _ => running.before_request(),
    }
}

/// Whether the operation stopped before its first request reached the node.
fn has_done_nothing(operation: &Operation, node: &Node) -> bool {
    operation.error.is_none()
        && operation.from == node.provision_state
        && operation.stamp == node.provision_updated_at
}

/// Compares the times at which the two were stored, which are both by Ironic's clock.
fn is_further_on(in_extra: &Operation, in_status: Option<&Operation>, node: &Node) -> bool {
    let Some(in_status) = in_status else { return true };
    let time = |it: &Operation| it.stamp.parse::<Timestamp>().ok();
    if in_extra.stamp != in_status.stamp {
        return time(in_extra) > time(in_status);
    }
    // With equal times, `extra` wins only if the two disagree and the node has moved since.
    let agrees = in_status.goal == in_extra.goal
        && [in_extra.phase, Phase::Failed].contains(&in_status.phase);
    !agrees && node.provision_updated_at != in_extra.stamp
}
