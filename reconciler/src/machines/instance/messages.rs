//! What an instance's status says.

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec, Phase};
use openstack_sync_common::model::PREFIX;

use super::next::{is_deployed, is_kept};
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::resources::Resource;

/// More people may read a node's `extra` than the status, so that has no reason.
pub const ONLY_ON_NODE: &str =
    "the node records that it began, and no success; see the node's history";

pub const WAITS_FOR_TURN: &str = "other instances are being deployed first (--max-deploying)";

pub fn no_allocation(uuid: &str) -> String {
    format!(
        "spec.allocationUUID: this credential sees no allocation {uuid} with a node, and an adopted server is never \
         deployed again; correct it, or to deploy a new server, give node and image in its place"
    )
}

pub fn edited(title: &str) -> String {
    format!(
        "the server {title} was deployed from another spec, and stays as it is; restore that spec, or delete this \
         object and create it again, which LOSES the server's data"
    )
}

/// For a deployment that has neither ended nor failed.
pub fn progress(deployment: &Deployment, node: Option<&Node>) -> String {
    let name = node.map(|it| format!(" node {}", quote(it.name()))).unwrap_or_default();
    match deployment.phase {
        Phase::Deploying => format!("deploying on{name}"),
        Phase::Active => format!("looking at the server on{name}"),
        Phase::Undeploying => format!("undeploying{name}"),
        _ => "releasing the ports and the allocation".into(),
    }
}

pub fn blocked(deployment: &Deployment, obstacle: &Obstacle, is_deleting: bool) -> String {
    match obstacle {
        Obstacle::NoSlot { .. } => WAITS_FOR_TURN.into(),
        _ if is_deleting => format!(
            "the server is not undeployed, because {obstacle}; this is tried again until it is free, or set \
             deletionPolicy: Orphan to keep it"
        ),
        _ if deployment.phase == Phase::Deploying => {
            format!("the deployment waits, because {obstacle}")
        }
        _ => format!("its node is not given back yet, because {obstacle}"),
    }
}

pub fn failure(deployment: &Deployment) -> String {
    format!(
        "the deployment on node {} failed: {}",
        deployment.node,
        deployment.error.as_deref().unwrap_or_default()
    )
}

pub fn failed(spec: &InstanceSpec, deployment: &Deployment, node: Option<&Node>) -> String {
    let (fate, next) = match node {
        None => ("have been given back", ""),
        Some(_) if spec.keep_on_failure == Some(true) => {
            ("are kept, as keepOnFailure asks", ", which first gives them back")
        }
        Some(node) if is_kept(spec, deployment, node) => {
            ("are kept, because this object did not see it begin", ", which first gives them back")
        }
        Some(_) => ("are being given back", ""),
    };
    format!(
        "{}. The node and the ports {fate}. To deploy again{next}, correct the spec, or give the annotation {PREFIX}retry a new value",
        failure(deployment)
    )
}

pub fn lost(spec: &InstanceSpec, deployment: &Deployment) -> String {
    let remedy = match spec.to_deploy() {
        Some(_) => format!("to deploy it again, give the annotation {PREFIX}retry a new value"),
        None => "an adopted server is never deployed again, so delete this object".into(),
    };
    format!(
        "someone else has undeployed node {}, or deleted it or its allocation; {remedy}",
        deployment.node
    )
}

pub fn node_failed(deployment: &Deployment, node: &Node, error: &str) -> String {
    let (name, state) = (quote(node.name()), &node.provision_state);
    match deployment.phase {
        Phase::Undeploying => {
            format!(
                "Ironic could not undeploy node {name}: {error}. To try again, give the annotation {PREFIX}retry a new value"
            )
        }
        _ if is_deployed(node) => format!(
            "the server's node {name} is {state}, and is left alone; see its history, and repair it in Ironic"
        ),
        _ => format!(
            "no server runs on the allocation's node {name}, which is {state}; deploy one by hand, or delete this object"
        ),
    }
}
