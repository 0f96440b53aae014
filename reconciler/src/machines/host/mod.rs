//! `IronicHost`: a node that someone else has enrolled. The host marks it, keeps a few of its
//! fields in sync, and carries out changes and runs on it. It never creates or deletes a node.

mod apply;
mod bios;
mod describe;
mod fields;
mod forecast;
mod hardware;
mod messages;
mod metrics;
mod paused;
mod reconciler;
mod release;
mod rollouts;
mod support;
mod task;

pub use fields::compare;
pub use forecast::{Effect, HostForecast, WorkForecast};
pub use metrics::register_gauges;
pub use reconciler::HostReconciler;
