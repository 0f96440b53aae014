//! Finding the manifests that a command is given, and identifying the objects in them.

mod convert;
mod files;
mod identify;
mod kustomize;
mod legacy;
mod walk;

pub use convert::convert;
pub use files::{STDIN, Source, name_of, read};
pub use identify::{Identity, identify, list_items, title};
pub use kustomize::Kustomizations;
pub use legacy::legacy_shape;
pub use walk::{File, Search};
