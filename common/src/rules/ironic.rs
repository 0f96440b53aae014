//! Rules that Ironic's resources share: traits, names, and the limits on free-form JSON.

use super::references::{References, check_references};
use super::text::{MAX_TEXT_LENGTH, check_characters, check_length, check_required};
use crate::base::json::{self, Map};
use crate::base::{Findings, ObjectKey, Path, quote, suggestion};
use crate::model::{BootInterface, EXTRA_KEY, OtherKinds, Spec};

/// The names in os-traits 3.9.0, one a line.
const STANDARD_TRAITS: &str = include_str!("standard_traits.txt");

/// Ironic's limit for one node.
pub const MAX_TRAITS: usize = 50;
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

/// Checks the name of a runbook or a node.
pub(crate) fn check_name(path: Path, name: &str, findings: &mut Findings) {
    check_required(path.clone(), name, MAX_TEXT_LENGTH, "", findings);
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._~-".contains(c);
    check_characters(path.clone(), name, allowed, "use only A-Za-z0-9._~-", findings);

    let digits: Vec<_> = name.chars().filter(|c| *c != '-').collect();
    let mistaken_for = match name {
        "." | ".." => "a URL takes it for a folder",
        _ if digits.len() == 32 && digits.iter().all(char::is_ascii_hexdigit) => {
            "Ironic takes it for a UUID"
        }
        _ => return,
    };
    let text = format!("{} cannot be looked up: {mistaken_for}; choose another", quote(name));
    findings.fault(path, text);
}

pub(crate) fn check_conductor_group(path: Path, group: &str, findings: &mut Findings) {
    check_length(path.clone(), group, MAX_TEXT_LENGTH, "", findings);
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    check_characters(path, group, allowed, "use only a-z0-9._-", findings);
}

/// Refuses a boot interface if an object of another kind gives the same node another one. With
/// other credentials it may be another cloud's node, so that only warns.
pub(crate) fn check_boot_interface(
    spec: &impl Spec,
    key: &ObjectKey,
    path: Path,
    other_kinds: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let (Some(own), Some(common)) = (spec.boot_interface(), spec.common()) else { return };
    for BootInterface { kind, object, credentials, name } in
        other_kinds.boot_interfaces(spec.name())
    {
        let text = format!(
            "{} disagrees with the {} of {kind} {object}; set the boot interface in only one of them",
            quote(own),
            quote(&name)
        );
        match object.namespace == key.namespace && credentials == common.cloud_credentials_ref {
            _ if name == own => {}
            true => findings.fault(path.clone(), text),
            false => findings.warn(path.clone(), text + ", if both are for one cloud"),
        }
    }
}

/// Checks `spec.extra`. `reserved` has the keys of the Python operator's markers.
pub(crate) fn check_extra(extra: &Map, reserved: &[&str], findings: &mut Findings) {
    let path = Path::field("extra");
    for key in [EXTRA_KEY].iter().chain(reserved).filter(|key| extra.contains_key(**key)) {
        findings.fault(path.key(key), "this key holds an ownership marker; remove it");
    }
    check_field(path, extra, MARKERS_SIZE, findings);
}

/// Checks a free-form field of a resource, which must leave `spare` bytes of its column free.
pub(crate) fn check_field(path: Path, map: &Map, spare: usize, findings: &mut Findings) {
    check_references(&|| path.clone(), map, References::Refused, findings);
    // In a JSON patch, it is two levels down: in an operation, in a list.
    check_size(path, map, TEXT_COLUMN - spare, REQUEST_DEPTH - 2, findings);
}

pub(crate) fn check_args(path: Path, args: &Map, references: References, findings: &mut Findings) {
    check_references(&|| path.clone(), args, references, findings);
    // In a JSON patch, `args` is four levels down: in a step, the steps, an operation and a list.
    check_size(path, args, TEXT_COLUMN, REQUEST_DEPTH - 4, findings);
}

fn check_size(path: Path, map: &Map, max_size: usize, max_depth: usize, out: &mut Findings) {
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
