//! The next action of a deployment. Pure.
//!
//! ```text
//! Deploying ─► Active ─► Lost                 someone else has undeployed it
//!     │           └────► Undeploying ─► Releasing ─► nothing      the object is deleted
//!     └─► Failed ──────► Undeploying ─► Releasing ─► Failed       the node is given back
//! ```
//!
//! `retry` takes `Failed` and `Lost` through `Releasing` to nothing, and a new allocation follows.

use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec, Phase};

use super::records;
use crate::machines::gate::{self, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    None,
    /// The object is being deleted, and the guards on prune have not been asked.
    Pending,
    /// They have allowed it, in this very pass.
    Allowed,
}

pub struct Inputs<'a> {
    pub spec: &'a InstanceSpec,
    pub stored: &'a Deployment,
    /// Its node, for as long as the allocation exists.
    pub node: Option<&'a Node>,
    /// Whether the spec names another allocation that exists, as it does when the status is from a backup.
    pub has_other_allocation: bool,
    /// Whether that node's owner and lessee still allow taking it.
    pub may_take: bool,
    /// Ironic's reason, if that node has failed.
    pub error: &'a str,
    /// Whether its history shows that the deployment had succeeded before that.
    pub has_succeeded: bool,
    pub retry: Option<&'a str>,
    pub deletion: Deletion,
    pub slot: Result<(), Obstacle>,
    /// Whether a request to move the node got no answer, and may still reach Ironic.
    pub may_still_arrive: bool,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Nothing is sent before this has reached the API server.
    Store(Deployment),
    /// Give the node its ports and its image, and ask for `active`.
    Deploy,
    /// Ask for `deleted`.
    Undeploy,
    /// Delete the ports, and the allocation if it is still there.
    Release,
    Wait,
    Blocked(Obstacle),
    Running,
    /// The server runs, and is not what the spec now says.
    Edited,
    /// The server's node is in a state that takes a person.
    NodeFailed,
    Failed,
    Lost,
}

pub fn next(it: &Inputs) -> Action {
    let Some(node) = it.node else { return without_node(it) };
    let stored = it.stored;
    match stored.phase {
        Phase::Undeploying if stored.sent => after_undeploy_request(it, node),
        Phase::Releasing if !is_deployed(node) => unless_blocked(check_free(node), Action::Release),
        _ if it.deletion == Deletion::Allowed => give_back(it, node, None),
        _ if it.deletion == Deletion::Pending => Action::Wait,
        Phase::Active => running(it, node),
        // From here on, nothing but the deletion of its object undeploys it.
        _ if it.spec.to_deploy().is_none() || it.has_succeeded || has_server(node, stored) => {
            it.store(Phase::Active, None)
        }
        Phase::Deploying => deploying(it, node),
        Phase::Failed if it.is_retried() || it.is_edited() => give_back(it, node, None),
        Phase::Failed if is_kept(it.spec, stored, node) => Action::Failed,
        Phase::Failed => give_back(it, node, stored.error.as_deref()),
        Phase::Undeploying if stored.stamp == node.provision_updated_at => {
            give_back(it, node, stored.error.as_deref())
        }
        Phase::Undeploying | Phase::Releasing | Phase::Lost => {
            let error = stored.error.as_deref().unwrap_or("someone else has moved its node");
            it.store(Phase::Failed, Some(error))
        }
    }
}

/// Whether a failed deployment keeps its node. Giving it back may erase the disks, so that takes a failure
/// of a request that this object has sent.
pub fn is_kept(spec: &InstanceSpec, stored: &Deployment, node: &Node) -> bool {
    spec.keep_on_failure == Some(true) || is_deployed(node) && !stored.sent
}

/// Whether only `deleted` can bring the node back to `available`.
pub fn is_deployed(node: &Node) -> bool {
    let before = ["available", "manageable", "enroll", "verifying", "clean", "inspect"];
    !before.iter().any(|it| node.provision_state.starts_with(it))
}

/// Whether a deployment has ever succeeded here, or someone else has begun one.
fn has_server(node: &Node, stored: &Deployment) -> bool {
    let is_unfinished = ["deploy", "wait call-back", "deleting", "error"]
        .iter()
        .any(|it| node.provision_state.starts_with(it));
    is_deployed(node) && !(is_unfinished && records::has(node, &stored.allocation))
}

fn without_node(it: &Inputs) -> Action {
    match it.stored.phase {
        Phase::Releasing => Action::Release,
        Phase::Undeploying => it.store(Phase::Releasing, it.stored.error.as_deref()),
        _ if it.deletion != Deletion::None => it.store(Phase::Releasing, None),
        Phase::Deploying | Phase::Active => it.store(Phase::Lost, None),
        _ if it.is_retried() || it.has_other_allocation => it.store(Phase::Releasing, None),
        Phase::Failed if it.is_edited() => it.store(Phase::Releasing, None),
        // A person has given back a node that was kept.
        Phase::Failed if !it.stored.ports.is_empty() => {
            it.store(Phase::Releasing, it.stored.error.as_deref())
        }
        Phase::Failed => Action::Failed,
        Phase::Lost => Action::Lost,
    }
}

