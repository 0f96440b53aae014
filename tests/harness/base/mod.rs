//! Small tools that know nothing of the lab.

mod files;
mod json;
mod text;
mod wait;

pub use files::repository;
pub use json::{merged, text};
pub use text::assert_contains;
pub(crate) use wait::PATIENCE;
pub use wait::{eventually, until};
