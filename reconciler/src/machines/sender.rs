//! The one module that sends the requests that move a node.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::host::Phase;
use openstack_sync_common::kinds::node::Step;
use openstack_sync_common::model::{InstanceName, Object, Spec};
use openstack_sync_openstack::{Call, Error, ErrorKind, Listed, Microversion};
use reqwest::Method;
use serde_json::{Value, json};

use super::agenda::{CopyToNode, Work};
use super::fleet::{Asker, FleetState};
use super::gate::{Fleet, Obstacle};
use super::history::History;
use super::node::Node;
use super::operation::{self, Action, Inputs, OPERATION_KEY, Operation};
use super::rollout::{Attempt, Attempts};
use super::slots::Slot;
use super::{enrolment, servicing};
use crate::resources::{Cloud, ResourceCache, extra};
use crate::runtime::{Abort, Problem};

/// What an operation does to the machine.
pub trait Task: Send + Sync {
    fn work(&self) -> &Work;

    /// Reads the machine again, so that [`Self::work`] is current.
    fn reread(
        &mut self,
        node: &Node,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Whether the node may go back to `available`.
    fn check_return(&self, node: &Node) -> Result<(), Obstacle>;
}

/// An object's request to advance its operation.
pub struct Job<'a, S, T> {
    pub object: &'a Object<S>,
    pub instance: &'a InstanceName,
    /// What the API server has in the object's status.
    pub stored: Option<&'a Operation>,
    /// When the annotation `retry` got its value, unless the object was created with it.
    pub retried_at: Option<Timestamp>,
    /// Whether the last request got no answer, and may still reach Ironic.
    pub may_still_arrive: bool,
    /// Whether the last pass ended in an error.
    pub is_repeat: bool,
    pub task: &'a mut T,
    /// From the cache. It is replaced if the node is read again.
    pub node: &'a mut Arc<Node>,
    /// Set when a slot is granted. The caller keeps it between passes, and drops it when its status
    /// is to show no operation under way.
    pub slot: &'a mut Option<Arc<Slot>>,
}

/// Takes the operation's next action, and returns it. The caller carries out [`Action::Store`], since
/// only it can write its status, and records there that a request was sent.
pub async fn advance<S: Spec, T: Task>(
    mut job: Job<'_, S, T>,
    fleet: &FleetState,
    cloud: &Cloud,
) -> Result<Action, Abort> {
    let mut history = History::default();
    let mut action = decide(&mut job, fleet, cloud, &history, None, false);
    // Nothing is stored or sent on the evidence of a cache.
    let needs_fresh_reads = match &action {
        Action::Done | Action::LeftManageable | Action::Failed(_) => false,
        Action::Blocked(Obstacle::NoSlot { .. } | Obstacle::Rollout(..)) => false,
        Action::Blocked(obstacle) => *obstacle == Obstacle::Locked || job.stored.is_some(),
        _ => true,
    };
    let (retry, rollout) =
        (job.object.annotations.retry.as_deref(), job.task.work().origin.as_ref());
    let is_retry = job.stored.is_some_and(|it| it.is_retried_by(retry, rollout));
    if !needs_fresh_reads && !is_retry {
        return Ok(action);
    }
    let nodes = cloud.cache::<Node>().await?;
    // An enrolment takes the same lock from its last read to its request.
    let _lock = cloud.lock_id::<Node>(job.node.id()).await;
    // Any wait for a rate limit comes before the reads, so that the node cannot change in it.
    let cloud = &cloud.reserve::<Node>().await;
    // The node comes first. Once it has finished, so has the change of the machine.
    *job.node = reread(job.node, &nodes, cloud).await?;
    let has_moved =
        |it: &Operation| it.stamp != job.node.provision_updated_at || job.node.has_failed();
    if job.stored.is_some_and(has_moved) {
        history = History::read(job.node.id(), &cloud.service).await?;
    }
    // A BIOS is slow to read, and makes no difference to a wait.
    if job.node.is_moving() && decide(&mut job, fleet, cloud, &history, None, false) == Action::Wait
    {
        return Ok(Action::Wait);
    }
    job.task.reread(job.node, cloud).await?;
    action = decide(&mut job, fleet, cloud, &history, None, true);
    let sent = match &action {
        Action::Store(Some(operation)) => {
            return Ok(
                check_supported(operation, job.node, cloud.service.version).map(|()| action)?
            );
        }
        Action::CopyToNode(operation) => {
            copy_to_node(operation.as_ref(), &job, cloud).await?;
            Ok(())
        }
        Action::RecordSuccess => {
            record_success(job.task.work(), job.node, cloud).await?;
            Ok(())
        }
        Action::Send(verb) => {
            let body = job.task.work().request(*verb, job.node, cloud.service.version);
            request(verb, body, job.node, cloud).await
        }
        Action::EndMaintenance => end_maintenance(job.node, cloud).await,
        _ => Ok(()),
    };
    match sent {
        Ok(()) => Ok(action),
        Err(error) if is_refusal(&error) => {
            Ok(decide(&mut job, fleet, cloud, &history, Some(&error.message), true))
        }
        // The node's time will show whether the request arrived.
        Err(error) => Err(error.into()),
    }
}

