//! Rules that Ironic's resources share: traits, and the limits on free-form JSON.

use super::references::check_no_secret_reference;
use super::text::{MAX_TEXT_LENGTH, check_length};
use crate::base::json::{self, Map};
use crate::base::{Findings, Path, quote, suggestion};
use crate::model::EXTRA_KEY;

/// The names in os-traits 3.9.0, one a line.
const STANDARD_TRAITS: &str = include_str!("standard_traits.txt");

/// Ironic stores `args` and `extra` in a TEXT column of MySQL.
const TEXT_COLUMN: usize = 65_535;
/// Ironic refuses a request that nests deeper (`[api]max_json_body_depth`).
const REQUEST_DEPTH: usize = 25;
/// What our marker and the Python operator's can add to `extra`, rounded up.
const MARKERS_SIZE: usize = 400;

/// Whether Ironic takes `name` for a trait.
pub fn is_trait(name: &str) -> bool {
    match name.strip_prefix("CUSTOM_") {
        Some(rest) => !rest.is_empty() && rest.chars().all(is_trait_character),
        None => STANDARD_TRAITS.lines().any(|standard| standard == name),
    }
}

fn is_trait_character(c: char) -> bool {
    c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'
}

pub(crate) fn check_trait(path: Path, name: &str, findings: &mut Findings) {
    // Skipped once no more faults would be reported, since finding a suggestion is slow.
    if !findings.is_full() && !is_trait(name) {
        let text = format!(
            "{} is not a trait; use CUSTOM_ followed by A-Z, 0-9 and _, or a standard trait{}",
            quote(name),
            suggestion(name, STANDARD_TRAITS.lines())
        );
        findings.fault(path.clone(), text);
    }
    check_length(path, name, MAX_TEXT_LENGTH, "", findings);
}

/// Checks `spec.extra`. `reserved` has the keys of the Python operator's markers.
pub(crate) fn check_extra(extra: &Map, reserved: &[&str], findings: &mut Findings) {
    let path = Path::field("extra");
    for key in [EXTRA_KEY].iter().chain(reserved).filter(|key| extra.contains_key(**key)) {
        findings.fault(path.key(key), "this key holds an ownership marker; remove it");
    }
    // In a JSON patch, `extra` is two levels down: in an operation, in a list.
    check_free_form(path, extra, TEXT_COLUMN - MARKERS_SIZE, REQUEST_DEPTH - 2, findings);
}

pub(crate) fn check_args(path: Path, args: &Map, findings: &mut Findings) {
    // In a JSON patch, `args` is four levels down: in a step, the steps, an operation and a list.
    check_free_form(path, args, TEXT_COLUMN, REQUEST_DEPTH - 4, findings);
}

fn check_free_form(path: Path, map: &Map, max_size: usize, max_depth: usize, out: &mut Findings) {
    check_no_secret_reference(&|| path.clone(), map, out);
    let size = json::stored_size(map);
    if size > max_size {
        let text = format!(
            "takes {size} bytes as JSON; Ironic's database has room for {max_size}, so shorten it"
        );
        out.fault(path.clone(), text);
    }
    let depth = serde_json::to_vec(map).map_or(0, |text| json::text_depth(&text));
    if depth > max_depth {
        let text = format!("nests {depth} levels deep; Ironic takes {max_depth}, so flatten it");
        out.fault(path, text);
    }
}
