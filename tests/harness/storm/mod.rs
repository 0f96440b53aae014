//! The parts of the storm, a randomised fault test.

mod faults;
mod objects;

pub use faults::random_faults;
pub use objects::{KindState, Surplus};
