//! The built binaries against the lab's real services. Run them with `make test`.

#![allow(clippy::unwrap_used)]

mod cli;
mod clouds;
mod gitops;
mod guides;
mod install;
mod kinds;
mod lab;
mod machines;
mod scenarios;
mod webhook;
