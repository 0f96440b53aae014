//! Finding the mistakes in a regular expression for which Python's `re` is certain to refuse it.
//!
//! Ironic stores any text, and then fails each inspection that evaluates it. Rust's engines refuse much
//! that Python takes, such as look-arounds and back-references, so they cannot be asked.

use std::iter::Peekable;
use std::str::Chars;

/// The letters that may follow a backslash anywhere, and those that may only outside a set.
const ESCAPES: &str = "abfnrtvdDsSwWxuUN";
const ANCHORS: &str = "AZzB";

/// What a repeat would apply to.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    Item,
    Repeat,
}

/// `None` for a pattern that Python may take.
pub fn why_invalid(pattern: &str) -> Option<&'static str> {
    // Comments, and the verbose flag that allows more of them, can hold anything.
    let is_verbose = |rest: &str| {
        rest.chars().take_while(|c| c.is_ascii_alphabetic() || *c == '-').any(|c| c == 'x')
    };
    if pattern.contains("(?#") || pattern.split("(?").skip(1).any(is_verbose) {
        return None;
    }
    scan(&mut pattern.chars().peekable()).err()
}

fn scan(chars: &mut Peekable<Chars>) -> Result<(), &'static str> {
    let (mut depth, mut last) = (0_usize, Last::Nothing);
    while let Some(c) = chars.next() {
        last = match c {
            '\\' => escape(chars, ANCHORS)
                .map(|c| if "AZbB".contains(c) { Last::Nothing } else { Last::Item })?,
            '[' => set(chars).map(|()| Last::Item)?,
            '(' => {
                depth += 1;
                group(chars)?
            }
            ')' => {
                depth = depth.checked_sub(1).ok_or("a ) closes no group")?;
                Last::Item
            }
            '|' | '^' | '$' => Last::Nothing,
            '*' | '+' | '?' => repeat(last, chars)?,
            '{' if counts(chars)? => repeat(last, chars)?,
            _ => Last::Item,
        };
    }
    if depth == 0 { Ok(()) } else { Err("a ( is not closed") }
}

/// Reads what follows a backslash. `more` has the letters that are allowed besides the usual ones.
fn escape(chars: &mut Peekable<Chars>, more: &str) -> Result<char, &'static str> {
    let c = chars.next().ok_or("it ends in a backslash")?;
    let is_known = !c.is_ascii_alphabetic() || ESCAPES.contains(c) || more.contains(c);
    if is_known { Ok(c) } else { Err("a letter after a backslash means nothing to Python") }
}

/// Reads what follows a `[`.
fn set(chars: &mut Peekable<Chars>) -> Result<(), &'static str> {
    const OPEN: &str = "a [ is not closed";
    chars.next_if_eq(&'^');
    let (mut is_first, mut has_escape) = (true, false);
    loop {
        let first = chars.next().ok_or(OPEN)?;
        match first {
            ']' if !is_first => return Ok(()),
            '\\' => has_escape = escape(chars, "").map(|_| true)?,
            // After an escape such as \x41, it is not known where a range starts.
            _ if !has_escape && chars.next_if_eq(&'-').is_some() => {
                let last = chars.next_if(|c| !"]\\".contains(*c));
                if last.is_some_and(|last| last < first) {
                    return Err("a range in a set runs backwards");
                }
            }
            _ => {}
        }
        is_first = false;
    }
}

/// Reads the `?` that may follow a `(`.
fn group(chars: &mut Peekable<Chars>) -> Result<Last, &'static str> {
    if chars.next_if_eq(&'?').is_none() {
        return Ok(Last::Nothing);
    }
    match chars.peek().copied() {
        Some(':' | '=' | '!' | '>') => chars.next(),
        Some('<') => match chars.nth(1) {
            Some('=' | '!') => None,
            _ => return Err("Python writes a named group as (?P<name>...)"),
        },
        // A name, a flag or a condition follows, which is read like plain text.
        Some(c) if "P(aiLmsux-".contains(c) => None,
        _ => return Err("what follows (? means nothing to Python"),
    };
    Ok(Last::Nothing)
}

/// Reads `m,n}` after a `{`. Returns false, and reads nothing, if the brace is plain text.
fn counts(chars: &mut Peekable<Chars>) -> Result<bool, &'static str> {
    let mut ahead = chars.clone();
    let text: String =
        std::iter::from_fn(|| ahead.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
    if text.is_empty() || text.matches(',').count() > 1 || ahead.next() != Some('}') {
        return Ok(false);
    }
    *chars = ahead;
    match text.split_once(',').map(|(least, most)| (least.parse::<u64>(), most.parse::<u64>())) {
        Some((Ok(least), Ok(most))) if least > most => {
            Err("a repeat's least count is above its most")
        }
        _ => Ok(true),
    }
}

fn repeat(last: Last, chars: &mut Peekable<Chars>) -> Result<Last, &'static str> {
    // These make it lazy or possessive.
    chars.next_if(|c| "?+".contains(*c));
    match last {
        Last::Item => Ok(Last::Repeat),
        Last::Nothing => Err("a repeat has nothing before it; for any text, write .*"),
        Last::Repeat => Err("a repeat follows another"),
    }
}
