//! Which resource is an object's, and whether the object may write to it. Pure.

use std::sync::Arc;

use openstack_sync_common::base::{digest, quote};
use openstack_sync_common::model::{
    Annotations, Holder, InstanceName, Mark, Marker, Object, Origin, PREFIX, Reason, Record,
};
use openstack_sync_openstack::{Id, Listed, Microversion, Scope, Service};
use serde_json::json;

use super::index::Index;
use super::{Conflict, Kind, Problem, Resource};

/// Whether the object that a resource's marker names still wants that resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Live,
    /// It holds the resource, and its spec now gives another name.
    Renamed,
    /// Deleted, being deleted, or moved to another resource or cloud.
    Gone,
    /// It has another resource, and this one's marker, which has no binding, is a copy.
    NeverHeld,
    /// In a namespace that this process does not watch.
    Unwatched,
}

impl Standing {
    /// That of a live object, as far as its manifest tells.
    pub fn of<K: Kind>(object: &Object<K>, resource: &K::Resource) -> Self {
        let may_move = !K::IS_BORROWED && !object.annotations.is_paused();
        let is_renamed = object.spec.as_ref().is_ok_and(|spec| !spec.names(resource));
        if may_move && is_renamed { Self::Renamed } else { Self::Live }
    }
}

/// What an object must know of the others of its kind.
pub trait Others<R>: Send + Sync {
    fn standing(&self, holder: &Holder, resource: &R) -> Standing;

    /// A live object that gives this resource's name.
    fn wanted_by(&self, resource: &R) -> Option<Holder>;

    /// Whether another object has the resource now.
    fn holds(&self, _id: &Id) -> bool {
        false
    }

    /// Whether an object let go of it within `--prune-delay` of this one's last rename.
    fn just_released(&self, _id: &Id) -> bool {
        false
    }

    /// What the object that last held it had synced.
    fn last_sync(&self, _id: &Id) -> Option<LastSync> {
        None
    }
}

/// What is known of the last sync of a resource, beyond what the resource shows.
#[derive(Clone, Debug, Default)]
pub struct LastSync {
    /// The [`digest_of`] the spec, if that was synced in full.
    pub spec: Option<String>,
    pub managed_entries: Vec<String>,
    pub updated_at: Option<String>,
}

/// Equal for specs that ask for the same. It covers secrets, so it is never stored.
pub fn digest_of<K: Kind>(spec: &K) -> String {
    let mut fields = json!(spec);
    (fields["cloudCredentialsRef"], fields["deletionPolicy"]) = Default::default();
    digest(&fields.to_string())
}

/// What a credential can do in its cloud.
#[derive(Clone, Debug)]
pub struct Viewpoint {
    pub scope: Scope,
    pub version: Microversion,
    pub sees_everything: bool,
}

impl From<&Service> for Viewpoint {
    fn from(service: &Service) -> Self {
        let (scope, version) = (service.scope.clone(), service.version);
        Self { scope, version, sees_everything: service.sees_everything() }
    }
}

/// An object that looks for its resource.
pub struct Claimant<'a, K: Kind> {
    pub instance: &'a InstanceName,
    pub holder: &'a Holder,
    pub object: &'a Object<K>,
    pub record: &'a Record,
    pub viewpoint: Viewpoint,
    /// Whether it is live, and its spec is not the one that was last synced.
    pub is_edited: bool,
    /// Whether it is only a manifest, whose status is unknown.
    pub is_preview: bool,
    /// Whether masked values have gone unsent for `--resend-secrets`.
    pub is_resend_due: bool,
    pub others: Box<dyn Others<K::Resource> + 'a>,
}

/// An object's right to a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// There is no resource yet.
    Create,
    Own(Origin),
    Adopt,
    TakeOver(Marker),
    /// It is another live object's, so this one must not write.
    Share(Marker),
}

