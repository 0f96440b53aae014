//! A node as a plain resource: how it is planned, released, exported and deleted.

use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::node::{
    Bmc, INTERFACES, NodeSpec, NodeStatus, Protocol, is_free_in_driver_info, is_plain_key,
};
use openstack_sync_common::model::{Annotations, EXTRA_KEY, Object};
use openstack_sync_openstack::{Error, ErrorKind, Listed};
use serde_json::json;

use super::change::Change;
use super::entries::ENTRIES_KEY;
use super::facts::{NodeFacts, cached_ports};
use super::forecast::StepsForecast;
use super::plan;
use super::port::Port;
use super::resource::{MARKER_KEY, WholeNode};
use crate::machines::drivers;
use crate::machines::gate::{self, Obstacle};
use crate::machines::operation::OPERATION_KEY;
use crate::resources::{
    Cloud, Export, Index, Outlook, Plan, PlanContext, Refusals, Resource, SecretValues, extra,
};
use crate::runtime::Problem;
use crate::sync::Kind;

impl Kind for NodeSpec {
    type Facts = NodeFacts;
    type Change = Change;

    fn plan(
        &self,
        found: Option<&WholeNode>,
        facts: &NodeFacts,
        context: &PlanContext,
    ) -> Result<Plan<Change>, Problem> {
        plan::plan(self, found, facts, context)
    }

    async fn apply(
        change: Change,
        node: Arc<WholeNode>,
        cloud: &Cloud,
    ) -> Result<Arc<WholeNode>, Error> {
        change.apply(node, cloud).await
    }

    fn pending_work(&self, object: &Object<Self>, found: &WholeNode) -> Option<String> {
        StepsForecast::new(object, self, Some(found)).diff.map(|it| it.field)
    }

    fn note_secrets(status: &mut NodeStatus, secrets: &SecretValues, annotations: &Annotations) {
        let login = status.login.get_or_insert_default();
        login.secret_versions.clone_from(&secrets.versions);
        login.retry = annotations.retry.clone().or(login.retry.take());
    }

    /// The record of an enrolment stays, so that the next object knows what has failed, and where the node
    /// was left.
    fn unmark(WholeNode { node, .. }: &WholeNode) -> Vec<Change> {
        let old = node.extra.get();
        let mut new = old.clone();
        new.retain(|key, _| key != MARKER_KEY && key != ENTRIES_KEY);
        vec![Change::Patch(extra::patch(&old, &new))]
    }

    /// Maintenance lifts Ironic's own guards, so these do not rely on them.
    fn check_deletion(whole: &WholeNode, _: &Index<WholeNode>) -> Result<(), Error> {
        let (node, state) = (&whole.node, &whole.node.provision_state);
        let checked = if !["enroll", "manageable", "available"].contains(&&**state) {
            Err(Obstacle::State(state.clone()))
        } else if whole.fields.allocation_uuid.is_some() {
            Err(Obstacle::Allocated)
        } else if node.extra.get().get(OPERATION_KEY).is_some_and(|it| it["phase"] != "Failed") {
            Err(Obstacle::HostAtWork)
        } else {
            gate::check_free(node, state)
        };
        checked.map_err(|obstacle| {
            ErrorKind::InUse.error(format!(
                "{} is not deleted, because {obstacle}; this is tried again until it is free, or set deletionPolicy: Orphan to keep it",
                whole.title()
            ))
        })
    }

    async fn foresee_refusals(
        outlooks: &[Outlook<WholeNode>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error> {
        drivers::foresee(outlooks, |it| &it.node.driver, cloud).await
    }

    /// It has no `enrollUntil` and no `credentialsRef`, so applying it moves no node and keeps the login.
    async fn export(whole: &WholeNode, cloud: &Cloud) -> Result<Export, Error> {
        let WholeNode { node, fields, .. } = whole;
        cloud.cache::<Port>().await?;
        let ports: Vec<_> = cached_ports(whole.id(), cloud).iter().map(|it| it.export()).collect();
        let (mut info, mut interfaces) = (fields.driver_info(), whole.interfaces.get());
        let protocol = Protocol::of_driver(&node.driver);
        let bmc = protocol.and_then(|protocol| Bmc::from_driver_info(protocol, &info));
        let of_bmc = bmc
            .iter()
            .zip(protocol)
            .map(|(bmc, it)| bmc.driver_info(it))
            .next()
            .unwrap_or_default();
        info.retain(|key, value| is_free_in_driver_info(key, value) && !of_bmc.contains_key(key));
        interfaces.retain(|name, _| INTERFACES.contains(&&**name));
        let plain = |map: Map| {
            Map::from_iter(
                map.into_iter().filter(|(key, _)| is_plain_key(key) && !key.starts_with(EXTRA_KEY)),
            )
        };
        Ok(Export::new(json!({
            "nodeName": whole.name(),
            "driver": node.driver,
            "bmc": bmc,
            "interfaces": interfaces,
            "resourceClass": node.resource_class,
            "traits": fields.traits,
            "ports": ports,
            "conductorGroup": node.conductor_group,
            "owner": node.owner,
            "description": fields.description,
            "driverInfo": info,
            "properties": plain(fields.properties()),
            "extra": plain(node.extra.get()),
        })))
    }
}
