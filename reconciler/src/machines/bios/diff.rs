//! What is wanted of a BIOS, compared with what it has. Pure.

use std::collections::BTreeMap;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{Findings, digest, quote};
use openstack_sync_common::kinds::firmware::{SettingsSpec, Wanted};
use openstack_sync_common::kinds::host::{HostSpec, Values};
use openstack_sync_common::model::Object;
use serde_json::{Value, json};

use super::reading::BiosReading;

/// How many changes a message lists.
const MAX_SHOWN: usize = 12;

#[derive(Default)]
pub struct BiosDiff {
    /// All wanted settings that fit the BIOS.
    pub wanted: Values,
    /// Those that differ from the current ones. Empty if any setting does not fit.
    pub pending: Values,
    /// The same, with more about each.
    pub changes: Vec<Change>,
    /// A digest of all wanted settings and the policy. It is stored in `status.apply.settings`, so
    /// it must stay the same between releases.
    pub digest: String,
    pub findings: Findings,
}

pub struct Change {
    pub name: String,
    pub from: String,
    /// With the JSON type that the BIOS takes.
    pub to: Value,
}

impl BiosDiff {
    pub fn new(host: &HostSpec, settings: &Object<SettingsSpec>, reading: &BiosReading) -> Self {
        let settings = match valid_spec(settings) {
            Ok(settings) => settings,
            Err(findings) => return Self { findings, ..Self::default() },
        };
        let mut findings = Findings::default();
        let all =
            reading.wanted(&host.firmware.clone().unwrap_or_default(), settings, &mut findings);
        let typed: BTreeMap<_, _> = all.iter().map(|(name, it)| (name, &it.value)).collect();
        let digest = digest(&json!([typed, host.firmware_policy]).to_string());

        let is_valid = !findings.has_faults();
        let differing = || all.iter().filter(|(_, it)| is_valid && !it.is_met);
        let as_text = |(name, it): (&String, &Wanted)| (name.clone(), it.text());
        let change = |(name, it): (&String, &Wanted)| Change {
            name: name.clone(),
            from: reading.current.get(name).cloned().unwrap_or_default(),
            to: it.value.clone(),
        };
        Self {
            wanted: all.iter().map(as_text).collect(),
            pending: differing().map(as_text).collect(),
            changes: differing().map(change).collect(),
            digest,
            findings,
        }
    }

    /// The changes with their old and new values, such as `"BootMode" from "Uefi" to "Bios"`.
    pub fn describe(&self) -> String {
        let describe = |Change { name, from, .. }: &Change| {
            format!("{} from {} to {}", quote(name), quote(from), quote(&self.pending[name]))
        };
        let mut parts: Vec<_> = self.changes.iter().take(MAX_SHOWN).map(describe).collect();
        if self.changes.len() > MAX_SHOWN {
            parts.push(format!("{} more", self.changes.len() - MAX_SHOWN));
        }
        parts.join(", ")
    }
}
