//! The one module that sends the requests that move a node.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{Object, Reason, Spec};
use openstack_sync_openstack::{Call, Error, ErrorKind, Id, Listed, Microversion};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use super::gate::{Consent, Obstacle};
use super::node::Node;
use super::operation::{self, Action, Goal, Inputs, OPERATION_KEY, Operation, Verb};
use super::slots::{Slot, Slots};
use crate::resources::{Cloud, ResourceCache, extra};
use crate::runtime::{Abort, Problem, Store, StoreEvent};

const SERVICING: Microversion = Microversion(1, 87);

/// What an operation does to the machine.
pub trait Task: Send + Sync {
    /// Stored in the node's `extra`, so that no other task takes the operation for its own.
    const NAME: &'static str;

    fn goal(&self) -> Goal<'_>;

    /// Reads the machine again, so that [`Self::goal`] is current.
    fn reread(
        &mut self,
        node: &Node,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// What the cleaning or the servicing runs.
    fn steps(&self, node: &Node, version: Microversion) -> Steps;
}

pub struct Steps {
    pub list: Vec<Value>,
    pub disable_ramdisk: bool,
}

/// An object's request to advance its operation.
pub struct Job<'a, S, T> {
    pub object: &'a Object<S>,
    pub consent: Consent,
    /// What the API server has in the object's status.
    pub stored: Option<&'a Operation>,
    /// Whether the last request got no answer, and may still reach Ironic.
    pub may_still_arrive: bool,
    pub task: &'a mut T,
    /// From the cache. It is replaced if the node is read again.
    pub node: &'a mut Arc<Node>,
    /// Set when a slot is granted. The caller keeps it between passes, and drops it when its status
    /// is to show no operation under way.
    pub slot: &'a mut Option<Arc<Slot>>,
}

pub struct Sender {
    slots: Arc<Mutex<Slots>>,
}

impl Sender {
    pub fn new(max_operations: usize) -> Self {
        Self { slots: Arc::new(Mutex::new(Slots::new(max_operations))) }
    }

    /// Counts the operations that the statuses in `store` show. The store tells of every object
    /// before any gets a pass, so after a restart no slot is granted twice.
    pub fn follow<S: Spec>(
        &self,
        store: &Arc<Store<S>>,
        stored: fn(&Object<S>) -> Option<Operation>,
    ) {
        let (slots, siblings) = (self.slots.clone(), Arc::downgrade(store));
        store.subscribe(move |event| {
            let object = event.object();
            let operation = stored(object).filter(|_| matches!(event, StoreEvent::Applied(_)));
            let slot = operation.filter(Operation::is_under_way).map(|operation| {
                let cloud = object.status.record.cloud.as_deref().unwrap_or_default();
                let stuck = object.status.reason().filter(|it| *it != Reason::FirmwareApplying);
                Slot { stuck, ..slot_for(object, cloud, &operation.node) }
            });
            if slots.lock().set_stored(object.uid(), slot) {
                siblings.upgrade().inspect(|store| store.wake_siblings());
            }
        });
    }

    /// Takes the operation's next action, and returns it. The caller carries out
    /// [`Action::Store`], since only it can write its status.
    pub async fn advance<S: Spec, T: Task>(
        &self,
        mut job: Job<'_, S, T>,
        cloud: &Cloud,
    ) -> Result<Action, Abort> {
        let mut action = self.decide(&mut job, cloud, None);
        // Nothing is stored or sent on the evidence of a cache.
        let needs_fresh_reads = match &action {
            Action::Done | Action::Failed(_) => false,
            Action::Blocked(obstacle) => *obstacle == Obstacle::Locked,
            Action::Store(_) | Action::CopyToNode(_) | Action::Send(_) | Action::Wait => true,
        };
        let nodes = cloud.cache::<Node>().await?;
        // Any wait for a rate limit comes before the reads, so that the node cannot change in it.
        let cloud = if needs_fresh_reads { &cloud.reserve::<Node>().await } else { cloud };
        if needs_fresh_reads {
            // The node comes first. Once it has finished, so has the change of the machine.
            *job.node = reread(job.node, &nodes, cloud).await?;
            job.task.reread(job.node, cloud).await?;
            action = self.decide(&mut job, cloud, None);
        }
        match &action {
            Action::Store(Some(operation)) => check_supported(operation, cloud)?,
            Action::CopyToNode(operation) => {
                copy_to_node(operation.as_ref().map(|it| it.to_json(T::NAME)), job.node, cloud)
                    .await?
            }
            Action::Send(verb) => match send(*verb, job.node, job.task, cloud).await {
                Ok(()) => {}
                // The node's time will show whether the request arrived.
                Err(error) if !is_refusal(&error) => return Err(error.into()),
                Err(refusal) => return Ok(self.decide(&mut job, cloud, Some(&refusal.message))),
            },
            _ => {}
        }
        Ok(action)
    }

