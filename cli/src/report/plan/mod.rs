//! A plan: its items, when it fails a pull request, and how it is printed.

pub mod human;
pub mod items;
pub mod json;
pub mod markdown;

mod gate;
mod model;

pub use gate::FailOn;
pub use model::{Item, PlanReport, Unseen};
