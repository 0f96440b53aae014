//! Searching messages and logs. Each search refuses an empty `part`, which any text contains.

use super::wait::until;

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(!part.is_empty(), "nothing to search for in {text:?}");
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Reads a text until it contains `part`, and gives it.
#[track_caller]
pub fn until_contains(read: impl FnMut() -> String, part: &str) -> String {
    assert!(!part.is_empty(), "nothing to wait for");
    until(part, read, |text| text.contains(part))
}
