use FirmwarePolicy::*;
use Verb::*;
use openstack_sync_common::kinds::host::{FirmwarePolicy, Phase};
use serde_json::{Value, json};

use super::{Action, Goal, Inputs, Operation, Verb, next};
use crate::machines::gate::{Consent, Obstacle};
use crate::machines::node::Node;
use crate::resources::testing::{id, merged};

const LATER: &str = "2026-01-01T00:00:09+00:00";

fn node(state: &str, changes: Value) -> Node {
    Node::example(merged(json!({"provision_state": state}), changes))
}

fn moved(state: &str) -> Node {
    node(state, json!({"provision_updated_at": LATER}))
}

/// On a node that was available, for the goal `g`.
fn operation(phase: Phase) -> Operation {
    let Node { uuid, provision_updated_at: stamp, .. } = node("available", json!({}));
    let error = (phase == Phase::Failed).then(|| "no".into());
    Operation { node: uuid, phase, from: "available".into(), stamp, goal: "g".into(), error }
}

/// Everything is allowed, the goal `g` is pending, and nothing is stored.
fn inputs(node: &Node) -> Inputs<'_> {
    Inputs {
        in_status: None,
        in_extra: None,
        node,
        consent: Consent { policy: Always, is_paused: false },
        goal: Goal { digest: "g", is_pending: true },
        slot: Ok(()),
        refusal: None,
        may_still_arrive: false,
    }
}

/// The next action for an operation that is stored in both places.
fn step(node: &Node, digest: &str, stored: &Operation) -> Action {
    let (copy, goal) = (stored.for_extra(), Goal { digest, is_pending: true });
    next(&Inputs { in_status: Some(stored), in_extra: Some(&copy), goal, ..inputs(node) })
}

#[track_caller]
fn stored(action: Action) -> Operation {
    let Action::Store(Some(operation)) = action else { panic!("{action:?}") };
    operation
}

/// Runs to the end against a node that does at once what it is asked. Returns the requests and the
/// last action. `policy` is called with the number of requests so far.
fn run(
    mut node: Node,
    policy: impl Fn(usize) -> FirmwarePolicy,
    sticks: bool,
) -> (Vec<Verb>, Action) {
    let (mut sent, mut in_status, mut in_extra, mut is_pending) = (Vec::new(), None, None, true);
    for second in 10..40 {
        match next(&Inputs {
            in_status: in_status.as_ref(),
            in_extra: in_extra.as_ref(),
            consent: Consent { policy: policy(sent.len()), is_paused: false },
            goal: Goal { digest: "g", is_pending },
            ..inputs(&node)
        }) {
            Action::Store(operation) => in_status = operation,
            Action::CopyToNode(operation) => in_extra = operation,
            Action::Send(verb) => {
                sent.push(verb);
                is_pending &= !(sticks && [Clean, Service].contains(&verb));
                node.provision_updated_at = format!("2026-01-01T00:00:{second}+00:00");
                node.provision_state = match verb {
                    Provide => "available",
                    Service => "active",
                    Manage | Clean => "manageable",
                }
                .into();
            }
            last => {
                assert_eq!(in_extra, in_status.as_ref().map(Operation::for_extra));
                return (sent, last);
            }
        }
    }
    panic!("it does not end")
}

#[test]
fn each_policy_allows_its_states_and_no_more() {
    let routes = [
        ("manageable", &[Clean][..]),
        ("available", &[Manage, Clean, Provide]),
        ("active", &[Service]),
        ("enroll", &[]),
    ];
    for (reach, policy) in [Report, WhenManageable, WhenIdle, Always].into_iter().enumerate() {
        for (depth, (state, route)) in routes.into_iter().enumerate() {
            let (sent, last) = run(node(state, json!({})), |_| policy, true);
            let expected = if depth < reach { (route, true) } else { (&[][..], false) };
            assert_eq!((&sent[..], last == Action::Done), expected, "{policy} {state}");
        }
    }
}

#[test]
fn node_in_maintenance_locked_claimed_or_busy_is_left_alone() {
    for changes in [
        json!({"maintenance": true}),
        json!({"reservation": "c"}),
        json!({"instance_uuid": "i"}),
        json!({"target_provision_state": "active"}),
    ] {
        let (sent, last) = run(node("available", changes), |_| Always, true);
        assert!(sent.is_empty() && matches!(last, Action::Blocked(_)), "{last:?}");
    }
}

#[test]
fn value_that_does_not_stick_is_tried_once_and_the_node_goes_back() {
    let (sent, last) = run(node("available", json!({})), |_| Always, false);
    assert_eq!(sent, [Manage, Clean, Provide]);
    assert!(matches!(last, Action::Failed(why) if why.contains("stick")));
}

#[test]
fn lowering_the_policy_stops_the_next_request() {
    for allowed in 1..3 {
        let policy = |sent| if sent < allowed { WhenIdle } else { Report };
        let (sent, last) = run(node("available", json!({})), policy, true);
        assert_eq!(sent.len(), allowed);
        assert!(matches!(last, Action::Failed(why) if why.contains("left manageable")));
    }
}

