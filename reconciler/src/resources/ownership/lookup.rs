//! One object's right to a resource, judged by the marker, the status and the other objects.

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{
    Binding, DeletionPolicy, Holder, InstanceName, Mark, Marker, Object, Origin, PREFIX, Reason,
    Record,
};
use openstack_sync_openstack::{Id, Listed, Microversion, Scope, Service};
use parking_lot::Mutex;

use crate::resources::claims::{Claims, HolderState, is_synced};
use crate::resources::index::Index;
use crate::resources::plan::{PlanContext, Resend};
use crate::resources::resource::{Resource, ResourceSpec};
use crate::resources::secret_values::SecretValues;
use crate::runtime::{Conflict, Problem};

/// An object's right to a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// There is no resource yet.
    Create,
    Own(Origin),
    /// The resource has no marker.
    Adopt,
    /// It has this marker, whose object has given it up.
    TakeOver(Marker),
    /// It has this marker, whose object still wants it, so this one must not write.
    Share(Marker),
}

/// What a credential can see and do in its cloud.
#[derive(Clone, Debug)]
pub struct ServiceInfo {
    pub cloud: String,
    pub scope: Scope,
    pub version: Microversion,
    pub sees_everything: bool,
}

impl From<&Service> for ServiceInfo {
    fn from(service: &Service) -> Self {
        Self {
            cloud: service.cloud.as_str().to_owned(),
            scope: service.scope.clone(),
            version: service.version,
            sees_everything: service.sees_everything(),
        }
    }
}

/// An object that looks for its resource.
///
/// Where a method takes `evidence`, it adds the ids of the resources that its answer rests on, so
/// that the caller can read those again before it acts.
pub struct Lookup<'a, K: ResourceSpec> {
    pub instance: &'a InstanceName,
    pub holder: Holder,
    pub object: &'a Object<K>,
    pub record: &'a Record,
    pub service: ServiceInfo,
    /// All objects of the kind, this one included.
    pub claims: &'a Mutex<Claims<K>>,
    /// Whether another object unmarked a resource shortly before or after this one's last rename.
    pub was_just_released: Box<dyn Fn(&Id) -> bool + Send + Sync + 'a>,
}

