//! The parts of the storm, a randomised fault test.

mod faults;
mod instances;
mod machines;
mod objects;
mod rollouts;

pub use faults::random_faults;
pub use instances::Instances;
pub use machines::Hosts;
pub use objects::{KindState, Surplus};
pub use rollouts::Rollouts;
