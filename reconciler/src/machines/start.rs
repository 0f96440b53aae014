//! Starting the reconcilers of machines.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::Spec;
use openstack_sync_common::server::metrics::Registry;

use super::host::{HostReconciler, register_gauges};
use super::instance::InstanceReconciler;
use super::ironic_node::{Hosts, NodeReconciler};
use super::node_objects::NodeObjects;
use super::options::MachineOptions;
use super::progress::{RolloutGauges, RolloutReconciler, RolloutSpec};
use super::rollout::Catalog;
use super::settings::SettingsReconciler;
use super::shared::Shared;
use crate::resources::Manager;
use crate::runtime::{self, Runtime, Store};
use crate::sync::SyncReconciler;

/// What the kinds of machines share, whichever of them are switched on.
pub struct Machines {
    runtime: Arc<Runtime>,
    options: MachineOptions,
    registry: Registry,
    hosts: Arc<Hosts>,
    shared: OnceLock<Arc<Shared>>,
    catalog: Arc<Catalog>,
    node_objects: Arc<NodeObjects>,
    gauges: RolloutGauges,
}

impl Machines {
    pub fn new(runtime: &Arc<Runtime>, options: MachineOptions, registry: &Registry) -> Self {
        Self {
            runtime: runtime.clone(),
            options,
            registry: registry.clone(),
            hosts: Arc::default(),
            shared: OnceLock::new(),
            catalog: Arc::new(Catalog::new(runtime.config.instance.clone())),
            node_objects: Arc::default(),
            gauges: RolloutGauges::new(registry),
        }
    }

    /// Call this for the store of each plain kind. Runs need that of the runbooks.
    pub fn follow<S: Spec>(&self, store: &Arc<Store<S>>) {
        if let Some(runbooks) = (store as &dyn Any).downcast_ref() {
            self.catalog.follow(&self.catalog.runbooks, runbooks);
        }
    }

    pub fn start_nodes(&self, nodes: Manager<NodeSpec>) {
        // A BMC's password is never sent again unasked.
        let (sync, limit) =
            (SyncReconciler::new(nodes, (), Duration::MAX), self.options.max_enrolling);
        runtime::start(
            &self.runtime,
            NodeReconciler::new(sync, &self.hosts, &self.node_objects, limit, &self.registry),
        );
    }

    pub fn start_hosts(&self, hosts: Manager<HostSpec>) {
        let shared =
            Shared::new(hosts, self.options, self.catalog.clone(), self.node_objects.clone());
        self.shared.get_or_init(|| shared.clone());
        self.hosts.set_hosts(&shared);
        if !self.runtime.config.dry_run {
            register_gauges(&shared, &self.registry);
        }
        runtime::start(&self.runtime, SettingsReconciler::new(shared.clone()));
        runtime::start(&self.runtime, HostReconciler::new(shared, &self.registry));
    }

    pub fn start_instances(&self, instances: Manager<InstanceSpec>) {
        runtime::start(
            &self.runtime,
            InstanceReconciler::new(instances, self.options, &self.registry),
        );
    }

    /// Call these two after the other kinds have been started.
    pub fn start_profiles(&self) {
        self.start_rollouts(&self.catalog.profiles);
    }

    pub fn start_runs(&self) {
        self.start_rollouts(&self.catalog.runs);
    }

    fn start_rollouts<S: RolloutSpec>(&self, place: &OnceLock<Arc<Store<S>>>) {
        let (store, hosts) = (Store::new(&self.runtime), self.shared.get().cloned());
        self.catalog.follow(place, &store);
        runtime::start(&self.runtime, RolloutReconciler::new(store, hosts, self.gauges.clone()));
    }
}
