//! The operations and failures of all hosts, as their statuses show them.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::{Cause, FailedValue, HostSpec, Phase, Request, Task};
use openstack_sync_common::model::{InstanceName, Object, PendingWrite, Reason};
use openstack_sync_openstack::Id;
use parking_lot::{Mutex, MutexGuard};

use super::agenda::Work;
use super::failures::{Failures, HostFailures};
use super::gate::{self, Fleet, Obstacle};
use super::node::Node;
use super::operation::Operation;
use super::options::MachineOptions;
use super::rollout::{Attempts, Board, HostView, OnNode, OnNodes, Rollout};
use super::slots::{Slot, Slots};
use crate::resources::{Cloud, Resource};
use crate::runtime::{Store, StoreEvent, is_foreign};

#[derive(Clone)]
pub struct FleetState(Arc<Mutex<Limits>>);

pub struct Limits {
    pub slots: Slots,
    pub failures: Failures,
    pub board: Board,
}

/// A host that wants to do a piece of work.
pub struct Asker<'a> {
    pub slot: &'a Slot,
    pub work: &'a Work,
    /// The one in its status.
    pub operation: Option<&'a Operation>,
    pub node: &'a Node,
    pub retried_at: Option<Timestamp>,
}

impl Asker<'_> {
    /// Whether only its turn in a rollout may be lacking. Working that out takes a look at every host.
    fn needs_turn(&self) -> bool {
        let Self { work, node, .. } = self;
        match self.operation {
            // Recovering a node from a run that is not repeated needs no turn of that run.
            Some(it) => !it.is_under_way() && (work.is_pending() || work.task == Task::Bios),
            None => {
                work.is_pending()
                    && work.obstacle.is_ok()
                    && gate::may_continue(work.consent, node, &node.provision_state).is_ok()
            }
        }
    }
}

impl Limits {
    /// `on_nodes` is from [`FleetState::look_at_nodes`].
    pub fn check(&mut self, asker: &Asker, on_nodes: &[FailedValue], now: Timestamp) -> Fleet {
        let Asker { slot, work, retried_at, .. } = asker;
        let (uid, free) = (&slot.object_uid, self.slots.check(slot, now));
        // A rollout's `maxFailures` takes the place of the rule that a failed value is sent nowhere else.
        let failures = match &work.origin {
            _ if !work.is_pending() => Ok(()),
            None => self.failures.check(uid, &work.pending, on_nodes, *retried_at),
            Some(_) => self.failures.check_not_halted(uid),
        };
        let mut fleet =
            Fleet { failures: work.obstacle.clone().and(failures), slot: free, ..Fleet::IDLE };
        let Some(rollout) = &work.rollout else { return fleet };
        match asker.operation.filter(|it| it.is_under_way()) {
            Some(Operation { request: Some(Request::Sent), .. }) => {}
            Some(operation) => {
                let stop = self.board.decide(rollout, &self.slots.left(now), now).stop;
                let stop = stop.filter(|it| it.stops_work_under_way() || !operation.has_begun);
                fleet.failures =
                    fleet.failures.and(stop.map(Obstacle::Rollout).map_or(Ok(()), Err));
            }
            None if !asker.needs_turn() => {}
            None => {
                let turn = self.board.ask(rollout, &slot.object.name, || self.slots.left(now), now);
                fleet.slot = turn.map_err(Obstacle::Rollout).and(fleet.slot);
            }
        }
        fleet
    }
}

impl FleetState {
    /// The store tells of every host before any gets a pass. So after a restart no slot is granted
    /// twice, and no failure is forgotten.
    pub fn follow(
        hosts: &Arc<Store<HostSpec>>,
        instance: &InstanceName,
        options: MachineOptions,
    ) -> Self {
        let slots = Slots::new(options.max_firmware_applies);
        let failures = Failures::new(options.max_firmware_failures);
        let fleet = Self(Arc::new(Mutex::new(Limits { slots, failures, board: Board::default() })));
        let (followed, store) = (fleet.clone(), Arc::downgrade(hosts));
        let instance = instance.clone();
        hosts.subscribe(move |event| {
            let host = Some(event.object()).filter(|_| matches!(event, StoreEvent::Applied(_)));
            let (uid, slot, mut limits) =
                (event.object().uid(), host.and_then(slot_of), followed.lock());
            let left = slot
                .as_ref()
                .and_then(|it| it.expires?.duration_since(Timestamp::now()).try_into().ok());
            let own = host.filter(|it| !is_foreign(it, &instance));
            limits.board.set_host(event.object().key(), own.map(HostView::of));
            let frees_slot = limits.slots.set_stored(uid, slot);
            let Some(store) = store.upgrade() else { return };
            if limits.failures.set(uid, host.map(failures_of)) || frees_slot {
                store.wake_siblings();
            }
            // A host that is paused, or cannot reach Ironic, changes nothing when its slot expires.
            if let (Some(left), Some(host)) = (left, host) {
                tokio::spawn(wake_if_expired(store, host.key(), left));
            }
        });
        fleet
    }