/// With `may_take_slot`, an operation that is to be stored is granted its slot at once, under the lock
/// of the check.
fn decide<S: Spec, T: Task>(
    job: &mut Job<'_, S, T>,
    fleet: &FleetState,
    cloud: &Cloud,
    history: &History,
    refusal: Option<&str>,
    may_take_slot: bool,
) -> Action {
    let (in_extra, work, now) =
        (Operation::from_extra(job.node), job.task.work(), Timestamp::now());
    let slot = Slot::new(job.object, cloud.service.cloud.as_str(), job.node.id());
    let asker = Asker {
        slot: &slot,
        work,
        operation: job.stored,
        node: job.node,
        retried_at: job.retried_at,
    };
    let (on_nodes, pool) =
        (fleet.look_at_nodes(&asker, cloud, job.instance), job.task.check_return(job.node));
    let mut fleet = fleet.lock();
    let allowed = fleet.check(&asker, &on_nodes, now);
    let allowed =
        Fleet { slot: check_no_other_record(job.node).and(allowed.slot), pool, ..allowed };
    let action = operation::next(&Inputs {
        in_status: job.stored,
        in_extra: in_extra.as_ref().ok().and_then(Option::as_ref),
        node: job.node,
        history,
        consent: work.consent,
        retry: job.object.annotations.retry.as_deref(),
        goal: work.goal(),
        fleet: allowed,
        refusal,
        may_still_arrive: job.may_still_arrive,
        is_repeat: job.is_repeat,
        now,
    });
    let expires = match &action {
        Action::Store(Some(operation)) if operation.is_under_way() => {
            Some(operation.slot_expires())
        }
        // The slot in the status may have expired, and must last until the request is recorded.
        Action::Send(_) => Some(None),
        _ => None,
    };
    if let Some(expires) = expires.filter(|_| may_take_slot) {
        *job.slot = Some(fleet.slots.grant(Slot { expires, rollout: work.origin.clone(), ..slot }));
    }
    action
}

/// Whether the node's `extra` shows work that a host must leave alone.
pub fn check_no_other_record(node: &Node) -> Result<(), Obstacle> {
    Operation::from_extra(node).and(enrolment::check_not_enrolling(node))
}

/// Whether the request certainly had no effect, and would have none if it were sent again.
pub fn is_refusal(error: &Error) -> bool {
    !matches!(
        error.kind,
        ErrorKind::Unavailable
            | ErrorKind::Credentials
            | ErrorKind::NoService
            | ErrorKind::Outdated
    )
}

