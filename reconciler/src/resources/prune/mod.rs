//! Whether and when a resource is deleted once no object wants it.

pub mod guards;
pub mod hold;

mod history;
mod limit;
mod options;
mod stored_history;

pub use history::is_within;
pub use limit::Place;
pub use options::PruneOptions;
pub use stored_history::StoredHistory;
