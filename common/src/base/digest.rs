//! Short digests, for names and markers.

/// Twelve hex digits of SHA-256.
pub fn digest(text: &str) -> String {
    sha256(text)[..12].to_owned()
}

/// A UUID of version 8 that depends on the text alone. Inspection rules are stored under these, so it
/// must stay the same between releases.
pub fn name_uuid(text: &str) -> String {
    let hex = sha256(text);
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

fn sha256(text: &str) -> String {
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_bytes());
    hash.as_ref().iter().take(15).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn uuid_of_a_name_never_changes() {
        assert_eq!(super::name_uuid("a"), "ca978112-ca1b-8bdc-8afa-c231b39a23dc");
    }
}
