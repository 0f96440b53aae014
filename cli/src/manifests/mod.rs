//! Finding the manifests that a command is given, and identifying the objects in them.

mod convert;
mod files;
mod identify;
mod legacy;

pub use convert::convert;
pub use files::{Source, read_files};
pub use identify::{Identity, identify, list_items, title};
pub use legacy::legacy_shape;
