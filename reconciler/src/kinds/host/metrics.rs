//! The metrics of hosts.

use std::sync::Arc;

use openstack_sync_common::kinds::host::{Apply, HostSpec};
use openstack_sync_common::model::{Object, Truth};
use prometheus::IntCounterVec;

use super::fleet;
use super::phases::is_under_way;
use crate::engine::Controller;

pub struct Metrics {
    applies: IntCounterVec,
}

impl Metrics {
    pub fn new(hosts: &Arc<Controller<HostSpec>>) -> Self {
        let registry = &hosts.engine.registry;
        for (name, help, condition) in [
            (
                "hosts_with_old_agent",
                "Hosts whose agent is older than they ask for.",
                fleet::AGENT_SUPPORTED,
            ),
            (
                "hosts_with_retired_driver",
                "Hosts with a driver that Ironic has retired.",
                fleet::DRIVER_SUPPORTED,
            ),
        ] {
            let hosts = hosts.clone();
            let warns = move |host: &Object<HostSpec>| {
                host.status.condition(condition).is_some_and(|it| it.status == Truth::False)
            };
            registry.pulled(name, help, move || {
                hosts.store.lock().live().filter(|entry| warns(&entry.object)).count() as f64
            });
        }
        let applies = registry.counter(
            "firmware_applies_total",
            "Changes of a BIOS, by how far they came.",
            &["result"],
        );
        for result in ["started", "finished", "failed"] {
            applies.with_label_values(&[result]);
        }
        Self { applies }
    }

    /// Counts an apply that starts or ends when `new` replaces `old`.
    pub fn stored(&self, old: Option<&Apply>, new: Option<&Apply>) {
        let result = match (old.is_some_and(is_under_way), new) {
            (false, Some(_)) => "started",
            (true, None) => "finished",
            (true, Some(new)) if !is_under_way(new) => "failed",
            _ => return,
        };
        self.applies.with_label_values(&[result]).inc();
    }
}
