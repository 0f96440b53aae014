//! What a reconciler's Lease says.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use openstack_sync_common::model::{LastResyncs, lease_name};

/// How far this machine's clock may be ahead of the reconciler's.
const SKEW: SignedDuration = SignedDuration::from_secs(60);

pub struct Leader {
    pub instance: String,
    pub namespace: String,
    /// `None` if nobody holds the Lease.
    expires_at: Option<Timestamp>,
    pub resyncs: LastResyncs,
}

impl Leader {
    /// `None` for another program's Lease.
    pub fn of(lease: &Lease) -> Option<Self> {
        let instance = lease.name_any().strip_prefix(&lease_name(""))?.to_owned();
        let held = lease
            .spec
            .as_ref()
            .filter(|it| it.holder_identity.as_ref().is_some_and(|it| !it.is_empty()));
        let expires_at = held.and_then(|spec| {
            let duration = SignedDuration::from_secs(spec.lease_duration_seconds?.into());
            spec.renew_time.as_ref()?.0.checked_add(duration + SKEW).ok()
        });
        let mut resyncs = LastResyncs::default();
        resyncs.read(lease.annotations());
        Some(Self { instance, namespace: lease.namespace()?, expires_at, resyncs })
    }

    pub fn is_running(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|it| now < it)
    }
}
