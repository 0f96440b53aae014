//! A location in a file, and an error at one.

use std::ops::Range;

use serde_saphyr::granit_parser::Marker;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Lines and columns count from 1.
    pub line: usize,
    pub column: usize,
    pub bytes: Range<usize>,
}

impl Default for Location {
    fn default() -> Self {
        Self { line: 1, column: 1, bytes: 0..0 }
    }
}

impl Location {
    pub(super) fn between(start: &Marker, end: &Marker) -> Self {
        let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default();
        Self { line: start.line(), column: start.col() + 1, bytes: offset(start)..offset(end) }
    }
}

/// Why a file cannot be read past `location`.
#[derive(Debug)]
pub struct ReadError {
    pub location: Location,
    pub message: String,
}

impl ReadError {
    pub fn at(location: Location, message: String) -> Self {
        Self { location, message }
    }
}
