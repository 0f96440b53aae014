//! What tests do in Kubernetes.

pub mod chart;

mod objects;

pub use objects::Objects;
