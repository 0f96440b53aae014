//! Deleting or keeping one resource, which its object no longer wants.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{ErrorKind, Listed};

use super::{guards, wave};
use crate::engine::metrics::Pruned;
use crate::engine::{Cloud, Halt, Kind, Pass, Resource};

/// What became of a resource.
pub enum Fate {
    Deleted(String),
    Kept(String),
    /// There was none.
    Absent,
}

impl Fate {
    pub fn announce<K: Kind>(self, pass: &mut Pass<'_, K>) {
        let noun = K::KIND.noun;
        let (result, reason, note) = match self {
            Self::Absent => return,
            Self::Deleted(what) => (Pruned::Deleted, "Deleted", format!("deleted {noun} {what}")),
            Self::Kept(why) => (Pruned::Kept, "Kept", format!("kept the {noun}: {why}")),
        };
        pass.controller.engine.metrics.pruned(K::KIND.kind, result);
        pass.announce(reason, note);
    }
}

/// A resource that carries the object's marker, and is to lose it or be deleted.
pub struct Unwanted<R> {
    pub resource: Arc<R>,
    /// When this process first saw that.
    pub since: Instant,
    pub reason_to_keep: Option<&'static str>,
}

/// Asks the guards in their order, and then acts.
pub async fn dispose<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    Unwanted { resource, since, reason_to_keep }: Unwanted<K::Resource>,
) -> Result<Fate, Halt> {
    let delay = guards::check_delay(pass, &resource.title(), since);
    if reason_to_keep.is_none() {
        pass.controller.history.load().await?;
        guards::check_successor(pass, cloud, &resource)?;
        if pass.entry.hold.is_none() {
            delay?;
        }
        if !pass.entry.holds(resource.id().as_str()) {
            guards::check_refusals(pass, &resource, Reason::Deleting).await?;
        }
        wave::check_hold(pass, resource.id())?;
    } else if let Err(delay) = delay {
        // Handed over, it keeps its origin. A successor that is stuck must not trap the object.
        guards::check_successor(pass, cloud, &resource).map_err(|wait| wait.retry(delay.retry))?;
    }

    // The last look. Under the lock, no other object can take the resource over.
    let (id, inventory) = (resource.id(), cloud.inventory::<K::Resource>().await?);
    let _lock = cloud.lock_id::<K::Resource>(id).await;
    let cloud = &cloud.reserve::<K::Resource>().await;
    inventory.confirm(&cloud.service, std::slice::from_ref(id), Instant::now()).await?;
    let now = inventory.index().get(id).cloned();
    let resource = now.filter(|now| now.mark() == resource.mark()).ok_or(Halt::Stale)?;
    let companion = pass.controller.companion.get();
    if let Some(why) = companion.and_then(|it| it.hinders_release(&pass.entry.object, &resource)) {
        return Err(why.into());
    }
    match reason_to_keep {
        Some(why) => keep(pass, cloud, resource, why).await,
        None => delete(pass, cloud, &resource).await,
    }
}

async fn keep<K: Kind>(
    pass: &Pass<'_, K>,
    cloud: &Cloud,
    mut resource: Arc<K::Resource>,
    why: &str,
) -> Result<Fate, Halt> {
    let (what, delay) = (resource.title(), pass.controller.engine.settings.prune_delay);
    pass.unless_dry_run(|| format!("unmark and keep {} {what}", K::KIND.noun))?;
    if !K::IS_BORROWED && !delay.is_zero() {
        // Unmarked, it would look like a stranger's to an object that is renamed to it next. If
        // this cannot be saved, that rename is a conflict after a restart, and nothing is lost.
        let id = resource.id().as_str();
        let _ = pass
            .controller
            .history
            .update(|it| it.record_release(id, delay, Timestamp::now()))
            .await;
    }
    for change in K::unmark(&resource) {
        resource = K::apply(change, resource, cloud).await?;
    }
    Ok(Fate::Kept(format!("{why}; {what} has lost its markers")))
}

/// The guards that can change at any moment are asked once more, just before the call.
async fn delete<K: Kind>(
    pass: &mut Pass<'_, K>,
    cloud: &Cloud,
    resource: &K::Resource,
) -> Result<Fate, Halt> {
    if let Some(fate) = guards::teardown(pass).await? {
        return Ok(fate);
    }
    guards::check_unchanged(pass).await?;
    guards::check_successor(pass, cloud, resource)?;
    pass.unless_dry_run(|| format!("delete {} {}", K::KIND.noun, resource.title()))?;
    let result = cloud.delete(resource).await;
    // Without a clear refusal, it may well be gone.
    if result.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Unavailable) {
        pass.memory.sent_delete = Some(resource.id().clone());
    }
    result?;
    Ok(Fate::Deleted(resource.title()))
}
