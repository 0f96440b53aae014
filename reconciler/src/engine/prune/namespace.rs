//! Letting the reconciler's own namespace go. Kubernetes deletes a namespace's pods before its
//! other objects, so nothing would be left to release their finalizers.

use futures::StreamExt;
use tracing::{info, warn};

use crate::engine::{Cluster, ClusterError, Kind};

const AT_ONCE: usize = 16;
const ROUNDS: usize = 5;

/// Takes our finalizer off every object of a kind, in a namespace that is being deleted. The cloud
/// stays as it is. Any replica may do this, since nothing is decided.
pub async fn release_own_namespace<K: Kind>(cluster: &Cluster, namespace: &str, instance: &str) {
    let kind = K::KIND.kind;
    let mut last_error = ClusterError::Stale;
    // Another replica may be releasing the same objects.
    for _ in 0..ROUNDS {
        match release::<K>(cluster, namespace, instance).await {
            Ok(0) => return,
            Ok(objects) => {
                return info!(kind, objects, "the namespace is being deleted; kept the cloud");
            }
            Err(error) => last_error = error,
        }
    }
    warn!(kind, error = %last_error, "cannot release all finalizers; the namespace may hang");
}

async fn release<K: Kind>(
    cluster: &Cluster,
    namespace: &str,
    instance: &str,
) -> Result<usize, ClusterError> {
    let mut objects = cluster.list::<K>(namespace).await?;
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
