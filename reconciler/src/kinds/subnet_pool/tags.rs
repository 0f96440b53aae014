//! Neutron's tags, of which only our own are managed.

use std::sync::Arc;

use openstack_sync_common::base::{is_same_in_database, quote};
use openstack_sync_common::kinds::subnet_pool::{MAX_TAGS, PYTHON_TAG};
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Call, Error, ErrorKind, Listed};
use reqwest::Method;
use serde_json::json;

use super::change::Change;
use super::resource::{SubnetPool, Tags};
use crate::resources::{Cloud, Plan};
use crate::runtime::Problem;

/// Adds the spec's tags and the Python operator's, and removes what an earlier spec put there.
pub fn plan(
    old: &Tags,
    spec: &[String],
    managed: &[String],
    plan: &mut Plan<Change>,
) -> Result<(), Problem> {
    let foreign = old.iter().filter(|tag| !managed.contains(tag));
    let new: Tags = foreign.chain(spec).cloned().chain([PYTHON_TAG.to_owned()]).collect();
    check_additions(old, &new)
        .map_err(|why| Problem::new(Reason::Invalid, format!("spec.tags: {why}")))?;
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
    Ok(())
}

/// Admission has checked the spec's tags among themselves. This checks them beside other people's.
fn check_additions(old: &Tags, new: &Tags) -> Result<(), String> {
    for added in new.difference(old) {
        // Neutron would take one more in a POST, and then refuse everyone else's change.
        if new.len() > MAX_TAGS {
            return Err(format!(
                "with other people's and the marker, the pool would have {} tags, and Neutron allows \
                 {MAX_TAGS}; remove some",
                new.len()
            ));
        }
        if let Some(other) = new.iter().find(|it| *it != added && is_same_in_database(it, added)) {
            return Err(format!(
                "{} and the pool's tag {} are one to MySQL, and Neutron can hang if it is sent both; \
                 spell it the same way",
                quote(added),
                quote(other)
            ));
        }
    }
    Ok(())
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

pub async fn replace(
    tags: Vec<String>,
    pool: &SubnetPool,
    cloud: &Cloud,
) -> Result<Arc<SubnetPool>, Error> {
    let call =
        Call { below: &["tags"], body: Some(json!({"tags": tags})), ..call(Method::PUT, pool) };
    cloud.send(call, with_tags(pool, tags)).await
}

pub async fn add(
    tags: Vec<String>,
    pool: &SubnetPool,
    cloud: &Cloud,
) -> Result<Arc<SubnetPool>, Error> {
    let call =
        Call { below: &["tags"], body: Some(json!({"tags": tags})), ..call(Method::POST, pool) };
    match cloud.send(call, with_tags(pool, pool.tags.iter().chain(&tags).cloned())).await {
        // Neutron 24 has no such POST. Its 404 is the one that hides a resource from a token.
        Err(Error { kind: ErrorKind::Forbidden, .. }) => add_without_post(tags, pool, cloud).await,
        added => added,
    }
}

/// A tag is added by its own URL if it can be, since replacing the list may drop a tag that someone
/// adds at that moment. Neutron's router misreads a slash or a dot in that URL.
async fn add_without_post(
    tags: Vec<String>,
    pool: &SubnetPool,
    cloud: &Cloud,
) -> Result<Arc<SubnetPool>, Error> {
    let mut pool = Arc::new(pool.clone());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_:= ".contains(c);
    if tags.iter().any(|tag| tag.is_empty() || !tag.chars().all(is_plain)) {
        let now = cloud.service.get_if_visible::<SubnetPool>(&pool.id).await?;
        let all: Tags = now.as_ref().unwrap_or(&pool).tags.iter().cloned().chain(tags).collect();
        return replace(Vec::from_iter(all), &pool, cloud).await;
    }
    for tag in &tags {
        let after = with_tags(&pool, pool.tags.iter().chain([tag]).cloned());
        pool =
            cloud.send(Call { below: &["tags", tag], ..call(Method::PUT, &pool) }, after).await?;
    }
    Ok(pool)
}

fn call(method: Method, pool: &SubnetPool) -> Call<'_> {
    Call::new(method, SubnetPool::COLLECTION, Some(&pool.id))
}

/// A change of tags raises the revision, and the answer does not say to what.
fn with_tags(pool: &SubnetPool, tags: impl IntoIterator<Item = String>) -> SubnetPool {
    SubnetPool { tags: tags.into_iter().collect(), revision_number: None, ..pool.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tag_is_not_added_beside_its_double_or_past_the_limit() {
        let full: Vec<_> = (1..MAX_TAGS).map(|n| n.to_string()).collect();
        let refusal = |old: &[String], spec: &str, managed: &[String]| {
            let old = old.iter().cloned().chain([PYTHON_TAG.into()]).collect();
            plan(&old, &[spec.into()], managed, &mut Plan::default()).err().map(|it| it.message)
        };
        let prod = ["Prod".to_owned()];
        assert!(refusal(&prod, "prod", &[]).unwrap().contains("are one to MySQL"));
        assert!(refusal(&full, "one more", &[]).unwrap().contains("would have 51 tags"));
        // What is replaced, or is there already, is not in the way.
        assert_eq!([refusal(&prod, "prod", &prod), refusal(&full, "1", &[])], [None, None]);
    }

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
