//! What the end-to-end tests share. They run the built binaries against the lab.
//!
//! A [`World`] is one test's corner of the lab: a namespace, an instance name, and a [`Proxy`]
//! in front of each real service that records calls and injects faults. A [`Fixture`] describes
//! a kind well enough for one scenario to run over all of them.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

pub mod fixtures;
pub mod lab;
pub mod oversized;
pub mod process;
pub mod proxy;
pub mod world;

mod objects;
mod programs;

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub use fixtures::Fixture;
pub use lab::{Answer, LAB, Service};
pub use objects::Objects;
pub use process::Process;
pub use proxy::{Fault, Proxy};
pub use serde_json::{Value, json};
pub use world::World;

/// Long enough for a busy machine; a test that passes never waits it out.
const PATIENCE: Duration = Duration::from_secs(90);

/// Looks until what it sees is `wanted`, and gives that.
#[track_caller]
pub fn until<T: Debug>(what: &str, mut look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if wanted(&seen) {
            return seen;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}; last saw {seen:#?}");
        std::thread::sleep(
            (started.elapsed() / 5).clamp(Duration::from_millis(30), Duration::from_millis(400)),
        );
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    until(what, holds, |holds| *holds);
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// `base` with the fields of `changes`; a null removes one.
pub fn merged(mut base: Value, changes: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    base
}

/// The string at a JSON pointer, or nothing.
pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// A file of the repository.
pub fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}
