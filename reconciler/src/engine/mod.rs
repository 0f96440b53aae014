//! Ownership, inventory, prune and status, for any [`Kind`].
//!
//! A `controller` per kind runs a `worker` per object and the `resync`. Each `pass` is made of:
//!
//! | Decides, purely | Does the I/O |
//! | --- | --- |
//! | `ownership`, `decision`, `drift` | `observe`, `sync` |
//! | `prune::rules` | the rest of `prune` |
//! | `status` | `report` |
//! | `index`, `store` | `inventory`, `cloud`, `cluster`, `credentials` |

mod cloud;
mod cluster;
mod controller;
mod credentials;
mod decision;
mod deed;
mod drift;
mod index;
mod inventory;
mod kind;
mod locks;
mod metrics;
mod observe;
mod ownership;
mod pass;
mod plan;
mod problem;
mod prune;
mod report;
mod resync;
mod status;
mod store;
mod survey;
mod sync;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use openstack_sync_common::model::InstanceName;
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::{Fence, Transport};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use cloud::Cloud;
pub use inventory::Inventory;
pub use kind::{Export, Gather, Kind, PlanContext, Resend, Resource, Sources};
pub use ownership::Tenure;
// For a companion, which takes part in a pass.
pub(crate) use cluster::{Cluster, ClusterError, Notice, json_patch_of, owner_reference};
pub(crate) use controller::Controller;
pub(crate) use kind::Companion;
pub(crate) use pass::{Halt, Pass};
pub use plan::{Diff, Plan};
pub(crate) use problem::Retry;
pub use problem::{Conflict, Problem};
pub use prune::PruneLimit;
pub(crate) use prune::release_own_namespace;
pub(crate) use status::{NewCondition, condition, timestamp};
pub use survey::{Forecast, Found, Survey};

pub(crate) struct Settings {
    pub instance: InstanceName,
    pub namespace: Option<String>,
    pub resync: Duration,
    pub prune_delay: Duration,
    pub prune_limit: PruneLimit,
    pub prune_orphans: bool,
    pub resend_secrets: Duration,
    pub dry_run: bool,
    pub kinds: crate::kinds::Options,
}

/// What the controllers of all kinds share.
pub(crate) struct Engine {
    pub(crate) settings: Settings,
    pub(crate) registry: Registry,
    pub(crate) cluster: cluster::Cluster,
    credentials: Arc<credentials::Credentials>,
    sites: cloud::Sites,
    metrics: metrics::Metrics,
    /// Once cancelled, no pass starts.
    pub(crate) stop: CancellationToken,
    /// The passes under way, which a drain waits for.
    passes: TaskTracker,
}

impl Engine {
    pub fn new(
        settings: Settings,
        client: &kube::Client,
        fence: &Arc<Fence>,
        registry: &Registry,
        stop: CancellationToken,
        passes: TaskTracker,
    ) -> Arc<Self> {
        let cluster = cluster::Cluster::new(client.clone(), fence.clone(), &settings.instance);
        let transport = Transport::new(fence.clone());
        registry.register(transport.requests_metric());
        let credentials =
            credentials::Credentials::start(cluster.clone(), transport, settings.resync);
        let (sites, metrics) = (cloud::Sites::default(), metrics::Metrics::new(registry));
        Arc::new(Self {
            settings,
            registry: registry.clone(),
            cluster,
            credentials,
            sites,
            metrics,
            stop,
            passes,
        })
    }

    pub fn start<K: Kind>(self: &Arc<Self>) {
        tokio::spawn(controller::Controller::<K>::run(self.clone()));
    }
}
