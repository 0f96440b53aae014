//! Leader election on a Lease. Other nodes' clocks are not trusted: a Lease has expired once this
//! process has seen it unchanged for its duration.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use kube::api::PostParams;
use openstack_sync_common::model::LastResyncs;
use openstack_sync_openstack::Fence;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

pub struct LeaseConfig {
    pub name: String,
    /// This process's `holderIdentity`; `None` for a random one.
    pub holder: Option<String>,
    pub duration: Duration,
    /// Read from the Lease, and stored with each renewal.
    pub resyncs: Arc<Mutex<LastResyncs>>,
}

pub struct Election {
    api: Api<Lease>,
    name: String,
    me: String,
    duration: Duration,
    resyncs: Arc<Mutex<LastResyncs>>,
    fence: Arc<Fence>,
    /// The Lease as last read, and since when it has looked like that.
    seen: Option<(LeaseSpec, Instant)>,
}

enum Attempt {
    Held,
    HeldBy(String),
    Failed(String),
}

impl Election {
    pub fn new(client: kube::Client, config: LeaseConfig, fence: Arc<Fence>) -> Self {
        let random = || format!("reconciler-{:016x}", fastrand::u64(..));
        Self {
            api: Api::default_namespaced(client),
            name: config.name,
            me: config.holder.unwrap_or_else(random),
            duration: config.duration,
            resyncs: config.resyncs,
            fence,
            seen: None,
        }
    }

    /// Returns once this process leads.
    pub async fn win(&mut self) {
        let mut leader = None;
        loop {
            match self.attempt().await {
                Attempt::Held => return info!(lease = self.name, holder = self.me, "leading"),
                Attempt::HeldBy(other) if leader.as_ref() == Some(&other) => {}
                Attempt::HeldBy(other) => info!(leader = leader.insert(other), "standing by"),
                Attempt::Failed(error) => warn!(lease = self.name, error, "cannot take the Lease"),
            }
            sleep(self.interval()).await;
        }
    }

    /// Renews the Lease, and returns only when it is lost, with the reason.
    pub async fn keep(&mut self) -> String {
        loop {
            sleep(self.interval()).await;
            if !self.fence.allows(true) {
                return "it was not renewed in time".into();
            }
            match self.attempt().await {
                Attempt::Held => {}
                Attempt::HeldBy(other) => {
                    self.fence.close();
                    return format!("{other} holds it");
                }
                Attempt::Failed(error) => warn!(error, "cannot renew the Lease"),
            }
        }
    }

    /// Frees the Lease, so that a standby need not wait for it to expire.
    pub async fn resign(self) {
        self.fence.close();
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            if holder.take().as_ref() == Some(&self.me) {
                self.api.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        match timeout(self.duration / 3, release).await {
            Ok(Ok(())) => info!("released the Lease"),
            _ => warn!("could not release the Lease; it will run out"),
        }
    }

    fn interval(&self) -> Duration {
        self.duration / 8
    }

    async fn attempt(&mut self) -> Attempt {
        let started = Instant::now();
        match timeout(self.duration / 3, self.claim()).await {
            Ok(Ok(None)) => {
                // The last third lets requests that were already sent finish before the Lease
                // expires.
                self.fence.extend_to(started + self.duration * 2 / 3);
                Attempt::Held
            }
            Ok(Ok(Some(other))) => Attempt::HeldBy(other),
            Ok(Err(error)) => Attempt::Failed(error.to_string()),
            Err(_) => Attempt::Failed("the API server did not answer in time".into()),
        }
    }

    /// Writes our name into the Lease. If another process holds it, returns that one's name.
    async fn claim(&mut self) -> kube::Result<Option<String>> {
        let stored = self.api.get_opt(&self.name).await?;
        let exists = stored.is_some();
        let mut lease = stored.unwrap_or_default();
        let spec = lease.spec.get_or_insert_default();
        // If someone deleted the Lease, its holder may not know yet, so it must still expire.
        let (last, since) = match self.seen.take() {
            Some((last, since)) if !exists || last == *spec => self.seen.insert((last, since)),
            _ => self.seen.insert((spec.clone(), Instant::now())),
        };
        let lasts = Duration::from_secs(last.lease_duration_seconds.unwrap_or(0).max(0) as u64);
        let other =
            last.holder_identity.clone().filter(|name| !name.is_empty() && *name != self.me);
        if other.is_some() && since.elapsed() < lasts {
            return Ok(other);
        }

        let now = Some(MicroTime(Timestamp::now()));
        if spec.holder_identity.replace(self.me.clone()).as_ref() != Some(&self.me) {
            spec.acquire_time = now.clone();
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(self.duration.as_secs_f64().ceil() as i32);
        lease.metadata.name = Some(self.name.clone());
        let annotations = lease.metadata.annotations.get_or_insert_default();
        self.resyncs.lock().read(annotations);
        self.resyncs.lock().write(annotations);
        // Either call fails if another process got there since the read.
        match exists {
            true => self.api.replace(&self.name, &PostParams::default(), &lease).await?,
            false => self.api.create(&PostParams::default(), &lease).await?,
        };
        Ok(None)
    }
}
