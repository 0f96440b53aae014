//! Splitting a file at its document separators.

use super::location::Location;

/// The text from one `---` up to the next.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub text: &'a str,
    lines_before: usize,
    bytes_before: usize,
}

pub(super) fn parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    let is_separator = |at: &usize| {
        // A directive such as `%YAML` belongs to the document after it.
        let follows_directive =
            text[..*at].lines().next_back().is_some_and(|it| it.starts_with('%'));
        text[at + 3..].chars().next().is_none_or(|it| " \t\r\n".contains(it)) && !follows_directive
    };
    let ends = text.match_indices("\n---").map(|(at, _)| at + 1).filter(is_separator);
    ends.chain([text.len()]).scan((0, 0), |(lines, start), end| {
        let part = Part { text: &text[*start..end], lines_before: *lines, bytes_before: *start };
        (*lines, *start) = (*lines + part.text.matches('\n').count(), end);
        Some(part)
    })
}

impl Part<'_> {
    /// Turns a location in this part into one in its file.
    pub fn in_file(&self, Location { line, column, bytes }: Location) -> Location {
        let bytes = bytes.start + self.bytes_before..bytes.end + self.bytes_before;
        Location { line: line + self.lines_before, column, bytes }
    }

    /// The text at a location in the file.
    pub fn at(&self, Location { bytes, .. }: &Location) -> Option<&str> {
        self.text.get(bytes.start - self.bytes_before..bytes.end - self.bytes_before)
    }
}
