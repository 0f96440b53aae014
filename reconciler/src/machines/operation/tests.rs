use std::sync::LazyLock;

use FirmwarePolicy::*;
use Verb::*;
use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::kinds::host::{Cause, FirmwarePolicy, Phase, Request, Task, Values};
use serde_json::{Value, json};

use super::{Action, Goal, Inputs, Operation, Verb, foresee, next};
use crate::machines::gate::{Consent, Fleet, Obstacle};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::resources::testing::{id, merged};

const LATER: &str = "2026-01-01T00:00:09+00:00";
const NOW: Timestamp = Timestamp::UNIX_EPOCH;
static NOTHING: Values = Values::new();
static BAD: LazyLock<Values> = LazyLock::new(|| [("x".into(), "bad".into())].into());
static GOOD: LazyLock<Values> = LazyLock::new(|| [("x".into(), "good".into())].into());
static NO_HISTORY: LazyLock<History> = LazyLock::new(History::default);

fn node(state: &str, changes: Value) -> Node {
    Node::example(merged(json!({"provision_state": state}), changes))
}

fn moved(state: &str) -> Node {
    node(state, json!({"provision_updated_at": LATER}))
}

fn goal(values: &Values) -> Goal<'_> {
    Goal::own(&values["x"], values, values)
}

fn met() -> Goal<'static> {
    Goal { pending: &NOTHING, ..goal(&BAD) }
}

/// On a node that was available, for the value `bad`. Its request has not been sent.
fn operation(phase: Phase) -> Operation {
    let Node { uuid, provision_updated_at: stamp, .. } = node("available", json!({}));
    let has_failed = phase == Phase::Failed;
    Operation {
        node: uuid,
        phase,
        from: "available".into(),
        stamp,
        goal: "bad".into(),
        values: BAD.clone(),
        since: Some(NOW),
        request: (!has_failed).then_some(Request::Pending),
        error: has_failed.then(|| "no".into()),
        cause: has_failed.then_some(Cause::Values),
        retry: None,
        stays_manageable: false,
        task: Task::Bios,
        rollout: None,
        has_begun: false,
        deferred: None,
    }
}

fn sent(phase: Phase) -> Operation {
    Operation { request: Some(Request::Sent), ..operation(phase) }
}

/// Everything is allowed, the value `bad` is pending, and nothing is stored.
fn inputs(node: &Node) -> Inputs<'_> {
    Inputs {
        in_status: None,
        in_extra: None,
        node,
        history: &NO_HISTORY,
        consent: Consent { policy: Always, is_paused: false },
        retry: None,
        goal: goal(&BAD),
        fleet: Fleet::IDLE,
        refusal: None,
        may_still_arrive: false,
        is_repeat: true,
        now: NOW,
    }
}

/// The next action for an operation that is stored in both places.
fn step(stored: &Operation, inputs: Inputs) -> Action {
    next(&Inputs { in_status: Some(stored), in_extra: Some(&stored.for_extra()), ..inputs })
}

/// The requests that follow if each succeeds, and the last action.
fn rest(stored: &Operation, inputs: Inputs) -> (Vec<Verb>, Action) {
    foresee(&Inputs { in_status: Some(stored), in_extra: Some(&stored.for_extra()), ..inputs })
}

#[track_caller]
fn stored(action: Action) -> Operation {
    let Action::Store(Some(operation)) = action else { panic!("{action:?}") };
    operation
}

fn with_policy(policy: FirmwarePolicy, node: &Node) -> Inputs<'_> {
    Inputs { consent: Consent { policy, is_paused: false }, ..inputs(node) }
}

fn history(entries: &[(&str, &str, &str)]) -> History {
    let entry = |(severity, kind, event): &(&str, &str, &str)| json!({"created_at": LATER, "severity": severity, "event_type": kind, "event": event});
    serde_json::from_value(json!({"history": Vec::from_iter(entries.iter().map(entry))})).unwrap()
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
            let (sent, last) = foresee(&with_policy(policy, &node(state, json!({}))));
            let expected = if depth < reach { (route, true) } else { (&[][..], false) };
            assert_eq!((&sent[..], last == Action::Done), expected, "{policy} {state}");
        }
    }
}

#[test]
fn node_in_maintenance_claimed_or_busy_is_left_alone() {
    for changes in [
        json!({"maintenance": true}),
        json!({"reservation": "c"}),
        json!({"instance_uuid": "i"}),
        json!({"target_provision_state": "active"}),
    ] {
        assert!(matches!(next(&inputs(&node("available", changes))), Action::Blocked(_)));
    }
}

#[test]
fn value_that_does_not_stick_is_tried_once_and_the_node_goes_back() {
    let cleaned = moved("manageable");
    let (sent, last) = rest(&sent(Phase::Applying), inputs(&cleaned));
    assert!(sent == [Provide] && matches!(last, Action::Failed(why) if why.contains("stick")));
}

