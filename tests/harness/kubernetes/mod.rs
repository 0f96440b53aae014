//! What tests do in Kubernetes.

pub mod argocd;
pub mod chart;

mod objects;

pub use objects::Objects;
