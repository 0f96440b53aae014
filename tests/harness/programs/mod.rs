//! Running our own programs, and checking what they show.

pub mod oversized;

mod cli;
mod leaks;
mod release;
mod servers;

pub use cli::{cli, list, run_in};
pub use leaks::assert_no_secret_shows;
pub use release::Release;
