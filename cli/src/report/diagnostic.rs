//! A finding with its location: first within a document, then ready to print.

use std::fmt::{self, Display};

use openstack_sync_common::base::{Path, Severity};
use serde::Serialize;

use super::excerpt::Excerpt;
use crate::yaml::Location;

pub struct LocatedFinding {
    pub severity: Severity,
    pub path: Path,
    pub location: Location,
    pub message: String,
}

impl LocatedFinding {
    pub fn fault(path: Path, location: Location, message: String) -> Self {
        Self { severity: Severity::Fault, path, location, message }
    }
}

/// A finding as it is printed. The fields are those of `--format json`.
#[derive(Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// Such as `NeutronSegmentRange/rack-7`.
    pub object: Option<String>,
    pub field: Option<String>,
    pub message: String,
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

/// A file, or a document in it, that was not checked. The fields are those of `--format json`.
#[derive(Serialize)]
pub struct Unchecked {
    pub file: String,
    pub reason: String,
    /// Whether that keeps the command from giving a verdict.
    #[serde(rename = "error")]
    pub is_error: bool,
}

impl Unchecked {
    pub fn note(file: &str, reason: impl Display) -> Self {
        Self { file: file.into(), reason: reason.to_string(), is_error: false }
    }

    pub fn error(file: &str, reason: impl Display) -> Self {
        Self { is_error: true, ..Self::note(file, reason) }
    }
}

impl Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = if self.is_error { "error: cannot read" } else { "note: skipped" };
        write!(f, "{start} {}: {}", self.file.escape_debug(), self.reason)
    }
}
