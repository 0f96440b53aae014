//! The name that tells one installation of the operator from another.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::base::{is_dns_label, quote};

const MAX_INSTANCE: usize = 32;

/// The name of one installation, such as its site.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstanceName(String);

impl InstanceName {
    /// A placeholder for commands that write nothing and are not told the instance.
    pub fn unnamed() -> Self {
        Self("instance".into())
    }

    /// A name of the greatest length, for checking that any instance's marker would fit.
    pub(crate) fn longest() -> Self {
        Self("x".repeat(MAX_INSTANCE))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for InstanceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if is_dns_label(text) && text.len() <= MAX_INSTANCE {
            return Ok(Self(text.to_owned()));
        }
        Err(format!(
            "{} is not an instance name; use 1 to {MAX_INSTANCE} of a-z, 0-9 and inner hyphens",
            quote(text)
        ))
    }
}

impl Display for InstanceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
