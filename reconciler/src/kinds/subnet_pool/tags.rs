//! Neutron's tags, of which only our own are managed.

use openstack_sync_common::kinds::subnet_pool::{MAX_TAGS, PYTHON_TAG};
use serde_json::json;

use super::change::Change;
use super::resource::Tags;
use crate::resources::Plan;

/// Adds the spec's tags and the Python operator's, and removes what an earlier spec put there.
pub fn plan(old: &Tags, spec: &[String], managed: &[String], plan: &mut Plan<Change>) {
    let foreign = old.iter().filter(|tag| !managed.contains(tag));
    let new: Tags = foreign.chain(spec).cloned().chain([PYTHON_TAG.to_owned()]).collect();
    plan.managed = spec.to_vec();
    let others = new.iter().filter(|tag| *tag != PYTHON_TAG && !spec.contains(tag));
    plan.unmanaged = others.map(|tag| format!("tags[{tag}]")).collect();
    let shown =
        |tags: &Tags| json!(tags.iter().filter(|tag| *tag != PYTHON_TAG).collect::<Vec<_>>());
    plan.differs("tags", shown(old), shown(&new));
    if !old.contains(PYTHON_TAG) && plan.diffs.iter().all(|diff| diff.field != "marker") {
        plan.differs("marker", None::<&str>, PYTHON_TAG);
    }
    plan.changes.extend(changes(old, &new, spec));
}

/// Neutron cannot remove every tag by its URL, so a removal replaces the whole list. One request
/// takes only `MAX_TAGS`. Other people's tags go first: if a later request is lost, the next pass
/// can restore only the spec's.
pub fn changes(old: &Tags, new: &Tags, spec: &[String]) -> Vec<Change> {
    let replaces = !old.is_subset(new);
    let staying = old.intersection(new).filter(|_| replaces);
    let mut to_send: Vec<_> = staying.chain(new.difference(old)).cloned().collect();
    to_send.sort_by_key(|tag| spec.contains(tag));
    let mut requests = to_send.chunks(MAX_TAGS).map(<[String]>::to_vec);
    let replacement = replaces.then(|| Change::ReplaceTags(requests.next().unwrap_or_default()));
    replacement.into_iter().chain(requests.map(Change::AddTags)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_tag_is_in_the_request_that_replaces_the_list() {
        let spec: Vec<_> = (0..MAX_TAGS).map(|n| format!("a{n}")).collect();
        let new: Tags = spec.iter().cloned().chain(["zz".into()]).collect();
        let old = new.iter().cloned().chain(["dropped".into()]).collect();
        let changes = changes(&old, &new, &spec);
        assert!(
            matches!(&changes[..], [Change::ReplaceTags(first), Change::AddTags(_)] if first[0] == "zz")
        );
    }
}
