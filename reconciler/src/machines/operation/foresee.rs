//! What an operation would send if every request succeeded, for `plan` and a dry run.

use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::kinds::host::{Phase, Request};

use super::inputs::{Action, Goal, Inputs, Verb};
use super::next::next;
use crate::machines::node::Node;

/// More than the longest operation takes.
const MAX_ACTIONS: usize = 400;

/// Runs the state machine to its end. Returns the requests, and the action that it ends in.
pub fn foresee(start: &Inputs) -> (Vec<Verb>, Action) {
    let (mut in_status, mut in_extra) = (start.in_status.cloned(), start.in_extra.cloned());
    let (mut node, mut now, mut sent) =
        (Node { reservation: None, ..start.node.clone() }, start.now, Vec::new());
    let mut pending = start.goal.pending.clone();
    // Someone else's work ends first.
    if let Some(target) =
        node.target_provision_state.clone().filter(|_| node.is_moving() && in_status.is_none())
    {
        arrive(&mut node, &target);
    }
    for _ in 0..MAX_ACTIONS {
        let action = next(&Inputs {
            in_status: in_status.as_ref(),
            in_extra: in_extra.as_ref(),
            node: &node,
            goal: Goal { pending: &pending, ..start.goal },
            may_still_arrive: false,
            now,
            ..start.clone()
        });
        let applying = in_status.as_ref().filter(|it| it.phase == Phase::Applying);
        let applied = applying.map(|it| it.values.clone()).unwrap_or_default();
        let mut apply = || pending.retain(|name, value| applied.get(name) != Some(value));
        match action {
            Action::Store(operation) => in_status = operation,
            Action::CopyToNode(operation) => in_extra = operation,
            Action::RecordSuccess => apply(),
            Action::EndMaintenance => node.maintenance = false,
            Action::Send(verb) => {
                sent.push(verb);
                in_status.iter_mut().for_each(|it| it.request = Some(Request::Sent));
                apply();
                arrive(&mut node, destination(verb));
                if verb == Verb::Inspect {
                    node.inspection_finished_at = Some(node.provision_updated_at.clone());
                }
            }
            Action::Wait if let Some(target) = node.target_provision_state.clone() => {
                apply();
                arrive(&mut node, &target);
            }
            Action::Wait => now = now.checked_add(SignedDuration::from_secs(10)).unwrap_or(now),
            last => return (sent, last),
        }
    }
    (sent, Action::Wait)
}

fn destination(verb: Verb) -> &'static str {
    match verb {
        Verb::Manage | Verb::Clean | Verb::Inspect => "manageable",
        Verb::Service | Verb::Abort => "active",
        Verb::Provide => "available",
    }
}

fn arrive(node: &mut Node, state: &str) {
    let time = node.provision_updated_at.parse::<Timestamp>().unwrap_or_default();
    let time = time.checked_add(SignedDuration::from_hours(1)).unwrap_or(time);
    (node.provision_state, node.provision_updated_at) = (state.to_owned(), time.to_string());
    (node.target_provision_state, node.last_error) = (None, None);
}
