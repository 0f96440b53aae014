//! Keeps OpenStack equal to the custom resources, and destroys nothing by accident.
//!
//! ```text
//! watch ─► engine::controller ─► engine::worker (one per object)
//!                                  ├─► engine::sync   observe ─► plan ─► apply
//!                                  ├─► engine::prune  when the object is being deleted
//!                                  └─► engine::report status, Events, metrics
//!                                          │
//!          kinds (what to compare and send) ─► openstack (how to send it)
//! ```
//!
//! `engine` knows no kind. Of the kinds, only the host knows Kubernetes, for its settings.
//!
//! [`run`] is the whole server. The rest is for the command line: a [`Survey`] is the same engine
//! without a cluster.

mod engine;
mod kinds;
mod leader;
mod options;
mod run;

pub use engine::{Diff, Forecast, Found, Kind, Problem, Survey, Tenure};
pub use kinds::NautobotOptions;
pub use options::Options;
pub use run::run;
