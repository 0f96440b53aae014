//! A finding with its location: first within a document, then ready to print.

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