/// Aborts if the node is gone, or no longer has the marker that it had.
async fn reread(
    node: &Node,
    cache: &ResourceCache<Node>,
    cloud: &Cloud,
) -> Result<Arc<Node>, Abort> {
    let now = cache.read(&cloud.service, node.id(), Instant::now()).await?;
    now.filter(|now| now.extra.marker() == node.extra.marker()).ok_or(Abort::Stale)
}

/// Refuses a phase whose request this Ironic would not see through.
fn check_supported(
    operation: &Operation,
    node: &Node,
    version: Microversion,
) -> Result<(), Problem> {
    match operation.phase {
        Phase::Applying if operation.from == "active" => servicing::check_service(node, version),
        Phase::Recovering => servicing::check_abort(node, version),
        _ => Ok(()),
    }
}

/// An attempt is recorded in the same patch as the phase that makes it.
async fn copy_to_node<S: Spec>(
    new: Option<&Operation>,
    job: &Job<'_, S, impl Task>,
    cloud: &Cloud,
) -> Result<(), Error> {
    let (node, namespace) = (&**job.node, &job.object.key().namespace);
    let earlier = Operation::from_extra(node).ok().flatten();
    let (work, earlier, stored, now) =
        (job.task.work(), earlier.as_ref(), job.stored, Timestamp::now());
    let attempts = CopyToNode { work, namespace, node, earlier, stored, new, now }.attempts();
    let edit = |extra: &mut Map| {
        extra.remove(OPERATION_KEY);
        extra.extend(new.map(|it| (OPERATION_KEY.to_owned(), it.to_json(job.instance))));
        enrolment::note_host_operation(extra, node, earlier, new);
        attempts.write(extra);
    };
    edit_extra(node, cloud, edit).await.map(drop)
}

async fn record_success(work: &Work, node: &Node, cloud: &Cloud) -> Result<(), Error> {
    let (mut attempts, now) = (Attempts::read(&node.extra), Timestamp::now());
    let attempt = Attempt { succeeded_at: Some(now), ..work.attempt.clone().unwrap_or_default() };
    work.origin.iter().for_each(|origin| attempts.set(origin, Some(attempt.clone()), now));
    edit_extra(node, cloud, |extra| attempts.write(extra)).await.map(drop)
}

pub async fn edit_extra(
    node: &Node,
    cloud: &Cloud,
    edit: impl FnOnce(&mut Map),
) -> Result<Arc<Node>, Error> {
    let old = node.extra.get();
    let mut new = old.clone();
    edit(&mut new);
    if new == old {
        return Ok(Arc::new(node.clone()));
    }
    cloud.update(node, extra::patch(&old, &new).into()).await
}

pub async fn end_maintenance(node: &Node, cloud: &Cloud) -> Result<(), Error> {
    let call = Call::new(Method::DELETE, Node::COLLECTION, Some(node.id()));
    cloud.service.send(&Call { below: &["maintenance"], ..call }).await.map(drop)
}

pub async fn send_step(step: Step, node: &Node, cloud: &Cloud) -> Result<(), Error> {
    request(step, json!({"target": step}), node, cloud).await
}

pub async fn deploy(config_drive: Value, node: &Node, cloud: &Cloud) -> Result<(), Error> {
    request("deploy", json!({"target": "active", "configdrive": config_drive}), node, cloud).await
}

pub async fn undeploy(node: &Node, cloud: &Cloud) -> Result<(), Error> {
    request("undeploy", json!({"target": "deleted"}), node, cloud).await
}

async fn request(verb: impl Display, body: Value, node: &Node, cloud: &Cloud) -> Result<(), Error> {
    let call = Call::new(Method::PUT, Node::COLLECTION, Some(node.id()));
    let call = Call { below: &["states", "provision"], body: Some(body), ..call };
    // The spec is seldom why Ironic refuses to move a node.
    let with_verb = |error: Error| {
        let why = error.message.trim_end_matches("; correct the spec");
        Error { message: format!("cannot {verb} the node: {why}"), ..error }
    };
    cloud.service.send(&call).await.map(drop).map_err(with_verb)
}
