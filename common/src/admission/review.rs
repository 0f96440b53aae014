//! Finding the faults of one object. The webhook, `check` and the reconciler all call these.

use super::index::ObjectIndex;
use super::rollouts::review_rollouts;
use crate::base::{Findings, Path, quote};
use crate::model::{Annotations, Meta, Object, OtherKinds, Spec, Status};
use crate::rules::references::check_credentials;

/// The spec, if it parses and breaks no rule of its own. The reconciler checks this again, because
/// an object may have been stored while the webhook was not installed.
pub fn valid_spec<S: Spec>(object: &Object<S>) -> Result<&S, Findings> {
    let spec = object.spec.as_ref().map_err(|unparsed| unparsed.findings.clone())?;
    let findings = check(spec, &Meta { key: &object.key(), annotations: &object.annotations });
    if findings.has_faults() { Err(findings) } else { Ok(spec) }
}

/// The rules that need nothing but the normalised spec.
fn check<S: Spec>(spec: &S, meta: &Meta) -> Findings {
    let mut findings = Findings::default();
    spec.common().inspect(|it| {
        check_credentials("cloudCredentialsRef", &it.cloud_credentials_ref, &mut findings)
    });
    spec.validate(meta, &mut findings);
    findings.extend(check_annotations(meta.annotations, &Annotations::default()));
    findings
}

/// The faults of `new` that `old` did not have. Existing faults must not block an edit, such as the
/// removal of a finalizer.
pub fn check_annotations(new: &Annotations, old: &Annotations) -> Findings {
    let mut findings = Findings::default();
    for (key, why) in new.faults.iter().filter(|fault| !old.faults.contains(fault)) {
        findings.fault(Path::default().key("metadata").key("annotations").key(key), why);
    }
    findings
}

/// Applies every rule: the spec's own, those of an update of `old`, those against the objects of
/// its kind in `index`, and those against objects of other kinds.
pub fn review<S: Spec>(
    new: &Object<S>,
    old: Option<&Object<S>>,
    index: &ObjectIndex<S>,
    other_kinds: &dyn OtherKinds,
) -> Findings {
    let spec = match &new.spec {
        Ok(spec) => spec,
        Err(unparsed) => return unparsed.findings.clone(),
    };
    let key = new.key();
    let meta = Meta { key: &key, annotations: &new.annotations };
    let mut findings = check(spec, &meta);
    spec.validate_room_for_marker(&key, &mut findings);
    let is_renamed = old.is_some_and(|old| is_renamed(spec, old, index));
    // No field is immutable until the resource exists, so that a typo can still be corrected.
    if let Some(old) = old.filter(|old| old.status.record.id.is_some()) {
        let mut update_findings = Findings::default();
        check_update(spec, old, &meta, &mut update_findings);
        if !is_renamed {
            findings.extend(update_findings);
        } else if let Some(fault) = update_findings.faults().next() {
            let text = format!(
                "differs in a way that a rename cannot carry out. That is right if a list has \
                 shifted and the {} goes to another object; otherwise this one will say Conflict",
                S::KIND.noun
            );
            findings.warn(fault.path.clone(), text);
        }
    }
    if !new.annotations.allows("conflict") {
        index.check(&key, spec, is_renamed, &mut findings);
    }
    let no_status = Status::default();
    let status = old.map_or(&no_status, |old| &old.status);
    spec.validate_against_other_kinds(&key, status, other_kinds, &mut findings);
    review_rollouts(new, old, other_kinds, &mut findings);
    findings
}

/// Whether an edit may point the object at another resource. Removing an item from a Helm chart's
/// list gives each later object its neighbour's spec. The webhook sees those edits one at a time,
/// so it must leave their conflicts to the reconciler.
fn is_renamed<S: Spec>(spec: &S, old: &Object<S>, index: &ObjectIndex<S>) -> bool {
    let Ok(before) = &old.spec else { return false };
    spec.immutable().iter().all(|(field, _)| *field != S::KIND.name_field)
        && spec.identity() != before.identity()
        && (spec.name() != before.name() || index.is_name_taken(&old.key(), spec))
}

fn check_update<S: Spec>(spec: &S, old: &Object<S>, meta: &Meta, findings: &mut Findings) {
    let Ok(old_spec) = &old.spec else { return };
    spec.validate_update(old_spec, &old.status, meta, findings);
    for ((field, now), (_, before)) in spec.immutable().into_iter().zip(old_spec.immutable()) {
        // Compared with the synced value, so that an edit that bypassed the webhook can be undone.
        let synced = old.status.record.immutable.get(field).or(before.as_ref());
        if now != before
            && !(field == S::KIND.name_field && spec.follows_rename(&old.status))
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
