//! The ids of a range that are in use. Neutron refuses to let them go, and an older one gives the same
//! refusal for any change of a range whose first or last id is in use.

use std::collections::HashMap;
use std::sync::Arc;

use openstack_sync_common::base::shorten;
use openstack_sync_common::model::{Mark, Marker};
use openstack_sync_openstack::{Call, Error, ErrorKind, Listed};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::resource::SegmentRange;
use crate::resources::{Cloud, Outlook, Refusals};

const TOO_OLD: &str = "this Neutron refuses any change of a range whose first or last id is in use; upgrade \
                       it to 26.0.6, 27.0.4, 28.0.2 or later, or widen the range at that end";

/// What it means that Neutron has answered the PUT of `fields` with `refusal`.
pub async fn explain(
    refusal: Error,
    fields: &Value,
    range: Arc<SegmentRange>,
    cloud: &Cloud,
) -> Result<Arc<SegmentRange>, Error> {
    if is_binding_alone(fields, &range) {
        // The range works without it, and it is tried again at the next resync.
        return Ok(range);
    }
    let bound = |field: &str, old| fields[field].as_i64().unwrap_or(old);
    let kept = bound("minimum", range.minimum)..=bound("maximum", range.maximum);
    if kept.contains(&range.minimum) && kept.contains(&range.maximum) {
        return Err(ErrorKind::Unsupported.error(TOO_OLD));
    }
    let used = used_ids(&range, cloud).await?;
    let is_limit = used.iter().all(|id| kept.contains(id))
        && [kept.start(), kept.end()].iter().any(|id| used.contains(id));
    // If no id is in the way now, one was a moment ago.
    Err(if is_limit { ErrorKind::Unsupported.error(TOO_OLD) } else { refusal })
}

/// The deletions and the new bounds that would leave out an id that is in use.
pub async fn foresee(outlooks: &[Outlook<SegmentRange>], cloud: &Cloud) -> Result<Refusals, Error> {
    let mut refusals = vec![None; outlooks.len()];
    for (outlook, refusal) in outlooks.iter().zip(&mut refusals) {
        let Some(range) = &outlook.found else { continue };
        let bound = |field, old| outlook.new_value(field).and_then(Value::as_i64).unwrap_or(old);
        let kept = bound("minimum", range.minimum)..=bound("maximum", range.maximum);
        let is_lost = |id: &i64| outlook.is_deleted || !kept.contains(id);
        if is_lost(&range.minimum) || is_lost(&range.maximum) {
            let mut lost = match used_ids(range, cloud).await {
                // It was deleted after the listing.
                Err(Error { kind: ErrorKind::Gone, .. }) => continue,
                used => used?,
            };
            lost.retain(is_lost);
            lost.sort_unstable();
            *refusal = (!lost.is_empty()).then(|| {
                let ids = shorten(&format!("{lost:?}"), 80);
                format!(
                    "networks use the ids {ids}; keep those in the range, or delete the networks"
                )
            });
        }
    }
    Ok(refusals)
}

fn is_binding_alone(fields: &Value, range: &SegmentRange) -> bool {
    let unbound =
        |text: &str| Mark::read(text).marker().map(|it| Marker { binding: None, ..it.clone() });
    fields.as_object().is_some_and(|it| it.len() == 1)
        && unbound(fields["description"].as_str().unwrap_or_default())
            .is_some_and(|new| Some(new) == unbound(&range.description))
}

async fn used_ids(range: &SegmentRange, cloud: &Cloud) -> Result<Vec<i64>, Error> {
    #[derive(Deserialize)]
    struct Usage {
        used: HashMap<i64, IgnoredAny>,
    }
    let call = Call::new(Method::GET, SegmentRange::COLLECTION, Some(range.id()));
    let reply = cloud.service.send(&Call { query: vec![("fields", "used")], ..call }).await?;
    let usage: HashMap<String, Usage> = reply.json()?;
    Ok(usage.into_values().flat_map(|it| it.used.into_keys()).collect())
}
