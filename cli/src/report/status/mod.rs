//! What needs a person in a cluster, why, and the commands that mend it.

pub mod render;

mod findings;
mod leader;
mod remedies;
mod row;

pub use findings::StatusReport;
pub use leader::Leader;
pub use row::Row;
