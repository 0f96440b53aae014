//! Starting the reconcilers of machines.

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::server::metrics::Registry;

use super::host::{HostReconciler, register_gauges};
use super::options::MachineOptions;
use super::settings::SettingsReconciler;
use super::shared::Shared;
use crate::resources::Manager;
use crate::runtime;

pub fn start(hosts: Manager<HostSpec>, options: MachineOptions, registry: &Registry) {
    let runtime = hosts.runtime.clone();
    let shared = Shared::new(hosts, options);
    if !runtime.config.dry_run {
        register_gauges(&shared, registry);
    }
    runtime::start(&runtime, SettingsReconciler::new(shared.clone()));
    runtime::start(&runtime, HostReconciler::new(shared, registry));
}
