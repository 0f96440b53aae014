//! A node's BIOS: reading it, and comparing it with what is wanted.

mod diff;
mod features;
mod reading;

pub use diff::{BiosDiff, Change, Current};
pub use reading::BiosReading;
