//! Suggesting the word that a misspelt one was meant to be.

/// The candidate that `word` is probably a misspelling of.
pub fn closest_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    let word = fold(word);
    let tolerance = ((word.len() + 1) / 4).min(2);
    candidates
        .into_iter()
        .filter(|candidate| word.len() <= candidate.len() + tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &fold(candidate)), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A hint to append to a message, or nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest_match(word, candidates)
        .map(|name| format!("; did you mean {name}?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_miss_is_likely() {
        let names = ["erase_devices", "erase_pstore", "wait"];
        assert_eq!(closest_match("erase-device", names), Some("erase_devices"));
        assert_eq!(closest_match("Erase_Devcies", names), Some("erase_devices"));
        assert_eq!(closest_match("erase_everything", names), None);
        assert_eq!(closest_match("a", names), None);
    }
}
