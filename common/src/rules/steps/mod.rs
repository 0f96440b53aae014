//! Ironic's steps, and the checks that show a bad one at `kubectl apply` instead of half-way
//! through cleaning a server.

mod action;
mod known;

pub(crate) use action::Usage;
pub use action::{Action, Interface};

use std::collections::HashMap;

use serde_json::Value;

use super::ironic;
use super::references::{FORM, References};
use super::text::{MAX_TEXT_LENGTH, check_required};
use crate::base::json::{self, Map};
use crate::base::secrets::{self, MASK};
use crate::base::{Findings, Path, quote};

/// The bytes left for steps in Ironic's 1 MiB request, after the largest possible `extra`.
const MAX_TOTAL_SIZE: usize = 950_000;

/// Checks `spec.steps`.
pub(crate) fn check<'a>(steps: impl Iterator<Item = (&'a Action, Usage)>, out: &mut Findings) {
    let list = Path::field("steps");
    let mut seen = HashMap::new();
    let mut total_size = 0;
    for (index, (action, usage)) in steps.enumerate() {
        let path = list.index(index);
        check_required(path.key("step"), &action.step, MAX_TEXT_LENGTH, "", out);
        let first = *seen.entry((action.interface, &action.step)).or_insert(index);
        if first != index {
            let text = format!(
                "{} repeats {}; Ironic takes each step once, so merge them or remove one",
                action.title(),
                list.index(first)
            );
            out.fault(path.clone(), text);
        }
        if let Some(args) = &action.args {
            ironic::check_args(path.key("args"), args, References::Resolved, out);
            check_unmasked(&path.key("args"), args, out);
            warn_of_plain_secrets(&path.key("args"), args, out);
            total_size += json::stored_size(args);
        }
        total_size += action.step.len() + 70;
        known::check(&path, action, usage, out);
    }
    if seen.is_empty() {
        out.fault(list, "is empty; give at least one step");
    } else if total_size > MAX_TOTAL_SIZE {
        let text = format!(
            "takes about {total_size} bytes as JSON; one request to Ironic has room for \
             {MAX_TOTAL_SIZE}, so split it"
        );
        out.fault(list, text);
    }
}

/// Refuses an `order` or a `priority` that is negative or too large for its column.
pub(crate) fn check_order_or_priority(path: Path, value: i64, findings: &mut Findings) {
    if !(0..=i32::MAX.into()).contains(&value) {
        findings.fault(path, format!("{value} is out of range; use 0 to {}", i32::MAX));
    }
}

fn check_unmasked(path: &Path, args: &Map, findings: &mut Findings) {
    let is_masked = |leaf: &Value| leaf.as_str().is_some_and(|text| text.contains(MASK));
    for (name, _) in args.iter().filter(|(_, value)| json::leaves(value).any(is_masked)) {
        let text = format!(
            "contains {}, which is how Ironic shows a secret; put the real value back",
            quote(MASK)
        );
        findings.fault(path.key(name), text);
    }
}

fn warn_of_plain_secrets(path: &Path, args: &Map, findings: &mut Findings) {
    for path in secrets::redact(path, &mut args.clone().into()) {
        let text = format!(
            "holds a secret that anyone who can read this object can see; put it into a Secret, and write {FORM}"
        );
        findings.warn(path, text);
    }
}