#[test]
fn value_that_is_gone_after_provide_is_not_applied_again() {
    let failed = stored(step(&sent(Phase::Returning), inputs(&moved("available"))));
    assert_eq!(failed.cause, Some(Cause::Values));
    let (sent, last) = rest(&failed, inputs(&moved("available")));
    assert!(
        sent.is_empty()
            && matches!(last, Action::Failed(why) if why.contains("automated cleaning"))
    );
}

#[test]
fn values_that_undo_each_other_are_applied_once() {
    let lost = [("y".into(), "1".into())].into();
    let wanted = [("x".into(), "bad".into()), ("y".into(), "1".into())].into();
    let (goal, serviced) = (Goal::own("bad", &wanted, &lost), moved("active"));
    let applying = Operation { from: "active".into(), ..sent(Phase::Applying) };
    let (sent, last) = rest(&applying, Inputs { goal, ..inputs(&serviced) });
    assert!(
        sent.is_empty() && matches!(last, Action::Failed(why) if why.contains("undid another"))
    );
}

#[test]
fn lowering_the_policy_stops_the_next_request() {
    for phase in [Phase::Applying, Phase::Returning] {
        let (sent, last) =
            rest(&operation(phase), with_policy(Report, &node("manageable", json!({}))));
        assert!(
            sent.is_empty()
                && matches!(last, Action::Failed(why) if why.contains("left manageable"))
        );
    }
}

#[test]
fn failure_elsewhere_stops_the_values_and_the_node_goes_back() {
    let fleet = Fleet { failures: Err(Obstacle::Halted(Vec::new())), ..Fleet::IDLE };
    for (phase, state, requests) in
        [(Phase::Managing, "available", &[][..]), (Phase::Applying, "manageable", &[Provide])]
    {
        let (sent, last) = rest(
            &operation(phase),
            Inputs { fleet: fleet.clone(), ..inputs(&node(state, json!({}))) },
        );
        assert!(sent == requests && matches!(last, Action::Blocked(_)), "{sent:?} {last:?}");
    }
}

#[test]
fn failed_value_is_sent_again_only_when_it_changes_or_on_retry() {
    let more = [("x".into(), "bad".into()), ("y".into(), "1".into())].into();
    let added = Goal { digest: "another", ..goal(&more) };
    for (state, goal, retry, requests) in [
        ("active", goal(&BAD), None, &[][..]),
        ("available", added, None, &[]),
        ("manageable", goal(&BAD), None, &[]),
        ("clean failed", goal(&GOOD), None, &[]),
        ("available", goal(&GOOD), None, &[Manage, Clean, Provide]),
        // A person has recovered the node, so it is not ours to provide.
        ("manageable", goal(&GOOD), None, &[Clean]),
        ("manageable", met(), None, &[]),
        ("manageable", met(), Some("1"), &[Provide]),
        ("manageable", goal(&BAD), Some("1"), &[Clean, Provide]),
        // This failure is someone else's.
        ("clean failed", goal(&BAD), Some("1"), &[]),
    ] {
        let (sent, last) =
            rest(&operation(Phase::Failed), Inputs { goal, retry, ..inputs(&moved(state)) });
        assert_eq!(sent, requests, "{state} {retry:?}");
        let is_left = state == "manageable" && retry.is_none() && goal.pending != &*BAD;
        assert_eq!(last == Action::LeftManageable, is_left, "{state} {last:?}");
    }
}

#[test]
fn retry_ends_the_maintenance_of_our_failure_and_no_other() {
    let errors = history(&[("ERROR", "servicing", "it broke")]);
    let failed = Operation { from: "active".into(), ..operation(Phase::Failed) };
    for (reason, retry, requests) in [
        ("it broke", Some("1"), &[Abort, Service][..]),
        ("it broke", None, &[]),
        ("waiting for a new board", Some("1"), &[]),
    ] {
        let changes = json!({"maintenance": true, "fault": "service failure", "maintenance_reason": reason, "instance_uuid": "i"});
        let node = node("service failed", changes);
        assert_eq!(rest(&failed, Inputs { retry, history: &errors, ..inputs(&node) }).0, requests);
    }
    let tried = Operation { retry: Some("1".into()), ..failed };
    assert_eq!(rest(&tried, Inputs { retry: Some("1"), ..inputs(&moved("active")) }).0, []);
}

#[test]
fn recovery_that_a_person_interrupts_stays_a_failure_and_goes_on_afterwards() {
    let (failed, retry) = (node("clean failed", json!({})), Some("1"));
    let held = node("clean failed", json!({"maintenance": true}));
    let recovering = stored(step(&operation(Phase::Failed), Inputs { retry, ..inputs(&failed) }));
    assert!(recovering.has_failed());
    for interrupted in [inputs(&held), with_policy(Report, &failed)] {
        assert!(matches!(step(&recovering, Inputs { retry, ..interrupted }), Action::Blocked(_)));
    }
    assert_eq!(rest(&recovering, Inputs { retry, ..inputs(&failed) }).0, [Manage, Clean, Provide]);
}

