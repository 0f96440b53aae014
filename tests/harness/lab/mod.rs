//! The lab's services, a proxy for each, and the processes that tests start beside them.

pub mod process;
pub mod proxy;

mod features;
mod services;

pub use features::{Feature, IRONIC_VERSION};
pub use services::{Answer, LAB, Lab, PASSWORD, Service, variable};
