//! Starting the reconcilers of machines.

use std::sync::Arc;
use std::time::Duration;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::server::metrics::Registry;

use super::host::{HostReconciler, register_gauges};
use super::ironic_node::{Hosts, NodeReconciler};
use super::options::MachineOptions;
use super::settings::SettingsReconciler;
use super::shared::Shared;
use crate::resources::Manager;
use crate::runtime;
use crate::sync::SyncReconciler;

/// What the kinds of machines share, whichever of them are switched on.
pub struct Machines {
    options: MachineOptions,
    registry: Registry,
    hosts: Arc<Hosts>,
}

impl Machines {
    pub fn new(options: MachineOptions, registry: &Registry) -> Self {
        Self { options, registry: registry.clone(), hosts: Arc::default() }
    }

    pub fn start_nodes(&self, nodes: Manager<NodeSpec>) {
        let runtime = nodes.runtime.clone();
        // A BMC's password is never sent again unasked.
        let sync = SyncReconciler::new(nodes, (), Duration::MAX);
        runtime::start(
            &runtime,
            NodeReconciler::new(sync, &self.hosts, self.options.max_enrolling, &self.registry),
        );
    }

    pub fn start_hosts(&self, hosts: Manager<HostSpec>) {
        let runtime = hosts.runtime.clone();
        let shared = Shared::new(hosts, self.options);
        self.hosts.set_hosts(&shared);
        if !runtime.config.dry_run {
            register_gauges(&shared, &self.registry);
        }
        runtime::start(&runtime, SettingsReconciler::new(shared.clone()));
        runtime::start(&runtime, HostReconciler::new(shared, &self.registry));
    }
}
