//! A write to OpenStack in words, for an Event, the log and a dry run.

use openstack_sync_common::base::quote;
use openstack_sync_openstack::Id;

use super::Kind;
use super::ownership::Tenure;

pub struct Deed {
    /// The reason of its Event.
    pub reason: &'static str,
    /// The verb, before and after.
    verb: [&'static str; 2],
    what: String,
    detail: String,
}

pub fn describe<K: Kind>(spec: &K, tenure: &Tenure, fields: &[String], is_drift: bool) -> Deed {
    let changed = if fields.is_empty() { "masked arguments".into() } else { fields.join(", ") };
    let (reason, verb, detail) = match tenure {
        Tenure::Create => ("Created", ["create", "created"], String::new()),
        Tenure::Adopt => ("Adopted", ["adopt", "adopted"], format!(": {changed}")),
        Tenure::TakeOver(last) => {
            let detail = format!(" from {} of {}: {changed}", last.holder, last.instance);
            ("TakenOver", ["take over", "took over"], detail)
        }
        _ if is_drift => ("DriftRepaired", ["repair", "repaired"], format!(": {changed}")),
        _ => ("Updated", ["update", "updated"], format!(": {changed}")),
    };
    Deed { reason, verb, what: format!("{} {}", K::KIND.noun, quote(spec.name())), detail }
}

impl Deed {
    pub fn would(&self) -> String {
        format!("{} {}{}", self.verb[0], self.what, self.detail)
    }

    pub fn done(&self, id: &Id) -> String {
        format!("{} {} ({id}){}", self.verb[1], self.what, self.detail)
    }
}
