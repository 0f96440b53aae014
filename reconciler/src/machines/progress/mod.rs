//! The reconciler of profiles and runs. It sends nothing to Ironic: it wakes the hosts whose turn has
//! come, and reports how far they are.

mod kinds;
mod metrics;
mod reconciler;
mod summary;

pub use kinds::RolloutSpec;
pub use metrics::RolloutGauges;
pub use reconciler::RolloutReconciler;
