//! What a node's `extra` records of runs, so that none happens twice. Pure.

use std::collections::BTreeMap;

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::host::Values;
use openstack_sync_common::kinds::run::RunSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::definition::Run;
use crate::resources::extra::Extra;

const RUNS_KEY: &str = "_openstack_sync_runs";
/// An operation's values hold the id of its run under this name.
pub const RUN: &str = "run";

/// It is written before the request. Without `succeeded_at`, the run has failed or is under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunRecord {
    /// A digest of the runbook's steps.
    pub steps: String,
    /// A digest of the run's annotation `retry`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded_at: Option<Timestamp>,
}

impl RunRecord {
    /// Whether it has failed, and a person has since asked for the run again.
    pub fn is_retried(&self, run: &Run) -> bool {
        self.succeeded_at.is_none()
            && run.started.as_ref().is_some_and(|it| it.is_retried && it.retry != self.retry)
    }
}

/// By the id of the run. The records stay JSON, so that what a later release adds to them stays too.
#[derive(Default)]
pub struct RunRecords(BTreeMap<String, Value>);

impl RunRecords {
    pub fn read(extra: &Extra) -> Self {
        let stored = extra.mentions(RUNS_KEY).then(|| extra.get().remove(RUNS_KEY)).flatten();
        Self(stored.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default())
    }

    /// One that cannot be read counts as begun.
    pub fn get(&self, id: &str) -> Option<RunRecord> {
        Some(RunRecord::deserialize(self.0.get(id)?).unwrap_or_default())
    }

    /// Sets the record of the run in `values`, and drops those of runs that can no longer start.
    pub fn write(
        mut self,
        values: &Values,
        record: Option<RunRecord>,
        now: Timestamp,
        extra: &mut Map,
    ) {
        let Some(id) = values.get(RUN) else { return };
        self.0.retain(|other, _| {
            other != id && RunSpec::deadline_of(other).is_none_or(|it| it > now)
        });
        self.0.extend(record.map(|it| (id.clone(), json!(it))));
        extra.remove(RUNS_KEY);
        extra.extend((!self.0.is_empty()).then(|| (RUNS_KEY.to_owned(), json!(self.0))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // This is stored in users' clouds: every later release must read it.
    #[test]
    fn records_are_read_exactly_and_kept_until_their_start_before() {
        let (old, open) =
            ("inspection before 2027-01-01T00:00:00Z", "runbook a before 2027-03-01T00:00:00Z");
        let done = json!({"steps": "0123456789ab", "retry": "ba9876543210", "succeededAt": "2026-12-31T00:00:00Z"});
        let stored = json!({"_openstack_sync_runs": {old: "?", open: done}});
        let records = RunRecords::read(&serde_json::from_str(&stored.to_string()).unwrap());
        assert_eq!(
            (json!(records.get(open)), records.get(old)),
            (done.clone(), Some(RunRecord::default()))
        );

        let (new, mut extra) = ("runbook b before 2027-03-01T00:00:00Z", Map::new());
        let now = "2027-02-01T00:00:00Z".parse().unwrap();
        records.write(
            &[(RUN.into(), new.into())].into(),
            Some(RunRecord::default()),
            now,
            &mut extra,
        );
        assert_eq!(json!(extra), json!({"_openstack_sync_runs": {open: done, new: {"steps": ""}}}));
    }
}
