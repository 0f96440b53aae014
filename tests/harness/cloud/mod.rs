//! What tests do in OpenStack.

pub mod verdicts;

mod resources;
mod users;

pub use users::Admin;
