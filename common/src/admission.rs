//! The verdict on one object, as pure functions for every program that needs it.

use std::any::Any;

use serde_json::{Value, json};

use crate::annotations::Annotations;
use crate::claims::Claims;
use crate::findings::{Findings, Path};
use crate::object::{Object, ObjectKey};
use crate::spec::{self, Meta, Spec};
use crate::text::quote;

/// A spec after `normalise`, without the fields that we do not know.
pub struct Respelling {
    /// From the object as it was to the canonical one. It touches only the paths that change.
    pub patch: json_patch::Patch,
    pub after: Value,
    pub findings: Findings,
}

/// How `spec` is spelt canonically. `None` if it already is, or does not parse.
pub fn respell<S: Spec>(spec: Value) -> Option<Respelling> {
    let before: S = spec::parse(spec).ok()?;
    let (mut after, mut findings) = (before.clone(), Findings::default());
    after.normalise(&mut findings);
    if after == before {
        return None;
    }
    let patch = json_patch::diff(&json!({"spec": before}), &json!({"spec": after}));
    Some(Respelling { patch, after: json!(after), findings })
}

/// The rules that need nothing but the normalised spec.
pub fn check<S: Spec>(spec: &S, meta: &Meta) -> Findings {
    let mut findings = Findings::default();
    spec.target().inspect(|target| target.validate(&mut findings));
    spec.validate(meta, &mut findings);
    findings.extend(check_annotations(meta.annotations, &Annotations::default()));
    findings
}

/// The faults of `new` that `old` did not have. The others do not block an edit, such as one that
/// removes a finalizer.
pub fn check_annotations(new: &Annotations, old: &Annotations) -> Findings {
    let mut findings = Findings::default();
    for (key, why) in new.faults.iter().filter(|fault| !old.faults.contains(fault)) {
        findings.fault(Path::default().key("metadata").key("annotations").key(key), why);
    }
    findings
}

/// The stored objects of every kind.
pub trait Peers {
    fn any_spec(&self, kind: &str, key: &ObjectKey) -> Option<Box<dyn Any>>;
}

impl dyn Peers + '_ {
    pub fn spec<S: Spec>(&self, key: &ObjectKey) -> Option<Box<S>> {
        self.any_spec(S::KIND.kind, key)?.downcast().ok()
    }
}

/// Every rule that one kind is enough for: the spec's own, those of an update of `old`, and those across objects.
pub fn review<S: Spec>(new: &Object<S>, old: Option<&Object<S>>, claims: &Claims<S>) -> Findings {
    let spec = match &new.spec {
        Ok(spec) => spec,
        Err(unparsed) => return unparsed.findings.clone(),
    };
    let key = new.key();
    let mut findings = check(spec, &Meta { key: &key, annotations: &new.annotations });
    spec.validate_room_for_marker(&key, &mut findings);
    let is_renamed = old.is_some_and(|old| is_renamed(spec, old, claims));
    // Until there is a resource, a typo can still be corrected.
    if let Some(old) = old.filter(|old| old.status.record.id.is_some()) {
        let mut of_update = Findings::default();
        check_update(spec, old, &mut of_update);
        if !is_renamed {
            findings.extend(of_update);
        } else if let Some(fault) = of_update.faults().next() {
            let text = format!(
                "differs in a way that a rename cannot carry out. That is right if a list has \
                 shifted and the {} goes to another object; otherwise this one will say Conflict",
                S::KIND.noun
            );
            findings.warn(fault.path.clone(), text);
        }
    }
    if !new.annotations.allows("conflict") {
        claims.check(&key, spec, is_renamed, &mut findings);
    }
    findings
}

/// Whether an edit may mean another resource than before. When a chart's list shifts, each object
/// gets its neighbour's spec, one edit at a time, so only the reconciler sees the whole change.
fn is_renamed<S: Spec>(spec: &S, old: &Object<S>, claims: &Claims<S>) -> bool {
    let Ok(before) = &old.spec else { return false };
    spec.immutable().iter().all(|(field, _)| *field != S::KIND.name_field)
        && spec.identity() != before.identity()
        && (spec.name() != before.name() || claims.has_namesake(&old.key(), spec))
}

fn check_update<S: Spec>(spec: &S, old: &Object<S>, findings: &mut Findings) {
    let Ok(old_spec) = &old.spec else { return };
    spec.validate_update(old_spec, &old.status, findings);
    for ((field, now), (_, before)) in spec.immutable().into_iter().zip(old_spec.immutable()) {
        // A change that once got past admission must be possible to undo.
        let synced = old.status.record.immutable.get(field).or(before.as_ref());
        if now != before
            && let (Some(now), Some(synced)) = (now, synced)
            && now != *synced
        {
            let text = format!(
                "cannot change from {} to {}, because OpenStack fixes it when the {} is created; \
                 undo the change, or delete this object and create it again",
                quote(synced),
                quote(&now),
                S::KIND.noun
            );
            findings.fault(Path::field(field), text);
        }
    }
}
