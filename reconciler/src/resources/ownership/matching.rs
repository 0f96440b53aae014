//! Choosing the resource for a spec, whose name may just have changed.
//!
//! A resource keeps its name, whichever object holds it. So after an edit of the name, an object
//! moves to the resource that has the new name, and renames its own only if no object wants that.

use std::sync::Arc;

use openstack_sync_common::model::{DeletionPolicy, Holder, Marker, Reason};
use openstack_sync_openstack::{Id, Listed};

use super::lookup::{Lookup, Ownership, exactly_one};
use crate::resources::index::Index;
use crate::resources::resource::{Resource, ResourceSpec};
use crate::runtime::{Conflict, Problem, Progress, Retry, Wait};

/// The resource that an object has or may get, and its right to it.
pub struct Match<R> {
    pub found: Option<Arc<R>>,
    pub ownership: Ownership,
}

impl<K: ResourceSpec> Lookup<'_, K> {
    /// It waits while the object's old resource has yet to go to another object.
    pub fn find_match(
        &self,
        spec: &K,
        index: &Index<K::Resource>,
        evidence: &mut Vec<Id>,
    ) -> Result<Progress<Match<K::Resource>>, Problem> {
        let matched = |found: Option<&Arc<K::Resource>>| {
            let ownership = found.map_or(Ok(Ownership::Create), |it| self.ownership(it))?;
            Ok(Progress::Done(Match { found: found.cloned(), ownership }))
        };
        let located = self.locate(index, evidence)?;
        if located.is_some_and(|it| !self.is_edited() || spec.names(it)) {
            return matched(located);
        }

        let held = located.filter(|it| matches!(self.ownership(it), Ok(Ownership::Own(_))));
        let (by_name, mut by_other_keys): (Vec<_>, Vec<_>) =
            self.candidates(spec, &spec.keys(), index).partition(|it| spec.names(it));
        if let Some(named) = exactly_one(by_name, evidence)? {
            return match self.ownership(named)? {
                Ownership::Share(Marker { holder, .. }) if held.is_some() => {
                    let message = format!(
                        "{} belongs to {holder}; this object gets it once that one is renamed or \
                         deleted. If that was not meant, undo the edit",
                        named.title()
                    );
                    Err(Problem::conflict(Conflict::Owned, message))
                }
                // No object had it, so this is a rename to a name that is taken. The plan refuses
                // it.
                Ownership::Adopt if held.is_some() && !(self.was_just_released)(named.id()) => {
                    matched(held)
                }
                _ => matched(Some(named)),
            };
        }

        by_other_keys.retain(|it| {
            held.is_none_or(|own| own.id() != it.id()) && self.wanted_by_name(it).is_none()
        });
        // A resource that was to be kept is not overwritten by a spec that would not keep it.
        let Some(own) = held.filter(|it| !self.drops_orphan_policy(it)) else {
            return matched(exactly_one(by_other_keys, evidence)?);
        };
        let Some(successor) = self.wanted_by_name(own) else { return matched(Some(own)) };
        // That object may turn out to mean another cloud, so nothing is created until it has this.
        let message = format!(
            "waiting for {successor} to take over {}; if it cannot, see its status",
            own.title()
        );
        Ok(Progress::Waiting(Wait::new(Reason::Renaming, message, Retry::Backoff)))
    }

    /// The resources with any of `keys`. Where names may repeat, other projects' are left out.
    pub fn candidates<'i>(
        &self,
        spec: &K,
        keys: &[String],
        index: &'i Index<K::Resource>,
    ) -> std::vec::IntoIter<&'i Arc<K::Resource>> {
        let mut found = index.with_any_key(keys);
        found.retain(|it| {
            spec.accepts(it) && (K::NAMES_ARE_UNIQUE || self.foreign_project(it).is_none())
        });
        found.into_iter()
    }

    pub fn deletion_policy(&self) -> Option<DeletionPolicy> {
        self.object.deletion_policy()
    }

    /// Whether the resource's marker says `Orphan`, and this object's spec does not.
    pub fn drops_orphan_policy(&self, resource: &K::Resource) -> bool {
        let orphan = Some(DeletionPolicy::Orphan);
        resource.mark().marker().and_then(Marker::policy) == orphan
            && self.deletion_policy() != orphan
    }

    /// The live object that gives the resource's name, if any.
    pub fn wanted_by_name(&self, resource: &K::Resource) -> Option<Holder> {
        self.claims.lock().wanted_by_name(resource, &self.service.cloud).cloned()
    }
}
