//! The reconciler's decisions without a cluster, for `plan` and `import`. It sends no write.
//!
//! It rebuilds from the markers the status that each object would have, and then calls the
//! reconciler's rules. All that it adds is an order for the passes, which a cluster leaves to
//! chance.

mod clouds;
mod competition;
mod forecast;
mod regions;
mod rollouts;
mod simulation;

pub use clouds::{Entry, Preview};
pub use forecast::{Forecast, Found, Previewable};
pub use rollouts::{PlannedHost, PlannedRollout, Rollouts};
pub use simulation::Planned;