    pub fn lock(&self) -> MutexGuard<'_, Limits> {
        self.0.lock()
    }

    /// Reads what the cloud's other nodes record, as far as the answer to `asker` rests on that. For the
    /// host's own values, gives those that have failed.
    pub fn look_at_nodes(
        &self,
        asker: &Asker,
        cloud: &Cloud,
        instance: &InstanceName,
    ) -> Vec<FailedValue> {
        let (Asker { slot, work, node: own, .. }, now) = (asker, Timestamp::now());
        match &work.rollout {
            _ if !work.is_pending() => {}
            None if work.origin.is_none() => return self.failed_on_nodes(cloud, own, instance),
            Some(rollout)
                if asker.needs_turn()
                    && self.lock().board.needs_nodes(
                        rollout,
                        &slot.object.name,
                        &slot.cloud,
                        now,
                    ) =>
            {
                let has_host = |node: &Node| self.lock().slots.has_node(&node.uuid);
                let on_nodes = rollout_on_nodes(
                    rollout,
                    cloud.cache_as_it_is::<Node>().index().all(),
                    has_host,
                    now,
                );
                self.lock().board.set_on_nodes(rollout, &slot.cloud, on_nodes);
            }
            _ => {}
        }
        Vec::new()
    }

    /// The values that the cloud's other nodes record as failed in this instance, as last listed.
    pub fn failed_on_nodes(
        &self,
        cloud: &Cloud,
        own: &Node,
        instance: &InstanceName,
    ) -> Vec<FailedValue> {
        let (cache, mut failed) = (cloud.cache_as_it_is::<Node>(), Vec::new());
        let is_other =
            |it: &&Arc<Node>| Operation::is_recorded_by(it, instance) && it.uuid != own.uuid;
        for node in cache.index().all().filter(is_other) {
            let Ok(Some(operation)) = Operation::from_extra(node) else { continue };
            // A step whose outcome no host is there to record counts as failed.
            let is_abandoned = operation.phase == Phase::Applying
                && operation.stamp != node.provision_updated_at
                && !self.lock().slots.has_node(&node.uuid);
            let at = match operation.cause {
                _ if operation.task != Task::Bios => continue,
                Some(Cause::Values) => &operation.stamp,
                _ if is_abandoned => &node.provision_updated_at,
                _ => continue,
            };
            failed.extend(operation.values.into_iter().map(|(setting, value)| FailedValue {
                setting,
                value,
                at: at.clone(),
                host: format!("node {}", node.name()),
                uid: String::new(),
                node: node.uuid.to_string(),
            }));
        }
        failed
    }
}

fn rollout_on_nodes<'a>(
    rollout: &Rollout,
    nodes: impl Iterator<Item = &'a Arc<Node>>,
    has_host: impl Fn(&Node) -> bool,
    now: Timestamp,
) -> OnNodes {
    let mut found = OnNodes { at: now, ..OnNodes::default() };
    for node in nodes {
        let attempt = Attempts::read(&node.extra).for_rollout(rollout);
        let Some(attempt) = attempt.filter(|it| it.is_of(rollout)) else { continue };
        let is_of_sibling = !rollout.has_asked(&attempt.name, &attempt.asked);
        let has_other_steps = !is_of_sibling
            && rollout.run().is_some_and(|run| !run.steps.is_empty() && attempt.steps != run.steps);
        found.has_other_steps |=
            has_other_steps && rollout.retried_at.is_none_or(|it| it < attempt.at);
        let running = Operation::from_extra(node).ok().flatten().filter(Operation::is_under_way);
        // Its host will record the outcome, perhaps for another profile that asks the same.
        let is_open = !attempt.failed
            && running.as_ref().is_some_and(|it| attempt.is_by(it.rollout.as_ref()));
        let on_node = OnNode {
            name: node.name().to_owned(),
            has_failed: attempt.stands(rollout.retried_at) && !(is_open && has_host(node)),
            is_busy: node.is_moving() && running.is_some() && !has_host(node),
            succeeded_at: attempt.succeeded_at,
            is_of_sibling,
        };
        found.nodes.insert(node.uuid.to_string(), on_node);
    }
    found
}

async fn wake_if_expired(store: Arc<Store<HostSpec>>, key: ObjectKey, after: Duration) {
    tokio::time::sleep(after).await;
    if store.get(&key).is_some_and(|entry| slot_of(&entry.object).is_some()) {
        store.wake_siblings();
    }
}

/// The operation in a host's stored status. It is about the node of the `status.id` beside it.
pub fn stored_operation(host: &Object<HostSpec>) -> Option<Operation> {
    let node = Id::parse(
        host.status.record.id.as_deref().filter(|_| host.status.details.mentions("apply"))?,
    )?;
    let mut operation = Operation::from_status(node, host.own_status().apply?);
    // This is stored just before a request is sent, so it is there even after a crash.
    if host.status.unanswered == Some(PendingWrite::StateChange) && operation.is_under_way() {
        operation.request = Some(Request::Sent);
    }
    Some(operation)
}

fn slot_of(host: &Object<HostSpec>) -> Option<Slot> {
    let operation = stored_operation(host).filter(Operation::is_under_way)?;
    let cloud = host.status.record.cloud.as_deref().unwrap_or_default();
    let stuck = host.status.reason().filter(|it| *it != Reason::FirmwareApplying);
    Some(Slot {
        stuck,
        expires: operation.slot_expires(),
        ..Slot::new(host, cloud, &operation.node)
    })
}

fn failures_of(host: &Object<HostSpec>) -> HostFailures {
    let has_failed = stored_operation(host).is_some_and(|it| it.has_failed());
    HostFailures {
        failed: has_failed.then(|| host.key().to_string()),
        values: host.own_status().failed_values,
    }
}
