//! `spec.rollout`, and the limits that it sets.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::window::{Window, WindowSpec, parse_time};
use crate::base::{Findings, Path, quote};
use crate::kinds::firmware::SettingValue;
use crate::kinds::host::FirmwarePolicy;
use crate::rules::labels::check_label_key;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutSpec {
    /// In which states a host may be disturbed, as its `firmwarePolicy` has it. The lower of the two
    /// counts. A profile's default is `Report`, and a run must have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<FirmwarePolicy>,
    /// How many hosts must succeed before the rest start. Idle ones go first. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canaries: Option<i64>,
    /// How long to wait after the canaries, such as `30m`. Default: `0s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<String>,
    /// How many of the hosts may be worked on at once: a number, or a percentage such as `10%`,
    /// which rounds down to at least 1. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<SettingValue>,
    /// How many hosts may fail before no more start. Default: 0, so the first failure halts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_failures: Option<i64>,
    /// A label of the hosts. Only one of its values is worked on at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_key: Option<String>,
    /// When a host may start. It never stops one that has. Unset: at any time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<WindowSpec>,
}

/// A [`RolloutSpec`] with its defaults.
#[derive(Clone, Debug)]
pub struct Limits {
    pub policy: FirmwarePolicy,
    pub canaries: usize,
    pub soak: SignedDuration,
    max_unavailable: Share,
    pub max_failures: usize,
    pub topology_key: Option<String>,
    pub window: Option<Window>,
}

#[derive(Clone, Copy, Debug)]
enum Share {
    Hosts(usize),
    Percent(usize),
}

impl Limits {
    pub fn without_window(&self) -> Self {
        Self { window: None, ..self.clone() }
    }

    pub fn max_unavailable(&self, matched: usize) -> usize {
        match self.max_unavailable {
            Share::Hosts(hosts) => hosts,
            Share::Percent(percent) => (matched * percent / 100).max(1),
        }
    }
}

impl RolloutSpec {
    /// A field that has a fault gets its default.
    pub fn limits(&self, findings: &mut Findings) -> Limits {
        let path = Path::field("rollout");
        let mut count = |field, given: Option<i64>, default: usize| {
            given.map_or(Ok(default), usize::try_from).unwrap_or_else(|_| {
                let text = format!("{} is negative; give 0 or more", given.unwrap_or_default());
                findings.fault(path.key(field), text);
                default
            })
        };
        let (canaries, max_failures) =
            (count("canaries", self.canaries, 1), count("maxFailures", self.max_failures, 0));
        let soak = self.soak.as_ref();
        let soak =
            soak.and_then(|it| parse_time(path.key("soak"), it, SignedDuration::ZERO, findings));
        if canaries == 0 && soak.is_some_and(|it| !it.is_zero()) {
            findings.warn(
                path.key("soak"),
                "has no effect without canaries; remove it, or set canaries",
            );
        }
        self.topology_key
            .iter()
            .for_each(|key| check_label_key(path.key("topologyKey"), key, findings));
        let share = self.max_unavailable.as_ref();
        let share = share.and_then(|it| parse_share(path.key("maxUnavailable"), it, findings));
        Limits {
            policy: self.policy.unwrap_or_default(),
            canaries,
            soak: soak.unwrap_or_default(),
            max_unavailable: share.unwrap_or(Share::Hosts(1)),
            max_failures,
            topology_key: self.topology_key.clone(),
            window: self.window.as_ref().and_then(|it| it.parse(&path.key("window"), findings)),
        }
    }
}

fn parse_share(path: Path, given: &SettingValue, findings: &mut Findings) -> Option<Share> {
    let text = given.to_string();
    let share = match text.strip_suffix('%') {
        Some(percent) => {
            percent.parse().ok().filter(|it| (1..=100).contains(it)).map(Share::Percent)
        }
        None => text.parse().ok().filter(|it| *it > 0).map(Share::Hosts),
    };
    if share.is_none() {
        let text = format!(
            "{} is not a number of hosts; give 1 or more, or 1% to 100%. To start none, set the annotation paused",
            quote(&text)
        );
        findings.fault(path, text);
    }
    share
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn percentage_rounds_down_to_at_least_one() {
        for (given, matched, expected) in [
            (json!(null), 50, Some(1)),
            (json!(7), 2, Some(7)),
            (json!("7"), 2, Some(7)),
            (json!("10%"), 129, Some(12)),
            (json!("10%"), 9, Some(1)),
            (json!("100%"), 9, Some(9)),
            (json!(0), 9, None),
            (json!(-1), 9, None),
            (json!("0%"), 9, None),
            (json!("101%"), 9, None),
            (json!("2.5%"), 9, None),
        ] {
            let (spec, mut findings) = (json!({"maxUnavailable": given}), Findings::default());
            let limits = RolloutSpec::deserialize(spec).unwrap().limits(&mut findings);
            let seen = (!findings.has_faults()).then(|| limits.max_unavailable(matched));
            assert_eq!(seen, expected, "{given}");
        }
    }
}
