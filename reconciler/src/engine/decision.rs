//! From a spec and an inventory to a plan: ownership first, then the kind's own comparison. Pure.

use std::sync::Arc;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Binding, DeletionPolicy, Marker, Object, Origin, Reason};
use openstack_sync_openstack::{Api, Id, Listed};

use super::index::Index;
use super::ownership::{Claimant, LastSync, Tenure, digest_of, is_pythons, only};
use super::{Conflict, Kind, Plan, PlanContext, Problem, Resend, Resource};

pub struct Decision<K: Kind> {
    pub found: Option<Arc<K::Resource>>,
    pub tenure: Tenure,
    pub plan: Plan<K::Change>,
    /// What the resource's marker says once the plan is applied.
    pub origin: Origin,
    pub resend: Resend,
    /// The entries of `extra` or `tags` that are ours before the plan is applied.
    pub managed: Vec<String>,
    pub facts: K::Facts,
}

impl<K: Kind> Decision<K> {
    /// The existing resource that the plan changes, if any.
    pub fn writes_to(&self) -> Option<&Id> {
        self.found.as_ref().filter(|_| !self.plan.is_empty()).map(|found| found.id())
    }
}

/// The spec of a live object, unless nothing may be done for it.
pub fn workable<K: Kind>(object: &Object<K>) -> Result<&K, Problem> {
    Problem::unless_paused(&object.annotations)?;
    valid_spec(object).map_err(|faults| Problem::new(Reason::Invalid, faults.redacted_faults()))
}

/// The resource that an object has or may get, and its right to it.
pub type Holding<K> = (Option<Arc<<K as Kind>::Resource>>, Tenure);

/// A resource keeps its name, whichever object holds it. So after an edit of the name, an object
/// moves to the resource that has the new name, and renames its own only if no object wants that.
///
/// Here and in [`decide`], `evidence` gains the ids that the answer rests on.
pub fn claim<K: Kind>(
    spec: &K,
    claimant: &Claimant<K>,
    index: &Index<K::Resource>,
    evidence: &mut Vec<Id>,
) -> Result<Holding<K>, Problem> {
    let holding = |found: Option<&Arc<K::Resource>>| {
        Ok((found.cloned(), found.map_or(Ok(Tenure::Create), |it| claimant.tenure(it))?))
    };
    let located = claimant.locate(index, evidence)?;
    if located.is_some_and(|it| K::IS_BORROWED || !claimant.is_edited || spec.names(it)) {
        return holding(located);
    }

    let held = located.filter(|it| matches!(claimant.tenure(it), Ok(Tenure::Own(_))));
    let (namesakes, mut by_other_keys): (Vec<_>, Vec<_>) =
        candidates(spec, &spec.keys(), claimant, index).partition(|it| spec.names(it));
    if let Some(namesake) = only(namesakes, evidence)? {
        return match claimant.tenure(namesake)? {
            Tenure::Share(Marker { holder, .. }) if held.is_some() => {
                let message = format!(
                    "{} belongs to {holder}; this object gets it once that one is renamed or \
                     deleted. If that was not meant, undo the edit",
                    namesake.title()
                );
                Err(Problem::conflict(Conflict::Owned, message))
            }
            // It is a stranger's, so `check_room` refuses the rename.
            Tenure::Adopt if held.is_some() && !claimant.others.just_released(namesake.id()) => {
                holding(held)
            }
            tenure => Ok((Some(namesake.clone()), tenure)),
        };
    }
    by_other_keys.retain(|it| {
        held.is_none_or(|own| own.id() != it.id()) && claimant.others.wanted_by(it).is_none()
    });
    // What its owner wanted kept is not overwritten by a spec that does not say the same.
    let Some(own) = held.filter(|it| !loses_orphan_policy(claimant, it)) else {
        return holding(only(by_other_keys, evidence)?);
    };
    match claimant.others.wanted_by(own) {
        None => holding(Some(own)),
        Some(_) if claimant.is_preview => holding(only(by_other_keys, evidence)?),
        // That object may yet turn out to mean another cloud, so nothing is created before it has it.
        Some(heir) => {
            let message = format!(
                "waiting for {heir} to take over {}; if it cannot, see its status",
                own.title()
            );
            Err(Problem::new(Reason::Renaming, message))
        }
    }
}

