//! Admission: normalising a spec, and validating an object by itself and against the others.

mod clouds;
mod fit;
mod index;
mod normalise;
mod review;
mod rollouts;
mod summaries;

pub use index::ObjectIndex;
pub use normalise::{Normalised, normalise};
pub use review::{check_annotations, review, valid_spec};
pub use rollouts::warn_of_metadata;
