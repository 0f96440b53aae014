use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{Cause, Component, HostSpec, Phase, Request};
use openstack_sync_common::model::{Object, PREFIX, Spec};
use openstack_sync_openstack::Microversion;
use serde_json::{Value, json};

use super::{Agenda, CopyToNode, Sources, Work};
use crate::machines::bios::{BiosReading, Current};
use crate::machines::gate::Fleet;
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::operation::{Action, Inputs, Operation, Verb, foresee, next};
use crate::machines::rollout::{Attempts, Rollout};
use crate::resources::testing::merged;

const RUN: &str = "inspection before 2099-01-01T00:00:00Z";

fn object<S: Spec>(name: &str, spec: Value, allow: &str) -> Object<S> {
    let metadata = json!({"namespace": "ns", "name": name, "uid": name, "annotations": {format!("{PREFIX}allow"): allow}});
    serde_json::from_str(&json!({"metadata": metadata, "spec": spec}).to_string()).unwrap()
}

/// A machine and what is asked of it. `A`, `B` and `C` are 0, and its firmware has the version 1.
struct Case {
    host: Object<HostSpec>,
    own: Value,
    rollouts: Vec<Arc<Rollout>>,
    bios: [i64; 3],
    versions: [&'static str; 2],
    node: Node,
    operation: Option<Operation>,
}

impl Case {
    /// The profiles are named `p0`, `p1` and so on.
    fn new(own: Value, profiles: &[Value]) -> Self {
        let spec = json!({"cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}, "node": "n", "firmwarePolicy": "Always"});
        let base =
            json!({"selector": {"matchLabels": {"a": "b"}}, "rollout": {"policy": "Always"}});
        let profile = |(n, it): (usize, &Value)| {
            Arc::new(object(&format!("p{n}"), merged(base.clone(), it.clone()), ""))
        };
        let profiles: Vec<_> = profiles.iter().enumerate().map(profile).collect();
        Self {
            host: object("h", spec, "components,runs"),
            own,
            rollouts: Rollout::of_namespace(&profiles, &[], |_| Err(""))
                .into_iter()
                .map(Arc::new)
                .collect(),
            bios: [0; 3],
            versions: ["1"; 2],
            node: Node::example(json!({"provision_state": "active"})),
            operation: None,
        }
    }

    fn with_run(node: Value) -> Self {
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "inspect": true, "startBefore": "2099-01-01T00:00:00Z", "rollout": {"policy": "WhenIdle"}});
        let run =
            Rollout::of_namespace(&[], &[Arc::new(object("r", spec, ""))], |_| Err("")).remove(0);
        Self {
            rollouts: vec![Arc::new(run)],
            node: Node::example(node),
            ..Self::new(json!({}), &[])
        }
    }

    fn agenda(&self) -> Agenda {
        let setting = |(name, value): (&str, i64)| json!({"name": name, "value": value.to_string(), "attribute_type": "Integer", "upper_bound": 9});
        let bios =
            BiosReading::parse(["A", "B", "C"].into_iter().zip(self.bios).map(setting).collect());
        let component = |(name, version): (&str, &str)| Component {
            name: name.into(),
            version: Some(version.into()),
        };
        Agenda::new(Sources {
            host: &self.host,
            settings: Some(&object("h", json!({"settings": self.own}), "")),
            rollouts: &self.rollouts,
            operation: self.operation.as_ref(),
            retried_at: None,
            now: Timestamp::UNIX_EPOCH,
            node: &self.node,
            current: Current {
                bios: Some(&bios),
                components: &Vec::from_iter(
                    ["bios", "bmc"].into_iter().zip(self.versions).map(component),
                ),
            },
            cloud: "c",
            version: Microversion(1, 112),
        })
    }

    /// Each piece of work, as whose it is, what it sends, and what is in its way.
    fn summary(&self) -> String {
        let agenda = self.agenda();
        let show = |work: &Work| {
            let changes = work
                .changes
                .iter()
                .map(|it| format!(" {}={}", it.field().split_once('.').unwrap().1, it.to));
            let obstacle = work
                .obstacle
                .clone()
                .err()
                .or(agenda.unfulfilled(work).filter(|_| !work.is_pending()));
            let whose = work.origin.as_ref().map_or("own", |it| &it.name);
            format!(
                "{whose}{}{}",
                String::from_iter(changes),
                obstacle.map(|it| format!(" !{}", it.reason())).unwrap_or_default()
            )
        };
        Vec::from_iter(agenda.works.iter().map(show)).join("; ")
    }

