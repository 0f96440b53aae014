//! The parts of the storm, a randomised fault test.

mod faults;
mod machines;
mod objects;
mod rollouts;

pub use faults::random_faults;
pub use machines::Hosts;
pub use objects::{KindState, Surplus};
pub use rollouts::Rollouts;
