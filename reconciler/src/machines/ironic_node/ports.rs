//! Comparing a node's ports with its spec. Pure.

use std::collections::BTreeSet;
use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::node::{self, NodeSpec};
use serde_json::{Value, json};

use super::change::Change;
use super::port::{Port, fields};
use crate::machines::node::Node;
use crate::resources::Plan;
use crate::resources::extra::set;

/// Whether [`plan`] would find nothing to do.
pub fn are_in_sync(spec: &NodeSpec, ours: &BTreeSet<String>, ports: &[Arc<Port>]) -> bool {
    let is_there = |wanted: &node::Port| {
        ports.iter().any(|it| it.address == wanted.address && it.differences(wanted).is_empty())
    };
    spec.ports().iter().all(is_there) && unwanted(spec, ours, ports).next().is_none()
}

fn unwanted<'a>(
    spec: &NodeSpec,
    ours: &BTreeSet<String>,
    ports: &'a [Arc<Port>],
) -> impl Iterator<Item = &'a Arc<Port>> {
    ports.iter().filter(|it| {
        ours.contains(&it.address) && spec.ports().iter().all(|wanted| wanted.address != it.address)
    })
}

/// The changes to the ports of `node`. Returns the addresses of those of `ours` that cannot be removed yet.
pub fn plan(
    spec: &NodeSpec,
    node: Option<&Node>,
    ours: &BTreeSet<String>,
    ports: &[Arc<Port>],
    plan: &mut Plan<Change>,
) -> Vec<String> {
    for wanted in spec.ports() {
        let field = format!("ports[{}]", wanted.address);
        let Some((port, node)) = ports.iter().find(|it| it.address == wanted.address).zip(node)
        else {
            let mut body: Map = fields(wanted)
                .into_iter()
                .filter(|it| !it.1.is_null())
                .map(|(name, to)| (name.into(), to))
                .collect();
            plan.differs(&field, Value::Null, body.clone());
            body.insert("address".into(), wanted.address.clone().into());
            plan.changes.push(Change::AddPort(body));
            continue;
        };
        let differences = port.differences(wanted);
        if differences.is_empty() {
            continue;
        }
        if let Some(why) = obstacle(port, node, node.provision_state != "available") {
            plan.waiting.push(format!("spec.{field} cannot change while {why}"));
            continue;
        }
        let patch = differences.into_iter().map(|(name, from, to)| {
            plan.differs(&format!("{field}.{name}"), from, to.clone());
            set(name, to)
        });
        let change = Change::PatchPort(port.clone(), patch.collect());
        plan.changes.push(change);
    }

    let mut staying = Vec::new();
    for (port, node) in unwanted(spec, ours, ports).filter_map(|port| Some((port, node?))) {
        if let Some(why) = obstacle(port, node, true) {
            plan.waiting.push(format!("the port {} cannot be removed while {why}", port.address));
            staying.push(port.address.clone());
        } else {
            plan.differs(&format!("ports[{}]", port.address), json!({}), Value::Null);
            plan.changes.push(Change::RemovePort(port.clone()));
        }
    }
    staying
}

/// In maintenance Ironic would let a port with a VIF go, and leave that bound in Neutron.
fn obstacle(port: &Port, node: &Node, is_allowed_when_idle: bool) -> Option<String> {
    if port.has_vif() {
        return Some("it has a VIF; it will once that is detached".into());
    }
    // The VIF of a bond is on its port group.
    if port.portgroup_uuid.is_some() && !node.is_before_deployment() {
        return Some(format!("it is in a port group, and the node is {}", node.provision_state));
    }
    let is_allowed =
        node.is_in_persons_maintenance() || node.is_before_deployment() && is_allowed_when_idle;
    (!is_allowed).then(|| {
        format!(
            "the node is {}; it will once the node is manageable or in maintenance",
            node.provision_state
        )
    })
}
