//! What a node's `extra` records of profiles and runs. Pure.
//!
//! An attempt is recorded before its request, and counts as failed until it has succeeded. It outlives the
//! operation, the host and the cluster. So a run never happens twice, and a halt is never forgotten.

use std::collections::BTreeMap;

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::host::{Origin, RolloutKind};
use openstack_sync_common::kinds::run::RunSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::definition::Rollout;
use crate::resources::extra::Extra;

const ATTEMPTS_KEY: &str = "_openstack_sync_rollouts";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    /// Of the profile or the run.
    pub namespace: String,
    pub name: String,
    /// As [`Origin::asked`].
    pub asked: Vec<String>,
    /// A digest of the runbook's steps.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub steps: String,
    /// When it began, or failed. Only a later `retry` counts.
    pub at: Timestamp,
    /// Whether it was seen to fail, and does not merely lack an outcome.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// A profile's attempt is removed instead, since the machine shows its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded_at: Option<Timestamp>,
}

impl Attempt {
    /// Whether it has not succeeded, and no person has asked for it again at `retried_at`.
    pub fn stands(&self, retried_at: Option<Timestamp>) -> bool {
        self.succeeded_at.is_none() && retried_at.is_none_or(|retried| retried <= self.at)
    }

    /// Whether the `origin` of an operation is the profile that made it.
    pub fn is_by(&self, origin: Option<&Origin>) -> bool {
        origin.is_some_and(|it| it.name == self.name && it.kind == RolloutKind::IronicHostProfile)
    }

    /// A `retry` from before `at` is then used up, and one from after it is not.
    pub fn failed_at(self, at: Option<Timestamp>) -> Self {
        Self { failed: true, at: at.map_or(self.at, |at| at.max(self.at)), ..self }
    }

    /// Whether it was for what this rollout still asks, whichever object made it.
    pub fn is_of(&self, rollout: &Rollout) -> bool {
        self.namespace == rollout.id.key.namespace && rollout.asks_the_same(&self.name, &self.asked)
    }
}

/// By the id of a run, or the name of a profile. They stay JSON, so that what a later release adds stays too.
#[derive(Clone, Default, PartialEq)]
pub struct Attempts(BTreeMap<String, Value>);

impl Attempts {
    pub fn read(extra: &Extra) -> Self {
        let stored =
            extra.mentions(ATTEMPTS_KEY).then(|| extra.get().remove(ATTEMPTS_KEY)).flatten();
        Self(stored.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default())
    }

    pub fn write(&self, extra: &mut Map) {
        extra.remove(ATTEMPTS_KEY);
        extra.extend((!self.0.is_empty()).then(|| (ATTEMPTS_KEY.to_owned(), json!(self.0))));
    }

    /// One that cannot be read counts as begun.
    pub fn of(&self, origin: &Origin) -> Option<Attempt> {
        self.0.get(&key(origin)).map(parse)
    }

    /// This node's attempt at a run, whichever object made it, or at what a profile still asks.
    pub fn for_rollout(&self, rollout: &Rollout) -> Option<Attempt> {
        match rollout.run() {
            Some(run) => self.0.get(&run.id).map(parse),
            None => {
                self.0.values().map(parse).filter(|it| it.is_of(rollout)).max_by_key(|it| it.at)
            }
        }
    }

    /// It also drops the runs that can no longer start.
    pub fn set(&mut self, origin: &Origin, attempt: Option<Attempt>, now: Timestamp) {
        let own = key(origin);
        self.0.retain(|other, _| {
            *other != own && RunSpec::deadline_of(other).is_none_or(|it| it > now)
        });
        self.0.extend(attempt.map(|it| (own, json!(it))));
    }

    /// Dates a run's failure, so that a `retry` from before `at` is used up.
    pub fn note_failed_run(&mut self, origin: &Origin, at: Timestamp) {
        let is_open = |it: &Attempt| !it.failed && it.succeeded_at.is_none();
        if let Some(open) =
            self.of(origin).filter(|it| origin.kind == RolloutKind::IronicHostRun && is_open(it))
        {
            self.0.insert(key(origin), json!(open.failed_at(Some(at))));
        }
    }

    /// Drops the failures of profiles that a `retry` or an edit has ended. A rebuilt cluster would not know
    /// of the `retry`.
    pub fn forget_ended<'a>(
        &mut self,
        rollouts: impl Iterator<Item = &'a Rollout> + Clone,
        host_retried_at: Option<Timestamp>,
    ) {
        self.0.retain(|key, attempt| {
            let attempt = parse(attempt);
            let has_ended = |it: &Rollout| match attempt.is_of(it) {
                true => !attempt.stands(it.retried_at),
                false => {
                    it.id.key.namespace == attempt.namespace
                        && it.is(RolloutKind::IronicHostProfile, &attempt.name)
                }
            };
            !key.starts_with(PROFILE)
                || attempt.stands(host_retried_at) && !rollouts.clone().any(has_ended)
        });
    }
}

const PROFILE: &str = "profile ";

fn key(origin: &Origin) -> String {
    match origin.kind {
        RolloutKind::IronicHostRun => origin.asked.concat(),
        RolloutKind::IronicHostProfile => format!("{PROFILE}{}", origin.name),
    }
}

fn parse(stored: &Value) -> Attempt {
    Attempt::deserialize(stored).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    // This is stored in users' clouds: every later release must read it.
    #[test]
    fn attempts_are_read_exactly_and_a_run_is_kept_until_its_start_before() {
        let (old, open) =
            ("inspection before 2027-01-01T00:00:00Z", "runbook a before 2027-03-01T00:00:00Z");
        let at = "2026-12-31T00:00:00Z";
        let done = json!({"namespace": "ns", "name": "r", "asked": [open], "steps": "0123456789ab", "at": at, "succeededAt": at});
        let failed = json!({"namespace": "ns", "name": "p", "asked": ["ba9876543210"], "at": at, "failed": true});
        let stored =
            json!({"_openstack_sync_rollouts": {old: "?", open: done, "profile p": failed}});
        let mut attempts = Attempts::read(&serde_json::from_str(&stored.to_string()).unwrap());
        let origin = |kind, asked: &str| Origin {
            kind,
            name: "p".into(),
            asked: vec![asked.into()],
            retry: None,
        };
        let (run, profile) = (
            |id| origin(RolloutKind::IronicHostRun, id),
            origin(RolloutKind::IronicHostProfile, ""),
        );
        assert_eq!(json!([attempts.of(&run(open)), attempts.of(&profile)]), json!([done, failed]));
        assert!(attempts.of(&run(old)).unwrap().stands(None));

        let mut extra = Map::new();
        attempts.set(&profile, None, "2027-02-01T00:00:00Z".parse().unwrap());
        attempts.write(&mut extra);
        assert_eq!(json!(extra), json!({"_openstack_sync_rollouts": {open: done}}));
    }
}
