//! A seeded property test: whatever the order of replies, restarts and people's changes, no request
//! is carried out twice, and none is sent without consent.
//!
//! The state machine keeps nothing in memory, so a restart is an action that is decided and then
//! not carried out, or carried out with its answer lost. A request may also arrive passes later.

use std::collections::HashSet;

use FirmwarePolicy::*;
use fastrand::Rng;
use jiff::Timestamp;
use openstack_sync_common::kinds::host::{FirmwarePolicy, Request, Values};
use serde_json::json;

use super::{Action, Goal, Inputs, Operation, Verb, next};
use crate::machines::gate::{Consent, Fleet};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::resources::testing::id;

const SEEDS: u64 = 3000;
const EVENTS: usize = 200;

struct World {
    rng: Rng,
    node: Node,
    seconds: i64,
    /// The value that the BIOS has, the one that is wanted, and the one that Ironic is applying.
    bios: u8,
    wanted: u8,
    applying: Option<u8>,
    consent: Consent,
    retry: Option<String>,
    /// Whether a person, and not a failed step, has put the node in maintenance.
    is_persons_maintenance: bool,
    /// Whether a person has moved the node since we took it from `available`, or were told to retry.
    is_persons_node: bool,
    /// With a number that tells each stored phase from every other.
    in_status: Option<(Operation, u32)>,
    backup: Option<(Operation, u32)>,
    in_extra: Option<Operation>,
    phases: u32,
    /// The stored phases whose request Ironic has accepted.
    accepted: HashSet<u32>,
    /// A request that got no answer and has yet to arrive, with its phase and its value.
    on_its_way: Option<(Verb, u32, u8)>,
    /// Whether the wanted value was sent since a person last gave a reason to try again.
    has_tried: bool,
    carried_out: HashSet<Verb>,
    trace: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let state = rng.choice(["available", "manageable", "active"]).unwrap();
        Self {
            rng,
            node: Node::example(json!({"provision_state": state})),
            seconds: 1_800_000_000,
            bios: 0,
            wanted: 1,
            applying: None,
            consent: Consent { policy: Always, is_paused: false },
            retry: None,
            is_persons_maintenance: false,
            is_persons_node: false,
            in_status: None,
            backup: None,
            in_extra: None,
            phases: 0,
            accepted: HashSet::new(),
            on_its_way: None,
            has_tried: false,
            carried_out: HashSet::new(),
            trace: vec![format!("seed {seed}: the node is {state}")],
        }
    }

    #[track_caller]
    fn check(&self, holds: bool, rule: &str) {
        assert!(holds, "{rule}\n{}", self.trace.join("\n"));
    }

    fn decide(&self, refusal: Option<&str>) -> Action {
        let digest = format!("{} {}", self.wanted, self.consent.policy);
        let (wanted, nothing) =
            (Values::from([("x".into(), self.wanted.to_string())]), Values::new());
        let pending = if self.bios == self.wanted { &nothing } else { &wanted };
        next(&Inputs {
            history: &History::default(),
            retry: self.retry.as_deref(),
            now: Timestamp::from_second(self.seconds).unwrap(),
            in_status: self.in_status.as_ref().map(|(operation, _)| operation),
            in_extra: self.in_extra.as_ref(),
            node: &self.node,
            consent: self.consent,
            goal: Goal::own(&digest, &wanted, pending),
            fleet: Fleet::IDLE,
            is_repeat: self.seconds % 2 == 0,
            refusal,
            may_still_arrive: self.on_its_way.is_some(),
        })
    }

    /// One pass. With `has_faults`, its write may be lost or refused.
    fn reconcile(&mut self, has_faults: bool) -> bool {
        self.seconds += self.rng.i64(0..8);
        let mut action = self.decide(None);
        if let Action::Send(verb) = action {
            self.check_consent(verb);
            if has_faults && self.rng.u8(..10) == 0 {
                action = self.decide(Some("refused"));
            }
        }
        if has_faults && self.rng.u8(..5) == 0 {
            return false;
        }
        if !matches!(action, Action::Done | Action::Blocked(_) | Action::Failed(_) | Action::Wait) {
            self.trace.push(format!("{action:?}"));
        }
        match action {
            Action::Store(operation) => {
                self.phases += 1;
                self.in_status = operation.map(|operation| (operation, self.phases));
            }
            Action::CopyToNode(operation) => {
                let is_idle = !self.node.is_moving() && self.node.reservation.is_none();
                self.check(is_idle, "Ironic refuses to patch a busy node");
                self.in_extra = operation;
            }
            Action::Send(verb) => {
                self.check(
                    self.on_its_way.is_none(),
                    "a request was sent beside an unanswered one",
                );
                if matches!(verb, Verb::Clean | Verb::Service) {
                    self.check(!self.has_tried, "the same value was applied twice");
                    self.has_tried = true;
                }
                self.in_status.as_mut().unwrap().0.request = Some(Request::Sent);
                self.is_persons_node &= verb != Verb::Manage || self.node.has_failed();
                self.on_its_way = Some((verb, self.in_status.as_ref().unwrap().1, self.wanted));
                if !has_faults || self.rng.bool() {
                    self.arrive();
                }
            }
            Action::EndMaintenance => {
                self.check(!self.is_persons_maintenance, "a person's maintenance was ended");
                self.node.maintenance = false;
            }
            Action::Wait => {}
            Action::RecordSuccess => self.check(false, "settings were taken for a run"),
            Action::Done | Action::LeftManageable | Action::Blocked(_) | Action::Failed(_) => {
                return true;
            }
        }
        false
    }

    /// The rules of the docs, stated here without the gate.
    fn check_consent(&self, verb: Verb) {
        let node = &self.node;
        let (state, policy) = match verb {
            Verb::Manage if node.has_failed() => ("clean failed", WhenManageable),
            Verb::Abort => ("service failed", Always),
            Verb::Manage => ("available", WhenIdle),
            Verb::Clean | Verb::Inspect => ("manageable", WhenManageable),
            Verb::Provide => ("manageable", WhenIdle),
            Verb::Service => ("active", Always),
        };
        self.check(self.consent.policy >= policy && !self.consent.is_paused, "no consent");
        self.check(node.provision_state == state && !node.is_moving(), "wrong state");
        self.check(!node.maintenance && !node.protected, "a person has the node");
        self.check(node.instance_uuid.is_none() || policy == Always, "an instance has the node");
        self.check(!node.has_failed() || self.retry.is_some(), "a node was recovered unasked");
        self.check(verb != Verb::Provide || !self.is_persons_node, "a person's node was provided");
        let stored = self.in_status.as_ref().map(|(operation, _)| operation.for_extra());
        let is_stored = stored.as_ref().is_some_and(|it| it.node == node.uuid);
        self.check(is_stored && stored == self.in_extra, "not stored for this node");
    }

    fn arrive(&mut self) {
        let Some((verb, phase, value)) = self.on_its_way.take() else { return };
        let is_first = self.accepted.insert(phase);
        self.check(is_first, "the request of one phase was carried out twice");
        self.carried_out.insert(verb);
        self.node.last_error = None;
        match verb {
            // It is so quick that the time may stay the same.
            Verb::Manage if !self.node.has_failed() && self.rng.bool() => {
                self.node.provision_state = "manageable".into()
            }
            Verb::Abort => self.move_to("active", None),
            Verb::Manage => self.move_to("manageable", None),
            Verb::Provide => self.move_to("cleaning", Some("available")),
            Verb::Clean | Verb::Inspect => self.move_to("cleaning", Some("manageable")),
            Verb::Service => self.move_to("servicing", Some("active")),
        }
        if matches!(verb, Verb::Clean | Verb::Service) {
            self.applying = Some(value);
        }
    }

    fn move_to(&mut self, state: &str, target: Option<&str>) {
        self.seconds += 1;
        self.node.provision_updated_at = Timestamp::from_second(self.seconds).unwrap().to_string();
        self.node.provision_state = state.into();
        self.node.target_provision_state = target.map(str::to_owned);
    }

    /// Ironic ends what it is doing: well, with a value that does not stick, or in failure.
    fn finish(&mut self) {
        let target = self.node.target_provision_state.clone();
        let Some(target) = target.filter(|_| self.node.is_moving()) else { return };
        let (outcome, value) = (self.rng.u8(..6), self.applying.take());
        match outcome {
            0 if target == "active" => self.move_to("service failed", Some(&target)),
            0 => self.move_to("clean failed", Some(&target)),
            _ => self.move_to(&target, None),
        }
        if outcome == 0 {
            (self.node.maintenance, self.node.fault) = (true, Some("clean failure".into()));
            self.node.last_error = Some("it broke".into());
            self.node.maintenance_reason.get_or_insert("it broke".into());
        }
        if outcome > 2 {
            self.bios = value.unwrap_or(self.bios);
        }
        self.trace.push(format!("Ironic: {}, BIOS {}", self.node.provision_state, self.bios));
    }

    fn interfere(&mut self) {
        let (on, choice) = (self.rng.u8(..3) == 0, self.rng.u8(..15));
        // A late request to a node that a person has moved is Ironic's to refuse, and one whose
        // record is lost with the status is not known to anyone.
        if matches!(choice, 6 | 8 | 13..) {
            self.arrive();
        }
        let what = match choice {
            0 | 1 => format!("maintenance {on}"),
            2 => format!("locked {on}"),
            3 => format!("protected {on}"),
            4 => format!("allocated {on}"),
            5 => format!("paused {on}"),
            6 => "status lost".into(),
            7 => "backup".into(),
            8 => "restore".into(),
            9 | 10 => "new value".into(),
            11 => "new policy".into(),
            12 => "retry".into(),
            13 => "node moved".into(),
            _ => "node enrolled again".into(),
        };
        match choice {
            0 | 1 => {
                (self.node.maintenance, self.is_persons_maintenance) = (on, on);
                self.node.maintenance_reason = on.then(|| "mine".into());
            }
            2 => self.node.reservation = on.then(String::new),
            3 => self.node.protected = on,
            4 => self.node.instance_uuid = on.then(String::new),
            5 => self.consent.is_paused = on,
            6 => self.in_status = None,
            7 => self.backup = self.in_status.clone(),
            8 => self.in_status = self.backup.clone(),
            9 | 10 => self.wanted = self.rng.u8(..3),
            11 => {
                let policies = [Report, WhenManageable, WhenIdle, Always, Always];
                self.consent.policy = self.rng.choice(policies).unwrap();
            }
            12 => (self.retry, self.is_persons_node) = (Some(self.trace.len().to_string()), false),
            _ if self.node.is_moving() => return,
            13 => {
                // A move between our request and our next look can be seen only in the history.
                let is_unseen = self.in_status.as_ref().is_some_and(|(it, _)| {
                    it.request == Some(Request::Sent) || it.retry != self.retry
                });
                self.is_persons_node |= !is_unseen;
                let state = self.rng.choice(["available", "manageable", "active"]).unwrap();
                self.move_to(state, None);
            }
            _ => {
                (self.node.uuid, self.in_extra) = (id(&self.seconds.to_string()), None);
                self.move_to("manageable", None);
            }
        }
        // A backup may be from before the move, or from before the last retry.
        self.is_persons_node &= ![6, 8].contains(&choice);
        // These are what the docs name as reasons to try again.
        self.has_tried &= choice < 9 && !([6, 8].contains(&choice) && self.retry.is_some());
        self.trace.push(format!("Person: {what}"));
    }
}

#[test]
fn no_request_is_carried_out_twice_and_none_is_sent_without_consent() {
    let mut carried_out = HashSet::new();
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        for _ in 0..EVENTS {
            match world.rng.u8(..10) {
                0 => world.interfere(),
                1 | 2 => world.finish(),
                3 => world.arrive(),
                _ => drop(world.reconcile(true)),
            }
        }

        // Left in peace, it comes to rest, and does not keep its slot.
        (world.node.reservation, world.node.instance_uuid) = (None, None);
        (world.node.protected, world.consent.is_paused) = (false, false);
        world.arrive();
        let comes_to_rest = (0..50).any(|_| {
            world.finish();
            world.reconcile(false)
        });
        let has_slot = world.in_status.as_ref().is_some_and(|(it, _)| it.is_under_way());
        world.check(comes_to_rest && !has_slot, "it does not end");
        carried_out.extend(world.carried_out);
    }
    assert_eq!(carried_out.len(), 5, "the simulation must reach every request");
}
