//! Taking an instance's markers off its resources, once its reconciler has been uninstalled.

use std::time::Instant;

use openstack_sync_common::model::Marker;
use openstack_sync_openstack::{Error, Listed};

use super::clouds::{Preview, hidden_by};
use super::managed::{self, Found, Managed};
use crate::resources::{Cloud, Resource};

/// What became of one kind's resources.
#[derive(Default)]
pub struct Released {
    /// An error for each that still has its marker.
    pub resources: Vec<(Found, Result<(), Error>)>,
    /// Why there may be more.
    pub hidden: Option<String>,
}

impl Preview {
    /// Releases the resources whose marker `is_chosen`, in every cloud. Unless [`Self::allow_writes`] has
    /// been called, it only lists them.
    pub async fn release<K: Managed>(
        &self,
        is_chosen: impl Fn(&Marker) -> bool,
    ) -> Result<Released, Error> {
        let (connections, mut released) = (self.connect_all::<K>().await?, Released::default());
        let is_chosen = |it: &K::Resource| it.mark().marker().is_some_and(&is_chosen);
        for connected @ (_, cloud) in connections.one_for_each_cloud() {
            released.hidden = released.hidden.or(hidden_by::<K>(connected));
            let resources = match managed::resources::<K>(cloud).await {
                Ok(resources) => resources,
                // What was released in an earlier cloud must still be reported.
                Err(error) if !released.resources.is_empty() => {
                    released.hidden = Some(error.message);
                    continue;
                }
                Err(error) => return Err(error),
            };
            for resource in resources.iter().filter(|it| is_chosen(it)) {
                let result = match self.may_write() {
                    true => release::<K>(resource, cloud, is_chosen).await,
                    false => Ok(()),
                };
                released.resources.push((Found::of(&**resource), result));
            }
        }
        Ok(released)
    }
}

/// The listing may be minutes old by now, so the resource is read again.
async fn release<K: Managed>(
    listed: &K::Resource,
    cloud: &Cloud,
    is_chosen: impl Fn(&K::Resource) -> bool,
) -> Result<(), Error> {
    let cache = cloud.cache_as_it_is::<K::Resource>();
    match cache.read(&cloud.service, listed.id(), Instant::now()).await? {
        Some(resource) if is_chosen(&resource) => K::release(resource, cloud).await,
        _ => Ok(()),
    }
}
