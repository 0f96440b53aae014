//! The metrics of profiles and runs.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::RolloutState;
use openstack_sync_common::server::metrics::Registry;
use prometheus::IntGaugeVec;
use strum::VariantArray;

use super::summary::Summary;
use crate::machines::rollout::RolloutId;

#[derive(Clone)]
pub struct RolloutGauges {
    hosts: IntGaugeVec,
    last_progress: IntGaugeVec,
}

impl RolloutGauges {
    pub fn new(registry: &Registry) -> Self {
        Self {
            hosts: registry.gauge("rollout_hosts", "The hosts of each profile and run, by their state.", &["kind", "object", "state"]),
            last_progress: registry.gauge(
                "rollout_last_progress_timestamp_seconds",
                "When a host last started or ended, for each profile and run that may be working now.",
                &["kind", "object"],
            ),
        }
    }

    /// `progress` is `None` while the rollout is not meant to make any.
    pub fn show(&self, id: &RolloutId, summary: &Summary, progress: Option<Timestamp>) {
        let (kind, object) = (id.kind.into(), id.key.to_string());
        for state in RolloutState::VARIANTS {
            self.hosts
                .with_label_values(&[kind, &*object, state.into()])
                .set(summary.count(*state));
        }
        match progress {
            Some(time) => {
                self.last_progress.with_label_values(&[kind, &*object]).set(time.as_second())
            }
            None => drop(self.last_progress.remove_label_values(&[kind, &*object])),
        }
    }

    pub fn remove(&self, id: &RolloutId) {
        let (kind, object) = (id.kind.into(), id.key.to_string());
        for state in RolloutState::VARIANTS {
            let _ = self.hosts.remove_label_values(&[kind, &*object, state.into()]);
        }
        let _ = self.last_progress.remove_label_values(&[kind, &*object]);
    }
}
