//! The `openstack-sync` command: the webhook's rules and the reconciler's plan, applied to files.
//!
//! Each layer imports only those below it:
//!
//! | Layer | Job |
//! | --- | --- |
//! | `commands` | the command line, and a file for each verb |
//! | `report` | diagnostics and plans, and how they are printed |
//! | `manifests` | finding files, and identifying the objects in them |
//! | [`yaml`] | reading and writing YAML as `kubectl` does |

pub mod yaml;

mod commands;
mod manifests;
mod report;

pub use commands::run;
