//! Reading and writing YAML as `kubectl` does, with the location of every value.

mod coercions;
mod location;
mod node;
mod parts;
mod read;
mod scalar;
mod secrets;
mod tabs;
mod write;

pub use coercions::{Coercion, coercions};
pub use location::{Location, ReadError};
pub use node::Node;
pub use read::{Document, documents};
pub use secrets::secret_ranges;
pub use write::to_document;
