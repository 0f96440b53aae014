//! One module for each plain resource: what to read, how to compare, and what to send.

mod deploy_template;
mod inspection_rule;
mod router_flavor;
mod runbook;
mod segment_range;
mod subnet_pool;

mod description;
mod fields;
mod options;
mod secret_args;
mod step_diff;
mod steps;

#[cfg(test)]
pub mod testing;

pub use options::KindOptions;
pub use subnet_pool::NautobotOptions;

/// A kind that needs nothing but the reconciler of [`crate::sync`].
pub trait Plain: crate::sync::Kind {}
