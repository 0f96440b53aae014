//! `IronicHostRun`: its spec, its status and its rules.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::host::{FirmwarePolicy, RetrySeen};
use super::rollout::{Attention, HostSelector, RolloutSpec};
use crate::base::json::null_if_empty;
use crate::base::{Findings, Path, is_object_name, quote};
use crate::model::{Column, IRONIC_GROUP, KindInfo, Meta, Role, Spec};

/// A runbook or an inspection, run at most once on each of many IronicHosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSpec {
    /// The IronicHosts of this namespace, as they match when the run starts. It may not be empty. A
    /// host must list `runs` in its annotation `allow`.
    pub selector: HostSelector,
    /// The name of an IronicRunbook of this namespace. Give this or `inspect`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runbook: Option<String>,
    /// Inspect the hosts. An active host cannot be inspected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inspect: Option<bool>,
    /// No host starts later than this, such as `2027-01-10T06:00:00Z`. Another time makes a new run,
    /// which runs on every host AGAIN.
    pub start_before: String,
    /// What may be done to the hosts, and how fast. Its `policy` is required.
    pub rollout: RolloutSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RunStatus {
    /// How many hosts are in each state.
    pub hosts: Option<RunHosts>,
    /// The first 20 hosts that have failed or are blocked.
    #[serde(serialize_with = "null_if_empty")]
    pub attention: Vec<Attention>,
    /// What was fixed when the run started.
    pub started: Option<Started>,
    /// The annotation `retry`, as it was last seen.
    pub retry: Option<RetrySeen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunHosts {
    /// All that the run is for.
    pub matched: i64,
    /// It has run on them.
    pub succeeded: i64,
    /// It is running on them.
    pub running: i64,
    /// They wait for their turn.
    pub pending: i64,
    /// It cannot run on them as things stand, or they are paused.
    pub blocked: i64,
    /// It has failed on them, or its outcome is not known.
    pub failed: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    /// The run: its runbook, and its `startBefore`.
    pub run: String,
    /// The hosts that matched.
    pub hosts: Vec<String>,
    /// A digest of the runbook's steps. The run halts while they differ, until a new `retry`.
    pub steps: String,
}

impl RunSpec {
    pub fn is_inspection(&self) -> bool {
        self.inspect == Some(true)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.start_before.parse().ok()
    }

    /// What a run is known by. Nodes record it, so it must stay the same between releases.
    pub fn id(&self) -> String {
        let time = self.deadline().unwrap_or_default();
        match &self.runbook {
            Some(runbook) => format!("runbook {runbook} before {time}"),
            None => format!("inspection before {time}"),
        }
    }

    /// The `startBefore` of the run with this id.
    pub fn deadline_of(id: &str) -> Option<Timestamp> {
        id.rsplit(' ').next()?.parse().ok()
    }

    /// Refuses an edit of anything but `rollout` and `startBefore`.
    pub fn validate_edit(&self, old: &Self, findings: &mut Findings) {
        for (field, has_changed) in [
            ("selector", self.selector != old.selector),
            ("runbook", self.runbook != old.runbook),
            ("inspect", self.is_inspection() != old.is_inspection()),
        ] {
            if has_changed {
                let text = "cannot change, since only rollout and startBefore may be edited; undo the \
                            change, or create another run";
                findings.fault(Path::field(field), text);
            }
        }
        if self.deadline() != old.deadline() {
            let text = "makes a new run, which runs AGAIN on the hosts where the last one has run";
            findings.warn(Path::field("startBefore"), text);
        }
    }
}

impl Spec for RunSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicHostRun",
        plural: "ironichostruns",
        short_names: &["ihr"],
        noun: "run",
        name_field: "",
        columns: &[
            Column::Always("Runbook", "runbook"),
            Column::Count("Matched", "hosts.matched"),
            Column::Count("Succeeded", "hosts.succeeded"),
            Column::Count("Running", "hosts.running"),
            Column::Count("Pending", "hosts.pending"),
            Column::Count("Blocked", "hosts.blocked"),
            Column::Count("Failed", "hosts.failed"),
            Column::Wide("Policy", "rollout.policy"),
            Column::Wide("Start-before", "startBefore"),
        ],
        role: Role::Rollout,
        verbs: KindInfo::READING_VERBS,
    };

    type Status = RunStatus;

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        self.selector.validate(findings);
        let runbook = Path::field("runbook");
        match (&self.runbook, self.is_inspection()) {
            (Some(_), true) => findings.fault(runbook, "excludes inspect; remove one of them"),
            (None, false) => {
                findings.fault(runbook, "is missing; name an IronicRunbook, or set inspect to true")
            }
            (Some(name), _) if !is_object_name(name) => {
                let text = format!(
                    "{} cannot name an object; give the metadata.name of an IronicRunbook",
                    quote(name)
                );
                findings.fault(runbook, text);
            }
            _ => {}
        }
        if self.deadline().is_none() {
            let text = format!(
                "{} is not a time with its zone; give one such as 2027-01-10T06:00:00Z",
                quote(&self.start_before)
            );
            findings.fault(Path::field("startBefore"), text);
        }
        self.rollout.limits(findings);
        let policy = Path::field("rollout").key("policy");
        match self.rollout.policy {
            None => findings.fault(policy, "is missing; give WhenManageable, WhenIdle or Always"),
            Some(FirmwarePolicy::Report) => {
                findings.warn(policy, "is Report, so it runs on no host")
            }
            Some(_) => {}
        }
    }
}
