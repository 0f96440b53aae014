//! The URLs of files that Ironic downloads.

use url::Url;

use crate::base::secrets::redact_text;
use crate::base::{Findings, Path, quote};

const MAX_URL: usize = 1000;

/// The value may hold a secret, so a message never has it whole.
pub(crate) fn check_download(path: Path, url: &str, schemes: &[&str], findings: &mut Findings) {
    let has_scheme =
        url.split_once("://").is_some_and(|(it, _)| schemes.contains(&&*it.to_lowercase()));
    let fault = match Url::parse(url) {
        _ if url.len() > MAX_URL => format!("has {} bytes; the limit is {MAX_URL}, so shorten it", url.len()),
        Ok(it) if it.password().is_some() || !it.username().is_empty() || redact_text(url) != url => {
            "carries a password or a token, which Ironic would show in the node's history; serve the file without one".into()
        }
        Ok(_) if has_scheme && !url.contains(|c: char| c.is_whitespace() || c.is_control()) => return,
        _ => format!(
            "{} is not a URL; give one that starts with {}://, without spaces",
            quote(&redact_text(url)),
            schemes.join(":// or ")
        ),
    };
    findings.fault(path, fault);
}
