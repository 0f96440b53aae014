//! How users' text appears in a message.

/// Users' text for a message: quoted, on one line, and of a readable length.
pub fn quote(text: &str) -> String {
    format!("{:?}", shorten(text, 80))
}

/// At most `limit` characters, ending in `...` if some are missing.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(3)).chain("...".chars().take(limit)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("éééé", 4), "éééé");
        assert_eq!(shorten("ééééé", 4), "é...");
        assert_eq!(shorten("ééééé", 0), "");
    }
}
