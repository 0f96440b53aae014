//! `IronicNode`: enrols a machine, keeps the node's fields in sync, and brings it to `enrollUntil`.
//!
//! The fields are a [`Kind`](crate::sync::Kind) like any other. The steps are decided by
//! [`enrolment`](super::enrolment).
//!
//! ```text
//! reconciler ─► sync ─► kind ─► facts; plan ─► entries, ports (pure)
//!      └──────► steps ─► enrolment (pure), hosts, sender
//! ```

mod change;
mod entries;
mod facts;
mod forecast;
mod hosts;
mod kind;
mod messages;
mod plan;
mod port;
mod ports;
mod reconciler;
mod resource;
mod status;
mod steps;

pub use forecast::StepsForecast;
pub use hosts::Hosts;
pub use reconciler::NodeReconciler;

#[cfg(test)]
mod tests;