impl<K: Kind> Claimant<'_, K> {
    /// The marker of a resource that is this object's.
    pub fn own_marker(&self, resource: &K::Resource) -> Option<Marker> {
        let Mark::Known(marker) = resource.mark() else { return None };
        // Without a binding, a copy of a marker looks like the original. Then the status must
        // name the resource, or else the spec.
        let is_original = || {
            marker.binding.is_some()
                || self.has_had(resource)
                || self.record.id.is_none() && self.names(resource)
        };
        (self.is_named_in(&marker) && is_original()).then_some(marker)
    }

    fn has_had(&self, resource: &K::Resource) -> bool {
        self.record.has_had(resource.id().as_str(), &resource.keys())
    }

    /// The resource's marker, unless that is a copy without a binding.
    fn mark(&self, resource: &K::Resource) -> Mark {
        let mark = resource.mark();
        let is_copy = |marker: &Marker| match self.is_named_in(marker) {
            true => self.own_marker(resource).is_none(),
            false => self.standing(marker, resource) == Some(Standing::NeverHeld),
        };
        if mark.marker().is_some_and(is_copy) { Mark::None } else { mark }
    }

    /// `None` for another instance's marker.
    fn standing(&self, marker: &Marker, resource: &K::Resource) -> Option<Standing> {
        (marker.instance == *self.instance).then(|| self.others.standing(&marker.holder, resource))
    }

    fn is_named_in(&self, marker: &Marker) -> bool {
        marker.instance == *self.instance && marker.holder == *self.holder
    }

    /// Whether the spec gives this resource's name.
    pub fn names(&self, resource: &K::Resource) -> bool {
        self.object.spec.as_ref().is_ok_and(|spec| spec.names(resource))
    }

    /// Whether `status.id` is this resource's.
    pub fn is_recorded(&self, resource: &K::Resource) -> bool {
        self.record.id.as_deref() == Some(resource.id().as_str())
    }

    fn is_left_behind(&self, resource: &K::Resource) -> bool {
        self.record.left_behind.iter().any(|id| id == resource.id().as_str())
    }

    /// The resources that are marked as this object's: its own, and any that it has left behind.
    ///
    /// A marker names no UID, so it may be from an earlier object of this name, such as before a
    /// teardown. So the status or the spec must name the resource too.
    pub fn marked<'i>(&self, index: &'i Index<K::Resource>) -> Vec<&'i Arc<K::Resource>> {
        let mut marked = index.marked_for(self.holder);
        marked.retain(|it| {
            self.own_marker(it).is_some()
                && (self.has_had(it) || self.names(it) || self.is_preview || K::IS_BORROWED)
        });
        marked
    }

    /// The resource that the object already has: by marker, and then by `status.id`.
    /// `evidence` gains the ids that the answer rests on.
    pub fn locate<'i>(
        &self,
        index: &'i Index<K::Resource>,
        evidence: &mut Vec<Id>,
    ) -> Result<Option<&'i Arc<K::Resource>>, Problem> {
        let mut marked = self.marked(index);
        if marked.iter().any(|it| self.names(it)) {
            marked.retain(|it| self.names(it));
        } else {
            marked.retain(|it| !self.is_left_behind(it));
        }
        if marked.iter().any(|it| self.is_recorded(it)) {
            marked.retain(|it| self.is_recorded(it));
        }
        if let Some(resource) = only(marked, evidence)? {
            return Ok(Some(resource));
        }

        let Some(id) = self.record.id.as_deref().and_then(Id::parse) else { return Ok(None) };
        if index.get(&id).is_none() && self.has_moved_on(&id, index) {
            return Ok(None);
        }
        // An object that only shared a resource has no claim to it beyond its name.
        let only_shared = self.record.origin.is_none();
        evidence.push(id.clone());
        match index.get(&id) {
            Some(resource) if only_shared && resource.mark() != Mark::None => Ok(None),
            Some(resource) => Ok(Some(resource)),
            None => self.check_absence(&id).map(|()| None),
        }
    }

    /// When a list shifts, an object can get a credential that does not see its old resource. That
    /// is no obstacle if another object has that now, or if the spec names another of ours.
    fn has_moved_on(&self, old: &Id, index: &Index<K::Resource>) -> bool {
        let Some(spec) = self.object.spec.as_ref().ok().filter(|_| self.is_edited) else {
            return false;
        };
        let is_ours = |it: &&Arc<K::Resource>| {
            spec.names(it)
                && it.mark().marker().is_some_and(|marker| marker.instance == *self.instance)
        };
        index.with_any_key(&spec.keys()).iter().any(is_ours) || self.others.holds(old)
    }

    /// A wrong scope also gets a 404, so absence is not always proof.
    fn check_absence(&self, id: &Id) -> Result<(), Problem> {
        let Viewpoint { scope, sees_everything, .. } = &self.viewpoint;
        let last = self.record.scope.as_deref().unwrap_or("unknown");
        if *sees_everything || last == scope.to_string() {
            return Ok(());
        }
        let message = format!(
            "{id} was last seen with scope {}, and scope {scope} cannot tell whether it is gone \
             or hidden; use a credential that can see it",
            quote(last)
        );
        Err(Problem::new(Reason::Forbidden, message))
    }

    /// The project of an unmarked resource, if it is neither the spec's nor the credential's.
    pub fn foreign_project<'r>(&self, resource: &'r K::Resource) -> Option<&'r str> {
        let own = [self.object.spec.as_ref().ok()?.project_id(), self.viewpoint.scope.project()];
        resource.project().filter(|project| {
            !K::IS_BORROWED
                && !own.contains(&Some(project))
                && self.mark(resource) == Mark::None
                && !is_pythons(resource)
                && !self.is_recorded(resource)
                && !self.others.just_released(resource.id())
        })
    }

    /// The ownership table.
    pub fn tenure(&self, resource: &K::Resource) -> Result<Tenure, Problem> {
        let what = resource.title();
        if let Some(marker) = self.own_marker(resource) {
            return Ok(Tenure::Own(marker.origin));
        }
        if let Some(project) = self.foreign_project(resource) {
            let message = format!(
                "{what} belongs to project {}; choose another name, or to adopt it, give that \
                 project as spec.owner",
                quote(project)
            );
            return Err(Problem::conflict(Conflict::Owned, message));
        }
        let marker = match self.mark(resource) {
            Mark::Known(marker) => marker,
            Mark::None if self.is_recorded(resource) => {
                return Ok(self.record.origin.map_or(Tenure::Adopt, Tenure::Own));
            }
            Mark::None => return Ok(Tenure::Adopt),
            Mark::Newer => {
                let message = format!("{what} has the marker of a later release; upgrade this one");
                return Err(Problem::conflict(Conflict::ForeignInstance, message));
            }
        };
        let standing = self.standing(&marker, resource);
        let may_take = self.object.annotations.take_over.as_deref() == Some(self.instance.as_str());
        let (conflict, whose) = match standing {
            Some(Standing::Renamed) if self.names(resource) => return Ok(Tenure::TakeOver(marker)),
            Some(Standing::Live | Standing::Renamed) => return Ok(Tenure::Share(marker)),
            Some(Standing::NeverHeld) => return Ok(Tenure::Adopt),
            Some(Standing::Gone) => return Ok(Tenure::TakeOver(marker)),
            _ if may_take => return Ok(Tenure::TakeOver(marker)),
            Some(Standing::Unwatched) => {
                (Conflict::Owned, "in a namespace that is not watched".into())
            }
            None => (Conflict::ForeignInstance, format!("of instance {}", marker.instance)),
        };
        let message = format!(
            "{what} belongs to {} {whose}; to claim it, annotate this object with {PREFIX}take-over={}",
            marker.holder, self.instance
        );
        Err(Problem::conflict(conflict, message))
    }
}

