//! The enrolment against a model of Ironic, with restarts, failures and people.

use openstack_sync_common::kinds::node::{Enrolment, Level, NodeSpec, Phase, Step};
use proptest::collection::vec;
use proptest::proptest;
use serde_json::{Value, json};

use super::*;
use crate::kinds::testing::{merged, seeded, spec};
use crate::machines::gate::Obstacle;
use crate::machines::history::History;
use crate::machines::node::Node;

use Step::*;

struct World {
    spec: NodeSpec,
    status: Option<Enrolment>,
    node: Value,
    had_left_enroll: bool,
    clock: u32,
    retry: Option<String>,
    login: &'static str,
    host: Result<(), Obstacle>,
    /// The step that fails when Ironic next ends it.
    failing: Option<Step>,
    sent: Vec<Step>,
}

impl World {
    fn new(level: Level) -> Self {
        let spec = spec(json!({"nodeName": "n", "driver": "redfish", "enrollUntil": level}));
        let node = json!({"provision_state": "enroll", "provision_updated_at": null, "extra": {}});
        Self {
            spec,
            status: None,
            node,
            had_left_enroll: false,
            clock: 0,
            retry: None,
            login: "1",
            host: Ok(()),
            failing: None,
            sent: vec![],
        }
    }

    fn move_to(&mut self, state: &str, target: Option<&str>) {
        self.clock += 10;
        let now = jiff::Timestamp::from_second(self.clock.into()).unwrap();
        self.set(json!({"provision_state": state, "target_provision_state": target, "provision_updated_at": now}));
    }

    fn set(&mut self, fields: Value) {
        self.node = merged(self.node.take(), fields);
    }

    /// Ironic ends what it is doing.
    fn finish(&mut self) {
        let (step, good, bad) = match self.node["provision_state"].as_str().unwrap() {
            "verifying" => (Manage, "manageable", "enroll"),
            "inspecting" => (Inspect, "manageable", "inspect failed"),
            "cleaning" => (Provide, "available", "clean failed"),
            _ => return,
        };
        if self.failing == Some(step) {
            self.move_to(bad, (step != Manage).then_some(good));
            return self.set(json!({"last_error": "it broke"}));
        }
        self.move_to(good, None);
        if step == Inspect {
            self.node["inspection_finished_at"] = self.node["provision_updated_at"].clone();
        }
    }

    /// One pass. With `is_killed`, a request's answer is not stored.
    fn pass(&mut self, is_killed: bool) -> Action {
        let action = next(&Inputs {
            spec: &self.spec,
            stored: self.status.as_ref(),
            node: &Node::example(self.node.clone()),
            had_left_enroll: self.had_left_enroll,
            history: &History::default(),
            retry: self.retry.as_deref(),
            login: Some(self.login),
            is_applied: true,
            obstacle: Ok(()),
            host: self.host.clone(),
            slot: Ok(()),
            refusal: None,
            may_still_arrive: false,
        });
        match &action {
            Action::Store(new) => self.status = Some(new.clone()),
            Action::CopyToNode(copy) => self.node["extra"][ENROLMENT_KEY] = json!(copy),
            Action::Send(step) => {
                self.status.as_mut().unwrap().phase =
                    if is_killed { Phase::Sent } else { Phase::Accepted };
                self.sent.push(*step);
                match (step, self.node["provision_state"].as_str().unwrap()) {
                    (Manage, "enroll") => self.move_to("verifying", Some("manageable")),
                    (Manage, "inspect failed" | "clean failed") => self.move_to("manageable", None),
                    (Inspect, "manageable") => self.move_to("inspecting", Some("manageable")),
                    (Provide, "manageable") => self.move_to("cleaning", Some("available")),
                    other => panic!("Ironic would refuse {other:?}"),
                }
            }
            _ => {}
        }
        action
    }

    /// Runs until nothing more happens. Returns how that ended, and the requests since the last call.
    fn run(&mut self) -> (&'static str, Vec<Step>) {
        for _ in 0..100 {
            let end = match self.pass(false) {
                Action::Done => "done",
                Action::Stay => "stays",
                Action::Failed(_) => "failed",
                Action::Blocked(_) => "blocked",
                _ => {
                    self.finish();
                    continue;
                }
            };
            return (end, std::mem::take(&mut self.sent));
        }
        panic!("it never rests: {:?}", self.status)
    }
}

#[test]
fn each_level_takes_its_steps_and_a_higher_one_goes_on_from_there() {
    let mut world = World::new(Level::Enrolled);
    assert_eq!(world.run(), ("done", vec![]));
    for step in Step::ALL {
        world.spec.enroll_until = Some(step.reaches());
        assert_eq!(world.run(), ("done", vec![step]));
    }
    assert_eq!(world.node["extra"][ENROLMENT_KEY], Value::Null);
    world.move_to("manageable", None);
    assert_eq!(world.run(), ("done", vec![]));
}

