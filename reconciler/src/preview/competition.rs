//! What happens when two manifests for one cloud want the same resource, or the same ids. Pure.

use std::collections::HashMap;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, IdRange, Object, Reason};
use openstack_sync_openstack::Id;

use super::forecast::{Forecast, Previewable};
use crate::resources::{Ownership, Plan, owned_by, spec_digest};
use crate::runtime::{Conflict, Problem};

/// Of the objects that would create or claim one resource, the first gets it. Another shares it if
/// it asks for the same.
pub fn first_come_first_served<K: Previewable>(
    objects: &[Object<K>],
    forecasts: Vec<Result<Forecast, Problem>>,
) -> Vec<Result<Forecast, Problem>> {
    let mut firsts = HashMap::new();
    let mut serve = |object: &'_ Object<K>, forecast: Forecast| {
        let is_settled = matches!(forecast.ownership, Ownership::Own(_) | Ownership::Share(_));
        let Some(spec) = object.spec.as_ref().ok().filter(|_| !is_settled) else {
            return Ok(forecast);
        };
        // Two names can lead to one resource.
        let wanted = forecast.id.as_ref().map_or_else(|| spec.identity(), Id::to_string);
        let (first, digest) = firsts.entry(wanted).or_insert((object.key(), spec_digest(spec)));
        if *first == object.key() {
            Ok(forecast)
        } else if K::CAN_BE_SHARED && *digest == spec_digest(spec) {
            Ok(Forecast { plan: Plan::default(), ..forecast })
        } else {
            Err(owned_by(&quote(spec.name()), &Holder::from(&*first)))
        }
    };
    objects.iter().zip(forecasts).map(|(object, forecast)| serve(object, forecast?)).collect()
}

/// Of the ranges that would be created or changed, a later one may not clash with an earlier one.
pub fn refuse_later_ranges<K: Previewable>(
    objects: &[Object<K>],
    forecasts: &mut [Result<Forecast, Problem>],
) {
    let mut earlier: Vec<(IdRange, &Object<K>)> = Vec::new();
    for (object, forecast) in objects.iter().zip(forecasts) {
        let writes = forecast.as_ref().is_ok_and(|it| !it.plan.is_empty());
        let Some(range) = object.spec.as_ref().ok().and_then(K::id_range).filter(|_| writes) else {
            continue;
        };
        let is_new = forecast.as_ref().is_ok_and(|it| it.id.is_none());
        let clash = earlier.iter().find(|(other, _)| {
            other.overlaps(&range) || is_new && other.is_spelt_otherwise(&range)
        });
        let Some((other, holder)) = clash else {
            earlier.push((range, object));
            continue;
        };
        *forecast = Err(if other.overlaps(&range) {
            let message = format!(
                "{range} overlaps {} ({}-{}); change one of them",
                holder.key(),
                other.first,
                other.last
            );
            Problem::conflict(Conflict::Overlap, message)
        } else {
            let message = format!(
                "{} and the {} of {} are one to MySQL; spell them alike",
                range.id_space,
                other.id_space,
                holder.key()
            );
            Problem::new(Reason::Invalid, message)
        });
    }
}
