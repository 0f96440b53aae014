//! Ironic's microversions, and the choice of one.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Microversion(pub u32, pub u32);

impl Microversion {
    /// Of an API that has no microversions, or of a feature that always existed.
    pub const NONE: Self = Self(0, 0);
    /// The highest that the tests have run against.
    pub const KNOWN: Self = Self(1, 115);

    /// The highest version that we know and the server offers.
    pub fn choose(oldest: Self, newest: Self) -> Result<Self, Error> {
        if oldest > Self::KNOWN {
            return Err(ErrorKind::Unsupported.error(format!(
                "Ironic offers API {oldest} to {newest}, and this release knows up to {}; \
                 upgrade openstack-sync",
                Self::KNOWN
            )));
        }
        Ok(newest.min(Self::KNOWN))
    }
}

impl FromStr for Microversion {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (major, minor) = text.trim().split_once('.').unwrap_or((text, ""));
        Ok(Self(major.parse()?, minor.parse()?))
    }
}

impl Display for Microversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn highest_common_version_is_chosen_by_number() {
        let choose =
            |old: &str, new: &str| Microversion::choose(old.parse().unwrap(), new.parse().unwrap());
        assert_eq!(choose("1.1", "1.92"), Ok(Microversion(1, 92)));
        assert_eq!(choose("1.1", "1.200"), Ok(Microversion::KNOWN));
        assert_eq!(choose("2.0", "2.1").unwrap_err().kind, ErrorKind::Unsupported);
    }
}
