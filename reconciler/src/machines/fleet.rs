//! The operations and failures of all hosts, as their statuses show them.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::{Cause, FailedValue, HostSpec, Phase, Request, Values};
use openstack_sync_common::model::{InstanceName, Object, PendingWrite, Reason};
use openstack_sync_openstack::Id;
use parking_lot::{Mutex, MutexGuard};

use super::failures::{Failures, HostFailures};
use super::gate::Fleet;
use super::node::Node;
use super::operation::Operation;
use super::options::MachineOptions;
use super::slots::{Slot, Slots};
use crate::resources::{Cloud, Resource};
use crate::runtime::{Store, StoreEvent};

#[derive(Clone)]
pub struct FleetState(Arc<Mutex<Limits>>);

pub struct Limits {
    pub slots: Slots,
    pub failures: Failures,
}

/// An object that wants to send `values` to a machine.
pub struct Asker<'a> {
    pub slot: &'a Slot,
    pub values: &'a Values,
    /// From [`FleetState::failed_on_nodes`].
    pub on_nodes: &'a [FailedValue],
    pub retried_at: Option<Timestamp>,
}

impl Limits {
    pub fn check(
        &self,
        Asker { slot, values, on_nodes, retried_at }: &Asker,
        now: Timestamp,
    ) -> Fleet {
        let failures = match values.is_empty() {
            true => Ok(()),
            false => self.failures.check(&slot.object_uid, values, on_nodes, *retried_at),
        };
        Fleet { failures, slot: self.slots.check(slot, now) }
    }
}

impl FleetState {
    /// The store tells of every host before any gets a pass. So after a restart no slot is granted
    /// twice, and no failure is forgotten.
    pub fn follow(hosts: &Arc<Store<HostSpec>>, options: MachineOptions) -> Self {
        let slots = Slots::new(options.max_firmware_applies);
        let failures = Failures::new(options.max_firmware_failures);
        let fleet = Self(Arc::new(Mutex::new(Limits { slots, failures })));
        let (followed, store) = (fleet.clone(), Arc::downgrade(hosts));
        hosts.subscribe(move |event| {
            let host = Some(event.object()).filter(|_| matches!(event, StoreEvent::Applied(_)));
            let (uid, slot, mut limits) =
                (event.object().uid(), host.and_then(slot_of), followed.lock());
            let left = slot
                .as_ref()
                .and_then(|it| it.expires?.duration_since(Timestamp::now()).try_into().ok());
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

    /// The values that the cloud's other nodes record as failed in this task and instance, as last listed.
    pub fn failed_on_nodes(
        &self,
        cloud: &Cloud,
        own: &Node,
        task: &str,
        instance: &InstanceName,
    ) -> Vec<FailedValue> {
        let (cache, mut failed) = (cloud.cache_as_it_is::<Node>(), Vec::new());
        let is_other =
            |it: &&Arc<Node>| Operation::is_recorded_by(it, instance) && it.uuid != own.uuid;
        for node in cache.index().all().filter(is_other) {
            let Ok(Some(operation)) = Operation::from_extra(node, task) else { continue };
            // A step whose outcome no host is there to record counts as failed.
            let is_abandoned = operation.phase == Phase::Applying
                && operation.stamp != node.provision_updated_at
                && !self.lock().slots.has_node(&node.uuid);
            let at = match operation.cause {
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

async fn wake_if_expired(store: Arc<Store<HostSpec>>, key: ObjectKey, after: Duration) {
    tokio::time::sleep(after).await;
    if store.get(&key).is_some_and(|entry| slot_of(&entry.object).is_some()) {
        store.wake_siblings();
    }
}

/// The operation in a host's stored status. It is about the node of the `status.id` beside it.
pub fn stored_operation(host: &Object<HostSpec>) -> Option<Operation> {
    let node = Id::parse(host.status.record.id.as_deref()?)?;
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
