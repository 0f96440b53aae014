//! The life of the process: wait for the Lease, run a controller per kind, drain.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use futures::future::{LocalBoxFuture, join_all};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_common::server::serve_probes;
use openstack_sync_common::{for_each_kind, server};
use openstack_sync_openstack::Fence;
use tokio_util::task::TaskTracker;
use tracing::{info, warn};

use crate::Options;
use crate::engine::{Cluster, Engine, Kind, Settings, release_own_namespace};
use crate::leader::Election;

/// Less than the 30 seconds that Kubernetes allows between SIGTERM and SIGKILL.
const DRAIN: Duration = Duration::from_secs(20);

/// Runs until SIGTERM, or until the Lease is lost.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (client, stop) = server::start(&options.server).await?;
    let (registry, fence) = (Registry::default(), Arc::new(Fence::default()));
    let passes = TaskTracker::new();
    let settings = Settings {
        instance: options.instance.clone(),
        namespace: options.server.namespace.clone(),
        resync: options.resync,
        prune_delay: options.prune_delay,
        prune_limit: options.prune_limit,
        prune_orphans: options.prune_orphans,
        resend_secrets: options.resend_secrets,
        dry_run: options.dry_run,
        kinds: options.kinds.clone(),
    };
    let engine = Engine::new(settings, &client, &fence, &registry, stop.clone(), passes.clone());
    registry.pulled("leader", "1 while this process holds the Lease.", {
        let fence = fence.clone();
        move || fence.allows(true).into()
    });
    let probes = server::listen(options.metrics_listen, "--metrics-listen")?;
    tokio::spawn(serve_probes(probes, registry, {
        let stop = stop.clone();
        move || !stop.is_cancelled()
    }));

    let work = async {
        for_each_kind!(start(&engine, &options));
        stop.cancelled().await;
        passes.close();
        if tokio::time::timeout(DRAIN, passes.wait()).await.is_err() {
            warn!(passes = passes.len(), "stopping before all calls have ended");
        }
    };
    if options.dry_run {
        info!("dry run: nothing will be written");
        work.await;
        return Ok(());
    }

    let lead = async {
        let mut election = Election::new(client.clone(), &options, fence);
        if stop.run_until_cancelled(election.win()).await.is_none() {
            return Ok(());
        }
        tokio::select! {
            () = work => {}
            why = election.keep() => bail!("lost the Lease ({why}); exiting, so that one leader writes"),
        }
        election.resign().await;
        Ok(())
    };
    // Beside the drain, which may take most of the time that there is.
    let release = async {
        stop.cancelled().await;
        Ok(release_if_torn_down(&client, &options).await)
    };
    if let ((), true) = tokio::try_join!(lead, release)? {
        // A pass that was under way may have added a finalizer since.
        release_if_torn_down(&client, &options).await;
    }
    Ok(())
}

/// If the process is stopped because its namespace is being deleted, lets that finish, and says so.
async fn release_if_torn_down(client: &kube::Client, options: &Options) -> bool {
    let fence = Arc::new(Fence::default());
    fence.extend_to(Instant::now() + DRAIN);
    let cluster = Cluster::new(client.clone(), fence, &options.instance);
    let namespace = options.server.namespace.as_deref().unwrap_or(client.default_namespace());
    let is_torn_down = cluster.is_being_deleted(namespace).await.unwrap_or(false);
    if is_torn_down {
        join_all(for_each_kind!(release(&cluster, namespace, options))).await;
    }
    is_torn_down
}

fn release<'a, K: Kind>(
    cluster: &'a Cluster,
    namespace: &'a str,
    options: &'a Options,
) -> LocalBoxFuture<'a, ()> {
    Box::pin(async move {
        if options.server.handles::<K>() {
            release_own_namespace::<K>(cluster, namespace, options.instance.as_str()).await;
        }
    })
}

fn start<K: Kind>(engine: &Arc<Engine>, options: &Options) {
    if options.server.handles::<K>() {
        engine.start::<K>();
    }
}
