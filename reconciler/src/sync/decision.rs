//! From a spec and the resource that it matches to a plan. Pure.

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Marker, Origin};
use openstack_sync_openstack::{Api, Id, Listed};

use super::kind::Kind;
use crate::resources::{
    Index, LastSync, Lookup, Match, Ownership, Plan, Resend, Resource, ResourceSpec, SecretValues,
    owned_by, spec_digest,
};
use crate::runtime::{Conflict, Problem};

pub struct Decision<K: Kind> {
    pub found: Option<Arc<K::Resource>>,
    pub ownership: Ownership,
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

/// When to send the values that OpenStack masks, which cannot be compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaskedValues {
    /// For `plan` and for a paused object, which write nothing at all.
    Never,
    IfChanged,
    /// `--resend-secrets` has passed.
    Always,
}

/// What a decision is made from, besides the spec and the objects.
pub struct Observed<'a, K: Kind> {
    pub matched: Match<K::Resource>,
    pub facts: K::Facts,
    pub secrets: &'a SecretValues,
    /// The id for a new resource, in a service that lets the client choose it.
    pub new_id: Id,
    pub masked: MaskedValues,
}

/// `evidence` gains the ids of other resources that the answer rests on.
pub fn decide<K: Kind>(
    spec: &K,
    Observed { matched: Match { found, ownership }, facts, secrets, new_id, masked }: Observed<K>,
    lookup: &Lookup<K>,
    index: &Index<K::Resource>,
    evidence: &mut Vec<Id>,
) -> Result<Decision<K>, Problem> {
    let chosen_id = (K::Resource::COLLECTION.api == Api::Ironic).then_some(&new_id);
    let marker = match (&ownership, found.as_ref().map(|it| it.id()).or(chosen_id)) {
        (Ownership::Share(theirs), _) => theirs.clone(),
        (_, id) => {
            let subject = id.map_or_else(|| spec.keys().swap_remove(0), Id::to_string);
            let origin = origin(lookup, found.as_deref(), &ownership);
            lookup.new_marker(origin, &subject, lookup.deletion_policy())
        }
    };
    let (resend, managed) = match (&found, &ownership) {
        (None, _) | (_, Ownership::Share(_)) => (Resend::No, Vec::new()),
        (Some(found), _) => since_last_sync(spec, found, lookup, masked),
    };
    let plan = spec.plan(
        found.as_deref(),
        &facts,
        &lookup.plan_context(&marker, resend, &managed, secrets),
    );
    // Two objects may share a resource only while they ask for the same.
    if let (Ownership::Share(Marker { holder, .. }), Some(resource)) = (&ownership, &found)
        && plan.as_ref().map_or_else(|it| it.conflict.is_some(), |plan| !plan.is_empty())
    {
        return Err(owned_by(&resource.title(), holder));
    }
    let mut plan = plan?;
    if let (Some(body), Some(id)) = (&mut plan.create, chosen_id) {
        body["uuid"] = id.as_str().into();
    }
    if let (Ownership::Adopt, Some(found)) = (&ownership, &found) {
        check_adoption(spec, found, &facts)?;
    }
    if !plan.is_empty() {
        check_name_and_ids_are_free(spec, found.as_deref(), lookup, index, evidence)?;
    }
    Ok(Decision { found, ownership, plan, origin: marker.origin, resend, managed, facts })
}

/// What is left to do once the resource is created. In Neutron that includes binding the marker
/// to the id, which is known only now.
pub fn after_create<K: Kind>(
    spec: &K,
    created: &K::Resource,
    facts: &K::Facts,
    secrets: &SecretValues,
    lookup: &Lookup<K>,
) -> Result<Vec<K::Change>, Problem> {
    let marker =
        lookup.new_marker(Origin::Created, created.id().as_str(), lookup.deletion_policy());
    Ok(spec
        .plan(Some(created), facts, &lookup.plan_context(&marker, Resend::No, &[], secrets))?
        .changes)
}

/// An object with the policy `Orphan` may go without being able to unmark its resource. The next
/// object then adopts it, as it would have if the marker had been removed.
fn origin<K: ResourceSpec>(
    lookup: &Lookup<K>,
    found: Option<&K::Resource>,
    ownership: &Ownership,
) -> Origin {
    let was_orphaned = found.is_some_and(|it| {
        lookup.drops_orphan_policy(it)
            && !(lookup.is_recorded(it) && lookup.record.origin.is_some())
    });
    match ownership {
        Ownership::Create => Origin::Created,
        Ownership::Own(origin) | Ownership::TakeOver(Marker { origin, .. }) if !was_orphaned => {
            *origin
        }
        _ => Origin::Adopted,
    }
}

