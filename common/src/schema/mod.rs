//! The schema of each kind: generating it from the types, checking against it, and parsing.

pub mod crd;

mod check;
mod generate;
mod parse;

pub use check::{UNKNOWN_FIELD, UnknownFields, check};
pub use generate::of;
pub use parse::{parse, read_json};
