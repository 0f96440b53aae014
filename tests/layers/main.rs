//! Keeps each crate's imports running one way. It reads the source, and needs no lab.
//!
//! [`modules`] parses a crate, [`imports`] finds the file behind each path, and [`rules`] checks
//! the result. Code under `#[cfg(test)]` may import anything.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cases;
mod imports;
mod modules;
mod rules;

use std::path::Path;

use modules::Crate;

/// Each crate's top-level modules, top first. A module imports only those after it, and the crate's
/// root is above them all. A crate that is not here is checked for circles only.
const LAYERS: &[(&str, &[&str])] = &[
    ("common/src", &["server", "admission", "kinds", "rules", "schema", "model", "base"]),
    (
        "reconciler/src",
        &["run", "preview", "options", "machines", "kinds", "sync", "resources", "runtime"],
    ),
    ("cli/src", &["commands", "report", "manifests", "yaml"]),
    (
        "tests/harness",
        &[
            "samples",
            "guide",
            "storm",
            "scenario",
            "unsupported",
            "instances",
            "rollouts",
            "enrolment",
            "machines",
            "programs",
            "cleanup",
            "cloud",
            "kubernetes",
            "fixtures",
            "world",
            "lab",
            "base",
        ],
    ),
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The library in `folder`, or the program if there is no library.
fn read(folder: &str) -> Crate {
    Crate::parse(folder, &|file| std::fs::read_to_string(repository().join(file)).ok())
}

/// The `src` of every crate, and the crates under `tests`.
fn source_folders() -> Vec<String> {
    let entries = std::fs::read_dir(repository()).unwrap().map(|entry| entry.unwrap().path());
    let crates =
        entries.filter(|path| path.join("Cargo.toml").exists() && path.join("src").exists());
    let mut folders: Vec<_> =
        crates.map(|path| format!("{}/src", path.file_name().unwrap().display())).collect();
    folders.extend(["bench", "e2e", "harness", "layers"].map(|name| format!("tests/{name}")));
    folders.sort();
    folders
}

#[track_caller]
fn assert_none(violations: impl IntoIterator<Item = String>) {
    let violations = Vec::from_iter(violations);
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}

#[test]
fn every_top_level_module_is_in_a_layer() {
    assert_none(LAYERS.iter().flat_map(|(folder, layers)| rules::unlayered(&read(folder), layers)));
}

#[test]
fn no_import_runs_up_a_layer() {
    assert_none(LAYERS.iter().flat_map(|(folder, layers)| rules::upward(&read(folder), layers)));
}

#[test]
fn no_files_or_folders_import_each_other_in_a_circle() {
    assert_none(source_folders().iter().flat_map(|folder| rules::circles(&read(folder))));
}

#[test]
fn the_openstack_client_knows_nothing_of_kubernetes() {
    assert_none(rules::kubernetes_imports(&read("openstack/src")));
}

#[test]
fn no_end_to_end_test_imports_another() {
    assert_none(rules::imports_between_tests(&read("tests/e2e")));
}
