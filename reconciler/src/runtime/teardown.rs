//! Shutting down while the reconciler's own namespace is being deleted. Kubernetes deletes the pods
//! first, so no process would be left to remove the objects' finalizers.

use futures::StreamExt;
use openstack_sync_common::model::Spec;
use tracing::{info, warn};

use super::cluster::{Cluster, ClusterError};

const AT_ONCE: usize = 16;
const ROUNDS: usize = 5;

/// Takes our finalizer off every object of a kind, in a namespace that is being deleted. OpenStack
/// is not touched, so any replica may do this, and not only the leader.
pub async fn remove_all_finalizers<S: Spec>(cluster: &Cluster, namespace: &str, instance: &str) {
    let kind = S::KIND.kind;
    let mut last_error = ClusterError::Stale;
    // Another replica may be releasing the same objects.
    for _ in 0..ROUNDS {
        match release::<S>(cluster, namespace, instance).await {
            Ok(0) => return,
            Ok(objects) => {
                return info!(
                    kind,
                    objects, "the namespace is being deleted; left OpenStack unchanged"
                );
            }
            Err(error) => last_error = error,
        }
    }
    warn!(kind, error = %last_error, "cannot release all finalizers; the namespace may hang");
}

async fn release<S: Spec>(
    cluster: &Cluster,
    namespace: &str,
    instance: &str,
) -> Result<usize, ClusterError> {
    let mut objects = cluster.list::<S>(namespace).await?;
    objects.retain(|it| {
        it.has_finalizer() && it.status.instance.as_ref().is_none_or(|it| it == instance)
    });
    let mut calls = futures::stream::iter(&objects)
        .map(|object| cluster.set_finalizer(object, false))
        .buffer_unordered(AT_ONCE);
    let mut result = Ok(objects.len());
    while let Some(released) = calls.next().await {
        result = released.and(result);
    }
    result
}
