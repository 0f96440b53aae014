//! The lengths and characters that OpenStack accepts in text fields.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

use crate::base::{Findings, Path, quote, shorten};

/// The width of OpenStack's usual text column.
pub const MAX_TEXT_LENGTH: usize = 255;

/// Without the spaces at its ends. A line break stays, for `validate` to point out.
pub(crate) fn trim_spaces(text: &str) -> &str {
    text.trim_matches(|c| get_general_category(c) == Category::SpaceSeparator)
}

/// Normalises `spec.name`, since Neutron refuses spaces at its ends.
pub(crate) fn trim_name(name: &mut String, findings: &mut Findings) {
    let trimmed = trim_spaces(name).to_owned();
    findings.normalise_field(Path::field("name"), name, trimmed);
}

/// Refuses more than `limit` characters. `why` continues the sentence, or is empty.
pub(crate) fn check_length(path: Path, text: &str, limit: usize, why: &str, out: &mut Findings) {
    let length = text.chars().count();
    if length > limit {
        let value = quote(&shorten(text, 24));
        out.fault(
            path,
            format!("{value} has {length} characters; the limit is {limit}{why}; shorten it"),
        );
    }
}

/// Refuses empty text, and more than `limit` characters.
pub(crate) fn check_required(path: Path, text: &str, limit: usize, why: &str, out: &mut Findings) {
    if text.is_empty() {
        out.fault(path, format!("is empty; give 1 to {limit} characters"));
    } else {
        check_length(path, text, limit, why, out);
    }
}

pub(crate) fn check_count(path: Path, count: usize, limit: usize, out: &mut Findings) {
    if count > limit {
        out.fault(path, format!("has {count} entries; the limit is {limit}, so remove some"));
    }
}

/// Refuses the first character of `text` that is not `allowed`.
pub(crate) fn check_characters(
    path: Path,
    text: &str,
    allowed: impl Fn(char) -> bool,
    remedy: &str,
    out: &mut Findings,
) {
    let Some((at, bad)) = text.char_indices().find(|(_, c)| !allowed(*c)) else { return };
    let text = if bad == '\n' && at + 1 == text.len() {
        format!("{} ends in a newline, as a YAML block does; write it on one line", quote(text))
    } else {
        format!("{} contains {bad:?} (U+{:04X}); {remedy}", quote(text), u32::from(bad))
    };
    out.fault(path, text);
}

/// Warns of characters above U+FFFF: OpenStack accepts them, but MySQL's `utf8mb3` cannot store them.
pub(crate) fn warn_of_4_byte_characters(path: Path, text: &str, out: &mut Findings) {
    if let Some(wide) = text.chars().find(|c| u32::from(*c) > 0xFFFF) {
        out.warn(path, format!("{wide:?} fails in a cloud whose database is utf8mb3; remove it"));
    }
}

/// Refuses the characters that Neutron does not take in a name.
pub(crate) fn check_neutron_name(path: Path, name: &str, out: &mut Findings) {
    let printable = |c: char| {
        u32::from(c) < 0xFFFF
            && !matches!(
                get_general_category(c),
                Category::Control
                    | Category::Format
                    | Category::PrivateUse
                    | Category::Unassigned
                    | Category::LineSeparator
                    | Category::ParagraphSeparator
            )
    };
    let remedy = "Neutron takes only printable characters below U+FFFF, so remove it";
    check_characters(path, name, printable, remedy, out);
}
