//! A node's BIOS: reading it, and comparing it with what is wanted.

mod diff;
mod features;
mod reading;
mod schema;

pub use diff::{BiosDiff, Change, Current};
pub use reading::BiosReading;
pub use schema::Schema;
