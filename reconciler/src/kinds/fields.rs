//! Comparing single fields of a spec with what OpenStack has.

use openstack_sync_common::base::{Path, quote, secrets};
use openstack_sync_common::model::Spec;
use serde_json::{Value, json};

use crate::resources::Resource;
use crate::runtime::{Conflict, Problem};

/// For an export: `value`, unless it is the default.
pub fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}

/// For `Kind::unset_fields`: the line that keeps `stored`, if
/// the spec does not give the field and would so reset it to `default`.
pub fn line_to_keep<T>(
    field: &str,
    given: &Option<T>,
    stored: Value,
    default: Value,
) -> Option<String> {
    let mut shown = json!({field: stored});
    secrets::redact(&Path::default(), &mut shown);
    (given.is_none() && stored != default).then(|| format!("{field}: {}", shown[field]))
}

/// Refuses a spec that differs in an immutable field. `stored` has the resource's values, in the
/// order of [`Spec::immutable`].
pub fn check_immutable<S: Spec>(
    spec: &S,
    found: &impl Resource,
    stored: &[&str],
) -> Result<(), Problem> {
    let differences: Vec<_> = (spec.immutable().into_iter().zip(stored))
        .filter_map(|((field, wanted), stored)| {
            Some((field, wanted.filter(|it| it != stored)?, stored))
        })
        .map(|(field, wanted, stored)| {
            format!("spec.{field} is {}, and {} in OpenStack", quote(&wanted), quote(stored))
        })
        .collect();
    if differences.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{}; {} {} cannot change that, so correct the spec, or delete the {1} first",
        differences.join("; "),
        S::KIND.noun,
        found.id()
    );
    Err(Problem::conflict(Conflict::Immutable, message))
}