/// Whether masked values must be sent, and which entries of `extra` or `tags` are ours.
fn since_last_sync<K: ResourceSpec>(
    spec: &K,
    found: &K::Resource,
    lookup: &Lookup<K>,
    masked: MaskedValues,
) -> (Resend, Vec<String>) {
    let record = lookup.record;
    let (is_same_spec, managed, updated_at) =
        if lookup.is_recorded(found) && record.origin.is_some() {
            (!lookup.is_edited(), record.managed_entries.clone(), record.updated_at.clone())
        } else {
            let LastSync { spec: last, managed_entries, updated_at } =
                lookup.claims.lock().last_sync(found.id()).unwrap_or_default();
            (last.is_some_and(|last| last == spec_digest(spec)), managed_entries, updated_at)
        };
    let resend = match masked {
        MaskedValues::Never => Resend::No,
        _ if !is_same_spec => Resend::New,
        _ if updated_at.is_some_and(|then| Some(&*then) != found.updated_at()) => Resend::Repair,
        MaskedValues::Always => Resend::Routine,
        MaskedValues::IfChanged => Resend::No,
    };
    (resend, managed)
}

/// An unset field means its default, which a resource made by hand must not get by accident.
fn check_adoption<K: Kind>(spec: &K, found: &K::Resource, facts: &K::Facts) -> Result<(), Problem> {
    let lines = spec.unset_fields(found, facts);
    if lines.is_empty() || found.is_managed_by_python_operator() {
        return Ok(());
    }
    let message = format!(
        "adopting {} would reset fields that the spec leaves out; to keep them, add: {}",
        found.title(),
        lines.join("; ")
    );
    Err(Problem::conflict(Conflict::Adoption, message))
}

/// Refuses a name or ids that another resource has.
fn check_name_and_ids_are_free<K: Kind>(
    spec: &K,
    found: Option<&K::Resource>,
    lookup: &Lookup<K>,
    index: &Index<K::Resource>,
    evidence: &mut Vec<Id>,
) -> Result<(), Problem> {
    let is_other = |other: &&Arc<K::Resource>| found.is_none_or(|own| own.id() != other.id());
    let identity = &spec.keys()[..1];
    if found.is_some_and(|own| !spec.names(own))
        && let Some(other) = lookup.candidates(spec, identity, index).find(is_other)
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

    let Some(range) =
        spec.id_range().filter(|range| found.and_then(Resource::id_range).as_ref() != Some(range))
    else {
        return Ok(());
    };
    let overlaps = (index.all().filter(is_other)).filter_map(|other| {
        Some((other, other.id_range().filter(|theirs| theirs.overlaps(&range))?))
    });
    let Some((other, theirs)) = overlaps.min_by_key(|(_, theirs)| theirs.first) else {
        return Ok(());
    };
    evidence.push(other.id().clone());
    let message = format!(
        "{}-{} on {} overlaps {} ({}-{}, {}); change one of them",
        range.first,
        range.last,
        range.id_space,
        quote(other.name()),
        theirs.first,
        theirs.last,
        other.id()
    );
    Err(Problem::conflict(Conflict::Overlap, message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::testing::{Objects, object, resource};

    #[test]
    fn origin_is_inherited_unless_the_resource_was_to_be_kept() {
        for (me, stored, expected) in [
            ("a new", "a", Origin::Adopted),
            ("a new", "a by=other", Origin::Created),
            ("a new", "a by=other Orphan", Origin::Adopted),
            ("a new Orphan", "a by=other Orphan", Origin::Created),
            ("a new", "a by=me Orphan", Origin::Adopted),
            // The same object has only changed its policy.
            ("a was=a", "a by=me Orphan", Origin::Created),
        ] {
            let (all, found) = (Objects::new([object("me", me)]), resource(stored));
            let own = all.get("me");
            let lookup = all.lookup(&own);
            let ownership = lookup.ownership(&found).unwrap();
            assert_eq!(origin(&lookup, Some(&*found), &ownership), expected, "{me}; {stored}");
        }
    }

    #[test]
    fn masked_values_are_sent_when_they_may_have_changed_or_are_due() {
        for (me, masked, expected) in [
            ("a synced", MaskedValues::IfChanged, Resend::No),
            ("a synced", MaskedValues::Always, Resend::Routine),
            ("a was=a", MaskedValues::IfChanged, Resend::New),
            ("a new", MaskedValues::IfChanged, Resend::New),
            ("a was=a", MaskedValues::Never, Resend::No),
        ] {
            let all = Objects::new([object("me", me)]);
            let (own, found) = (all.get("me"), resource("a by=me"));
            let spec = own.spec.as_ref().unwrap();
            assert_eq!(
                since_last_sync(spec, &found, &all.lookup(&own), masked).0,
                expected,
                "{me}"
            );
        }
    }
}
