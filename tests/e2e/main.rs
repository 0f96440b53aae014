//! The built binaries against the lab's real services. Run them with `make test`.

#![allow(clippy::unwrap_used)]

mod admission;
mod adoption;
mod bounds;
mod certificates;
mod chart;
mod cli;
mod credentials;
mod differential;
mod generated;
mod helm_lists;
mod hosts;
mod lab;
mod monitoring;
mod nautobot;
mod router_flavors;
mod runbooks;
mod scenarios;
mod secrets;
mod segment_ranges;
mod storm;
mod subnet_pools;
mod switching;
