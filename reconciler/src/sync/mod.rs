//! The one reconciler for plain resources: those that a few calls make equal to a spec. It knows no
//! kind, only the trait [`Kind`].
//!
//! ```text
//! reconciler ─► converge ─► observe ─► decision (pure) ─► Kind::plan
//!      │            └─────► Kind::apply
//!      ├──────► finalize ─► left_behind ─► dispose      deleting or keeping a resource
//!      │            └─────► twins                       also for converge: what late creates made
//!      └──────► sweep                                   --prune-orphans, after each resync
//! ```

mod context;
mod converge;
mod decision;
mod dispose;
mod finalize;
mod kind;
mod left_behind;
mod observe;
mod reconciler;
mod refusals;
mod sweep;
mod twins;

pub use context::State;
pub use decision::{Decision, MaskedValues};
pub use kind::{Facts, Flags, Kind, Sources};
pub use observe::observe;
pub use reconciler::SyncReconciler;
