//! OpenStack resources, whatever their kind: the cache, who owns which, and the guards on prune.
//!
//! | Decides, without I/O | Does the I/O |
//! | --- | --- |
//! | `index`, `claims`, `ownership` | `cache`, `cloud`, `credentials`, `secret_values`, `fresh_reads` |
//! | `plan`, `outlook`, `extra`, `drift`, `summary` | `write` |
//! | `prune::{guards, hold, limit, history}` | `prune::stored_history`, `release`, `orphans`, `access` |
//!
//! [`Manager`] holds what one kind's reconciler needs of these.

pub mod access;
pub mod extra;
pub mod prune;
pub mod release;

mod cache;
mod claims;
mod cloud;
mod credentials;
mod drift;
mod export;
mod fresh_reads;
mod index;
mod locks;
mod manager;
mod orphans;
mod outlook;
mod ownership;
mod parsed;
mod plan;
mod raw_json;
mod resource;
mod secret_values;
mod summary;
mod write;

#[cfg(test)]
pub mod testing;

pub use cache::ResourceCache;
pub use claims::{Claims, LastSync, PassResult, is_synced, spec_digest};
pub use cloud::{Account, Cloud, Clouds};
pub use credentials::Credentials;
pub use drift::Drift;
pub use export::Export;
pub use fresh_reads::FreshReads;
pub use index::Index;
pub use locks::LockGuard;
pub use manager::{Manager, record_resource};
pub use orphans::OrphanScanner;
pub use outlook::{Outlook, Refusals};
pub use ownership::{Lookup, Match, Ownership, ServiceInfo, exactly_one, owned_by};
pub use parsed::Parsed;
pub use plan::{Diff, Plan, PlanContext, Resend, StepChange};
pub use raw_json::RawJson;
pub use resource::{Resource, ResourceSpec, Visibility, or_default};
pub use secret_values::SecretValues;
pub use write::{NO_CHANGE, Write};