    fn decide<T>(&self, decide: impl FnOnce(&Inputs) -> T) -> T {
        let agenda = self.agenda();
        let work = &agenda.works[agenda.choose(self.operation.as_ref(), |_| true)];
        decide(&Inputs {
            in_status: self.operation.as_ref(),
            in_extra: self.operation.as_ref().map(Operation::for_extra).as_ref(),
            node: &self.node,
            history: &History::default(),
            consent: work.consent,
            retry: None,
            goal: work.goal(),
            fleet: Fleet { failures: work.obstacle.clone(), ..Fleet::IDLE },
            refusal: None,
            may_still_arrive: false,
            is_repeat: false,
            now: Timestamp::UNIX_EPOCH,
        })
    }

    /// Stores the next phase, and supposes that Ironic has carried out its request.
    #[track_caller]
    fn send(&mut self) -> Vec<String> {
        let Action::Store(Some(operation)) = self.decide(next) else {
            panic!("{:?}", self.decide(next))
        };
        let time: Timestamp = self.node.provision_updated_at.parse().unwrap();
        self.node.provision_updated_at = (time + jiff::SignedDuration::from_mins(1)).to_string();
        let sent = operation.values.keys().cloned().collect();
        self.operation = Some(Operation { request: Some(Request::Sent), ..operation });
        sent
    }

    fn copy(
        &self,
        node: &Node,
        earlier: Option<&Operation>,
        stored: Option<&Operation>,
        new: Option<&Operation>,
    ) -> Attempts {
        let (work, now) = (&self.agenda().works[1], Timestamp::UNIX_EPOCH);
        CopyToNode { work, namespace: "ns", node, earlier, stored, new, now }.attempts()
    }

