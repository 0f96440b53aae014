//! Removing secrets from a service's error messages. Ironic and Keystone echo parts of a request in
//! them, secrets included, as Python would print them.

use openstack_sync_common::base::secrets::redact_text;
use openstack_sync_common::base::shorten;

const WITHHELD: &str = "<withheld>";
/// Shorter secrets are not redacted, since they would match ordinary words.
const SHORTEST_SECRET: usize = 4;
/// Messages are cut to this length, which is more than a status shows.
const LONGEST_TEXT: usize = 4096;

/// On one line, and without `known` secrets or anything that looks like one.
pub fn without_secrets(text: &str, known: &[&str]) -> String {
    let mut known: Vec<_> = known.iter().filter(|it| it.len() >= SHORTEST_SECRET).collect();
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = known.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
    let text = shorten(&text, LONGEST_TEXT);
    let text = redact_text(&text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    // A request id would make every repeat of one fault look new.
    let words = words.filter(|word| !word.is_empty() && !word.contains("req-"));
    words.collect::<Vec<_>>().join(" ")
}

/// The text before the first quotation, for an error that may echo a whole request.
pub fn before_quotation(text: &str) -> String {
    let is_apostrophe = |at: usize| text[at..].starts_with("'t ") && text[..at].ends_with('n');
    let mut quotes = text.match_indices(['{', '[', '\'', '"']).map(|(at, _)| at);
    match quotes.find(|at| !is_apostrophe(*at)) {
        Some(0) => String::new(),
        Some(end) => format!("{}{WITHHELD}", &text[..end]),
        None => text.to_owned(),
    }
}

/// A node's `last_error` without the parts in quotes or brackets. Ironic prints the failed step
/// with its arguments and then the cause, which may repeat those arguments.
pub fn without_quotations(text: &str) -> String {
    let (mut plain, mut quoted) = (String::new(), Vec::new());
    let (mut rest, mut depth, mut key) = (text, 0_usize, "");
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let is_apostrophe = depth == 0 && c == '\'' && plain.ends_with(char::is_alphanumeric);
        match c {
            '\'' | '"' if !is_apostrophe => {
                let inside;
                (inside, rest) = split_at_quote(rest, c);
                if rest.starts_with(':') {
                    key = inside;
                } else if depth > 0 && !["step", "interface", "name"].contains(&key) {
                    quoted.push(inside);
                }
            }
            '{' | '[' => depth += 1,
            '}' | ']' if depth > 0 => depth -= 1,
            '0'..='9' if depth > 0 => {
                let start = text.len() - rest.len() - 1;
                rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                quoted.push(&text[start..text.len() - rest.len()]);
            }
            _ if depth > 0 => continue,
            _ => {
                plain.push(c);
                continue;
            }
        }
        if !plain.ends_with(WITHHELD) {
            plain += WITHHELD;
        }
    }
    without_secrets(&plain, &quoted)
}

/// What comes before the closing `quote`, and what comes after it.
fn split_at_quote(text: &str, quote: char) -> (&str, &str) {
    let mut is_escaped = false;
    let closes = |c: char| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == quote && !was_escaped
    };
    text.split_once(closes).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cause_of_a_failed_step_is_kept_and_its_arguments_are_not() {
        for (said, shown) in [
            (
                r#"failed step {'step': 'login', 'args': {'pin': "hun'ter}2"}}: login refuses hun'ter}2"#,
                "failed step <withheld>: login refuses ***",
            ),
            (r"couldn't use 'a\'b' or [1, [2]] here", "couldn't use <withheld> or <withheld> here"),
            ("step {'pin': 123456}: 123456 is wrong", "step <withheld>: *** is wrong"),
            ("cut short {'args': {'pin': 'hunt", "cut short <withheld>"),
            ("GET http://me:hunter2@bmc/ failed", "GET http://******@bmc/ failed"),
            ("bad password: hunter2\nand pwd=hunter2", "bad password: ****** and pwd=******"),
        ] {
            assert_eq!(without_quotations(said), shown);
            assert_eq!(without_quotations(shown), shown);
        }
    }
}
