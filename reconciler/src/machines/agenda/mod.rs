//! All that is asked of one host, as pieces of work that take turns: its own values, each profile's, and
//! each run. Pure.

mod build;
mod entries;
mod overrides;
mod work;

#[cfg(test)]
mod tests;

pub use build::{Agenda, Sources};
pub use entries::{Standing, entry, entry_after_error};
pub use overrides::Overrides;
pub use work::{Work, describe};
