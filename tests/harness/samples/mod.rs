//! Objects and resources as an earlier release left them, kept in `tests/data` for the upgrade test.
//!
//! [`record`] runs that release on the lab and saves what it wrote. [`seed`] puts the same into a
//! new world, without running any reconciler.

mod format;
mod recorder;
mod seeder;

pub use recorder::record;
pub use seeder::{Seeded, seed};
