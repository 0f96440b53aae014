//! What Ironic and Neutron accept, where several kinds share a rule.

pub mod description;
pub mod ironic;
pub mod labels;
pub mod steps;
pub mod text;

pub(crate) mod references;
pub(crate) mod shape;
pub(crate) mod urls;

mod any_case;

pub use any_case::AnyCase;