#[test]
fn record_of_an_earlier_host_loses_the_values_that_the_machine_has() {
    let both = [("x".into(), "bad".into()), ("y".into(), "1".into())].into();
    let (record, rescued) =
        (Operation { values: both, ..operation(Phase::Failed) }, moved("manageable"));
    let wanted = [("y".into(), "1".into())].into();
    let goal = Goal::own("another", &wanted, &NOTHING);
    let next_with = |record| next(&Inputs { in_extra: Some(record), goal, ..inputs(&rescued) });
    let rest = operation(Phase::Failed);
    assert_eq!(next_with(&record), Action::CopyToNode(Some(rest.clone())));
    assert_eq!(next_with(&rest), Action::Done);
}

#[test]
fn someone_elses_move_is_not_taken_for_ours() {
    let two_runs = history(&[("INFO", "manual_cleaning_end", ""); 2]);
    let later =
        |state, changes| node(state, merged(json!({"provision_updated_at": LATER}), changes));
    for (stored, node, history) in [
        (operation(Phase::Managing), moved("manageable"), &*NO_HISTORY),
        (operation(Phase::Applying), moved("manageable"), &NO_HISTORY),
        (operation(Phase::Returning), moved("manageable"), &NO_HISTORY),
        (sent(Phase::Applying), moved("manageable"), &two_runs),
        (
            sent(Phase::Applying),
            later("manageable", json!({"inspection_finished_at": LATER})),
            &NO_HISTORY,
        ),
        (
            sent(Phase::Applying),
            later("inspecting", json!({"target_provision_state": "manageable"})),
            &NO_HISTORY,
        ),
        (
            sent(Phase::Applying),
            later("clean failed", json!({"target_provision_state": "available"})),
            &NO_HISTORY,
        ),
        (
            sent(Phase::Applying),
            later("clean failed", json!({"last_error": "By request, it was aborted"})),
            &NO_HISTORY,
        ),
        (sent(Phase::Applying), moved("available"), &NO_HISTORY),
    ] {
        let inputs = Inputs { history, ..inputs(&node) };
        let ended = self::stored(step(&stored, inputs.clone()));
        assert_eq!((ended.phase, ended.cause), (Phase::Failed, Some(Cause::Moved)), "{node:?}");
        assert_eq!(rest(&ended, inputs).0, [], "{node:?}");
    }
}

#[test]
fn failure_that_a_person_recovered_unseen_still_counts() {
    let errors = history(&[("ERROR", "cleaning", "it broke")]);
    for (state, values) in [("manageable", &BAD), ("manageable", &GOOD), ("available", &BAD)] {
        let rescued = moved(state);
        let inputs = Inputs { history: &errors, goal: goal(values), ..inputs(&rescued) };
        let failed = stored(step(&sent(Phase::Applying), inputs.clone()));
        assert_eq!((failed.cause, &failed.values), (Some(Cause::Values), &*BAD));
        assert!(!rest(&failed, inputs).0.contains(&Provide));
    }
}

#[test]
fn failure_after_the_node_was_read_is_not_taken_for_one_that_a_person_recovered() {
    let errors = history(&[("ERROR", "cleaning", "it broke")]);
    let cleaning = |since| {
        let fields = json!({"target_provision_state": "manageable", "provision_updated_at": since});
        node("clean wait", fields)
    };
    let action = |node| step(&sent(Phase::Applying), Inputs { history: &errors, ..inputs(&node) });
    assert_eq!(action(cleaning("2026-01-01T00:00:08+00:00")), Action::Wait);
    assert_eq!(action(cleaning(LATER)), Action::Wait);
    assert!(stored(action(cleaning("2026-01-01T00:00:10+00:00"))).stays_manageable);
}

#[test]
fn inspection_just_before_the_operation_is_nobodys_move() {
    let just_after_the_stamp = "2026-01-01T00:00:00.000004+00:00";
    let cleaned = node(
        "manageable",
        json!({"provision_updated_at": LATER, "inspection_finished_at": just_after_the_stamp}),
    );
    let next = stored(step(&sent(Phase::Applying), Inputs { goal: met(), ..inputs(&cleaned) }));
    assert_eq!((next.phase, next.cause), (Phase::Returning, None));
}

#[test]
fn settings_corrected_on_the_way_back_are_tried() {
    let returning = Operation {
        error: Some("no".into()),
        cause: Some(Cause::Values),
        ..sent(Phase::Returning)
    };
    let (sent, _) = rest(&returning, Inputs { goal: goal(&GOOD), ..inputs(&moved("available")) });
    assert_eq!(sent, [Manage, Clean, Provide]);
}

