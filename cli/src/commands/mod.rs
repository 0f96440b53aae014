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
mod release;
mod status;

pub use dispatch::run;