impl<K: ResourceSpec> Lookup<'_, K> {
    /// The ownership table of `docs/ownership.md`.
    pub fn ownership(&self, resource: &K::Resource) -> Result<Ownership, Problem> {
        if let Some(marker) = self.own_marker(resource) {
            return Ok(Ownership::Own(marker.origin));
        }
        let what = resource.title();
        if let Some(project) = self.foreign_project(resource) {
            let message = format!(
                "{what} belongs to project {}; choose another name, or to adopt it, give that \
                 project as spec.owner",
                quote(project)
            );
            return Err(Problem::conflict(Conflict::Owned, message));
        }
        match self.mark(resource) {
            Mark::Known(marker) => self.ownership_of_marked(resource, marker),
            // Someone removed the marker, and the status remembers it.
            Mark::None if self.is_recorded(resource) => {
                Ok(self.record.origin.map_or(Ownership::Adopt, Ownership::Own))
            }
            Mark::None => Ok(Ownership::Adopt),
            Mark::Newer => {
                let message = format!("{what} has the marker of a later release; upgrade this one");
                Err(Problem::conflict(Conflict::ForeignInstance, message))
            }
        }
    }

    fn ownership_of_marked(
        &self,
        resource: &K::Resource,
        marker: Marker,
    ) -> Result<Ownership, Problem> {
        let may_take = self.object.annotations.hands_over_to(self.instance.as_str());
        let (conflict, whose) = match self.holder_state(&marker, resource) {
            Some(HolderState::Renamed) if self.names(resource) => {
                return Ok(Ownership::TakeOver(marker));
            }
            Some(HolderState::Live | HolderState::Renamed) => return Ok(Ownership::Share(marker)),
            Some(HolderState::NeverHeld) => return Ok(Ownership::Adopt),
            Some(HolderState::Gone) => return Ok(Ownership::TakeOver(marker)),
            _ if may_take => return Ok(Ownership::TakeOver(marker)),
            Some(HolderState::Unwatched) => {
                (Conflict::Owned, "in a namespace that is not watched".into())
            }
            None => (Conflict::ForeignInstance, format!("of instance {}", marker.instance)),
        };
        let message = format!(
            "{} belongs to {} {whose}; to claim it, annotate this object with {PREFIX}take-over={}",
            resource.title(),
            marker.holder,
            self.instance
        );
        Err(Problem::conflict(conflict, message))
    }

    /// The resource that the object already has: by marker, and then by `status.id`.
    pub fn locate<'i>(
        &self,
        index: &'i Index<K::Resource>,
        evidence: &mut Vec<Id>,
    ) -> Result<Option<&'i Arc<K::Resource>>, Problem> {
        let mut marked = self.marked(index);
        if marked.iter().any(|it| self.names(it)) {
            marked.retain(|it| self.names(it));
        } else {
            marked.retain(|it| !self.record.left_behind.iter().any(|id| id == it.id().as_str()));
        }
        if marked.iter().any(|it| self.is_recorded(it)) {
            marked.retain(|it| self.is_recorded(it));
        }
        if let Some(resource) = exactly_one(marked, evidence)? {
            return Ok(Some(resource));
        }

        let Some(id) = self.record.id.as_deref().and_then(Id::parse) else { return Ok(None) };
        if index.get(&id).is_none() && self.has_moved_from(&id, index) {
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

    /// The resources that are marked as this object's: its own, and any that it has left behind.
    ///
    /// A marker names no UID, so it may be from an earlier object of this name, such as one whose
    /// namespace was deleted. Such a resource must not be renamed to fit the new spec. So the
    /// status or the spec must name the resource too.
    pub fn marked<'i>(&self, index: &'i Index<K::Resource>) -> Vec<&'i Arc<K::Resource>> {
        let mut marked = index.marked_for(&self.holder);
        marked.retain(|it| {
            self.own_marker(it).is_some()
                && (self.refers_to(it) || self.names(it) || !K::CAN_BE_RENAMED)
        });
        marked
    }

    /// The resource's marker, if it names this object and is not a copy.
    pub fn own_marker(&self, resource: &K::Resource) -> Option<Marker> {
        let Mark::Known(marker) = resource.mark() else { return None };
        // Without a binding, a copy of a marker looks like the original. Then the status must
        // name the resource, or else the spec.
        let is_original = || {
            marker.binding.is_some()
                || self.refers_to(resource)
                || self.record.id.is_none() && self.names(resource)
        };
        (self.is_named_in(&marker) && is_original()).then_some(marker)
    }

    /// The marker to write for this object. `subject` is what it is bound to.
    pub fn new_marker(
        &self,
        origin: Origin,
        subject: &str,
        policy: Option<DeletionPolicy>,
    ) -> Marker {
        let binding = Some(Binding::new(subject, policy));
        Marker { instance: self.instance.clone(), holder: self.holder.clone(), origin, binding }
    }

    pub fn plan_context<'c>(
        &'c self,
        marker: &'c Marker,
        resend: Resend,
        managed: &'c [String],
        secrets: &'c SecretValues,
    ) -> PlanContext<'c> {
        let ServiceInfo { scope, version, .. } = &self.service;
        let annotations = &self.object.annotations;
        PlanContext { marker, scope, version: *version, resend, managed, secrets, annotations }
    }

    /// Whether the spec gives this resource's name.
    pub fn names(&self, resource: &K::Resource) -> bool {
        self.object.spec.as_ref().is_ok_and(|spec| spec.names(resource))
    }

    /// Whether `status.id` is this resource's.
    pub fn is_recorded(&self, resource: &K::Resource) -> bool {
        self.record.id.as_deref() == Some(resource.id().as_str())
    }

    /// Whether the object is live, and its spec is not the one that was last synced.
    pub fn is_edited(&self) -> bool {
        !self.object.is_deleting() && !is_synced(self.object, self.record)
    }

    /// The project of an unmarked resource, if it is neither the spec's nor the credential's.
    pub fn foreign_project<'r>(&self, resource: &'r K::Resource) -> Option<&'r str> {
        let own = [self.object.spec.as_ref().ok()?.project_id(), self.service.scope.project()];
        resource.project().filter(|project| {
            !own.contains(&Some(project))
                && self.mark(resource) == Mark::None
                && !resource.is_managed_by_python_operator()
                && !self.is_recorded(resource)
                && !(self.was_just_released)(resource.id())
        })
    }

    fn refers_to(&self, resource: &K::Resource) -> bool {
        self.record.refers_to(resource.id().as_str(), &resource.keys())
    }

    fn is_named_in(&self, marker: &Marker) -> bool {
        marker.instance == *self.instance && marker.holder == self.holder
    }

    /// The resource's marker, unless that is a copy without a binding.
    fn mark(&self, resource: &K::Resource) -> Mark {
        let mark = resource.mark();
        let is_copy = |marker: &Marker| match self.is_named_in(marker) {
            true => self.own_marker(resource).is_none(),
            false => self.holder_state(marker, resource) == Some(HolderState::NeverHeld),
        };
        if mark.marker().is_some_and(is_copy) { Mark::None } else { mark }
    }

    /// `None` for another instance's marker.
    fn holder_state(&self, marker: &Marker, resource: &K::Resource) -> Option<HolderState> {
        if marker.instance != *self.instance {
            return None;
        }
        let is_neighbour = marker.holder.namespace() == self.holder.namespace();
        Some(match self.claims.lock().holder_state(&marker.holder, resource, &self.service.cloud) {
            // `plan` may be given a manifest from outside its `--namespace`.
            HolderState::Unwatched if is_neighbour => HolderState::Gone,
            state => state,
        })
    }

    /// When a chart's list shifts, an object can get a credential that cannot see its old resource.
    /// That does no harm if another object has that resource now, or the spec names another of
    /// ours.
    fn has_moved_from(&self, old: &Id, index: &Index<K::Resource>) -> bool {
        let Some(spec) = self.object.spec.as_ref().ok().filter(|_| self.is_edited()) else {
            return false;
        };
        let is_ours = |it: &&Arc<K::Resource>| {
            spec.names(it)
                && it.mark().marker().is_some_and(|marker| marker.instance == *self.instance)
        };
        index.with_any_key(&spec.keys()).iter().any(is_ours)
            || self.claims.lock().is_held_by_another(old, &self.holder)
    }

    /// A token of the wrong scope also gets a 404, so that alone does not prove a resource gone.
    pub fn check_absence(&self, id: &Id) -> Result<(), Problem> {
        let ServiceInfo { scope, sees_everything, .. } = &self.service;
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
}

/// The conflict of an object that wants the resource `what`, which another live object has.
pub fn owned_by(what: &str, holder: &Holder) -> Problem {
    let message = format!("{what} belongs to {holder}; delete or change one of the two objects");
    Problem::conflict(Conflict::Owned, message)
}

/// The only candidate, or `None` if there is none. Several are a conflict.
pub fn exactly_one<'i, R: Resource>(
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
