//! What stands between a deleted object and the deletion of its resource.

use std::time::Instant;

use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Reason, refusal};

use super::dispose::Fate;
use super::history::is_within;
use crate::engine::{Cloud, Halt, Kind, Pass, Problem, Resource, Retry};

/// Teardown is never a request to empty the cloud. Only the API server can say, not a cache.
pub async fn teardown<K: Kind>(pass: &Pass<'_, K>) -> Result<Option<Fate>, Halt> {
    let going = pass.controller.engine.cluster.teardown::<K>(pass.holder.namespace()).await?;
    Ok(going.map(|what| Fate::Kept(format!("the {what} is being deleted"))))
}

/// Nothing is deleted while a live object wants it.
pub fn check_successor<K: Kind>(
    pass: &Pass<'_, K>,
    cloud: &Cloud,
    resource: &K::Resource,
) -> Result<(), Problem> {
    let store = pass.controller.store.lock();
    let Some(heir) = store.successor(resource, cloud.service.cloud.as_str()) else {
        return Ok(());
    };
    let message = format!(
        "waiting for {heir} to take over {} {}; if it cannot, see its status. To delete the {0} \
         instead, delete that object first",
        K::KIND.noun,
        resource.title()
    );
    Err(Problem::new(Reason::Deleting, message).retry(Retry::WithSiblings))
}

/// The delay lets a successor arrive, and a wave show its size.
pub fn check_delay<K: Kind>(pass: &Pass<'_, K>, what: &str, since: Instant) -> Result<(), Problem> {
    let delay = pass.controller.engine.settings.prune_delay;
    let left = delay.saturating_sub(since.elapsed());
    if left.is_zero() {
        return Ok(());
    }
    let message = format!(
        "{} {what} will be deleted after {delay:?}, unless an object claims it",
        K::KIND.noun
    );
    Err(Problem::new(Reason::Deleting, message).retry(Retry::After(left)))
}

/// After a change of name, waits for an object that admission has refused the old name. That
/// object's release is half applied, and its correction will want the resource.
pub async fn check_refusals<K: Kind>(
    pass: &Pass<'_, K>,
    resource: &K::Resource,
    reason: Reason,
) -> Result<(), Halt> {
    let (engine, namespace) = (&pass.controller.engine, pass.holder.namespace());
    let (key, value) = refusal::label(K::KIND, resource.name_in_spec());
    let label = format!("{key}={value}");
    let span = pass.entry.since_rename().map_or(refusal::LIFETIME, |age| {
        (age + engine.settings.prune_delay).min(refusal::LIFETIME)
    });
    let events = engine.cluster.events(namespace, &label).await?;
    let is_recent = |event: &Event| {
        event.event_time.as_ref().is_some_and(|at| is_within(at.0, span, Timestamp::now()))
    };
    let Some(refused) = events.into_iter().find(is_recent) else { return Ok(()) };
    let message = format!(
        "{} {} stays as it is for up to an hour, because admission refused {}, which names it; \
         correct that manifest, or to go on without it: kubectl delete events -n {namespace} -l {label}",
        K::KIND.noun,
        resource.title(),
        quote(&refused.regarding.and_then(|it| it.name).unwrap_or_default())
    );
    Err(Problem::new(reason, message).into())
}

/// The cache may not yet show a `deletionPolicy` or a pause that was set at the last moment.
pub async fn check_unchanged<K: Kind>(pass: &Pass<'_, K>) -> Result<(), Halt> {
    let old = &pass.entry.object;
    let new = pass.controller.engine.cluster.reread(old).await?;
    let is_same = new.revision() == old.revision()
        && new.annotations == old.annotations
        && new.has_finalizer();
    pass.controller.refresh(new);
    if is_same { Ok(()) } else { Err(Halt::Stale) }
}
