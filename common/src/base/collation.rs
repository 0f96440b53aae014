//! Which texts MySQL and MariaDB take for equal, under the collation that OpenStack usually has.

use icu_normalizer::DecomposingNormalizerBorrowed;

/// Whether `utf8mb3_general_ci` may take the two for equal. It ignores letter case, accents, and
/// spaces at the end.
pub fn is_same_in_database(a: &str, b: &str) -> bool {
    weights(a).eq(weights(b))
}

fn weights(text: &str) -> impl Iterator<Item = char> {
    text.trim_end_matches(' ').chars().map(weight)
}

fn weight(c: char) -> char {
    let base = match c {
        _ if c.is_ascii() => c,
        'ß' => 's',
        'ϲ' => 'σ',
        // It keeps the short i apart from the plain one.
        'й' | 'Й' => c,
        // Only Latin, Greek and Cyrillic letters lose their accents.
        '\u{80}'..='\u{52f}' | '\u{1e00}'..='\u{1fff}' => {
            let mut parts =
                DecomposingNormalizerBorrowed::new_nfd().normalize_iter([c].into_iter());
            parts.next().unwrap_or(c)
        }
        _ => c,
    };
    base.to_uppercase().next().unwrap_or(base)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_accents_and_trailing_spaces_are_ignored() {
        for (a, b) in [("physnet1", "PHYSNET1"), ("e", "É"), ("x", "x  "), ("ß", "S"), ("ё", "Е")]
        {
            assert!(is_same_in_database(a, b), "{a} {b}");
        }
        for (a, b) in
            [("x", " x"), ("x", "x\t"), ("ß", "ss"), ("й", "и"), ("か", "が"), ("가", "각")]
        {
            assert!(!is_same_in_database(a, b), "{a} {b}");
        }
    }
}