#[test]
fn node_that_someone_else_has_moved_stays_whatever_is_asked() {
    let mut found = World::new(Level::Available);
    found.move_to("manageable", None);
    let mut moved = World::new(Level::Manageable);
    moved.run();
    moved.move_to("manageable", None);
    for mut world in [found, moved] {
        (world.spec.enroll_until, world.retry) = (Some(Level::Available), Some("1".into()));
        assert_eq!(world.run(), ("stays", vec![]));
    }
}

#[test]
fn failure_is_tried_again_once_for_each_change_that_could_mend_it() {
    for (failing, recovery, is_mended_by_login) in
        [(Manage, &[][..], true), (Inspect, &[Manage], false), (Provide, &[Manage], false)]
    {
        let (mut world, again) = (World::new(Level::Available), [recovery, &[failing]].concat());
        world.failing = Some(failing);
        assert_eq!(world.run().0, "failed");
        assert_eq!(world.status.as_ref().unwrap().error.as_deref(), Some("it broke"));
        world.spec.description = Some("no matter".into());
        assert_eq!(world.run(), ("failed", vec![]));
        world.login = "2";
        assert_eq!(
            world.run(),
            ("failed", if is_mended_by_login { again.clone() } else { vec![] })
        );
        world.retry = Some("1".into());
        assert_eq!(world.run(), ("failed", again));
        world.status = None;
        assert_eq!(world.run(), ("failed", vec![]));
        (world.login, world.spec.conductor_group) = ("3", Some("other".into()));
        assert_eq!(world.run(), ("failed", vec![]));
        (world.failing, world.retry) = (None, Some("2".into()));
        assert_eq!(world.run().0, "done");
    }
}

#[test]
fn retry_from_before_a_failure_repeats_nothing_and_a_later_one_recovers_a_lowered_node() {
    let mut world = World::new(Level::Available);
    while world.pass(false) != Action::Send(Provide) {
        world.finish();
    }
    (world.failing, world.retry) = (Some(Provide), Some("impatient".into()));
    assert_eq!(world.run(), ("failed", Step::ALL.into()));
    world.spec.enroll_until = Some(Level::Inspected);
    assert_eq!(world.run(), ("failed", vec![]));
    world.retry = Some("later".into());
    assert_eq!(world.run(), ("done", vec![Manage]));
}

#[test]
fn node_that_replaces_one_that_had_left_enroll_waits_for_retry() {
    let mut world = World::new(Level::Available);
    world.had_left_enroll = true;
    assert_eq!(world.run(), ("failed", vec![]));
    world.retry = Some("1".into());
    assert_eq!(world.run(), ("done", Step::ALL.into()));
}

#[test]
fn node_that_has_lived_since_an_inspection_that_nobody_watched_stays() {
    let mut world = World::new(Level::Available);
    while world.pass(false) != Action::Send(Inspect) {
        world.finish();
    }
    world.finish();
    world.move_to("manageable", None);
    assert_eq!(world.run(), ("stays", vec![Manage, Inspect]));
}

#[test]
fn maintenance_and_a_host_that_is_not_ready_hold_the_node_and_free_it_for_the_host() {
    let mut world = World::new(Level::Available);
    world.set(json!({"maintenance": true}));
    assert_eq!(world.run(), ("blocked", vec![]));
    world.set(json!({"maintenance": false}));
    world.host = Err(Obstacle::HostNotReady("none".into()));
    assert_eq!(world.run(), ("blocked", vec![Manage, Inspect]));
    assert_eq!(check_not_enrolling(&Node::example(world.node.clone())), Ok(()));
    world.host = Ok(());
    assert_eq!(world.run(), ("done", vec![Provide]));
}

#[test]
fn status_from_a_backup_does_not_go_on_with_a_node_that_has_lived_since() {
    let mut world = World::new(Level::Available);
    while world.pass(false) != Action::Send(Manage) {}
    let backup = world.status.clone();
    world.run();
    world.move_to("manageable", None);
    world.status = backup;
    assert_eq!(world.run().1, []);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_request_is_sent_twice_or_after_a_person_or_a_lost_status(events in vec(0..40_usize, 60)) {
        let (mut world, mut allowed) = (World::new(Level::Available), Step::ALL.len());
        for event in events {
            let is_seen_at_rest = world.status.as_ref().is_some_and(|it| !it.is_sent());
            match event {
                0 if !world.sent.is_empty() => (world.status, allowed) = (None, allowed.min(world.sent.len())),
                // Until we have seen our own step end, Ironic's records do not tell this from it.
                1 if world.node["provision_state"] == "manageable" && is_seen_at_rest => {
                    world.move_to("manageable", None);
                    allowed = allowed.min(world.sent.len());
                }
                2 => world.failing = Some(Step::ALL[world.sent.len() % 3]),
                3..12 => world.finish(),
                _ => drop(world.pass(event % 2 == 0)),
            }
            assert!(Step::ALL.starts_with(&world.sent) && world.sent.len() <= allowed, "{:?}", world.sent);
        }
        assert!(world.run().1.len() <= allowed);
    }
}
