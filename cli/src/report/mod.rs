//! What the commands tell the user: diagnostics on manifests, plans, what needs a person, and the exit code.

pub mod plan;
pub mod render;
pub mod status;
pub mod terminal;

mod check_report;
mod diagnostic;
mod excerpt;
mod exit;
mod metadata;
mod validator;

pub use check_report::CheckReport;
pub use exit::Exit;
