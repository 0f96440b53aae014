//! `IronicInspectionRule`: its spec and its rules.

mod fields;
mod operation;
mod operators;
mod pattern;
mod spec;

pub use operation::Operation;
pub use pattern::why_invalid;
pub use spec::{DESCRIPTION_LIMIT, InspectionRuleSpec};