    /// The check for a slot and its grant are under one lock.
    fn decide<S: Spec, T: Task>(
        &self,
        job: &mut Job<'_, S, T>,
        cloud: &Cloud,
        refusal: Option<&str>,
    ) -> Action {
        let wanted = slot_for(job.object, cloud.service.cloud.as_str(), job.node.id());
        let (in_extra, mut slots) = (Operation::from_extra(job.node, T::NAME), self.slots.lock());
        let action = operation::next(&Inputs {
            in_status: job.stored,
            in_extra: in_extra.as_ref().ok().and_then(Option::as_ref),
            node: job.node,
            consent: job.consent,
            goal: job.task.goal(),
            slot: in_extra.clone().and(slots.check(&wanted)),
            refusal,
            may_still_arrive: job.may_still_arrive,
        });
        if matches!(&action, Action::Store(Some(operation)) if operation.is_under_way()) {
            *job.slot = Some(slots.grant(wanted));
        }
        action
    }
}

fn is_refusal(error: &Error) -> bool {
    !matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Credentials | ErrorKind::Outdated)
}

fn slot_for<S: Spec>(object: &Object<S>, cloud: &str, node: &Id) -> Slot {
    let (object_uid, cloud) = (object.uid().to_owned(), cloud.to_owned());
    Slot { object_uid, object: object.key(), cloud, node: node.clone(), stuck: None }
}

/// Aborts if the node is gone, or no longer has the marker that it had.
async fn reread(
    node: &Node,
    cache: &ResourceCache<Node>,
    cloud: &Cloud,
) -> Result<Arc<Node>, Abort> {
    cache.refresh(&cloud.service, std::slice::from_ref(node.id()), Instant::now()).await?;
    let now = cache.index().get(node.id()).cloned();
    now.filter(|now| now.extra.marker() == node.extra.marker()).ok_or(Abort::Stale)
}

fn check_supported(operation: &Operation, cloud: &Cloud) -> Result<(), Problem> {
    let version = cloud.service.version;
    if operation.from != "active" || !operation.is_under_way() || version >= SERVICING {
        return Ok(());
    }
    let message = format!(
        "changing an active node needs Ironic API {SERVICING}, and this one offers {version}"
    );
    Err(Problem::new(Reason::Unsupported, message))
}

async fn copy_to_node(operation: Option<Value>, node: &Node, cloud: &Cloud) -> Result<(), Error> {
    let old = node.extra.get();
    let mut new = old.clone();
    new.remove(OPERATION_KEY);
    new.extend(operation.map(|operation| (OPERATION_KEY.to_owned(), operation)));
    cloud.update(node, extra::patch(&old, &new).into()).await.map(drop)
}

async fn send(verb: Verb, node: &Node, task: &impl Task, cloud: &Cloud) -> Result<(), Error> {
    let mut body = json!({"target": verb.to_string()});
    if matches!(verb, Verb::Clean | Verb::Service) {
        let Steps { list, disable_ramdisk } = task.steps(node, cloud.service.version);
        body[format!("{verb}_steps")] = list.into();
        if disable_ramdisk {
            body["disable_ramdisk"] = true.into();
        }
    }
    let call = Call::new(Method::PUT, Node::COLLECTION, Some(node.id()));
    let call = Call { below: &["states", "provision"], body: Some(body), ..call };
    cloud.service.send(&call).await.map(drop)
}
