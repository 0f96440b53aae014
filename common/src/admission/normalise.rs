//! The change that the mutating webhook makes to a spec.

use serde_json::{Value, json};

use crate::base::Findings;
use crate::model::Spec;
use crate::schema;

/// How a spec differs from its canonical form.
pub struct Normalised {
    /// From the object as it was to the canonical one. It touches only the paths that change.
    pub patch: json_patch::Patch,
    /// The canonical spec, without the fields that this release does not know.
    pub after: Value,
    /// A warning for each change.
    pub findings: Findings,
}

/// `None` if the spec is already canonical, or does not parse.
pub fn normalise<S: Spec>(spec: Value) -> Option<Normalised> {
    let before: S = schema::parse(spec).ok()?;
    let (mut after, mut findings) = (before.clone(), Findings::default());
    after.normalise(&mut findings);
    if after == before {
        return None;
    }
    let patch = json_patch::diff(&json!({"spec": before}), &json!({"spec": after}));
    Some(Normalised { patch, after: json!(after), findings })
}
