//! The source line that a diagnostic shows. Secrets are masked, since it ends up in CI logs.

use std::ops::Range;

use openstack_sync_common::base::secrets::{MASK, is_secret_name, redact_text};

use crate::yaml::Location;

/// The most that is shown on each side of the location, since a JSON file may be one long line.
const CONTEXT_BYTES: usize = 400;

pub struct Excerpt {
    pub line: String,
    /// The part to underline. It starts at the location's column.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// `secrets` are sorted byte ranges of `text`. `None` if the location is too far into its line.
    pub fn of(text: &str, location: &Location, secrets: &[Range<usize>]) -> Option<Self> {
        let (at, line) = line_at(text, location)?;
        let first = secrets.partition_point(|secret| secret.end <= line.start);
        let secrets = secrets[first..].iter().take_while(|secret| secret.start < line.end);
        // Each character is replaced, so that the columns stay as they are in the file.
        let shown = |bytes: Range<usize>| -> String {
            let is_secret = |offset| secrets.clone().any(|it| it.contains(&(bytes.start + offset)));
            let characters = text[bytes.clone()].char_indices();
            characters.map(|(offset, c)| if is_secret(offset) { '*' } else { c }).collect()
        };
        let end = text.floor_char_boundary(location.bytes.end.clamp(at, line.end));
        let [before, marked, after] = [line.start..at, at..end, end..line.end].map(shown);
        let after = match after.split_once(" #") {
            Some((code, comment)) if may_hold_secret(comment) => format!("{code} # {MASK}"),
            _ => after,
        };
        let underlined = before.len()..before.len() + marked.len();
        Some(Self { line: before + &marked + &after, marked: underlined })
    }

    /// Where YAML does not parse, a secret cannot be told from what is around it. So a line is not
    /// shown at all if it is near a word such as "password", or if NUL bytes could hide one.
    pub fn of_unparsed(text: &str, location: &Location) -> Option<Self> {
        let (_, line) = line_at(text, location)?;
        let near = text.floor_char_boundary(line.start.saturating_sub(CONTEXT_BYTES))
            ..text.floor_char_boundary(line.end + CONTEXT_BYTES);
        let near = &text[near];
        Self::of(text, location, &[]).filter(|_| !near.contains('\0') && !may_hold_secret(near))
    }
}

fn may_hold_secret(text: &str) -> bool {
    text.split(|c: char| c.is_whitespace() || ":,=".contains(c)).any(is_secret_name)
        || redact_text(text) != text
}

/// The byte offset of the location, and the byte range of its line.
fn line_at(text: &str, location: &Location) -> Option<(usize, Range<usize>)> {
    let at = text.floor_char_boundary(location.bytes.start);
    let [from, to] = [at.saturating_sub(CONTEXT_BYTES), at + CONTEXT_BYTES]
        .map(|it| text.floor_char_boundary(it));
    let start = text[from..at].rfind(['\n', '\r']).map_or(from, |break_at| from + break_at + 1);
    let end = text[at..to].find(['\n', '\r']).map_or(to, |break_at| at + break_at);
    (text[start..at].chars().count() + 1 == location.column && start < end)
        .then_some((at, start..end))
}
