//! The webhook's metrics.

use std::sync::Arc;
use std::time::Duration;

use openstack_sync_certs::ServingCertificate;
use openstack_sync_common::kinds;
use openstack_sync_common::server::metrics::Registry;
use prometheus::{HistogramVec, IntCounterVec};
use strum::VariantNames;

use crate::decide::Hook;
use crate::response::Decision;

/// The `kind` of a request that names none of ours.
pub const UNKNOWN_KIND: &str = "unknown";

#[derive(Clone, Copy, strum::IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Allowed,
    Patched,
    Denied,
    Error,
}

impl Outcome {
    pub fn of(decision: &Decision) -> Self {
        match decision {
            Decision { refusal: Some(_), .. } => Self::Denied,
            Decision { patch: Some(_), .. } => Self::Patched,
            _ => Self::Allowed,
        }
    }
}

pub struct Metrics {
    total: IntCounterVec,
    duration: HistogramVec,
}

impl Metrics {
    pub fn new(registry: &Registry, serving: Arc<ServingCertificate>) -> Self {
        registry.gauge_fn(
            "certificate_expiry_timestamp_seconds",
            "When the serving certificate expires; 0 before there is one.",
            move || serving.expiry().unwrap_or(0) as f64,
        );
        let total = registry.counter(
            "admission_total",
            "Admission requests, by their result.",
            &["kind", "hook", "result"],
        );
        let duration = registry.histogram(
            "admission_duration_seconds",
            "Time from a request's headers to its response.",
            &["kind", "hook"],
            &[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0, 5.0],
        );
        for kind in kinds::all().iter().map(|kind| kind.kind).chain([UNKNOWN_KIND]) {
            for hook in Hook::VARIANTS {
                duration.with_label_values(&[kind, hook]);
                for result in Outcome::VARIANTS {
                    total.with_label_values(&[kind, hook, result]);
                }
            }
        }
        Self { total, duration }
    }

    pub fn record(&self, kind: &str, hook: Hook, outcome: Outcome, took: Duration) {
        self.total.with_label_values(&[kind, hook.into(), outcome.into()]).inc();
        self.duration.with_label_values(&[kind, hook.into()]).observe(took.as_secs_f64());
    }
}
