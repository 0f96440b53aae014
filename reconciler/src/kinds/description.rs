//! A description that ends in the markers.

use openstack_sync_common::model::{self, Mark, Reason};
use openstack_sync_common::rules::description::marked;
use serde_json::Value;

use crate::resources::{Plan, PlanContext};
use crate::runtime::Problem;

/// What people wrote in a description.
pub fn text(description: &str, other_marker: &str) -> String {
    model::without_markers(&description.replace(other_marker, ""))
}

/// The field to send, if `old` is not `text` and then the markers, within `limit` characters.
pub fn plan<C>(
    old: &str,
    text: &str,
    other_marker: &str,
    limit: usize,
    context: &PlanContext,
    plan: &mut Plan<C>,
) -> Result<Option<(String, Value)>, Problem> {
    let new = marked(text, other_marker, context.marker, limit).map_err(|room| {
        let message = format!(
            "spec.description: has {} characters; the limit is {room}, because OpenStack allows \
             {limit} and the markers take the rest; shorten it",
            text.trim().chars().count()
        );
        Problem::new(Reason::Invalid, message)
    })?;
    if new == old {
        return Ok(None);
    }
    let shown =
        |description| Some(self::text(description, other_marker)).filter(|text| !text.is_empty());
    let text_differs = plan.differs("description", shown(old), shown(&new));
    // If neither differs, it is the other marker that is missing.
    let old_marker =
        marker_in(old).filter(|old| text_differs || Some(old) != marker_in(&new).as_ref());
    plan.differs("marker", old_marker, marker_in(&new));
    Ok(Some(("description".into(), new.into())))
}

pub fn marker_in(description: &str) -> Option<String> {
    Mark::read(description).marker().map(ToString::to_string)
}
