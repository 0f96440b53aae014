//! What would become of an instance, for `plan`. It asks the reconciler's rules.

use std::time::Instant;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::instance::{Image, InstanceSpec, NodeFilter};
use openstack_sync_openstack::Error;
use serde_json::{Value, json};

use super::allocation::Allocation;
use super::choice::Wanted;
use super::free_nodes::FreeNodes;
use super::needs::Services;
use super::{messages, records};
use crate::machines::host::Effect;
use crate::machines::node::Node;
use crate::resources::{Cloud, Plan, Resource};
use crate::runtime::{Conflict, Problem};

#[derive(Default)]
pub struct DeployForecast {
    pub plan: Plan<()>,
    pub effects: Vec<Effect>,
    /// What the outcome depends on, and `plan` cannot see.
    pub unknown: Vec<String>,
}

impl DeployForecast {
    /// For a spec that has no allocation. `services` is an error if no credential reaches them.
    pub async fn of_new(
        spec: &InstanceSpec,
        (image, filter): (&Image, &NodeFilter),
        services: Result<Services, Error>,
        cloud: &Cloud,
        since: Instant,
    ) -> Result<Self, Problem> {
        let mut it = Self { effects: vec![Effect::Reboot, Effect::Erase], ..Self::default() };
        let source = [&image.url, &image.name, &image.id].into_iter().flatten().next();
        it.plan.create = Some(Value::Null);
        it.plan.creates(&json!({"hostname": spec.hostname, "image": source, "resourceClass": filter.resource_class}));
        let is_partition_image = match services {
            Ok(services) => {
                services.find(spec, image, None, (cloud, since)).await?.source.is_partition_image
            }
            Err(error) => {
                it.doubt(
                    "nics",
                    format!("cannot tell whether its networks and its image exist: {error}"),
                );
                image.kernel_url.is_some()
            }
        };
        let free = FreeNodes::default().get(&filter.resource_class, cloud, since).await?;
        let wanted = Wanted { spec, filter, scope: &cloud.service.scope, is_partition_image };
        it.plan.notes.push(match wanted.choose(free) {
            Ok(nodes) => format!("an available node is REBOOTED and its disk is ERASED; today that would be {}, of {}", quote(nodes[0].name()), nodes.len()),
            Err(why) => format!("{why}; once there is one, it is REBOOTED and its disk is ERASED"),
        });
        if let Some(failed) = records::find(cloud.cache::<Node>().await?.index().all(), spec) {
            it.doubt(
                "retry",
                format!(
                    "it has failed on node {}; cannot tell whether a new retry starts it again",
                    failed.node
                ),
            );
        }
        Ok(it)
    }

    /// For a spec that has its allocation, or gets one that exists.
    pub async fn of_existing(
        spec: &InstanceSpec,
        allocation: &Allocation,
        cloud: &Cloud,
    ) -> Result<Self, Problem> {
        let (mut it, nodes) = (Self::default(), cloud.cache::<Node>().await?);
        let Some(node) =
            allocation.node_uuid.as_ref().and_then(|id| nodes.index().get(id).cloned())
        else {
            return Ok(it);
        };
        let is_edited = spec.differs_from(&allocation.goal());
        let is_unfinished =
            spec.to_deploy().is_some() && records::has(&node, allocation.uuid.as_str());
        let (name, state) = (quote(node.name()), &node.provision_state);
        match &**state {
            "deploy failed" if is_unfinished && is_edited => {
                it.plan.changes.push(());
                it.effects = vec![Effect::Reboot, Effect::Erase];
                it.plan.notes.push(format!("its failed node {name} is given back, and the disk of an available one is ERASED"));
            }
            "deploy failed" if is_unfinished => it.doubt(
                "retry",
                format!(
                    "it has failed on node {name}; cannot tell whether a new retry starts it again"
                ),
            ),
            _ if is_edited => {
                return Err(Problem::conflict(
                    Conflict::Immutable,
                    messages::edited(&allocation.title()),
                ));
            }
            "active" => {}
            _ => it.plan.notes.push(format!("its node {name} is {state}")),
        }
        Ok(it)
    }

    fn doubt(&mut self, what: &str, note: String) {
        self.unknown.push(what.into());
        self.plan.notes.push(note);
    }
}
