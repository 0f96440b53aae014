//! The reconciler's decisions without a cluster, for `plan`, `import` and `release`. Only the
//! last sends a write.
//!
//! It rebuilds from the markers the status that each object would have, and then calls the
//! reconciler's rules. All that it adds is an order for the passes, which a cluster leaves to
//! chance.

mod clouds;
mod competition;
mod forecast;
mod managed;
mod orphan;
mod refusals;
mod regions;
mod release;
mod rollouts;
mod simulation;

pub use clouds::{Entry, Preview};
pub use forecast::{Forecast, Previewable};
pub use managed::{Found, export};
pub use orphan::{Fate, Orphan};
pub use release::Released;
pub use rollouts::{PlannedHost, PlannedRollout, Rollouts};
pub use simulation::Planned;
