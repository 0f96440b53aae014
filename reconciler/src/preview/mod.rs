//! The reconciler's decisions without a cluster, for `plan` and `import`. It sends no write.
//!
//! It has no rules of its own. It rebuilds from the markers the status that each object would have,
//! and then calls what the reconciler calls.

mod clouds;
mod forecast;
mod simulation;

pub use clouds::Preview;
pub use forecast::{Forecast, Found, Previewable};
pub use simulation::Planned;