/// The resources with any of `keys`. Where a name may repeat, other projects' are passed over.
fn candidates<'i, K: Kind>(
    spec: &K,
    keys: &[String],
    claimant: &Claimant<K>,
    index: &'i Index<K::Resource>,
) -> std::vec::IntoIter<&'i Arc<K::Resource>> {
    let mut found = index.with_any_key(keys);
    found.retain(|it| {
        spec.accepts(it) && (K::NAMES_ARE_UNIQUE || claimant.foreign_project(it).is_none())
    });
    found.into_iter()
}

/// `new_id` is the id that the resource gets, if it is created in a service that lets us choose.
pub fn decide<K: Kind>(
    spec: &K,
    (found, tenure): Holding<K>,
    (facts, new_id): (K::Facts, Id),
    claimant: &Claimant<K>,
    index: &Index<K::Resource>,
    evidence: &mut Vec<Id>,
) -> Result<Decision<K>, Problem> {
    let chosen_id = (K::Resource::COLLECTION.api == Api::Ironic).then_some(&new_id);
    let marker = match (&tenure, found.as_ref().map(|it| it.id()).or(chosen_id)) {
        (Tenure::Share(theirs), _) => theirs.clone(),
        (_, id) => {
            let subject = id.map_or_else(|| spec.keys().swap_remove(0), Id::to_string);
            marker(claimant, origin(claimant, found.as_deref(), &tenure), &subject)
        }
    };
    let (resend, managed) = match (&found, &tenure) {
        (None, _) | (_, Tenure::Share(_)) => (Resend::No, Vec::new()),
        (Some(found), _) => since_last_sync(spec, found, claimant),
    };
    let plan = spec.plan(found.as_deref(), &facts, &context(claimant, &marker, resend, &managed));
    if let (Tenure::Share(Marker { holder, .. }), Some(resource)) = (&tenure, &found)
        && (K::IS_BORROWED
            || plan.as_ref().map_or_else(|it| it.conflict.is_some(), |plan| !plan.is_empty()))
    {
        return Err(Problem::owned(&resource.title(), holder));
    }
    let mut plan = plan?;
    if let (Some(body), Some(id)) = (&mut plan.create, chosen_id) {
        body["uuid"] = id.as_str().into();
    }
    if let (Tenure::Adopt, Some(found)) = (&tenure, &found) {
        check_adoption(spec, found, &facts)?;
    }
    if !plan.is_empty() {
        check_room(spec, found.as_deref(), claimant, index, evidence)?;
    }
    Ok(Decision { found, tenure, plan, origin: marker.origin, resend, managed, facts })
}

/// What is left to do once the resource is created. In Neutron that includes binding the marker
/// to the id, which is known only now.
pub fn after_create<K: Kind>(
    spec: &K,
    created: &K::Resource,
    facts: &K::Facts,
    claimant: &Claimant<K>,
) -> Result<Vec<K::Change>, Problem> {
    let marker = marker(claimant, Origin::Created, created.id().as_str());
    Ok(spec.plan(Some(created), facts, &context(claimant, &marker, Resend::No, &[]))?.changes)
}

fn context<'a, K: Kind>(
    claimant: &'a Claimant<K>,
    marker: &'a Marker,
    resend: Resend,
    managed: &'a [String],
) -> PlanContext<'a> {
    let (scope, version) = (&claimant.viewpoint.scope, claimant.viewpoint.version);
    PlanContext { marker, scope, version, resend, managed }
}

fn policy<K: Kind>(claimant: &Claimant<K>) -> Option<DeletionPolicy> {
    claimant.object.common()?.deletion_policy.filter(|_| !K::IS_BORROWED)
}

fn marker<K: Kind>(claimant: &Claimant<K>, origin: Origin, subject: &str) -> Marker {
    let binding = Some(Binding::new(subject, policy(claimant)));
    Marker { instance: claimant.instance.clone(), holder: claimant.holder.clone(), origin, binding }
}

