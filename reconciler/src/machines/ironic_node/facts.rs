//! What a node's plan needs besides the node: its ports, and the nodes that are in its way.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_openstack::{Call, Error, Id, Listed};
use reqwest::Method;
use serde::Deserialize;

use super::entries::Entries;
use super::port::Port;
use super::ports;
use super::resource::{WholeNode, terms_for};
use crate::resources::{Cloud, Resource};
use crate::runtime::Problem;
use crate::sync::{Facts, Sources};

#[derive(Default)]
pub struct NodeFacts {
    /// Empty if the spec has no ports, and no earlier one had.
    pub ports: Vec<Arc<Port>>,
    /// A port of another node, with a MAC address of the spec's.
    pub taken_port: Option<Arc<Port>>,
    /// The name and id of another node with the spec's BMC.
    pub same_bmc: Option<String>,
}

impl Facts<NodeSpec> for NodeFacts {
    type Flags = ();

    async fn read(
        spec: &NodeSpec,
        found: Option<&WholeNode>,
        sources: &Sources<'_, ()>,
    ) -> Result<Self, Problem> {
        let Sources { cloud, changed_at, .. } = *sources;
        let nodes = cloud.cache::<WholeNode>().await?;
        let address = spec.bmc_address(found.map(|it| it.fields.driver_info()).unwrap_or_default());
        if found.is_some_and(|it| it.bmc != address) {
            nodes.list_since(&cloud.service, changed_at).await?;
        }
        let mut facts = Self::default();
        if let Some((id, _)) = same_bmc(spec, found, cloud) {
            nodes.refresh(&cloud.service, &[id], changed_at).await?;
            facts.same_bmc = same_bmc(spec, found, cloud).map(|(_, title)| title);
        }

        let ours =
            found.map(|it| Entries::of_extra(&it.node.extra.get()).ports).unwrap_or_default();
        if spec.ports().is_empty() && ours.is_empty() {
            return Ok(facts);
        }
        let cache = cloud.cache::<Port>().await?;
        if let Some(found) = found {
            facts.ports = cached_ports(found.id(), cloud);
            let is_old =
                facts.ports.iter().any(|it| cache.index().seen(it.id()) < Some(changed_at));
            if is_old || !ports::are_in_sync(spec, &ours, &facts.ports) {
                facts.ports = read_ports(found.id(), cloud).await?;
            }
        }
        let addresses: Vec<_> = spec.ports().iter().map(|it| it.address.clone()).collect();
        let taken = || {
            let index = cache.index();
            index
                .with_any_key(&addresses)
                .into_iter()
                .find(|it| found.is_none_or(|own| *own.id() != it.node_uuid))
                .cloned()
        };
        if let Some(port) = taken() {
            cache.refresh(&cloud.service, std::slice::from_ref(port.id()), changed_at).await?;
            facts.taken_port = taken();
        }
        Ok(facts)
    }
}

/// The id and the title of another node that has the spec's BMC, as far as the cache knows.
pub fn same_bmc(spec: &NodeSpec, own: Option<&WholeNode>, cloud: &Cloud) -> Option<(Id, String)> {
    let address = spec.bmc_address(own.map(|it| it.fields.driver_info()).unwrap_or_default())?;
    let cache = cloud.cache_as_it_is::<WholeNode>();
    let index = cache.index();
    let others = index
        .search(&terms_for(&address))
        .into_iter()
        .filter(|it| it.has_bmc(&address) && own.is_none_or(|own| own.id() != it.id()));
    others.min_by_key(|it| it.id()).map(|it| (it.id().clone(), it.title()))
}

/// In the order of their addresses.
pub fn cached_ports(node: &Id, cloud: &Cloud) -> Vec<Arc<Port>> {
    let cache = cloud.cache_as_it_is::<Port>();
    let mut ports: Vec<_> =
        cache.index().with_any_key(&[node.to_string()]).into_iter().cloned().collect();
    ports.sort_by(|a, b| a.address.cmp(&b.address));
    ports
}

/// Reads one node's ports into the cache.
async fn read_ports(node: &Id, cloud: &Cloud) -> Result<Vec<Arc<Port>>, Error> {
    #[derive(Deserialize)]
    struct Page {
        ports: Vec<Port>,
    }
    let (known, asked) = (cached_ports(node, cloud), Instant::now());
    let call = Call {
        below: &["ports", "detail"],
        ..Call::new(Method::GET, WholeNode::COLLECTION, Some(node))
    };
    let Page { ports } = cloud.service.send(&call).await?.json()?;
    let cache = cloud.cache_as_it_is::<Port>();
    for gone in known.iter().filter(|old| ports.iter().all(|it| it.uuid != old.uuid)) {
        cache.index().put(gone.id(), None, asked);
    }
    for port in ports {
        cache.index().put(&port.uuid.clone(), Some(Arc::new(port)), asked);
    }
    Ok(cached_ports(node, cloud))
}
