//! What a node's `extra` records of deployments.
//!
//! One is recorded before its first change, and removed once it has succeeded. So a record that outlives its
//! allocation is of a failure, and a rebuilt cluster does not repeat it.

use std::sync::Arc;

use openstack_sync_common::base::digest;
use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec};
use serde::{Deserialize, Serialize};

use crate::machines::node::Node;

/// Each host name has a key of its own, so that one patch cannot undo another's.
const PREFIX: &str = "_openstack_sync_deployment_";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// For people to read.
    pub hostname: String,
    pub allocation: String,
    pub goal: String,
}

pub fn key(hostname: &str) -> String {
    format!("{PREFIX}{}", digest(&hostname.to_lowercase()))
}

/// One that cannot be read still counts.
pub fn read(node: &Node, hostname: &str) -> Option<Record> {
    let stored = has_any(node).then(|| node.extra.get().remove(&key(hostname)))??;
    Some(Record::deserialize(stored).unwrap_or_default())
}

/// A deployment of this very spec that one of the nodes records.
pub fn find<'a>(
    nodes: impl Iterator<Item = &'a Arc<Node>>,
    spec: &InstanceSpec,
) -> Option<Deployment> {
    let mut all = nodes.filter_map(|node| Some((node, read(node, &spec.hostname)?)));
    let (node, record) = all.find(|(_, it)| it.goal.is_empty() || it.goal == spec.goal())?;
    Some(Deployment::new(&record.allocation, node.uuid.as_str(), &spec.goal()))
}

/// Whether a deployment under this allocation has begun on the node, and has not been seen to succeed.
pub fn has(node: &Node, allocation: &str) -> bool {
    has_any(node)
        && node
            .extra
            .get()
            .iter()
            .any(|(key, it)| key.starts_with(PREFIX) && it["allocation"] == allocation)
}

pub fn has_any(node: &Node) -> bool {
    node.extra.mentions(PREFIX)
}
