//! A node's BIOS: reading it, and comparing it with what is wanted.

mod diff;
mod features;
mod reading;

pub use diff::BiosDiff;
pub use reading::BiosReading;