fn deploying(it: &Inputs, node: &Node) -> Action {
    let stored = it.stored;
    match (is_deployed(node), stored.sent) {
        (true, _) if node.has_failed() => {
            Action::Store(Deployment { sent: stored.sent, ..failed(stored, it.error, it.retry) })
        }
        (true, _) => Action::Wait,
        (false, true) => unless_expected(it),
        (false, false) if it.is_edited() || !it.may_take => give_back(it, node, None),
        (false, false) if node.provision_state != "available" => {
            Action::Blocked(Obstacle::State(node.provision_state.clone()))
        }
        (false, false) => unless_blocked(check_free(node).and(it.slot.clone()), Action::Deploy),
    }
}

fn running(it: &Inputs, node: &Node) -> Action {
    match &*node.provision_state {
        "deleting" => Action::Wait,
        _ if it.is_edited() => Action::Edited,
        _ if node.has_failed() || !is_deployed(node) => Action::NodeFailed,
        _ => Action::Running,
    }
}

/// `error` is what the status keeps afterwards.
fn give_back(it: &Inputs, node: &Node, error: Option<&str>) -> Action {
    let is_stored =
        it.stored.phase == Phase::Undeploying && it.stored.stamp == node.provision_updated_at;
    // An agent that never calls back must not keep a deleted object until Ironic gives up on it.
    let at_rest = Node { target_provision_state: None, ..node.clone() };
    let may_interrupt =
        it.deletion == Deletion::Allowed && node.provision_state == "wait call-back";
    let action = match is_deployed(node) {
        false if it.may_still_arrive => Action::Wait,
        false => it.store(Phase::Releasing, error),
        true if is_stored => Action::Undeploy,
        true => it.store(Phase::Undeploying, error),
    };
    unless_blocked(check_free(if may_interrupt { &at_rest } else { node }), action)
}

/// Once it has gone well, the allocation is gone.
fn after_undeploy_request(it: &Inputs, node: &Node) -> Action {
    match &*node.provision_state {
        "deleting" => Action::Wait,
        _ if it.stored.stamp == node.provision_updated_at => unless_expected(it),
        "error" if it.retry == it.stored.retry.as_deref() || it.retry.is_none() => {
            Action::NodeFailed
        }
        _ => it.store(Phase::Undeploying, it.stored.error.as_deref()),
    }
}

/// For a request that has not moved the node. It is sent again only once it can no longer arrive.
fn unless_expected(it: &Inputs) -> Action {
    if it.may_still_arrive {
        Action::Wait
    } else {
        Action::Store(Deployment { sent: false, ..it.stored.clone() })
    }
}

/// Whether nobody but this instance has the node. Maintenance lifts Ironic's own guards.
fn check_free(node: &Node) -> Result<(), Obstacle> {
    match Operation::from_extra(node)? {
        Some(operation) if operation.is_under_way() && operation.has_begun => {
            Err(Obstacle::HostAtWork)
        }
        _ => gate::check_holder_may_move(node),
    }
}

fn unless_blocked(check: Result<(), Obstacle>, action: Action) -> Action {
    check.map_or_else(Action::Blocked, |()| action)
}

/// A `retry` from before the failure is used up.
pub fn failed(stored: &Deployment, error: &str, retry: Option<&str>) -> Deployment {
    Deployment {
        phase: Phase::Failed,
        sent: false,
        error: Some(error.into()),
        retry: retry.map(Into::into),
        ..stored.clone()
    }
}

/// What the status keeps once everything has been released. A `retry` from meanwhile still counts.
pub fn released(stored: &Deployment, deletion: Deletion) -> Option<Deployment> {
    let has_failed = stored.error.is_some() && deletion == Deletion::None;
    has_failed.then(|| Deployment { phase: Phase::Failed, ports: Vec::new(), ..stored.clone() })
}

impl Inputs<'_> {
    fn is_retried(&self) -> bool {
        self.spec.to_deploy().is_some()
            && self.retry.is_some()
            && self.retry != self.stored.retry.as_deref()
    }

    fn is_edited(&self) -> bool {
        self.spec.differs_from(&self.stored.goal)
    }

    fn store(&self, phase: Phase, error: Option<&str>) -> Action {
        let is_giving_back =
            self.stored.phase == Phase::Failed && error.is_some() || phase == Phase::Releasing;
        let stamp = self
            .node
            .filter(|_| phase == Phase::Undeploying)
            .map(|it| it.provision_updated_at.clone());
        Action::Store(Deployment {
            phase,
            sent: false,
            stamp: stamp.unwrap_or_default(),
            error: error.map(Into::into),
            // One that comes while the node is given back is for the next deployment.
            retry: if is_giving_back {
                self.stored.retry.clone()
            } else {
                self.retry.map(Into::into)
            },
            ..self.stored.clone()
        })
    }
}
