//! What a node's `extra` records of deployments.
//!
//! One is recorded before its first change, and removed once it has succeeded. So a record that outlives its
//! allocation is of a failure, and a rebuilt cluster does not repeat it.

use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::machines::node::Node;

/// Its value has a [`Record`] for each host name, in lower case.
const KEY: &str = "_openstack_sync_deployments";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub allocation: String,
    pub goal: String,
}

/// One that cannot be read still counts.
pub fn read(node: &Node, hostname: &str) -> Option<Record> {
    let mut all = node.extra.mentions(KEY).then(|| node.extra.get().remove(KEY))??;
    Some(Record::deserialize(all.get_mut(hostname.to_lowercase())?.take()).unwrap_or_default())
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
    let all = node.extra.mentions(KEY).then(|| node.extra.get().remove(KEY)).flatten();
    let mut records = all.iter().filter_map(Value::as_object).flat_map(Map::values);
    records.any(|it| it["allocation"] == allocation)
}

pub fn has_any(node: &Node) -> bool {
    node.extra.mentions(KEY)
}

pub fn write(extra: &mut Map, hostname: &str, record: Option<Record>) {
    let mut all = if let Some(Value::Object(all)) = extra.remove(KEY) { all } else { Map::new() };
    all.remove(&hostname.to_lowercase());
    all.extend(record.map(|it| (hostname.to_lowercase(), json!(it))));
    extra.extend((!all.is_empty()).then(|| (KEY.to_owned(), all.into())));
}
