//! The next action of an enrolment.

use jiff::Timestamp;
use openstack_sync_common::base::digest;
use openstack_sync_common::kinds::node::{Enrolment, Level, NodeSpec, Phase, Step};
use serde_json::json;

use super::record::{Position, for_extra, from_extra, is_where_it_was_left, is_with_host, reached};
use crate::machines::gate::{self, Obstacle};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::operation::{OPERATION_KEY, explain};

const STATUS_LOST: &str = "the status was lost before the node got there, and an old manifest must not reboot or erase a machine";
const REPLACED: &str = "this object's earlier node had left enroll, so the machine may be in use";
const FAILED_EARLIER: &str =
    "an earlier attempt failed, or its outcome is not known; see the node's history";

#[derive(Clone)]
pub struct Inputs<'a> {
    pub spec: &'a NodeSpec,
    /// What the API server has in the status, if that is about this node.
    pub stored: Option<&'a Enrolment>,
    pub node: &'a Node,
    /// Whether the object's status shows a node that has left `enroll`.
    pub had_left_enroll: bool,
    pub history: &'a History,
    /// A digest of the annotation `retry`.
    pub retry: Option<&'a str>,
    /// The version of the Secret whose login the node has.
    pub login: Option<&'a str>,
    /// Whether the spec has been applied to the node in this pass, as far as the node's state allows.
    pub is_applied: bool,
    /// What keeps the node from its next step, though not from a recovery.
    pub obstacle: Result<(), Obstacle>,
    /// Whether its host is ready, if that is waited for.
    pub host: Result<(), Obstacle>,
    pub slot: Result<(), Obstacle>,
    /// Why Ironic has just refused the request.
    pub refusal: Option<&'a str>,
    /// Whether the last request got no answer, and may still reach Ironic.
    pub may_still_arrive: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// The node has come as far as it is to.
    Done,
    /// It has not, and stays where someone else has put it.
    Stay,
    Failed(Enrolment),
    /// Ironic is at work.
    Wait,
    Blocked(Obstacle),
    Store(Enrolment),
    CopyToNode(Option<Enrolment>),
    EndMaintenance,
    Send(Step),
}

/// The steps that lead from `reached` to the spec's level.
pub fn steps(spec: &NodeSpec, reached: Level) -> impl Iterator<Item = Step> {
    let is_skipped = |step| step == Step::Inspect && spec.skips_inspection();
    Step::ALL.into_iter().filter(move |step| {
        step.reaches() > reached && step.reaches() <= spec.level() && !is_skipped(*step)
    })
}

/// What an enrolment that is under way asks Ironic for. A failed node is recovered by `manage`.
pub fn request(enrolment: &Enrolment) -> Step {
    enrolment.step.filter(|_| !enrolment.is_recovery()).unwrap_or(Step::Manage)
}

/// As [`next`], but without keeping the node's copy up to date.
pub fn decide(inputs: &Inputs) -> Action {
    let in_extra = from_extra(inputs.node);
    // Only a status out of a backup is behind the node's copy, which is written before each request.
    let is_outdated = |it: &Enrolment| match &in_extra {
        _ if it.is_sent() => in_extra != Some(for_extra(it)),
        Some(copy) => {
            copy.phase == Phase::Failed
                && copy.position != it.position
                && copy.position == Position::of(inputs.node).to_string()
        }
        None => false,
    };
    match (inputs.stored, &in_extra) {
        (Some(stored), _) if !is_outdated(stored) => inputs.go_on(stored),
        (_, Some(record)) => inputs.restore(record),
        (Some(stored), None) => inputs.restore(&for_extra(stored)),
        (None, None) => inputs.begin(),
    }
}

pub fn next(inputs: &Inputs) -> Action {
    let (action, in_extra) = (decide(inputs), from_extra(inputs.node));
    let copy = match (&action, inputs.stored) {
        (Action::Store(_) | Action::Wait, _) | (_, None) => return action,
        (Action::Stay, _) => None,
        (Action::Done, Some(stored)) if stored.reached == Level::Available => None,
        (_, Some(stored)) => Some(for_extra(stored)),
    };
    match gate::check_idle(inputs.node) {
        _ if copy == in_extra => action,
        Ok(()) => Action::CopyToNode(copy),
        // A host waits for as long as the node's copy shows a step.
        Err(Obstacle::Locked) => Action::Wait,
        Err(_) => action,
    }
}