#[test]
fn maintenance_midway_frees_the_slot_and_the_way_back_is_remembered() {
    let in_maintenance = node("manageable", json!({"maintenance": true}));
    let released = node("manageable", json!({}));
    for phase in [Phase::Applying, Phase::Returning] {
        let stopped = stored(step(&operation(phase), inputs(&in_maintenance)));
        let action = step(&stopped, inputs(&in_maintenance));
        assert!(
            matches!(action, Action::Failed(why) if why.contains("maintenance"))
                && !stopped.has_failed()
        );
        assert_eq!(rest(&stopped, Inputs { goal: met(), ..inputs(&released) }).0, [Provide]);

        let no_slot = Obstacle::NoSlot { hosts: Vec::new(), stuck: String::new() };
        let fleet = Fleet { slot: Err(no_slot.clone()), ..Fleet::IDLE };
        assert_eq!(step(&stopped, Inputs { fleet, ..inputs(&released) }), Action::Blocked(no_slot));
    }
}

#[test]
fn request_that_cannot_be_sent_gives_up_its_slot_and_needs_a_new_one() {
    let (out, after) =
        (node("manageable", json!({})), |seconds| NOW + SignedDuration::from_secs(seconds));
    let at = |seconds, fleet| Inputs { now: after(seconds), fleet, goal: met(), ..inputs(&out) };
    let full = || Fleet { slot: Err(Obstacle::Locked), ..Fleet::IDLE };
    for returning in [operation(Phase::Returning), sent(Phase::Returning)] {
        let stalled = stored(step(&returning, at(30, Fleet::IDLE)));
        assert_eq!(stalled.slot_expires(), Some(Timestamp::MIN));
        assert_eq!(step(&stalled, at(35, Fleet::IDLE)), Action::Wait);
        assert!(matches!(step(&stalled, at(45, full())), Action::Blocked(_)));
        let resumed = stored(step(&stalled, at(45, Fleet::IDLE)));
        assert_eq!(step(&resumed, at(46, full())), Action::Send(Provide));
    }
}

#[test]
fn refused_cleaning_returns_the_node_and_a_refused_return_is_not_repeated() {
    let out = node("manageable", json!({}));
    let refuse = |it: &Operation| stored(step(it, Inputs { refusal: Some("no"), ..inputs(&out) }));
    let returning = refuse(&operation(Phase::Applying));
    assert_eq!(step(&returning, inputs(&out)), Action::Send(Provide));
    assert!(matches!(step(&refuse(&returning), inputs(&out)), Action::Failed(_)));
}

#[test]
fn move_within_the_second_of_the_stamp_is_not_asked_for_again() {
    let after = |state, phase| {
        step(&sent(phase), Inputs { goal: met(), ..inputs(&node(state, json!({}))) })
    };
    assert_eq!(stored(after("manageable", Phase::Managing)).phase, Phase::Applying);
    assert_eq!(after("available", Phase::Returning), Action::CopyToNode(None));
    assert_eq!(stored(after("clean failed", Phase::Applying)).phase, Phase::Failed);
}

#[test]
fn node_is_not_returned_on_the_strength_of_its_extra_alone() {
    let out = node("manageable", json!({}));
    for found in [Phase::Applying, Phase::Returning, Phase::Failed].map(operation) {
        let failed = stored(next(&Inputs { in_extra: Some(&found.for_extra()), ..inputs(&out) }));
        assert!(matches!(step(&failed, inputs(&out)), Action::Failed(_)));
        let corrected = rest(&failed, Inputs { goal: goal(&GOOD), ..inputs(&out) });
        assert_eq!(corrected, (vec![Clean], Action::LeftManageable));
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
        let in_extra = in_extra.map(Operation::for_extra);
        let action =
            match next(&Inputs { in_status, in_extra: in_extra.as_ref(), ..inputs(&available) }) {
                Action::Store(Some(operation)) => format!("Store {}", operation.phase),
                Action::CopyToNode(Some(operation)) => format!("CopyToNode {}", operation.phase),
                other => format!("{other:?}"),
            };
        assert_eq!(action, expected, "{in_status:?} {in_extra:?}");
    }
}

#[test]
fn request_without_an_answer_is_neither_repeated_nor_forgotten_until_the_node_moves() {
    let next_for = |node: &Node, policy| {
        step(&sent(Phase::Managing), Inputs { may_still_arrive: true, ..with_policy(policy, node) })
    };
    for policy in [Always, Report] {
        assert_eq!(next_for(&node("available", json!({})), policy), Action::Wait);
    }
    assert_eq!(stored(next_for(&moved("manageable"), Always)).phase, Phase::Applying);
}
