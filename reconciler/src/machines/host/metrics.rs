//! The metrics of hosts.

use std::sync::Arc;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{ConditionStatus, Object};
use openstack_sync_common::server::metrics::Registry;
use prometheus::IntCounterVec;

use super::support::{AGENT_SUPPORTED, DRIVER_SUPPORTED};
use crate::machines::operation::Operation;
use crate::runtime::Store;

pub fn register_gauges(hosts: &Arc<Store<HostSpec>>, registry: &Registry) {
    for (name, help, condition) in [
        ("hosts_with_old_agent", "Hosts whose agent is older than they ask for.", AGENT_SUPPORTED),
        (
            "hosts_with_retired_driver",
            "Hosts with a driver that Ironic has retired.",
            DRIVER_SUPPORTED,
        ),
    ] {
        let hosts = hosts.clone();
        let is_counted = move |host: &Object<HostSpec>| {
            !host.is_deleting()
                && host
                    .status
                    .condition(condition)
                    .is_some_and(|it| it.status == ConditionStatus::False)
        };
        registry.gauge_fn(name, help, move || hosts.count(is_counted) as f64);
    }
}

pub struct ApplyCounter(IntCounterVec);

impl ApplyCounter {
    pub fn new(registry: &Registry) -> Self {
        let help = "Changes of a BIOS, by how far they came.";
        let applies = registry.counter("firmware_applies_total", help, &["result"]);
        for result in ["started", "finished", "failed"] {
            applies.with_label_values(&[result]);
        }
        Self(applies)
    }

    /// Counts an operation that starts or ends when `new` replaces `old`.
    pub fn count(&self, old: Option<&Operation>, new: Option<&Operation>) {
        let result =
            match (old.is_some_and(Operation::is_under_way), new.map(Operation::is_under_way)) {
                (false, Some(true)) => "started",
                (true, None) => "finished",
                (true, Some(false)) => "failed",
                _ => return,
            };
        self.0.with_label_values(&[result]).inc();
    }
}
