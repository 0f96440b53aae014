//! What a check found: faults, which refuse a spec, and warnings, which do not.

use std::fmt::{self, Display};

use serde::Serialize;

use super::path::{Path, Segment};
use super::quoting::{quote, shorten};
use super::secrets::is_secret_name;

/// How many faults are reported for one object, and how many warnings.
const MAX_FINDINGS: usize = 50;
/// The longest message of a finding, in characters.
const MAX_TEXT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Fault,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub severity: Severity,
    pub path: Path,
    /// The value that the message starts with, if it may be a secret. Only the spec's author sees
    /// it.
    private_value: Option<String>,
    text: String,
}

impl Finding {
    /// What is wrong and what to do, for the author of the spec.
    pub fn message(&self) -> String {
        match &self.private_value {
            Some(value) => format!("{value} {}", self.text),
            None => self.text.clone(),
        }
    }

    /// The message without any step argument, for a status, an Event or a log.
    pub fn redacted(&self) -> String {
        let subject = if self.private_value.is_some() { "the value " } else { "" };
        format!("{subject}{}", self.text)
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message())
    }
}

/// Collects findings, so that a check never has to stop at the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn fault(&mut self, path: Path, text: impl Into<String>) {
        self.push(Severity::Fault, path, None, text.into());
    }

    pub fn warn(&mut self, path: Path, text: impl Into<String>) {
        self.push(Severity::Warning, path, None, text.into());
    }

    /// A fault that reads "`value` `text`", where the value may be a secret.
    pub(crate) fn fault_with_private_value(
        &mut self,
        path: Path,
        value: String,
        text: impl Into<String>,
    ) {
        let is_secret =
            matches!(path.segments().last(), Some(Segment::Key(key)) if is_secret_name(key));
        let value = if is_secret { "the value".into() } else { value };
        self.push(Severity::Fault, path, Some(value), text.into());
    }

    /// Sets `field` to its canonical form, with a warning if that changes it.
    pub fn normalise_field(&mut self, path: Path, field: &mut String, canonical: String) {
        if *field != canonical {
            let text = format!("{} is stored as {}; write that", quote(field), quote(&canonical));
            self.warn(path, text);
            *field = canonical;
        }
    }

    pub fn extend(&mut self, other: Self) {
        for Finding { severity, path, private_value, text } in other.0 {
            self.push(severity, path, private_value, text);
        }
    }

    /// Whether further faults would be dropped, so that a costly check can stop.
    pub fn is_full(&self) -> bool {
        self.faults().count() > MAX_FINDINGS
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.iter().filter(|finding| finding.severity == Severity::Fault)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.iter().filter(|finding| finding.severity == Severity::Warning)
    }

    pub fn has_faults(&self) -> bool {
        self.faults().next().is_some()
    }

    /// All faults on one line, without private values.
    pub fn redacted_faults(&self) -> String {
        let faults = self.faults().map(|fault| format!("{}: {}", fault.path, fault.redacted()));
        faults.collect::<Vec<_>>().join(". ")
    }

    fn push(&mut self, severity: Severity, path: Path, value: Option<String>, text: String) {
        let (path, private_value, text) =
            match self.iter().filter(|it| it.severity == severity).count() {
                ..MAX_FINDINGS => (path, value, shorten(&text, MAX_TEXT)),
                MAX_FINDINGS => {
                    let text =
                        format!("has more than these {MAX_FINDINGS}; correct them to see the rest");
                    (Path::spec(), None, text)
                }
                _ => return,
            };
        self.0.push(Finding { severity, path, private_value, text });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_value_is_shown_to_the_author_alone() {
        let mut findings = Findings::default();
        findings.fault_with_private_value(Path::field("x"), "hunter2".into(), "is not a list");
        assert_eq!(findings.0[0].to_string(), "spec.x: hunter2 is not a list");
        assert_eq!(findings.redacted_faults(), "spec.x: the value is not a list");
    }
}
