//! All that is asked of one host, as pieces of work that take turns: its own values, each profile's, and
//! each run. Pure.

mod build;
mod entries;
mod overrides;
mod recording;
mod sources;
mod work;

#[cfg(test)]
mod tests;

pub use build::Agenda;
pub use entries::{Standing, entry, entry_after_error};
pub use overrides::Overrides;
pub use recording::{CopyToNode, note_end};
pub use sources::Sources;
pub use work::{Work, describe};
