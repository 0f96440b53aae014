//! The source line that a diagnostic shows. It ends up in a CI log, so it holds no secret.

use std::ops::Range;

use openstack_sync_common::base::secrets::{MASK, is_secret_name, strike_text};

use crate::input::yaml::Place;

/// How far an excerpt reaches to each side, in bytes. A JSON file may be one long line.
const REACH: usize = 400;

pub struct Excerpt {
    pub line: String,
    /// The part to underline. It starts at the place's column.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// `secrets` are bytes of `text`, in order. `None` if the line starts too far back to be shown.
    pub fn of(text: &str, place: &Place, secrets: &[Range<usize>]) -> Option<Self> {
        let (at, line) = line_at(text, place)?;
        let first = secrets.partition_point(|secret| secret.end <= line.start);
        let secrets = secrets[first..].iter().take_while(|secret| secret.start < line.end);
        // Each character is replaced, so that the columns stay as they are in the file.
        let shown = |bytes: Range<usize>| -> String {
            let is_secret = |offset| secrets.clone().any(|it| it.contains(&(bytes.start + offset)));
            let characters = text[bytes.clone()].char_indices();
            characters.map(|(offset, c)| if is_secret(offset) { '*' } else { c }).collect()
        };
        let end = text.floor_char_boundary(place.bytes.end.clamp(at, line.end));
        let [before, marked, after] = [line.start..at, at..end, end..line.end].map(shown);
        let after = match after.split_once(" #") {
            Some((code, comment)) if may_hold_secret(comment) => format!("{code} # {MASK}"),
            _ => after,
        };
        let span = before.len()..before.len() + marked.len();
        Some(Self { line: before + &marked + &after, marked: span })
    }

    /// Where YAML does not parse, a secret cannot be told from what is around it. So a line is not
    /// shown at all if it is near a word such as "password".
    pub fn of_unparsed(text: &str, place: &Place) -> Option<Self> {
        let (_, line) = line_at(text, place)?;
        let near = text.floor_char_boundary(line.start.saturating_sub(REACH))
            ..text.floor_char_boundary(line.end + REACH);
        Self::of(text, place, &[]).filter(|_| !may_hold_secret(&text[near]))
    }
}

fn may_hold_secret(text: &str) -> bool {
    text.split(|c: char| c.is_whitespace() || ":,=".contains(c)).any(is_secret_name)
        || strike_text(text) != text
}

/// Where the place starts, and the bytes of its line.
fn line_at(text: &str, place: &Place) -> Option<(usize, Range<usize>)> {
    let at = text.floor_char_boundary(place.bytes.start);
    let [from, to] = [at.saturating_sub(REACH), at + REACH].map(|it| text.floor_char_boundary(it));
    let start = text[from..at].rfind(['\n', '\r']).map_or(from, |break_at| from + break_at + 1);
    let end = text[at..to].find(['\n', '\r']).map_or(to, |break_at| at + break_at);
    (text[start..at].chars().count() + 1 == place.column && start < end).then_some((at, start..end))
}
