//! Finding out whether each credential of a kind works, for the metrics.

use std::collections::HashSet;
use std::time::Instant;

use futures::future::join_all;
use openstack_sync_openstack::{Error, ErrorKind};

use super::manager::Manager;
use super::resource::ResourceSpec;
use crate::runtime::{AccessFailure, CredentialKey, is_foreign};

/// The credentials through which the kind could not be listed in the resync that began at `since`.
/// A listing that the passes have made counts, so this costs a call only while something fails.
pub async fn failures<K: ResourceSpec>(manager: &Manager<K>, since: Instant) -> Vec<AccessFailure> {
    let objects = manager.store.filter(|it| !is_foreign(it, &manager.runtime.config.instance));
    let keys: HashSet<_> = objects.iter().filter_map(|it| CredentialKey::of(it)).collect();
    drop(objects);
    let check = async |credential: CredentialKey| {
        // A service that lacks the kind is working, and each object says what is missing.
        let error = list(manager, &credential, since).await.err();
        let error = error.filter(|it| it.kind != ErrorKind::Unsupported)?;
        Some(AccessFailure { user: manager.credentials.user(&credential), credential, error })
    };
    join_all(keys.into_iter().map(check)).await.into_iter().flatten().collect()
}

async fn list<K: ResourceSpec>(
    manager: &Manager<K>,
    credential: &CredentialKey,
    since: Instant,
) -> Result<(), Error> {
    let cloud = manager.connect_with(credential, since).await?;
    cloud.cache::<K::Resource>().await.map(drop).map_err(|error| cloud.service.locate(error))
}
