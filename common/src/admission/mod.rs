//! Admission: normalising a spec, and validating an object by itself and against the others.

mod clouds;
mod index;
mod normalise;
mod review;

pub use index::ObjectIndex;
pub use normalise::{Normalised, normalise};
pub use review::{check_annotations, review, valid_spec};
