//! The life of the process: wait for the Lease, run a reconciler for each kind, and shut down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use futures::future::{LocalBoxFuture, join_all};
use openstack_sync_common::for_each_kind;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::kinds::profile::ProfileSpec;
use openstack_sync_common::kinds::run::RunSpec;
use openstack_sync_common::model::{Spec, lease_name};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_common::server::{self, serve_probes};
use openstack_sync_openstack::{Fence, Transport};
use tracing::{info, warn};

use crate::kinds::{KindOptions, Plain};
use crate::machines::Machines;
use crate::options::Options;
use crate::resources::{Credentials, Manager, ResourceSpec};
use crate::runtime::{
    self, Cluster, Election, LeaseConfig, Runtime, RuntimeConfig, remove_all_finalizers,
};
use crate::sync::{Flags, SyncReconciler};

/// Less than the 30 seconds that Kubernetes allows between SIGTERM and SIGKILL.
const DRAIN: Duration = Duration::from_secs(20);

/// How a kind is reconciled. Every kind of `for_each_kind!` needs this, or nothing compiles.
trait Reconciled: ResourceSpec {
    fn start(manager: Manager<Self>, options: &Options, machines: &Machines);
}

impl<K: Plain> Reconciled for K
where
    KindOptions: AsRef<Flags<K>>,
{
    fn start(manager: Manager<K>, options: &Options, machines: &Machines) {
        machines.follow(&manager.store);
        let (runtime, flags) = (manager.runtime.clone(), options.kinds.as_ref().clone());
        runtime::start(&runtime, SyncReconciler::new(manager, flags, options.resend_secrets));
    }
}

impl Reconciled for HostSpec {
    fn start(manager: Manager<Self>, _: &Options, machines: &Machines) {
        machines.start_hosts(manager);
    }
}

impl Reconciled for NodeSpec {
    fn start(manager: Manager<Self>, _: &Options, machines: &Machines) {
        machines.start_nodes(manager);
    }
}

impl Reconciled for InstanceSpec {
    fn start(manager: Manager<Self>, _: &Options, machines: &Machines) {
        machines.start_instances(manager);
    }
}

/// Runs until SIGTERM, or until the Lease is lost.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (client, stop) = server::start(&options.server).await?;
    let (registry, fence) = (Registry::default(), Arc::new(Fence::default()));
    let config = RuntimeConfig {
        instance: options.instance.clone(),
        namespaces: options.server.namespaces.clone(),
        apply_time: options.prune.delay,
        resync: options.resync,
        late_write_window: options.late_write_window,
        dry_run: options.dry_run,
    };
    let cluster = Cluster::new(client.clone(), fence.clone(), &options.instance);
    let runtime = Runtime::new(config, cluster, &registry, stop.clone());
    let transport = Transport::new(fence.clone(), options.max_calls_per_second);
    registry.register(transport.requests_metric());
    let credentials = Credentials::new(runtime.secrets.clone(), transport);
    registry.gauge_fn("leader", "1 while this process holds the Lease.", {
        let fence = fence.clone();
        move || fence.allows(true).into()
    });
    let probes = server::listen(options.metrics_listen, "--metrics-listen")?;
    tokio::spawn(serve_probes(probes, registry.clone(), {
        let stop = stop.clone();
        move || !stop.is_cancelled()
    }));

    let work = async {
        tokio::spawn(runtime.clone().begin_resyncs());
        let machines = Machines::new(&runtime, options.machines, &registry);
        for_each_kind!(start(&runtime, &credentials, &options, &machines));
        if options.server.handles::<ProfileSpec>() {
            machines.start_profiles();
        }
        if options.server.handles::<RunSpec>() {
            machines.start_runs();
        }
        stop.cancelled().await;
        runtime.passes.close();
        if tokio::time::timeout(DRAIN, runtime.passes.wait()).await.is_err() {
            warn!(passes = runtime.passes.len(), "stopping before all calls have ended");
        }
    };
    if options.dry_run {
        info!("dry run: nothing will be written");
        work.await;
        return Ok(());
    }

    let lead = async {
        let lease = LeaseConfig {
            name: lease_name(options.instance.as_str()),
            holder: options.lease_holder.clone(),
            duration: options.lease_duration,
            resyncs: runtime.resyncs.clone(),
        };
        let mut election = Election::new(client.clone(), lease, fence);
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
    // This runs beside the drain, which may take most of the time before SIGKILL.
    let teardown = async {
        stop.cancelled().await;
        Ok(release_namespace_if_deleted(&client, &options).await)
    };
    if let ((), true) = tokio::try_join!(lead, teardown)? {
        // A pass that was under way may have added a finalizer since.
        release_namespace_if_deleted(&client, &options).await;
    }
    Ok(())
}

fn start<K: Reconciled>(
    runtime: &Arc<Runtime>,
    credentials: &Arc<Credentials>,
    options: &Options,
    machines: &Machines,
) {
    if options.server.handles::<K>() {
        K::start(Manager::new(runtime, credentials, options.prune), options, machines);
    }
}

/// If the process is stopping because its namespace is being deleted, removes our finalizers so
/// that the deletion can finish. Returns whether that is so.
async fn release_namespace_if_deleted(client: &kube::Client, options: &Options) -> bool {
    let fence = Arc::new(Fence::default());
    fence.extend_to(Instant::now() + DRAIN);
    let cluster = Cluster::new(client.clone(), fence, &options.instance);
    let own = [client.default_namespace().to_owned()];
    let watched = &options.server.namespaces[..];
    let mut is_any_deleted = false;
    for namespace in if watched.is_empty() { &own } else { watched } {
        if cluster.is_being_deleted(namespace).await.unwrap_or(false) {
            join_all(for_each_kind!(release_kind(&cluster, namespace, options))).await;
            is_any_deleted = true;
        }
    }
    is_any_deleted
}

fn release_kind<'a, S: Spec>(
    cluster: &'a Cluster,
    namespace: &'a str,
    options: &'a Options,
) -> LocalBoxFuture<'a, ()> {
    Box::pin(async move {
        if options.server.handles::<S>() {
            remove_all_finalizers::<S>(cluster, namespace, options.instance.as_str()).await;
        }
    })
}
