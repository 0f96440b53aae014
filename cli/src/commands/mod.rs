//! The command line, and a file for each verb.

mod check;
mod clouds;
mod completions;
mod crds;
mod dispatch;
mod import;
mod migrate;
mod options;
mod plan;

pub use dispatch::run;
