//! Waiting for an object that the webhook has refused.
//!
//! If one edit of a shifted list is refused, a resource seems to have lost its object, although the
//! corrected manifest will want it. The webhook publishes an Event about that.

use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Reason, refusal};

use super::context::Context;
use super::kind::Kind;
use crate::resources::Resource;
use crate::resources::prune::is_within;
use crate::runtime::{Abort, Retry, Wait};

/// A wait with this `reason`, if an object was refused the name of `resource` at about the time
/// that the pass's object gave that name up.
pub async fn wait_for_refused_object<K: Kind>(
    cx: &Context<'_, '_, K>,
    resource: &K::Resource,
    reason: Reason,
) -> Result<Option<Wait>, Abort> {
    let namespace = cx.pass.object.key().namespace;
    let (key, value) = refusal::label(K::KIND, resource.name_in_spec());
    let label = format!("{key}={value}");
    let span = (cx.manager.since_rename(cx.pass))
        .map_or(refusal::LIFETIME, |age| (age + cx.manager.prune.delay).min(refusal::LIFETIME));
    let events = cx.pass.runtime.cluster.events(&namespace, &label).await?;
    let is_recent = |event: &Event| {
        event.event_time.as_ref().is_some_and(|at| is_within(at.0, span, Timestamp::now()))
    };
    Ok(events.into_iter().find(is_recent).map(|refused| {
        let message = format!(
            "{} {} stays as it is for up to an hour, because admission refused {}, which names it; \
             correct that manifest, or to go on without it: kubectl delete events -n {namespace} -l {label}",
            K::KIND.noun,
            resource.title(),
            quote(&refused.regarding.and_then(|it| it.name).unwrap_or_default())
        );
        Wait::new(reason, message, Retry::Backoff)
    }))
}