/// Whether the Python operator manages it. A copy of one of ours has that operator's marker too.
pub(super) fn is_pythons(resource: &impl Resource) -> bool {
    resource.has_python_marker() && Mark::read(resource.marker_field()) == Mark::None
}

/// The one candidate, if there is any.
pub(super) fn only<'i, R: Resource>(
    candidates: Vec<&'i Arc<R>>,
    evidence: &mut Vec<Id>,
) -> Result<Option<&'i Arc<R>>, Problem> {
    evidence.extend(candidates.iter().map(|resource| resource.id().clone()));
    match candidates[..] {
        [] => Ok(None),
        [one] => Ok(Some(one)),
        _ => {
            let ids: Vec<_> = candidates.iter().map(|resource| resource.id().as_str()).collect();
            let message = format!(
                "{} resources match ({}); rename or delete all but one in OpenStack",
                ids.len(),
                ids.join(", ")
            );
            Err(Problem::conflict(Conflict::Ambiguous, message))
        }
    }
}

/// Ties a record to the cloud that the credential leads to, unless that is another than before.
pub(super) fn settle_cloud(
    record: &mut Record,
    cloud: &str,
    annotations: &Annotations,
) -> Result<(), Problem> {
    match record.cloud.as_deref().filter(|last| *last != cloud && record.id.is_some()) {
        Some(_) if annotations.accept_cloud.as_deref() == Some(cloud) => {
            *record = Record::default()
        }
        Some(last) => {
            let message = format!(
                "the credential now leads to cloud {cloud}, and the resource is in {last}; restore \
                 the credential, or annotate this object with {PREFIX}accept-cloud={cloud}"
            );
            return Err(Problem::conflict(Conflict::CloudChanged, message));
        }
        None => {}
    }
    record.cloud = Some(cloud.to_owned());
    Ok(())
}
