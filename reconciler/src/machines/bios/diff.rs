//! What is wanted of a BIOS, compared with what it has. Pure.

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{Findings, digest, quote};
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::Object;
use serde_json::json;

use super::reading::{BiosReading, TypedSettings};

#[derive(Default)]
pub struct BiosDiff {
    /// The wanted settings that differ from the current ones. Empty if any wanted one is invalid.
    pub changes: TypedSettings,
    /// A digest of all wanted settings and the policy. It is stored in `status.apply.settings`, so
    /// it must stay the same between releases.
    pub digest: String,
    pub findings: Findings,
}

impl BiosDiff {
    pub fn new(host: &HostSpec, settings: &Object<SettingsSpec>, reading: &BiosReading) -> Self {
        let settings = match valid_spec(settings) {
            Ok(settings) => settings,
            Err(findings) => return Self { findings, ..Self::default() },
        };
        let mut findings = Findings::default();
        let wanted =
            reading.wanted(&host.firmware.clone().unwrap_or_default(), settings, &mut findings);
        let changes =
            if findings.has_faults() { TypedSettings::new() } else { reading.differences(&wanted) };
        let digest = digest(&json!([json!(wanted), json!(host.firmware_policy)]).to_string());
        Self { changes, digest, findings }
    }

    /// `prefix` and the names of the settings that differ, or nothing if none does.
    pub fn names(&self, prefix: &str) -> String {
        let names: Vec<_> = self.changes.keys().map(|name| quote(name)).collect();
        if names.is_empty() { String::new() } else { format!("{prefix}{}", names.join(", ")) }
    }
}