fn loses_orphan_policy<K: Kind>(claimant: &Claimant<K>, resource: &K::Resource) -> bool {
    let orphan = Some(DeletionPolicy::Orphan);
    resource.mark().marker().and_then(Marker::policy) == orphan && policy(claimant) != orphan
}

/// An `Orphan` object may go without being able to unmark its resource. The next object then
/// adopts it, as it would have if the marker had been removed.
fn origin<K: Kind>(claimant: &Claimant<K>, found: Option<&K::Resource>, tenure: &Tenure) -> Origin {
    let was_orphaned = found.is_some_and(|it| {
        loses_orphan_policy(claimant, it)
            && !claimant.is_preview
            && !(claimant.is_recorded(it) && claimant.record.origin.is_some())
    });
    match tenure {
        Tenure::Create => Origin::Created,
        Tenure::Own(origin) | Tenure::TakeOver(Marker { origin, .. }) if !was_orphaned => *origin,
        _ => Origin::Adopted,
    }
}

/// Whether masked values must be sent, and which entries of `extra` or `tags` are ours.
fn since_last_sync<K: Kind>(
    spec: &K,
    found: &K::Resource,
    claimant: &Claimant<K>,
) -> (Resend, Vec<String>) {
    let record = claimant.record;
    let (is_same_spec, managed, updated_at) =
        if claimant.is_recorded(found) && record.origin.is_some() {
            (!claimant.is_edited, record.managed_entries.clone(), record.updated_at.clone())
        } else {
            let LastSync { spec: last, managed_entries, updated_at } =
                claimant.others.last_sync(found.id()).unwrap_or_default();
            (last.is_some_and(|last| last == digest_of(spec)), managed_entries, updated_at)
        };
    let resend = match () {
        () if claimant.is_preview => Resend::No,
        () if !is_same_spec => Resend::New,
        () if updated_at.is_some_and(|then| Some(&*then) != found.updated_at()) => Resend::Repair,
        () if claimant.is_resend_due => Resend::Routine,
        () => Resend::No,
    };
    (resend, managed)
}

/// An unset field means its default, which a resource made by hand must not get by accident.
fn check_adoption<K: Kind>(spec: &K, found: &K::Resource, facts: &K::Facts) -> Result<(), Problem> {
    let lines = spec.unset_fields(found, facts);
    if lines.is_empty() || is_pythons(found) {
        return Ok(());
    }
    let message = format!(
        "adopting {} would reset fields that the spec leaves out; to keep them, add: {}",
        found.title(),
        lines.join("; ")
    );
    Err(Problem::conflict(Conflict::Adoption, message))
}

/// Refuses to move into a name or onto ids that another resource has.
fn check_room<K: Kind>(
    spec: &K,
    found: Option<&K::Resource>,
    claimant: &Claimant<K>,
    index: &Index<K::Resource>,
    evidence: &mut Vec<Id>,
) -> Result<(), Problem> {
    let is_other = |other: &&Arc<K::Resource>| found.is_none_or(|own| own.id() != other.id());
    let identity = &spec.keys()[..1];
    if found.is_some_and(|own| !spec.names(own))
        && let Some(other) = candidates(spec, identity, claimant, index).find(is_other)
    {
        evidence.push(other.id().clone());
        let message = format!(
            "cannot rename the {} to {}, which is the name of {}; free that name, or choose another",
            K::KIND.noun,
            quote(spec.name()),
            other.id()
        );
        return Err(Problem::conflict(Conflict::Owned, message));
    }

    let Some(span) =
        spec.id_range().filter(|span| found.and_then(Resource::id_range).as_ref() != Some(span))
    else {
        return Ok(());
    };
    let overlaps = (index.all().filter(is_other)).filter_map(|other| {
        Some((other, other.id_range().filter(|theirs| theirs.overlaps(&span))?))
    });
    let Some((other, theirs)) = overlaps.min_by_key(|(_, theirs)| theirs.first) else {
        return Ok(());
    };
    evidence.push(other.id().clone());
    let message = format!(
        "{}-{} on {} overlaps {} ({}-{}, {}); change one of them",
        span.first,
        span.last,
        span.id_space,
        quote(other.name()),
        theirs.first,
        theirs.last,
        other.id()
    );
    Err(Problem::conflict(Conflict::Overlap, message))
}
