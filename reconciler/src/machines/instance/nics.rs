//! Which node a Neutron port is attached to. While a node is being deployed, its ports look unused in Neutron, and
//! Ironic would attach them to a second node. Only a listing of all NICs and bonds shows it.

use std::time::Instant;

use openstack_sync_openstack::{Collection, Error, Id, Listed, Microversion};
use serde::Deserialize;

use crate::resources::{Cloud, Resource, or_default};

/// One of Ironic's ports, or of its port groups.
#[derive(Deserialize)]
struct Nic<const IS_BOND: bool> {
    uuid: Id,
    node_uuid: Id,
    #[serde(deserialize_with = "or_default")]
    internal_info: InternalInfo,
}

#[derive(Default, Deserialize)]
struct InternalInfo {
    tenant_vif_port_id: Option<String>,
}

impl<const IS_BOND: bool> Listed for Nic<IS_BOND> {
    const COLLECTION: &'static Collection = &Collection {
        fields: &["uuid,node_uuid,internal_info"],
        list_flags: &[],
        ..Collection::ironic(if IS_BOND { "portgroups" } else { "ports" }, Microversion::NONE)
    };

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl<const IS_BOND: bool> Resource for Nic<IS_BOND> {
    fn name(&self) -> &str {
        self.internal_info.tenant_vif_port_id.as_deref().unwrap_or_default()
    }
}

/// The node's UUID, by listings that started at `since` or later.
pub async fn holder(port: &Id, cloud: &Cloud, since: Instant) -> Result<Option<Id>, Error> {
    Ok(among::<false>(port, cloud, since).await?.or(among::<true>(port, cloud, since).await?))
}

async fn among<const IS_BOND: bool>(
    port: &Id,
    cloud: &Cloud,
    since: Instant,
) -> Result<Option<Id>, Error> {
    let cache = cloud.cache_as_it_is::<Nic<IS_BOND>>();
    cache.list_since(&cloud.service, since).await?;
    let index = cache.index();
    Ok(index.with_any_key(&[port.to_string()]).first().map(|it| it.node_uuid.clone()))
}
