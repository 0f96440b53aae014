//! Writing a manifest as YAML.

use serde_json::Value;

/// A YAML document that `kubectl` reads back as `value`.
pub fn to_document(value: &Value) -> String {
    // kubectl refuses a block scalar that starts with a tab.
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let text = serde_saphyr::to_string_with_options(value, options);
    format!("---\n{}", text.expect("any JSON value can be written as YAML"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::yaml::read::documents;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_as_it_was(text in "(off|y|0|1|_|x|e|b|\\.|-|~|<<|: | #|\n|\r|\t| |\u{85}|\u{2028}|\u{2029}|\u{7f}|\u{ffff}|a long line of forty or so characters, again|\u{1b}|\u{feff}|é|😀){0,5}") {
            let value = json!({"list": [text], &text: {"text": text}});
            let printed = to_document(&value);
            // kubectl takes these for line breaks, though our reader does not.
            prop_assert!(!printed.contains(['\u{85}', '\u{2028}', '\u{2029}']), "{:?}", printed);
            let read: Vec<_> = documents(&printed).map(|document| document.unwrap().root.to_value()).collect();
            prop_assert_eq!(read, [value]);
        }
    }
}
