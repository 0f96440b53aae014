//! Recognising a twin: a second resource that a create made after we had given up on it.
//!
//! Neutron assigns the id, so a create binds the marker to the name, and the next call binds it to
//! the id. A twin never gets that call. A person's copy has the marker of the finished resource,
//! and so counts as unmarked.

use std::sync::Arc;

use openstack_sync_common::model::{Marker, Origin};
use openstack_sync_openstack::Listed;

use super::lookup::Lookup;
use crate::resources::index::Index;
use crate::resources::resource::{Resource, ResourceSpec};

impl<K: ResourceSpec> Lookup<'_, K> {
    /// The twins that this object's creates have made. `had_unanswered_create` is what its status
    /// says.
    pub fn twins<'i>(
        &self,
        index: &'i Index<K::Resource>,
        had_unanswered_create: bool,
    ) -> Vec<&'i Arc<K::Resource>> {
        let mut twins = index.marked_for(&self.holder);
        twins.retain(|it| !self.has_held(it) && self.is_unfinished(it));
        twins.retain(|it| {
            let is_expected = had_unanswered_create
                && it.keys().first().is_some_and(|name| self.record.acquiring.contains(name));
            match is_expected {
                true => self.has_outdated_name(it, index) || self.lost_to_namesake(it, index),
                false => self.is_twin_by_markers(it, index),
            }
        });
        twins
    }

    /// Whether the spec has had another name since the create, and the object has, or keeps,
    /// another resource.
    fn has_outdated_name(&self, late: &K::Resource, index: &Index<K::Resource>) -> bool {
        let stays = |other: &&Arc<K::Resource>| {
            other.id() != late.id()
                && (!self.is_unfinished(other) || self.names(other) || other.id() < late.id())
        };
        !self.names(late) && (self.record.id.is_some() || self.marked(index).iter().any(stays))
    }

    /// Whether another resource of its name is the one to keep. Of two unfinished ones, that is the
    /// one with the lower id.
    fn lost_to_namesake(&self, late: &K::Resource, index: &Index<K::Resource>) -> bool {
        (self.namesakes(late, index).into_iter())
            .any(|other| self.has_held(other) || is_finished(&**other) || other.id() < late.id())
    }

    /// For a create that came after the status had forgotten it. Only the markers can then prove
    /// that the resource is not a person's copy.
    fn is_twin_by_markers(&self, late: &K::Resource, index: &Index<K::Resource>) -> bool {
        self.our_marker(late).is_some_and(|marker| marker.binding.is_some())
            && self.namesakes(late, index).into_iter().any(|other| {
                other.keys() == late.keys() && self.is_recorded(other) && is_finished(&**other)
            })
    }

    /// Whether a resource still has the marker that this object's create gave it.
    pub fn is_unfinished(&self, resource: &K::Resource) -> bool {
        !is_finished(resource)
            && (self.our_marker(resource))
                .is_some_and(|it| it.holder == self.holder && it.origin == Origin::Created)
    }

    /// This instance's other resources of the same name and project. The ids of a range may differ,
    /// since the spec can change between two attempts to create it.
    fn namesakes<'i>(
        &self,
        resource: &K::Resource,
        index: &'i Index<K::Resource>,
    ) -> Vec<&'i Arc<K::Resource>> {
        let mut others = index.with_any_key(&resource.keys());
        others.retain(|other| {
            other.id() != resource.id()
                && other.keys().first() == resource.keys().first()
                && other.project() == resource.project()
                && (self.our_marker(other))
                    .is_some_and(|it| it.holder == self.holder || is_finished(&***other))
        });
        others
    }

    fn has_held(&self, resource: &K::Resource) -> bool {
        self.record.has_id(resource.id().as_str())
    }

    fn our_marker(&self, resource: &K::Resource) -> Option<Marker> {
        // After a take-over, a late create still has the marker of the instance that sent it.
        let was_taken = self.object.annotations.hands_over_to(self.instance.as_str());
        resource.mark().marker().filter(|it| it.instance == *self.instance || was_taken).cloned()
    }
}

fn is_finished(resource: &impl Resource) -> bool {
    resource.mark().marker().is_some_and(|it| it.is_bound_to(resource.id().as_str()))
}

#[cfg(test)]
mod tests {
    use crate::resources::testing::{Objects, index, object};

    #[test]
    fn only_what_our_own_create_can_have_made_is_a_twin() {
        for (me, stored, was_unanswered, twins) in [
            ("a synced", &["a by=me", "a id=2 by=me unfinished"][..], true, 1),
            ("a synced", &["a by=me", "a id=2 by=me unfinished"], false, 1),
            ("a synced", &["a by=me unbound", "a id=2 by=me unbound"], true, 1),
            ("a new", &["a by=me unfinished", "a id=2 by=me unfinished"], true, 1),
            ("b new", &["a by=next", "a id=2 by=me unfinished"], true, 1),
            ("b synced", &["b by=me", "a by=me unfinished"], true, 1),
            ("c new", &["a by=me unfinished", "b by=me unfinished"], true, 1),
            ("c new", &["a by=me unfinished"], true, 0),
            // The only one of its name, which the object may want.
            ("a new", &["a by=me unfinished"], true, 0),
            ("a new", &["a", "a id=2 by=me unfinished"], true, 0),
            // Each of these may be a person's copy.
            ("a synced", &["a by=me", "a id=2 by=me copy"], true, 0),
            ("a synced", &["a by=me", "a id=2 by=me unbound"], false, 0),
            ("a synced", &["a by=me unfinished", "a id=2 by=me unfinished"], false, 0),
            ("a synced", &["a by=me", "a id=2 by=me unfinished project=p"], true, 0),
            ("a synced", &["a by=me", "a id=2 by=me unfinished instance=other"], true, 0),
        ] {
            let mut own = object("me", me);
            own.status.record.acquiring = vec!["a".into(), "b".into()];
            let (all, index) = (Objects::new([own]), index(stored));
            let own = all.get("me");
            assert_eq!(all.lookup(&own).twins(&index, was_unanswered).len(), twins, "{stored:?}");
        }
    }
}
