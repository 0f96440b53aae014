//! The API server's rules for labels.

use crate::base::{Findings, Path, is_object_name, quote};

const RULE: &str = "use up to 63 of A-Z, a-z, 0-9 and inner - _ .";

pub fn check_label_key(path: Path, key: &str, findings: &mut Findings) {
    let is_valid = key
        .split_once('/')
        .map_or(is_word(key), |(domain, name)| is_object_name(domain) && is_word(name));
    if !is_valid {
        let text =
            format!("{} is not a valid key; after an optional domain and /, {RULE}", quote(key));
        findings.fault(path, text);
    }
}

pub fn check_label_value(path: Path, value: &str, findings: &mut Findings) {
    if !value.is_empty() && !is_word(value) {
        findings.fault(path, format!("{} is not a valid label; {RULE}", quote(value)));
    }
}

fn is_word(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}
