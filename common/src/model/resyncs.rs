//! When each kind was last compared with OpenStack. It is an annotation of the reconciler's Lease, which is
//! renewed in any case, so a resync costs no write.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

const ANNOTATION: &str = "openstack-sync.understack.rackspace.net/last-resyncs";

/// The Lease of the reconciler's instance.
pub fn lease_name(instance: &str) -> String {
    format!("openstack-sync-{instance}")
}

/// For each kind, the end of the last resync in which every credential worked.
#[derive(Default)]
pub struct LastResyncs(BTreeMap<String, Timestamp>);

impl LastResyncs {
    /// Takes from a Lease's annotations the kinds that are not known yet.
    pub fn read(&mut self, annotations: &BTreeMap<String, String>) {
        let stored = annotations.get(ANNOTATION).and_then(|it| serde_json::from_str(it).ok());
        let known = std::mem::replace(&mut self.0, stored.unwrap_or_default());
        self.0.extend(known);
    }

    pub fn write(&self, annotations: &mut BTreeMap<String, String>) {
        annotations.insert(ANNOTATION.into(), json!(self.0).to_string());
    }

    pub fn of(&self, kind: &str) -> Option<Timestamp> {
        self.0.get(kind).copied()
    }

    pub fn set(&mut self, kind: &str, time: Timestamp) {
        self.0.insert(kind.into(), Timestamp::from_second(time.as_second()).unwrap_or(time));
    }
}
