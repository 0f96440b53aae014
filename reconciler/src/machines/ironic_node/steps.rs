//! Taking the next action of a node's enrolment, and keeping its status in step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::kinds::node::{Enrolment, Level, NodeSpec, Phase, Step};
use openstack_sync_common::model::{PendingWrite, Reason};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::{Id, Listed};
use parking_lot::Mutex;
use prometheus::IntCounterVec;
use serde_json::json;

use super::facts::same_bmc;
use super::hosts::Hosts;
use super::messages;
use super::resource::WholeNode;
use super::status::{describe, slot_of, stored};
use crate::machines::enrolment::{self, Action, ENROLMENT_KEY, HOST_MOVES_KEY, Inputs};
use crate::machines::gate::{Obstacle, stall_for};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::slots::{Slot, Slots};
use crate::machines::{polling, sender};
use crate::resources::{Cloud, Resource, extra};
use crate::runtime::{Abort, Pass, Problem, Progress, Retry, Store, Wait};

pub struct Steps {
    pub hosts: Arc<Hosts>,
    slots: Arc<Mutex<Slots>>,
    counter: IntCounterVec,
}

/// What is kept in memory for one node's steps between passes.
#[derive(Default)]
pub struct StepsState {
    slot: Option<Arc<Slot>>,
    sent_at: Option<Instant>,
}

/// How far the spec has been applied to the node in this pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applied {
    No,
    /// All but what the node's state forbids.
    Partly,
    Whole,
}

impl Steps {
    pub fn new(
        nodes: &Arc<Store<NodeSpec>>,
        hosts: Arc<Hosts>,
        limit: usize,
        registry: &Registry,
    ) -> Self {
        let slots = Slots::follow(nodes, limit, slot_of);
        let help = "Steps on the way to enrollUntil, by how far they came.";
        let counter = registry.counter("enroll_steps_total", help, &["step", "result"]);
        for step in Step::ALL {
            for result in ["started", "finished", "failed"] {
                counter.with_label_values(&[step.to_string().as_str(), result]);
            }
        }
        Self { hosts, slots, counter }
    }

    /// It is done, with notes for the status, when nothing is under way or left to do.
    pub async fn advance(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut StepsState,
        (spec, applied): (&NodeSpec, Applied),
        (mut whole, cloud): (Arc<WholeNode>, &Cloud),
    ) -> Result<Progress<Vec<String>>, Abort> {
        let stored = stored(&pass.object).filter(|it| it.node == whole.id().as_str());
        pass.status.enrollment.clone_from(&stored);
        let mut job = Job {
            steps: self,
            pass,
            state,
            spec,
            applied,
            stored,
            history: History::default(),
            cloud,
        };
        let mut action = job.decide(&whole, None);
        // Only the history shows whether our own failure has caused a maintenance.
        let needs_history =
            matches!(action, Action::Blocked(Obstacle::Maintenance)) && whole.node.has_failed();
        // Nothing is stored or sent on the evidence of a cache.
        if needs_history
            || !matches!(
                action,
                Action::Done | Action::Stay | Action::Failed(_) | Action::Blocked(_)
            )
        {
            action = job.act(&mut whole).await?;
        }
        job.report(action, &whole.node)
    }
}

struct Job<'a, 'p> {
    steps: &'a Steps,
    pass: &'a mut Pass<'p, NodeSpec>,
    state: &'a mut StepsState,
    spec: &'a NodeSpec,
    applied: Applied,
    stored: Option<Enrolment>,
    history: History,
    cloud: &'a Cloud,
}

impl Job<'_, '_> {
    /// An enrolment that is to be stored with a step is granted its slot at once, under the lock of the check.
    fn decide(&mut self, whole: &WholeNode, refusal: Option<&str>) -> Action {
        let (Self { steps, pass, spec, stored, .. }, node) = (&*self, &whole.node);
        let reached = stored.as_ref().map_or_else(|| enrolment::reached(node), |it| it.reached);
        let next_step = enrolment::steps(spec, reached).next();
        let (mut obstacle, mut host) = (Ok(()), Ok(()));
        if next_step.is_some() {
            steps.hosts.watch(pass, node);
            obstacle = same_bmc(spec, Some(whole), self.cloud)
                .map_or(Ok(()), |(_, title)| Err(Obstacle::SameBmc(title)));
        }
        if next_step == Some(Step::Provide) && spec.wait_for_host == Some(true) {
            host = steps.hosts.check_ready(pass, node);
        }
        let slot = Slot::new(&pass.object, self.cloud.service.cloud.as_str(), node.id());
        let mut slots = steps.slots.lock();
        let action = enrolment::next(&Inputs {
            spec,
            stored: stored.as_ref(),
            node,
            had_left_enroll: pass.status.reached > Some(Level::Enrolled),
            history: &self.history,
            retry: pass.object.annotations.retry.as_deref(),
            login: pass
                .status
                .login
                .as_ref()
                .and_then(|it| it.secret_versions.values().next())
                .map(String::as_str),
            is_applied: self.applied != Applied::No,
            obstacle: if self.applied == Applied::Whole {
                obstacle
            } else {
                Err(Obstacle::NotSynced)
            },
            host,
            slot: slots.check(&slot, Timestamp::now()),
            refusal,
            may_still_arrive: pass.writes.still_expected() == Some(PendingWrite::StateChange),
        });
        self.state.slot =
            matches!(&action, Action::Store(it) if it.is_under_way()).then(|| slots.grant(slot));
        action
    }

