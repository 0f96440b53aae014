//! Which of the available nodes an instance may take, and in which order. Pure.

use std::sync::Arc;

use openstack_sync_common::base::{digest, quote};
use openstack_sync_common::kinds::instance::{InstanceSpec, NodeFilter};
use openstack_sync_openstack::Scope;

use super::{instance_info, records};
use crate::machines::node::Node;
use crate::machines::operation::Operation;
use crate::machines::sender::check_no_other_record;
use crate::resources::Resource;

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub spec: &'a InstanceSpec,
    pub filter: &'a NodeFilter,
    /// That of the credential for Ironic.
    pub scope: &'a Scope,
    pub is_partition_image: bool,
}

/// What a node must be, in words that complete "none", and the test for it.
type Rule<'a> = (String, Box<dyn Fn(&Node) -> bool + 'a>);

impl Wanted<'_> {
    /// The nodes to try, the best first. If there is none, it says which rule left none.
    pub fn choose(&self, mut nodes: Vec<Arc<Node>>) -> Result<Vec<Arc<Node>>, String> {
        let class = &self.filter.resource_class;
        nodes.retain(|it| {
            it.provision_state == "available"
                && it.instance_uuid.is_none()
                && it.resource_class.as_ref() == Some(class)
        });
        if nodes.is_empty() {
            return Err(format!("no node of the resourceClass {} is available", quote(class)));
        }
        let total = nodes.len();
        for (what, holds) in self.rules() {
            let before = nodes.len();
            nodes.retain(|it| holds(it));
            if nodes.is_empty() {
                let others = if before < total { " that passes the other filters" } else { "" };
                return Err(format!(
                    "of the available nodes of the resourceClass {} ({total}), none{others} {what}",
                    quote(class)
                ));
            }
        }
        nodes.sort_by_cached_key(|it| self.rank(it));
        Ok(nodes)
    }

    fn rules(&self) -> Vec<Rule<'_>> {
        fn rule<'a>(what: impl Into<String>, holds: impl Fn(&Node) -> bool + 'a) -> Rule<'a> {
            (what.into(), Box::new(holds))
        }
        let (Self { spec, filter, scope, .. }, mut rules) = (*self, Vec::new());
        if filter.candidates.is_some() {
            rules.push(rule("is among node.candidates", |it| self.place(it).is_some()));
        }
        if let Some(group) = &filter.conductor_group {
            let what = format!("is in the node.conductorGroup {}", quote(group));
            rules.push(rule(what, move |it| {
                it.conductor_group.as_deref().unwrap_or_default() == group
            }));
        }
        for name in filter.traits() {
            rules.push(rule(format!("has the trait {name}"), move |it| it.traits.contains(name)));
        }
        for (key, value) in filter.capabilities.iter().flatten() {
            let what = format!("has the capability {}", quote(&format!("{key}:{value}")));
            rules.push(rule(what, move |it| has_capability(it, key, value)));
        }
        let whose = match scope.project() {
            Some(_) => "is owned by the credential's project, and leased to no other",
            None => "is free of an owner and a lessee; to take a project's node, set node.owner",
        };
        rules.push(rule(whose, move |it| may_take(filter, scope, it)));
        let what = match spec.nics() {
            [] => "has the network interface noop; for another, give nics",
            _ => "has a network interface other than noop, which nics need",
        };
        rules.push(rule(what, move |it| {
            (it.network_interface.as_deref() == Some("noop")) == spec.nics().is_empty()
        }));
        if self.is_partition_image {
            let what = "has a local_gb with room for the root partition; set rootSizeGiB";
            rules.push(rule(what, move |it| instance_info::root_size(spec, it).is_some()));
        }
        rules.extend([
            rule("is out of maintenance", |it| !it.maintenance),
            rule("is not retired", |it| !it.retired),
            rule("has a known power state", |it| it.power_state.is_some()),
            rule("is free of work by an IronicHost or an IronicNode", is_left_alone),
        ]);
        rules
    }

    /// The node's place among the candidates.
    fn place(&self, node: &Node) -> Option<usize> {
        let is_it = |it: &String| it == node.name() || it.eq_ignore_ascii_case(node.uuid.as_str());
        self.filter.candidates.as_ref()?.iter().position(is_it)
    }

    /// Lower is better. The digest sends instances that start together to different nodes.
    fn rank(&self, node: &Node) -> impl Ord + use<> {
        let hostname = &self.spec.hostname;
        let is_namesake = node.name.eq_ignore_ascii_case(hostname);
        let spread = digest(&format!("{hostname} {}", node.uuid));
        (
            self.place(node),
            !is_namesake,
            node.private_to().is_none(),
            records::has_any(node),
            spread,
        )
    }
}

/// A system's token could take anyone's node. Ironic gives a project's token only that project's.
pub fn may_take(filter: &NodeFilter, scope: &Scope, node: &Node) -> bool {
    let (owner, lessee) = (node.private_to(), node.lessee.as_deref().filter(|it| !it.is_empty()));
    let is_allowed = match owner {
        None => scope.project().is_none(),
        Some(_) => owner == scope.project() || owner == filter.owner.as_deref(),
    };
    is_allowed && (lessee.is_none() || lessee == owner)
}

fn is_left_alone(node: &Node) -> bool {
    let operation = Operation::from_extra(node).ok().flatten();
    check_no_other_record(node).is_ok() && !operation.is_some_and(|it| it.is_under_way())
}

/// They are `a:b,c:d` as a rule, and sometimes a map.
fn has_capability(node: &Node, key: &str, value: &str) -> bool {
    let all = &node.properties.capabilities;
    let mut pairs = all.as_str().unwrap_or_default().split(',').filter_map(|it| it.split_once(':'));
    all[key] == value || pairs.any(|it| (it.0.trim(), it.1.trim()) == (key, value))
}
