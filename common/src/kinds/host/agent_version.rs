//! The version of a ramdisk agent.

use std::cmp::Ordering;
use std::str::FromStr;

/// A version as Python packages have them, such as `10.1.1.dev5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentVersion {
    /// Without zeros at the end, so that 9.10 is 9.10.0.
    release: Vec<u64>,
    /// A `.dev5` or an `rc1` comes before its release.
    is_final: bool,
}

impl FromStr for AgentVersion {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches('v');
        let (numbers, suffix) = text
            .split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let numbers = if suffix.is_empty() { numbers } else { numbers.trim_end_matches('.') };
        let mut release: Vec<u64> = numbers.split('.').map(str::parse).collect::<Result<_, _>>()?;
        while release.pop_if(|last| *last == 0).is_some() {}
        Ok(Self {
            release,
            is_final: !["dev", "a", "b", "rc"].iter().any(|early| suffix.starts_with(early)),
        })
    }
}

impl PartialOrd for AgentVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (&self.release, self.is_final).partial_cmp(&(&other.release, other.is_final))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agent_versions_compare_as_versions() {
        let version = |text: &str| text.parse::<AgentVersion>().unwrap();
        let rising = ["9.9", "9.10.0.0rc1", "9.10", "10.1.1.dev5", "10.1.1+site"].map(version);
        assert!(rising.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(version("9.10.0"), version("9.10"));
        assert!(["", "x", "9..1", "9."].iter().all(|text| text.parse::<AgentVersion>().is_err()));
    }
}
