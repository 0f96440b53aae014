//! Small tools that know nothing of the lab.

mod files;
mod json;
mod text;
mod wait;

pub use files::repository;
pub use json::{merged, text};
pub use text::{assert_contains, until_contains};
pub(crate) use wait::TIMEOUT;
pub use wait::{eventually, until};
