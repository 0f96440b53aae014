//! What the end-to-end tests share. They run the built binaries against the lab.
//!
//! A [`World`] isolates one test from the others: it has a namespace, an instance name, and a
//! [`Proxy`] in front of each real service that records calls and injects faults. A [`Fixture`]
//! describes a kind well enough for one scenario to run over all of them. [`World::of`] joins the
//! two as [`Objects`], through which a test reaches both Kubernetes and OpenStack.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

pub mod cloud;
pub mod fixtures;
pub mod guide;
pub mod instances;
pub mod kubernetes;
pub mod lab;
pub mod machines;
pub mod programs;
pub mod rollouts;
pub mod samples;
pub mod scenario;
pub mod storm;
pub mod world;

mod base;
mod cleanup;
mod enrolment;
mod unsupported;

pub use base::{assert_contains, eventually, merged, repository, text, until, until_contains};
pub use fixtures::Fixture;
pub use kubernetes::Objects;
pub use lab::process::{self, Process};
pub use lab::proxy::{self, Fault, Proxy};
pub use lab::{Answer, Feature, LAB, Service};
pub use serde_json::{Value, json};
pub use world::World;
