//! The metrics of hosts.

use std::sync::Arc;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{ConditionStatus, Object};
use openstack_sync_common::server::metrics::Registry;
use prometheus::IntCounterVec;

use super::support::{AGENT_SUPPORTED, DRIVER_SUPPORTED};
use crate::machines::fleet::stored_operation;
use crate::machines::operation::Operation;
use crate::machines::shared::Shared;
use crate::runtime::StoreEvent;

type IsCounted = fn(&Object<HostSpec>) -> bool;

const COUNTS: [(&str, &str, IsCounted); 4] = [
    ("hosts_with_old_agent", "Hosts whose agent is older than they ask for.", |host| {
        is_false(host, AGENT_SUPPORTED)
    }),
    ("hosts_with_retired_driver", "Hosts with a driver that Ironic has retired.", |host| {
        is_false(host, DRIVER_SUPPORTED)
    }),
    ("hosts_without_bios", "Hosts whose node has no BIOS interface.", |host| {
        host.status.details.mentions("no-bios")
            && host.own_status().bios_interface.as_deref() == Some("no-bios")
    }),
    ("hosts_held_back", "Hosts that need a value that has failed on another host.", |host| {
        host.status.details.mentions("failedValues")
            && host.own_status().failed_values.iter().any(|it| it.uid != host.uid())
    }),
];

fn is_false(host: &Object<HostSpec>, condition: &str) -> bool {
    host.status.condition(condition).is_some_and(|it| it.status == ConditionStatus::False)
}

/// All of them come from the statuses, so they stay right while Ironic is down.
pub fn register_gauges(shared: &Arc<Shared>, registry: &Registry) {
    for (name, help, is_counted) in COUNTS {
        let hosts = shared.hosts.store.clone();
        registry.gauge_fn(name, help, move || {
            hosts.count(|it| !it.is_deleting() && is_counted(it)) as f64
        });
    }
    let (fleet, all) = (shared.fleet.clone(), shared.clone());
    registry.gauge_fn(
        "firmware_halted",
        "1 while failed hosts halt all changes of a BIOS.",
        move || fleet.lock().failures.is_halted().into(),
    );
    registry.gauge_fn(
        "firmware_settings_without_host",
        "HostFirmwareSettings that have no IronicHost.",
        move || {
            all.settings.keys().iter().filter(|key| all.hosts.store.get(key).is_none()).count()
                as f64
        },
    );

    let failed = registry.gauge(
        "host_failed",
        "1 for each host whose change of the BIOS has failed.",
        &["object"],
    );
    shared.hosts.store.subscribe(move |event| {
        let (host, exists) = (event.object(), matches!(event, StoreEvent::Applied(_)));
        let labels = [host.key().to_string()];
        match exists && stored_operation(host).is_some_and(|it| it.has_failed()) {
            true => failed.with_label_values(&labels).set(1),
            false => drop(failed.remove_label_values(&labels)),
        }
    });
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
        let result = match (
            old.is_some_and(Operation::is_under_way),
            new.is_some_and(Operation::is_under_way),
        ) {
            (false, true) => "started",
            (true, false) if new.is_some_and(Operation::has_failed) => "failed",
            (true, false) => "finished",
            _ => return,
        };
        self.0.with_label_values(&[result]).inc();
    }
}
