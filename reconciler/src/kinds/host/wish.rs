//! What is wanted of a BIOS, beside what it has. Pure.

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{Findings, digest, quote};
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Object, Reason};
use serde_json::json;

use super::bios::{Reading, Typed};
use crate::engine::Problem;

#[derive(Default)]
pub struct Wish {
    /// The settings that the BIOS lacks. Empty if any wanted one is invalid.
    pub lacking: Typed,
    /// Of all wanted settings, and the policy.
    pub digest: String,
    pub findings: Findings,
}

impl Wish {
    pub fn new(spec: &HostSpec, settings: &Object<SettingsSpec>, reading: &Reading) -> Self {
        let settings = match valid_spec(settings) {
            Ok(settings) => settings,
            Err(findings) => return Self { findings, ..Self::default() },
        };
        let mut findings = Findings::default();
        let wanted =
            reading.wanted(&spec.firmware.clone().unwrap_or_default(), settings, &mut findings);
        // One invalid setting stops all.
        let lacking = if findings.has_faults() { Typed::new() } else { reading.lacks(&wanted) };
        let digest = digest(&json!([json!(wanted), json!(spec.firmware_policy)]).to_string());
        Self { lacking, digest, findings }
    }

    /// `before` and the names of the lacking settings, or nothing.
    pub fn names(&self, before: &str) -> String {
        let names: Vec<_> = self.lacking.keys().map(|name| quote(name)).collect();
        if names.is_empty() { String::new() } else { format!("{before}{}", names.join(", ")) }
    }

    /// Says that it is not being granted, and `why`.
    pub fn withheld(&self, why: &str) -> Problem {
        let warnings: String = self.findings.warnings().map(|it| format!("; {it}")).collect();
        let differences = self.names("the BIOS differs in ");
        Problem::new(Reason::FirmwareDrift, format!("{differences}, and {why}{warnings}"))
    }
}
