//! Running our own programs, and checking what they show.

pub mod oversized;

mod cli;
mod leaks;
mod servers;

pub use cli::{cli, list, run_in};
pub use leaks::assert_no_secret_shows;
