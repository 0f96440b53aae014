//! The gauges for services that are down and credentials that are refused.

use std::collections::HashMap;

use openstack_sync_common::base::shorten;
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::{Error, ErrorKind};
use parking_lot::Mutex;
use prometheus::IntGaugeVec;

use super::secrets::CredentialKey;

const LABELS: [&str; 6] = ["kind", "secret", "entry", "user", "openstack_service", "url"];

/// Why a kind's resources could not be listed through one credential.
pub struct AccessFailure {
    pub credential: CredentialKey,
    pub user: Option<String>,
    pub error: Error,
}

type Series = (IntGaugeVec, [String; LABELS.len()]);

pub struct AccessGauges {
    service_down: IntGaugeVec,
    credential_refused: IntGaugeVec,
    /// By kind.
    shown: Mutex<HashMap<&'static str, Vec<Series>>>,
}

impl AccessGauges {
    pub fn new(registry: &Registry) -> Self {
        let gauge = |name, help| registry.gauge(name, help, &LABELS);
        Self {
            service_down: gauge("service_down", "1 while a service fails, or does not answer."),
            credential_refused: gauge(
                "credential_refused",
                "1 while a credential is missing, wrong, or lacks a role.",
            ),
            shown: Mutex::default(),
        }
    }

    /// Replaces the kind's series.
    pub fn show(&self, kind: &'static str, failures: &[AccessFailure]) {
        let mut shown = self.shown.lock();
        let shown = shown.entry(kind).or_default();
        for (gauge, labels) in shown.drain(..) {
            // This fails only if two failures had the same labels.
            let _ = gauge.remove_label_values(&labels);
        }
        shown.extend(failures.iter().filter_map(|failure| self.series(kind, failure)));
        shown.iter().for_each(|(gauge, labels)| gauge.with_label_values(labels).set(1));
    }

    fn series(&self, kind: &str, failure: &AccessFailure) -> Option<Series> {
        let AccessFailure { credential, user, error } = failure;
        let gauge = match error.kind {
            ErrorKind::Credentials | ErrorKind::NoService | ErrorKind::Forbidden => {
                &self.credential_refused
            }
            _ if error.endpoint.is_some() => &self.service_down,
            // The API server did not give us the Secret.
            _ => return None,
        };
        let (service, url) = (error.endpoint.as_ref())
            .map(|it| (it.service.to_string().to_lowercase(), it.url.as_str()))
            .unwrap_or_default();
        let (secret, user) = (credential.secret.to_string(), user.as_deref().unwrap_or_default());
        let labels = [kind, &secret, &credential.cloud, user, &service, url];
        Some((gauge.clone(), labels.map(|it| shorten(it, 320))))
    }
}
