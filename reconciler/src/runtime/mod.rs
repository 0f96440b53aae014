//! What every controller needs: watches, workers, retries, finalizers, status, Events, Secrets and
//! leader election. It knows no OpenStack resource.
//!
//! A kind implements [`Reconciler`], and [`start`] runs it:
//!
//! ```text
//! watch ─► Store ─► worker (one per object) ─► Reconciler::reconcile or finalize ─► report
//! ```

mod access;
mod cluster;
mod context;
mod controller;
mod events;
mod leader;
mod metrics;
mod outcome;
mod pass;
mod pause;
mod reconciler;
mod report;
mod secrets;
mod stall;
mod status;
mod store;
mod teardown;
mod unanswered;
mod worker;
mod writes;

pub use access::AccessFailure;
pub use cluster::{Cluster, ClusterError, json_patch_of};
pub use context::{Runtime, RuntimeConfig};
pub use controller::start;
pub use leader::{Election, LeaseConfig};
pub use metrics::PruneLabel;
pub use outcome::{Abort, Conflict, Problem, Progress, PruneResult, Ready, Retry, Wait};
pub use pass::Pass;
pub use pause::EXISTENCE;
pub use reconciler::{Reconciler, Trigger};
pub use secrets::{CredentialKey, Secret, SecretData, Secrets};
pub use stall::Stall;
pub use status::{NewCondition, timestamp};
pub use store::{Entry, Store, StoreEvent, is_foreign};
pub use teardown::remove_all_finalizers;