#[test]
fn deploying_a_node_does_not_retry_what_failed_on_it() {
    for state in ["active", "available"] {
        assert_eq!(
            step(&moved(state), "g", &operation(Phase::Failed)),
            Action::Failed("no".into())
        );
    }
}

#[test]
fn settings_corrected_on_the_way_back_are_tried() {
    let returning = Operation { error: Some("no".into()), ..operation(Phase::Returning) };
    let failed = stored(step(&moved("available"), "corrected", &returning));
    assert_eq!(step(&moved("available"), "corrected", &failed), Action::CopyToNode(None));
}

#[test]
fn maintenance_midway_frees_the_slot_and_the_way_back_is_remembered() {
    let in_maintenance = node("manageable", json!({"maintenance": true}));
    let released = node("manageable", json!({}));
    for phase in [Phase::Applying, Phase::Returning] {
        let failed = stored(step(&in_maintenance, "g", &operation(phase)));
        let action = step(&in_maintenance, "g", &failed);
        assert!(matches!(action, Action::Failed(why) if why.contains("maintenance")));
        let resumed = stored(step(&released, "g", &failed));
        assert_eq!((resumed.phase, &*resumed.from), (Phase::Applying, "available"));

        let no_slot = Obstacle::NoSlot(String::new());
        let waiting =
            Inputs { in_status: Some(&failed), slot: Err(no_slot.clone()), ..inputs(&released) };
        assert_eq!(next(&waiting), Action::Blocked(no_slot));
    }
}

#[test]
fn refused_cleaning_returns_the_node_and_a_refused_return_is_not_repeated() {
    let out = node("manageable", json!({}));
    let refuse = |it: &Operation| {
        stored(next(&Inputs { in_status: Some(it), refusal: Some("no"), ..inputs(&out) }))
    };
    let returning = refuse(&operation(Phase::Applying));
    assert_eq!(step(&out, "g", &returning), Action::Send(Provide));
    assert_eq!(step(&out, "g", &refuse(&returning)), Action::Failed("no".into()));
}

#[test]
fn move_within_the_second_of_the_stamp_is_not_asked_for_again() {
    let after = |state, phase| step(&node(state, json!({})), "g", &operation(phase));
    assert_eq!(stored(after("manageable", Phase::Managing)).phase, Phase::Applying);
    assert_eq!(after("available", Phase::Returning), Action::CopyToNode(None));
    assert_eq!(stored(after("clean failed", Phase::Applying)).phase, Phase::Failed);
}

#[test]
fn node_is_not_returned_on_the_strength_of_its_extra_alone() {
    let out = node("manageable", json!({}));
    for found in [Phase::Applying, Phase::Returning, Phase::Failed].map(operation) {
        let failed = stored(next(&Inputs { in_extra: Some(&found.for_extra()), ..inputs(&out) }));
        assert!(matches!(step(&out, "g", &failed), Action::Failed(_)));
        assert_eq!(step(&out, "another goal", &failed), Action::CopyToNode(None));
    }
}

#[test]
fn status_and_extra_are_written_in_order_and_the_one_further_on_wins() {
    let (available, managing) = (node("available", json!({})), operation(Phase::Managing));
    let later = Operation { stamp: LATER.into(), ..operation(Phase::Applying) };
    let elsewhere = Operation { node: id("another"), ..managing.clone() };
    let failed = operation(Phase::Failed);
    for (in_status, in_extra, expected) in [
        (None, None, "Store Managing"),
        (Some(&managing), None, "CopyToNode Managing"),
        (Some(&managing), Some(&managing), "Send(Manage)"),
        // The status was lost, or restored from a backup.
        (None, Some(&later), "Store Failed"),
        (None, Some(&managing), "CopyToNode(None)"),
        (Some(&managing), Some(&later), "Store Failed"),
        // A failure that an earlier release stored causes no write to the node.
        (Some(&failed), None, "Failed(\"no\")"),
        (Some(&failed), Some(&managing), "CopyToNode Failed"),
        // The node was enrolled again, or its `extra` was copied from another.
        (Some(&elsewhere), None, "Store(None)"),
        (None, Some(&elsewhere), "Store Managing"),
    ] {
        let action = match next(&Inputs { in_status, in_extra, ..inputs(&available) }) {
            Action::Store(Some(operation)) => format!("Store {}", operation.phase),
            Action::CopyToNode(Some(operation)) => format!("CopyToNode {}", operation.phase),
            other => format!("{other:?}"),
        };
        assert_eq!(action, expected, "{in_status:?} {in_extra:?}");
    }
}

#[test]
fn request_without_an_answer_is_neither_repeated_nor_forgotten_until_the_node_moves() {
    let stored = operation(Phase::Managing);
    let next_for = |node: &Node, policy| {
        let (copy, consent) = (stored.for_extra(), Consent { policy, is_paused: false });
        let (in_status, in_extra) = (Some(&stored), Some(&copy));
        next(&Inputs { in_status, in_extra, consent, may_still_arrive: true, ..inputs(node) })
    };
    for policy in [Always, Report] {
        assert_eq!(next_for(&node("available", json!({})), policy), Action::Wait);
    }
    assert!(matches!(next_for(&moved("manageable"), Always), Action::Store(Some(_))));
}
