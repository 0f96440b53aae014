//! Reading enough to decide, and making sure of what the decision rests on.

use std::time::Instant;

use super::decision::{Decision, claim, decide};
use super::locks::Guard;
use super::ownership::Claimant;
use super::{Gather, Kind, Problem, Sources};
use openstack_sync_openstack::{ErrorKind, Id};

/// Each round confirms what the last one rested on, so few are ever needed.
const ROUNDS: usize = 8;

/// Decides from the inventory. A decision to leave things be rests on what was seen since the
/// object changed; a decision to write, on a read under the lock that comes with it.
pub async fn observe<K: Kind>(
    spec: &K,
    claimant: &Claimant<'_, K>,
    sources: &Sources<'_>,
) -> Result<(Decision<K>, Option<Guard>), Problem> {
    let (cloud, mut since) = (sources.cloud, sources.changed_at);
    let inventory = cloud.inventory::<K::Resource>().await?;
    let mut lock: Option<(Id, Guard)> = None;
    let mut trusts_absence = K::NAMES_ARE_UNIQUE && !K::IS_BORROWED;
    for _ in 0..ROUNDS {
        let mut evidence = Vec::new();
        let holding = claim(spec, claimant, &inventory.index(), &mut evidence);
        // Where nothing would refuse a second one, look again before creating.
        if !trusts_absence && matches!(holding, Ok((None, _))) {
            inventory.list_since(&cloud.service, since).await?;
            trusts_absence = true;
            continue;
        }

        let decision = async {
            let (found, tenure) = holding?;
            let facts = K::Facts::gather(spec, found.as_deref(), sources).await?;
            let given = (facts, Id::random());
            decide(spec, (found, tenure), given, claimant, &inventory.index(), &mut evidence)
        };
        let decision = decision.await;

        let target = decision.as_ref().ok().and_then(Decision::writes_to);
        let unlocked = target.filter(|id| lock.as_ref().is_none_or(|(locked, _)| locked != *id));
        if let Some(id) = unlocked {
            drop(lock.take());
            lock = Some((id.clone(), cloud.lock_id::<K::Resource>(id).await));
            since = Instant::now();
        }
        let has_read_again = inventory.confirm(&cloud.service, &evidence, since).await?;
        if !has_read_again && unlocked.is_none() {
            return Ok((decision?, lock.map(|(_, guard)| guard)));
        }
    }
    let message = "the resource keeps changing while it is read; this is tried again";
    Err(ErrorKind::Unavailable.error(message).into())
}
