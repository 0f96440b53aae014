//! `IronicHost`: a node that someone else has enrolled. The host marks it, keeps a few of its
//! fields in sync, and changes its BIOS. It never creates or deletes a node.

mod bios;
mod fields;
mod metrics;
mod reconciler;
mod release;
mod support;

pub use fields::observe;
pub use metrics::register_gauges;
pub use reconciler::HostReconciler;
