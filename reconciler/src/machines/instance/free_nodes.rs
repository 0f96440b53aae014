//! The available nodes of each resource class. All instances that wait for one share a listing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_openstack::{Cached, Error, Id};
use parking_lot::Mutex;

use crate::machines::node::Node;
use crate::resources::Cloud;

/// How often an instance that waits looks, and how old a listing it then accepts.
pub const POLL: Duration = Duration::from_secs(20);

/// When it started, and its nodes. They are kept in the cache of all nodes, which may know better.
type Listing = Cached<(Instant, Arc<[Id]>), Error>;

#[derive(Default)]
pub struct FreeNodes {
    /// By cloud, scope and resource class.
    listings: Mutex<HashMap<[String; 3], Arc<Listing>>>,
    /// Those that were found with VIFs in this resync. No listing shows that.
    pub with_vifs: Mutex<HashSet<Id>>,
}

impl FreeNodes {
    /// From a listing that started at `since` or later.
    pub async fn get(
        &self,
        class: &str,
        cloud: &Cloud,
        since: Instant,
    ) -> Result<Vec<Arc<Node>>, Error> {
        let (service, cache) = (&cloud.service, cloud.cache_as_it_is::<Node>());
        let key = [service.cloud.as_str().into(), service.scope.to_string(), class.into()];
        let listing = self.listings.lock().entry(key).or_default().clone();
        let list = async |_| {
            let filter = [
                ("provision_state", "available"),
                ("associated", "false"),
                ("resource_class", class),
            ];
            let (started, mut ids) = (Instant::now(), Vec::new());
            for node in service.find::<Node>(&filter).await? {
                ids.push(node.uuid.clone());
                cache.index().put(&node.uuid.clone(), Some(Arc::new(node)), started);
            }
            Ok((started, ids.into()))
        };
        let (_, ids) =
            listing.get(|(started, _)| *started >= since && started.elapsed() < POLL, list).await?;
        let index = cache.index();
        Ok(ids.iter().filter_map(|id| index.get(id).cloned()).collect())
    }

    /// Call this at each resync.
    pub fn forget(&self) {
        self.listings.lock().clear();
        self.with_vifs.lock().clear();
    }
}