    /// Decides again from fresh reads, and sends what is to be sent.
    async fn act(&mut self, whole: &mut Arc<WholeNode>) -> Result<Action, Abort> {
        let _lock = self.cloud.lock_id::<WholeNode>(whole.id()).await;
        loop {
            let cloud = &self.cloud.reserve::<WholeNode>().await;
            let fresh = reread(whole.id(), cloud)
                .await?
                .filter(|it| it.mark() == whole.mark())
                .ok_or(Abort::Stale)?;
            *whole = fresh;
            let node = &whole.node;
            if self.stored.as_ref().is_some_and(|it| it.is_sent() || node.has_failed())
                && !node.is_moving()
            {
                self.history = History::read(node.id(), &cloud.service).await?;
            }
            let action = self.decide(whole, None);
            let sent = match &action {
                Action::CopyToNode(copy) => {
                    let after = copy_to_node(copy.as_ref(), whole, cloud).await?;
                    if enrolment::from_extra(&after.node) != *copy {
                        return Err(Abort::Stale);
                    }
                    self.steps.hosts.wake(node);
                    continue;
                }
                Action::EndMaintenance => sender::end_maintenance(node, cloud).await,
                Action::Send(step) => sender::send_step(*step, node, cloud).await,
                _ => Ok(()),
            };
            return match sent {
                Ok(()) => Ok(action),
                Err(error) if sender::is_refusal(&error) => {
                    Ok(self.decide(whole, Some(&error.message)))
                }
                // The node's position will show whether the request arrived.
                Err(error) => Err(error.into()),
            };
        }
    }

    fn report(self, action: Action, node: &Node) -> Result<Progress<Vec<String>>, Abort> {
        let Self { steps, pass, state, spec, stored, .. } = self;
        describe(pass, node);
        if !matches!(action, Action::Wait | Action::Blocked(_)) {
            pass.writes.forget_state_change();
        }
        if !matches!(action, Action::Blocked(Obstacle::HostAtWork | Obstacle::HostNotReady(_))) {
            steps.hosts.stop_watching(node);
        }
        let count = |step: Step, result| {
            steps.counter.with_label_values(&[step.to_string().as_str(), result]).inc()
        };
        let (resync, at_once) = (pass.runtime.config.resync, Retry::After(Duration::ZERO));
        let poll = polling::next(state.sent_at, resync);
        let retry = match action {
            Action::Done => return Ok(Progress::Done(Vec::new())),
            Action::Stay => return Ok(Progress::Done(vec![messages::stays(node, spec.level())])),
            Action::Failed(enrolment) => {
                return Err(Problem::new(Reason::EnrollFailed, messages::failed(&enrolment, node))
                    .retry(Retry::AtResync)
                    .into());
            }
            Action::Blocked(obstacle) => {
                let retry = match obstacle {
                    Obstacle::NoSlot { .. } => Retry::WhenSiblingChanges,
                    _ if stored.is_some_and(|it| it.is_sent()) => poll,
                    Obstacle::Locked | Obstacle::Busy(_) => Retry::Backoff,
                    _ => Retry::AtResync,
                };
                return Ok(Progress::Waiting(
                    Wait::new(Reason::Enrolling, messages::blocked(&obstacle, spec.level()), retry)
                        .stall(stall_for(obstacle.reason())),
                ));
            }
            Action::Wait => poll,
            Action::CopyToNode(_) => at_once,
            Action::EndMaintenance => {
                pass.report_change(
                    "MaintenanceEnded",
                    format!(
                        "ended the maintenance that a failed step caused on node {}",
                        node.id()
                    ),
                );
                at_once
            }
            Action::Send(step) => {
                pass.status.enrollment.iter_mut().for_each(|it| it.phase = Phase::Accepted);
                pass.report_change(
                    "NodeStateRequested",
                    format!("asked Ironic to {step} node {}", node.id()),
                );
                count(step, "started");
                state.sent_at = Some(Instant::now());
                polling::next(state.sent_at, resync)
            }
            // The next pass acts on it, and only if it has reached the API server.
            Action::Store(new) => {
                if let Some(old) = stored.filter(|it| it.is_under_way() && !new.is_under_way()) {
                    // The step may have changed the node's ports.
                    pass.store.touch(&pass.object.key());
                    match new.phase {
                        Phase::Failed if new.error != old.error || old.is_sent() => {
                            count(enrolment::request(&old), "failed")
                        }
                        Phase::Resting if new.position != old.position => {
                            count(enrolment::request(&old), "finished")
                        }
                        _ => {}
                    }
                }
                pass.status.enrollment = Some(new);
                at_once
            }
        };
        let message = messages::progress(pass.status.enrollment.as_ref(), node);
        Ok(Progress::Waiting(Wait::new(Reason::Enrolling, message, retry)))
    }
}

/// `None` if the node is gone.
pub async fn reread(id: &Id, cloud: &Cloud) -> Result<Option<Arc<WholeNode>>, Abort> {
    Ok(cloud.cache_as_it_is::<WholeNode>().read(&cloud.service, id, Instant::now()).await?)
}

/// A note of the host's moves is removed once the copy has a later position than the one they began at.
async fn copy_to_node(
    copy: Option<&Enrolment>,
    whole: &WholeNode,
    cloud: &Cloud,
) -> Result<Arc<WholeNode>, Abort> {
    let old = whole.node.extra.get();
    let mut new = old.clone();
    new.remove(ENROLMENT_KEY);
    if copy
        .is_none_or(|it| old.get(HOST_MOVES_KEY).is_some_and(|moves| moves["from"] != *it.position))
    {
        new.remove(HOST_MOVES_KEY);
    }
    new.extend(copy.map(|it| (ENROLMENT_KEY.to_owned(), json!(it))));
    Ok(cloud.update(whole, extra::patch(&old, &new).into()).await?)
}
