//! What the command line does with a kind's resources, whether or not they have objects.

use std::sync::Arc;

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::Marker;
use openstack_sync_openstack::{Error, Id, Listed};
use serde_json::json;

use crate::machines::drivers;
use crate::resources::{Cloud, Export, Outlook, Refusals, Resource, ResourceSpec};
use crate::sync::Kind;

/// A resource that exists.
pub struct Found {
    pub id: Id,
    pub name: String,
    pub marker: Option<Marker>,
    /// The project that owns it, if any.
    pub project: Option<String>,
    /// Whether only that project may use it.
    pub is_private: bool,
}

impl Found {
    pub(super) fn of(resource: &impl Resource) -> Self {
        Self {
            id: resource.id().clone(),
            name: resource.name().to_owned(),
            marker: resource.mark().marker().cloned(),
            project: resource.private_to().or(resource.project()).map(str::to_owned),
            is_private: resource.private_to().is_some(),
        }
    }
}

#[expect(async_fn_in_trait, reason = "the command line runs on one thread")]
pub trait Managed: ResourceSpec {
    /// The spec that `resource` already equals.
    async fn export(resource: &Self::Resource, cloud: &Cloud) -> Result<Export, Error>;

    /// Which of these changes and deletions the service, or the reconciler, would refuse.
    async fn refusals(
        outlooks: &[Outlook<Self::Resource>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error>;

    /// Removes the markers.
    async fn release(resource: Arc<Self::Resource>, cloud: &Cloud) -> Result<(), Error>;
}

impl<K: Kind> Managed for K {
    async fn export(resource: &K::Resource, cloud: &Cloud) -> Result<Export, Error> {
        <K as Kind>::export(resource, cloud).await
    }

    async fn refusals(outlooks: &[Outlook<K::Resource>], cloud: &Cloud) -> Result<Refusals, Error> {
        let mut refusals = K::foresee_refusals(outlooks, cloud).await?;
        refusals.resize(outlooks.len(), None);
        let cache = cloud.cache::<K::Resource>().await?;
        for (outlook, refusal) in outlooks.iter().zip(&mut refusals) {
            if let Some(resource) = outlook.found.as_ref().filter(|_| outlook.is_deleted)
                && let Err(error) = K::check_deletion(resource, &cache.index())
            {
                *refusal = Some(error.message);
            }
        }
        Ok(refusals)
    }

    async fn release(mut resource: Arc<K::Resource>, cloud: &Cloud) -> Result<(), Error> {
        for change in K::unmark(&resource) {
            resource = K::apply(change, resource, cloud).await?;
        }
        Ok(())
    }
}

impl Managed for HostSpec {
    async fn export(node: &Self::Resource, _: &Cloud) -> Result<Export, Error> {
        Ok(Export::new(json!({"node": node.name()})))
    }

    async fn refusals(
        outlooks: &[Outlook<Self::Resource>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error> {
        drivers::foresee(outlooks, |node| &node.driver, cloud).await
    }

    /// The records of changes and runs stay, so that a later host does not repeat one.
    async fn release(node: Arc<Self::Resource>, cloud: &Cloud) -> Result<(), Error> {
        cloud.update(&*node, node.extra.unmark(&[]).into()).await.map(drop)
    }
}

/// Every resource of a kind that an object could manage, by name.
pub(super) async fn resources<K: Managed>(cloud: &Cloud) -> Result<Vec<Arc<K::Resource>>, Error> {
    let mut resources = Vec::from_iter(cloud.cache::<K::Resource>().await?.index().all().cloned());
    resources.retain(|resource| !resource.keys().is_empty());
    resources.sort_by(|a, b| (a.name(), a.id()).cmp(&(b.name(), b.id())));
    Ok(resources)
}

/// Each of those resources, with the fields of its spec.
pub async fn export<K: Managed>(cloud: &Cloud) -> Result<Vec<(Found, Export)>, Error> {
    let mut exports = Vec::new();
    for resource in resources::<K>(cloud).await? {
        exports.push((Found::of(&*resource), K::export(&resource, cloud).await?));
    }
    Ok(exports)
}
