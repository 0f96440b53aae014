//! A write to OpenStack in words, for an Event, the log and a dry run.

use openstack_sync_common::base::quote;
use openstack_sync_common::model::Spec;
use openstack_sync_openstack::Id;

use super::ownership::Ownership;

pub struct ChangeSummary {
    /// The reason of its Event.
    pub reason: &'static str,
    verb: &'static str,
    past_tense: &'static str,
    what: String,
    detail: String,
}

impl ChangeSummary {
    pub fn new<S: Spec>(
        spec: &S,
        ownership: &Ownership,
        fields: &[String],
        is_drift: bool,
    ) -> Self {
        let changed = if fields.is_empty() { "masked arguments".into() } else { fields.join(", ") };
        let (reason, verb, past_tense, detail) = match ownership {
            Ownership::Create => ("Created", "create", "created", String::new()),
            Ownership::Adopt => ("Adopted", "adopt", "adopted", format!(": {changed}")),
            Ownership::TakeOver(last) => {
                let detail = format!(" from {} of {}: {changed}", last.holder, last.instance);
                ("TakenOver", "take over", "took over", detail)
            }
            _ if is_drift => ("DriftRepaired", "repair", "repaired", format!(": {changed}")),
            _ => ("Updated", "update", "updated", format!(": {changed}")),
        };
        let what = format!("{} {}", S::KIND.noun, quote(spec.name()));
        Self { reason, verb, past_tense, what, detail }
    }

    /// Completes "would ...".
    pub fn planned(&self) -> String {
        format!("{} {}{}", self.verb, self.what, self.detail)
    }

    pub fn done(&self, id: &Id) -> String {
        format!("{} {} ({id}){}", self.past_tense, self.what, self.detail)
    }
}
