//! What the controllers of all kinds share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::model::{InstanceName, LastResyncs};
use openstack_sync_common::server::metrics::Registry;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::cluster::Cluster;
use super::metrics::Metrics;
use super::secrets::Secrets;

pub struct RuntimeConfig {
    pub instance: InstanceName,
    /// The namespaces to watch; empty for all.
    pub namespaces: Vec<String>,
    pub resync: Duration,
    /// How far apart the manifests of one apply may arrive.
    pub apply_time: Duration,
    /// How long OpenStack may take to carry out a write that we have given up on.
    pub late_write_window: Duration,
    pub dry_run: bool,
}

pub struct Runtime {
    pub config: RuntimeConfig,
    pub cluster: Cluster,
    pub secrets: Arc<Secrets>,
    pub metrics: Metrics,
    /// Each renewal of the Lease stores them.
    pub resyncs: Arc<Mutex<LastResyncs>>,
    /// Once it is cancelled, no pass starts.
    pub stop: CancellationToken,
    /// The passes under way, which a shutdown waits for.
    pub passes: TaskTracker,
    /// When the current resync began. All kinds begin theirs together, so they can share a listing.
    pub(super) resync: watch::Sender<Instant>,
}

impl Runtime {
    pub fn new(
        config: RuntimeConfig,
        cluster: Cluster,
        registry: &Registry,
        stop: CancellationToken,
    ) -> Arc<Self> {
        let secrets = Secrets::start(cluster.clone(), config.resync);
        let (metrics, passes) = (Metrics::new(registry), TaskTracker::new());
        let resync = watch::Sender::new(Instant::now());
        let resyncs = Arc::default();
        Arc::new(Self { config, cluster, secrets, metrics, resyncs, stop, passes, resync })
    }

    /// Runs for ever. Start it with the controllers, so that a whole period lies before their second resync.
    pub async fn begin_resyncs(self: Arc<Self>) {
        loop {
            tokio::time::sleep(self.config.resync).await;
            self.resync.send_replace(Instant::now());
        }
    }

    pub fn resync_started(&self) -> Instant {
        *self.resync.borrow()
    }
}
