//! One module for each plain resource: what to read, how to compare, and what to send.

mod deploy_template;
mod router_flavor;
mod runbook;
mod segment_range;
mod subnet_pool;

mod description;
mod fields;
mod options;
mod steps;

#[cfg(test)]
mod testing;

pub use options::KindOptions;
pub use subnet_pool::NautobotOptions;
