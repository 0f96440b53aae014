//! The metrics of all kinds. Counters exist from the start, and gauges only on the leader.

use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds;
use openstack_sync_common::model::{KindInfo, Reason};
use openstack_sync_common::server::metrics::Registry;
use prometheus::{HistogramVec, IntCounterVec, IntGauge, IntGaugeVec};
use strum::VariantNames;

use super::access::AccessGauges;
use super::outcome::Conflict;

/// The `result` label of `prune_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum PruneLabel {
    Deleted,
    Kept,
    Blocked,
    Held,
    Failed,
}

impl PruneLabel {
    /// What a deletion counts as while `Ready` has this reason.
    pub fn for_reason(reason: Reason) -> Option<Self> {
        match reason {
            Reason::Reconciled | Reason::Renaming | Reason::Deleting | Reason::Paused => None,
            Reason::InUse => Some(Self::Blocked),
            Reason::PruneHeld => Some(Self::Held),
            _ => Some(Self::Failed),
        }
    }
}

pub struct Metrics {
    pub(super) access: AccessGauges,
    prunes: IntCounterVec,
    conflicts: IntCounterVec,
    drift_repairs: IntCounterVec,
    passes: IntCounterVec,
    pass_duration: HistogramVec,
    prune_pending: IntGaugeVec,
    orphans: IntGaugeVec,
    last_resync: IntGaugeVec,
    resources: IntGaugeVec,
    not_ready: IntGaugeVec,
    paused_with_drift: IntGaugeVec,
}

impl Metrics {
    pub fn new(registry: &Registry) -> Self {
        let kinds: Vec<_> = kinds::reconciled().iter().map(|kind| kind.kind).collect();
        let counter = |name, help, label, values: &[&str]| {
            let counter = registry.counter(name, help, &["kind", label]);
            for (kind, value) in kinds.iter().flat_map(|k| values.iter().map(move |v| (k, v))) {
                counter.with_label_values(&[kind, value]);
            }
            counter
        };
        let gauge = |name, help| registry.gauge(name, help, &["kind"]);
        let metrics = Self {
            access: AccessGauges::new(registry),
            prunes: counter(
                "prune_total",
                "Deletions, once for each result that they met.",
                "result",
                PruneLabel::VARIANTS,
            ),
            conflicts: counter(
                "conflicts_total",
                "Times that an object ran into a conflict.",
                "reason",
                Conflict::VARIANTS,
            ),
            passes: counter(
                "reconcile_total",
                "Passes over an object.",
                "result",
                &["success", "waiting", "error"],
            ),
            drift_repairs: registry.counter(
                "drift_repairs_total",
                "Changes made in OpenStack that were undone.",
                &["kind"],
            ),
            pass_duration: registry.histogram(
                "reconcile_duration_seconds",
                "How long a pass over an object took.",
                &["kind"],
                &[0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0],
            ),
            prune_pending: gauge("prune_pending", "Objects whose deletion has not finished."),
            orphans: gauge("orphans", "Resources with our marker and no object."),
            last_resync: gauge(
                "last_resync_timestamp_seconds",
                "When the last resync ended in which every credential worked.",
            ),
            resources: registry.gauge(
                "resources",
                "Objects, by the reason of Ready.",
                &["kind", "reason"],
            ),
            not_ready: registry.gauge(
                "resource_not_ready",
                "1 for each object that is not ready.",
                &["kind", "object", "reason"],
            ),
            paused_with_drift: registry.gauge(
                "paused_with_drift",
                "1 for each paused object that differs from OpenStack.",
                &["kind", "object"],
            ),
        };
        for kind in kinds {
            metrics.drift_repairs.with_label_values(&[kind]);
            metrics.pass_duration.with_label_values(&[kind]);
        }
        metrics
    }

    /// Gives a kind's gauges a value, so that alerts can rely on them. `last_resync` is the previous
    /// leader's, so that a restart does not hide that resyncs fail.
    pub fn start_gauges(&self, kind: &str, last_resync: Option<Timestamp>) {
        self.prune_pending.with_label_values(&[kind]);
        for reason in Reason::VARIANTS {
            self.resources.with_label_values(&[kind, reason]);
        }
        self.set_orphans(kind, 0);
        self.set_last_resync(kind, last_resync.unwrap_or_else(Timestamp::now));
    }

    pub fn set_orphans(&self, kind: &str, orphans: usize) {
        self.orphans.with_label_values(&[kind]).set(orphans as i64);
    }

    pub(super) fn set_last_resync(&self, kind: &str, time: Timestamp) {
        self.last_resync.with_label_values(&[kind]).set(time.as_second());
    }

    /// Only kinds that have the common status are counted, so not `HostFirmwareSettings`.
    pub fn count_pass(&self, kind: &KindInfo, result: &str, took: Duration) {
        let (true, kind) = (kind.has_common_status(), kind.kind) else { return };
        self.passes.with_label_values(&[kind, result]).inc();
        self.pass_duration.with_label_values(&[kind]).observe(took.as_secs_f64());
    }

    pub fn count_prune(&self, kind: &str, result: PruneLabel) {
        self.prunes.with_label_values(&[kind, result.into()]).inc();
    }

    pub fn count_conflict(&self, kind: &str, conflict: Conflict) {
        self.conflicts.with_label_values(&[kind, conflict.into()]).inc();
    }

    pub fn count_drift_repair(&self, kind: &str) {
        self.drift_repairs.with_label_values(&[kind]).inc();
    }

    /// Counts an object in the gauges until the result is dropped.
    pub fn show_object(
        &self,
        kind: &'static str,
        key: &ObjectKey,
        state: ObjectState,
    ) -> ObjectGauges {
        let ObjectState { reason, is_pruning, has_drift } = state;
        let mut counts = vec![self.resources.with_label_values(&[kind, reason.into()])];
        counts.extend(is_pruning.then(|| self.prune_pending.with_label_values(&[kind])));
        counts.iter().for_each(IntGauge::inc);
        let of_object = |gauge: &IntGaugeVec, more: Option<String>| {
            let labels = Vec::from_iter([kind.to_owned(), key.to_string()].into_iter().chain(more));
            gauge.with_label_values(&labels).set(1);
            (gauge.clone(), labels)
        };
        let mut own_series = Vec::new();
        if reason != Reason::Reconciled {
            own_series.push(of_object(&self.not_ready, Some(reason.to_string())));
        }
        own_series.extend(has_drift.then(|| of_object(&self.paused_with_drift, None)));
        ObjectGauges { state, counts, own_series }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectState {
    pub reason: Reason,
    /// Whether a deletion is pending.
    pub is_pruning: bool,
    /// Whether it is paused, and differs from OpenStack.
    pub has_drift: bool,
}

/// One object's share of the gauges.
pub struct ObjectGauges {
    pub state: ObjectState,
    counts: Vec<IntGauge>,
    own_series: Vec<(IntGaugeVec, Vec<String>)>,
}

impl Drop for ObjectGauges {
    fn drop(&mut self) {
        self.counts.iter().for_each(IntGauge::dec);
        for (gauge, labels) in &self.own_series {
            // This fails only if a later object of the same name has removed the series.
            let _ = gauge.remove_label_values(labels);
        }
    }
}
