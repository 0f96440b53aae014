//! The lab's services, a proxy for each, and the processes that tests start beside them.

pub mod process;
pub mod proxy;

mod services;

pub use services::{Answer, LAB, Lab, PASSWORD, Service, variable};
