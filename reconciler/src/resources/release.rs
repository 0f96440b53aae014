//! The reads that come before a resource is deleted or unmarked.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::{Holder, Mark, Marker, Spec};
use openstack_sync_openstack::Listed;

use super::cloud::Cloud;
use super::fresh_reads::FreshReads;
use super::locks::LockGuard;
use super::manager::{Manager, record_resource};
use super::resource::{Resource, ResourceSpec};
use crate::runtime::{Abort, Pass};

/// What an object that is being deleted finds in its cloud.
pub enum FoundResource<R> {
    /// Its resource, with its marker.
    Own(Arc<R>, Marker),
    /// Its resource has lost the marker, or has another's. The text says which.
    NotOwn(String),
    Nothing,
}

/// Why the object's resource must be kept, if its namespace or its CRD is being deleted. That is
/// never a request to empty the cloud. The API server is asked, since a cache may lag.
pub async fn teardown<S: Spec>(pass: &Pass<'_, S>) -> Result<Option<String>, Abort> {
    let what = pass.runtime.cluster.teardown::<S>(&pass.object.key().namespace).await?;
    Ok(what.map(|what| format!("the {what} is being deleted")))
}

/// Looks for the resource of an object that is being deleted.
pub async fn find_resource<K: ResourceSpec>(
    manager: &Manager<K>,
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
) -> Result<FoundResource<K::Resource>, Abort> {
    let mut reads = FreshReads::<K::Resource>::new(cloud, pass.read_since()).await?;
    let resource = loop {
        let mut evidence = Vec::new();
        let found = (manager.lookup(pass, cloud).locate(&reads.cache.index(), &mut evidence))
            .map(Option::<&_>::cloned);
        if !reads.confirm(&evidence, None).await? {
            continue;
        }
        match found? {
            Some(resource) => break resource,
            // A create that OpenStack carried out late is in no older listing.
            None if reads.list_once().await? => {}
            None => {
                cloud.service.confirm_rights(pass.read_since()).await?;
                return Ok(FoundResource::Nothing);
            }
        }
    };
    if let Some(marker) = { manager.lookup(pass, cloud).own_marker(&resource) } {
        record_resource(&mut pass.record, cloud, resource.id(), Some(marker.origin));
        return Ok(FoundResource::Own(resource, marker));
    }
    let Mark::Known(Marker { instance, holder, .. }) = resource.mark() else {
        return Ok(FoundResource::NotOwn("it does not carry this object's marker".into()));
    };
    // Release 0.1 wrote no `status.instance`, so only the marker shows whose object this is.
    let object = &pass.object;
    if holder == Holder::from(&object.key())
        && instance != pass.runtime.config.instance
        && object.status.instance.is_none()
        && object.annotations.take_over.is_none()
    {
        return Err(pass.belongs_to_instance(instance.as_str()));
    }
    Ok(FoundResource::NotOwn(format!("it now belongs to {holder} of {instance}")))
}

/// A resource that was just read under its lock, so that no other object can take it over.
pub struct Locked<R> {
    pub resource: Arc<R>,
    /// Its next write is sent at once.
    pub cloud: Cloud,
    _lock: LockGuard,
}

/// The last read before a delete or an unmark. It aborts if the marker has changed.
pub async fn lock_and_reread<R: Resource>(resource: &R, cloud: &Cloud) -> Result<Locked<R>, Abort> {
    let (id, cache) = (resource.id(), cloud.cache::<R>().await?);
    let _lock = cloud.lock_id::<R>(id).await;
    let cloud = cloud.reserve::<R>().await;
    let now = cache.read(&cloud.service, id, Instant::now()).await?;
    let resource = now.filter(|now| now.mark() == resource.mark()).ok_or(Abort::Stale)?;
    Ok(Locked { resource, cloud, _lock })
}