impl Inputs<'_> {
    fn begin(&self) -> Action {
        let Some(step) = steps(self.spec, reached(self.node)).next() else { return Action::Done };
        match &*self.node.provision_state {
            // Someone has deleted the node, and it has been created again.
            "enroll" if self.had_left_enroll => {
                Action::Store(self.until_retry(self.resting(Level::Enrolled), step, REPLACED))
            }
            "enroll" => self.start(&self.resting(Level::Enrolled)),
            _ => Action::Stay,
        }
    }

    /// What was not finished goes on only when a person asks for it again.
    fn restore(&self, record: &Enrolment) -> Action {
        let (node, now) = (self.node, reached(self.node));
        Action::Store(match record.step {
            _ if record.is_under_way() && gate::check_idle(node).is_err() => return Action::Wait,
            Some(step) if record.phase == Phase::Failed => {
                self.until_retry(record.clone(), step, FAILED_EARLIER)
            }
            // Someone may have moved it since, so only `enroll` and a failure are places to go on from.
            Some(step) if node.has_failed() || now == Level::Enrolled => {
                self.until_retry(self.resting(record.reached), step, FAILED_EARLIER)
            }
            Some(_) if now == Level::Available => self.resting(now),
            _ => {
                let here = if record.is_under_way() { self.resting(now) } else { record.clone() };
                match steps(self.spec, here.reached).next() {
                    Some(step) => self.until_retry(here, step, STATUS_LOST),
                    None => here,
                }
            }
        })
    }

    fn go_on(&self, stored: &Enrolment) -> Action {
        let is_in_place = is_where_it_was_left(stored, self.node);
        let has_moved = stored.position != Position::of(self.node).to_string();
        match stored.phase {
            Phase::Accepted => self.after_request(stored),
            Phase::Sent if has_moved => self.after_request(stored),
            Phase::Sent if self.may_still_arrive => Action::Wait,
            Phase::Sent => Action::Store(Enrolment { phase: Phase::Pending, ..stored.clone() }),
            Phase::Pending if has_moved => Action::Store(dropped(stored)),
            Phase::Pending => self.before_request(stored),
            Phase::Resting if steps(self.spec, stored.reached).next().is_none() => Action::Done,
            Phase::Resting if is_in_place => self.start(stored),
            Phase::Failed if is_in_place => self.after_failure(stored),
            _ if is_with_host(stored, self.node) => Action::Blocked(Obstacle::HostAtWork),
            _ if steps(self.spec, reached(self.node)).next().is_none() => Action::Done,
            _ => Action::Stay,
        }
    }

    fn start(&self, resting: &Enrolment) -> Action {
        let Some(step) = steps(self.spec, resting.reached).next() else { return Action::Done };
        let pending = self.pending(resting.reached, step);
        self.check(&pending)
            .and(self.slot.clone())
            .map_or_else(Action::Blocked, |()| Action::Store(pending))
    }

    fn before_request(&self, stored: &Enrolment) -> Action {
        if let Some(why) = self.refusal {
            return Action::Store(self.failure(stored, why));
        }
        let next = steps(self.spec, stored.reached).next();
        let step = stored.step.filter(|it| Some(*it) == next || stored.is_recovery());
        match (step, self.check(stored)) {
            (Some(_), Err(Obstacle::Locked)) => Action::Wait,
            (None, _) | (_, Err(_)) => Action::Store(dropped(stored)),
            _ if stored.is_recovery() && self.node.maintenance => Action::EndMaintenance,
            _ if stored.is_recovery() => Action::Send(Step::Manage),
            (Some(step), _) if *stored == self.pending(stored.reached, step) => Action::Send(step),
            (Some(step), _) => Action::Store(self.pending(stored.reached, step)),
        }
    }

    fn after_request(&self, stored: &Enrolment) -> Action {
        let (node, step) = (self.node, request(stored));
        let (state, before) = (&*node.provision_state, Position::read(&stored.position));
        let is_ours = match step {
            Step::Manage => ["enroll", "verifying", "manageable"].contains(&state),
            Step::Inspect => state.starts_with("inspect") || state == "manageable",
            Step::Provide => {
                reached(node) == Level::Available
                    || node.target_provision_state.as_deref().is_none_or(|it| it == "available")
            }
        };
        let has_worked = match step {
            Step::Manage => state == "manageable",
            Step::Inspect => {
                state == "manageable" && Position::of(node).inspected_at != before.inspected_at
            }
            Step::Provide => reached(node) == Level::Available,
        };
        Action::Store(match gate::check_idle(node) {
            _ if !is_ours || has_worked && self.has_moved_after(step, before) => dropped(stored),
            // It may be deployed the moment that it is available.
            _ if has_worked && step == Step::Provide => self.resting(Level::Available),
            Err(_) if node.maintenance && node.is_moving() => {
                return Action::Blocked(Obstacle::Maintenance);
            }
            Err(_) => return Action::Wait,
            Ok(()) if has_worked => self.resting(stored.reached.max(step.reaches())),
            Ok(()) => {
                let said =
                    self.history.any_error_since(before.since).or(node.last_error.as_deref());
                let failure = self
                    .failure(stored, &said.map_or_else(|| "Ironic gave no reason".into(), explain));
                // If it is manageable, someone has recovered it, and so it counts as moved.
                let position = if state == "manageable" { before } else { Position::of(node) };
                Enrolment { position: position.to_string(), ..failure }
            }
        })
    }

    /// Whether the node has been through more than our step, while nobody looked.
    fn has_moved_after(&self, step: Step, before: Position) -> bool {
        let (now, time) = (Position::of(self.node), |text: &str| text.parse::<Timestamp>().ok());
        match step {
            Step::Manage => {
                now.inspected_at != before.inspected_at || self.history.runs_since(before.since) > 0
            }
            // Ironic sets both times when an inspection ends.
            Step::Inspect => time(now.since)
                .zip(time(now.inspected_at))
                .is_none_or(|(moved, inspected)| moved.duration_since(inspected).as_secs() > 1),
            Step::Provide => false,
        }
    }

    fn after_failure(&self, stored: &Enrolment) -> Action {
        // A failed node can be recovered even if its step is no longer asked for.
        let failed_step = stored.step.filter(|_| self.node.has_failed());
        let Some(step) = steps(self.spec, stored.reached).next().or(failed_step) else {
            return Action::Done;
        };
        let is_retry = self.retry.is_some() && self.retry != stored.retry.as_deref();
        let is_changed = !stored.goal.is_empty() && stored.goal != self.goal(step);
        if !self.is_applied || !is_retry && !is_changed {
            return Action::Failed(stored.clone());
        }
        if !self.node.has_failed() {
            return self.start(stored);
        }
        // It keeps the old goal and `retry`, so that a recovery that is dropped begins again.
        let recovery = Enrolment { phase: Phase::Pending, step: Some(step), ..stored.clone() };
        self.check(&recovery)
            .and(self.slot.clone())
            .map_or_else(Action::Blocked, |()| Action::Store(recovery))
    }

    /// Whether the request of `pending` may be sent now.
    fn check(&self, pending: &Enrolment) -> Result<(), Obstacle> {
        let (node, is_recovery) = (self.node, pending.is_recovery());
        if node.extra.mentions(OPERATION_KEY) && node.extra.get().contains_key(OPERATION_KEY) {
            return Err(Obstacle::HostAtWork);
        }
        let is_ours = is_recovery && self.history.is_maintenance_from_failed_step(node);
        gate::check_free(
            &Node { maintenance: node.maintenance && !is_ours, ..node.clone() },
            &node.provision_state,
        )?;
        match request(pending) {
            _ if !self.is_applied => Err(Obstacle::NotSynced),
            _ if is_recovery => Ok(()),
            Step::Provide => self.obstacle.clone().and(self.host.clone()),
            _ => self.obstacle.clone(),
        }
    }

    fn resting(&self, reached: Level) -> Enrolment {
        let (node, position) = (self.node.uuid.to_string(), Position::of(self.node).to_string());
        Enrolment {
            node,
            reached,
            position,
            phase: Phase::Resting,
            step: None,
            error: None,
            goal: String::new(),
            retry: None,
        }
    }

    fn pending(&self, reached: Level, step: Step) -> Enrolment {
        let (goal, retry) = (self.goal(step), self.retry.map(str::to_owned));
        Enrolment { phase: Phase::Pending, step: Some(step), goal, retry, ..self.resting(reached) }
    }

    /// A `retry` from before the failure is used up, and so is the change that began a recovery.
    fn failure(&self, stored: &Enrolment, why: &str) -> Enrolment {
        match stored.step.filter(|_| stored.is_recovery()) {
            Some(step) => self.until_retry(stored.clone(), step, why),
            None => {
                let (error, retry) = (Some(why.into()), self.retry.map(str::to_owned));
                Enrolment { phase: Phase::Failed, error, retry, ..stored.clone() }
            }
        }
    }

    /// A failure that no change of the spec or the Secret ends.
    fn until_retry(&self, from: Enrolment, step: Step, why: &str) -> Enrolment {
        let (error, retry) = (Some(why.into()), self.retry.map(str::to_owned));
        Enrolment {
            phase: Phase::Failed,
            step: Some(step),
            error,
            goal: String::new(),
            retry,
            ..from
        }
    }

    /// What a step asks for. A new password is no consent to reboot a machine, and no edit is consent to
    /// erase its disks a second time.
    fn goal(&self, step: Step) -> String {
        let NodeSpec { driver, bmc, interfaces, driver_info, ports, conductor_group, .. } =
            self.spec;
        let node = json!([driver, bmc, interfaces, driver_info, ports, conductor_group]);
        match step {
            Step::Manage => digest(&json!([node, self.login]).to_string()),
            Step::Inspect => digest(&node.to_string()),
            Step::Provide => String::new(),
        }
    }
}

/// The enrolment as it was before its step. It keeps its position, so a move since then shows.
fn dropped(stored: &Enrolment) -> Enrolment {
    match stored.error {
        Some(_) => Enrolment { phase: Phase::Failed, ..stored.clone() },
        None => Enrolment {
            phase: Phase::Resting,
            step: None,
            goal: String::new(),
            retry: None,
            ..stored.clone()
        },
    }
}