    /// Asserts that the operation fails, and that nothing is sent after that.
    #[track_caller]
    fn assert_fails(&mut self, part: &str) {
        let Action::Store(Some(failed)) = self.decide(next) else {
            panic!("{:?}", self.decide(next))
        };
        assert_eq!((failed.phase, failed.cause), (Phase::Failed, Some(Cause::Values)));
        self.operation = Some(failed);
        let (sent, last) = self.decide(foresee);
        assert!(
            sent.is_empty() && matches!(&last, Action::Failed(why) if why.contains(part)),
            "{sent:?} {last:?}"
        );
    }
}

fn settings(priority: i64, settings: Value) -> Value {
    json!({"priority": priority, "settings": settings})
}

fn flash(names: &[&str]) -> Value {
    let component = |name| json!({"name": name, "version": "2", "url": "https://example.com/f"});
    json!({"components": Vec::from_iter(names.iter().map(component))})
}

#[test]
fn each_value_goes_to_whoever_wins_it() {
    let reporting = json!({"settings": {"A": 1}, "rollout": {"policy": "Report"}});
    for (own, profiles, expected) in [
        (json!({"A": 1}), vec![settings(0, json!({"A": 2, "B": 2}))], "own A=1; p0 B=2"),
        (
            json!({}),
            vec![settings(0, json!({"A": 1, "B": 1})), settings(1, json!({"A": 2}))],
            "own; p1 A=2; p0 B=1",
        ),
        (
            json!({"C": 1}),
            vec![settings(0, json!({"A": 1})), settings(0, json!({"A": 2}))],
            "own C=1 !Conflict; p0 A=1 !Conflict; p1 !Conflict",
        ),
        (
            json!({"A": 0}),
            vec![settings(0, json!({"A": 1})), settings(0, json!({"A": 2}))],
            "own; p0; p1",
        ),
        (json!({}), vec![reporting, settings(0, json!({"A": 1}))], "own; p1 A=1; p0 !Covered"),
        (json!({"C": 1}), vec![settings(0, json!({"A": 10, "B": 1}))], "own C=1; p0 B=1 !Invalid"),
        (json!({"A": 1}), vec![settings(0, json!({"A": 10, "B": 1}))], "own A=1; p0 B=1"),
        (json!({"A": 10}), vec![settings(0, json!({"A": 1}))], "own; p0 A=1 !Invalid"),
        (
            json!({}),
            vec![merged(flash(&["bios", "bmc"]), settings(0, json!({"A": 1, "New": 1})))],
            "own; p0 bmc=2 bios=2 A=1",
        ),
        (json!({}), vec![flash(&["nic:1"])], "own; p0 nic:1=2 !Unsupported"),
    ] {
        assert_eq!(Case::new(own.clone(), &profiles).summary(), expected, "{own} {profiles:?}");
    }
}

#[test]
fn each_component_is_read_back_before_the_next_and_may_reset_the_settings() {
    let mut case = Case::new(
        json!({"B": 0}),
        &[merged(flash(&["bios", "bmc"]), settings(0, json!({"A": 1})))],
    );
    assert_eq!(case.decide(foresee), (vec![Verb::Service; 3], Action::Done));
    assert_eq!(case.send(), ["component bmc"]);
    case.versions[1] = "2";
    assert_eq!(case.send(), ["component bios"]);
    (case.versions[0], case.bios[1]) = ("2", 5);
    assert_eq!(case.send(), ["A"]);
    case.bios[0] = 1;
    assert_eq!(case.decide(foresee), (vec![], Action::Done));
}

#[test]
fn files_that_undo_each_other_are_flashed_once() {
    let both = [vec![flash(&["bios", "bmc"])], vec![flash(&["bmc"]), flash(&["bios"])]];
    for profiles in both {
        let mut case = Case { versions: ["1", "2"], ..Case::new(json!({}), &profiles) };
        assert_eq!(case.send(), ["component bios"]);
        case.versions = ["2", "1"];
        case.assert_fails("that of another component changed");
    }
}

#[test]
fn profile_that_undoes_the_hosts_own_value_is_applied_once() {
    let mut case = Case::new(json!({"B": 0}), &[settings(0, json!({"A": 1}))]);
    case.send();
    case.bios = [1, 1, 0];
    case.assert_fails("undid another");
}

#[test]
fn failed_values_are_not_sent_again_under_another_profiles_name() {
    let mut case = Case::new(json!({}), &[settings(0, json!({"A": 1}))]);
    case.send();
    case.assert_fails("did not stick");
    case.rollouts =
        Case::new(json!({}), &[json!({}), settings(0, json!({"A": 1, "B": 1}))]).rollouts;
    assert!(matches!(case.decide(foresee), (sent, Action::Failed(_)) if sent.is_empty()));
}

#[test]
fn run_is_pending_only_until_its_node_records_it() {
    let recorded = |record: Value| json!({"extra": {"_openstack_sync_rollouts": {RUN: record}}});
    for (node, requests) in [
        (json!({}), &[Verb::Manage, Verb::Inspect, Verb::Provide][..]),
        (json!({"provision_state": "active"}), &[]),
        (recorded(json!({"succeededAt": "2027-01-01T00:00:00Z"})), &[]),
        (recorded(json!({"at": "2026-01-01T00:00:00Z"})), &[]),
        (recorded(json!("from a later release")), &[]),
    ] {
        assert_eq!(Case::with_run(node.clone()).decide(foresee).0, requests, "{node}");
    }
}

#[test]
fn run_that_is_deleted_while_it_runs_still_has_its_success_recorded() {
    let mut case = Case::with_run(json!({"provision_state": "manageable"}));
    case.send();
    case.node.extra =
        serde_json::from_str(&json!({"_openstack_sync_rollouts": {RUN: {}}}).to_string()).unwrap();
    case.node.inspection_finished_at = Some(case.node.provision_updated_at.clone());
    case.rollouts.clear();
    assert_eq!(case.decide(next), Action::RecordSuccess);
}

#[test]
fn attempt_stays_on_the_node_unless_a_profile_succeeded_or_a_run_was_never_sent() {
    let (run, profile) = (
        Case::with_run(json!({"provision_state": "manageable"})),
        Case::new(json!({}), &[settings(0, json!({"A": 1}))]),
    );
    for (mut case, stays_after_success) in [(run, true), (profile, false)] {
        let mut unmoved = case.node.clone();
        case.send();
        let begun = case.operation.clone().unwrap();
        let attempts = case.copy(&unmoved, None, Some(&begun), Some(&begun));
        [&mut unmoved, &mut case.node].into_iter().for_each(|node| put(&attempts, node));
        let failed = Operation { phase: Phase::Failed, cause: Some(Cause::Node), ..begun.clone() };
        let stays = |node, stored, new| {
            case.copy(node, Some(&begun), stored, new).of(begun.rollout.as_ref().unwrap()).is_some()
        };
        assert!(!stays(&unmoved, Some(&begun), None));
        assert_eq!(stays(&case.node, Some(&begun), None), stays_after_success);
        assert!(
            stays(&unmoved, Some(&failed), Some(&failed)) && stays(&case.node, Some(&failed), None)
        );
    }
}

#[test]
fn failure_outlives_its_operation_until_the_profile_drops_what_was_sent() {
    let bad = json!({"A": 1, "B": 1});
    let mut case = Case::new(json!({}), &[settings(0, bad.clone())]);
    case.send();
    case.assert_fails("did not stick");
    let failed = case.operation.take();
    put(&case.copy(&case.node, None, failed.as_ref(), failed.as_ref()), &mut case.node);
    let only = |profile: Value| Case::new(json!({}), &[profile]).rollouts;
    // In the middle of a renaming, `p0` still exists.
    let beside_it =
        Case::new(json!({}), &[json!({}), settings(0, bad.clone())]).rollouts.split_off(1);
    for (rollouts, own, has_failed) in [
        (only(settings(0, bad.clone())), json!({}), true),
        (only(settings(0, json!({"A": 1, "B": 1, "C": 1}))), json!({}), true),
        (only(settings(0, bad.clone())), json!({"A": 0, "B": 0}), true),
        (only(settings(0, json!({"A": 2, "B": 1}))), json!({}), false),
        (beside_it, json!({}), true),
    ] {
        (case.rollouts, case.own) = (rollouts, own);
        assert_eq!(case.agenda().works[1].has_failed, has_failed, "{}", case.summary());
    }
}

#[test]
fn interrupted_run_is_dated_as_failed_so_that_an_earlier_retry_does_not_repeat_it() {
    let mut case = Case::with_run(json!({"provision_state": "manageable"}));
    case.send();
    let begun = case.operation.clone().unwrap();
    put(&case.copy(&case.node, None, Some(&begun), Some(&begun)), &mut case.node);
    let [retried, ended] = [1, 2].map(|it| Timestamp::from_second(it).ok());
    let moved = Operation {
        phase: Phase::Failed,
        cause: Some(Cause::Moved),
        since: ended,
        ..begun.clone()
    };
    for new in [Some(&moved), None] {
        let attempts = case.copy(&case.node, Some(&begun), Some(&moved), new);
        assert!(attempts.of(begun.rollout.as_ref().unwrap()).unwrap().stands(retried));
    }
}

#[test]
fn attempt_under_way_is_no_failure_of_a_profile_that_asks_the_same() {
    let mut case = Case::new(json!({}), &[0, 0].map(|it| settings(it, json!({"A": 1}))));
    case.send();
    let begun = case.operation.clone().unwrap();
    put(&case.copy(&case.node, None, Some(&begun), Some(&begun)), &mut case.node);
    let failed = |case: &Case| case.agenda().works.iter().filter(|it| it.has_failed).count();
    assert_eq!(failed(&case), 0, "{}", case.summary());

    // An operation that was stopped before its request is about to take the attempt back.
    for cause in [Cause::Stopped, Cause::Moved] {
        let stopped = Operation { phase: Phase::Failed, cause: Some(cause), ..begun.clone() };
        case.operation = Some(stopped);
        assert_eq!(failed(&case), 0, "{cause:?}: {}", case.summary());
    }
    case.operation = None;
    assert_eq!(failed(&case), 2, "{}", case.summary());
}

#[test]
fn run_that_fails_before_its_attempt_is_recorded_gets_one_dated_at_the_failure() {
    let mut case = Case::with_run(json!({}));
    case.send();
    let [earlier, since, later] = [1, 2, 3].map(|it| Timestamp::from_second(it).ok());
    let begun = case.operation.clone().unwrap();
    assert!(!begun.sends_values());
    let failed = Operation { phase: Phase::Failed, cause: Some(Cause::Node), since, ..begun };
    let attempts = case.copy(&case.node, None, Some(&failed), Some(&failed));
    let attempt = attempts.of(failed.rollout.as_ref().unwrap()).unwrap();
    assert!(attempt.failed && attempt.stands(earlier) && !attempt.stands(later));
}

fn put(attempts: &Attempts, node: &mut Node) {
    let mut extra = node.extra.get();
    attempts.write(&mut extra);
    node.extra = serde_json::from_str(&json!(extra).to_string()).unwrap();
}
