//! `IronicHostProfile`: its spec, its status and its rules.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::firmware::{SettingValue, SettingsSpec};
use super::host::{Features, RetrySeen};
use super::rollout::{Attention, HostSelector, RolloutSpec};
use crate::base::json::null_if_empty;
use crate::base::{Findings, Path, digest, quote};
use crate::model::{Column, IRONIC_GROUP, KindInfo, Meta, Role, Spec};
use crate::rules::text::{check_characters, check_length, check_required};
use crate::rules::urls::check_download;

/// A host's status shows this much of a component's name and version.
pub const MAX_COMPONENT_TEXT: usize = 100;
const MAX_COMPONENTS: usize = 50;

/// One BIOS and firmware baseline for many IronicHosts, and how it is rolled out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileSpec {
    /// The IronicHosts of this namespace that it is for. It may not be empty.
    pub selector: HostSelector,
    /// Where profiles disagree, the higher one wins, setting by setting. A host's own values win
    /// over all. Default: 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// BIOS features by names that fit any vendor. They win over `settings`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware: Option<Features>,
    /// BIOS settings by the vendor's own names, as strings or integers. Put "true" and "false" in
    /// quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<BTreeMap<String, SettingValue>>,
    /// Firmware that is flashed where its version differs, the BMC first, and before the settings.
    /// A host must list `components` in its annotation `allow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<Vec<WantedComponent>>,
    /// What may be done to the hosts, and how fast. Unset: differences are only reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WantedComponent {
    /// `bmc`, `bios`, or `nic:` and an id, as a host's `status.components` has it.
    pub name: String,
    /// Exactly as `status.components` shows it once the file is flashed.
    pub version: String,
    /// The file, over HTTP or HTTPS. It may not carry a password or a token.
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ProfileStatus {
    /// How many hosts are in each state.
    pub hosts: Option<ProfileHosts>,
    /// The first 20 hosts that have failed or are blocked.
    #[serde(serialize_with = "null_if_empty")]
    pub attention: Vec<Attention>,
    /// The annotation `retry`, as it was last seen.
    pub retry: Option<RetrySeen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ProfileHosts {
    /// All that the selector matches.
    pub matched: i64,
    /// They have every value that the profile gives them.
    pub up_to_date: i64,
    /// They are being changed.
    pub updating: i64,
    /// They wait for their turn.
    pub pending: i64,
    /// They cannot be changed as things stand, or are paused.
    pub blocked: i64,
    /// They have failed with values that the profile still has.
    pub failed: i64,
}

impl ProfileSpec {
    pub fn bios_settings(&self) -> SettingsSpec {
        SettingsSpec { settings: self.settings.clone().unwrap_or_default() }
    }

    pub fn components(&self) -> &[WantedComponent] {
        self.components.as_deref().unwrap_or_default()
    }

    pub fn has_features(&self) -> bool {
        self.firmware.as_ref().is_some_and(|it| *it != Features::default())
    }

    pub fn wants_bios(&self) -> bool {
        self.has_features() || self.settings.as_ref().is_some_and(|it| !it.is_empty())
    }

    /// Those of its settings and its components.
    pub fn names(&self) -> BTreeSet<&String> {
        let settings = self.settings.iter().flatten().map(|(name, _)| name);
        settings.chain(self.components().iter().map(|it| &it.name)).collect()
    }

    /// The names that it shares with a `lower` profile, if it may cover any of that one's values. Only a
    /// host can tell which setting a feature is.
    pub fn may_cover<'a>(&'a self, lower: &'a Self) -> Option<BTreeSet<&'a String>> {
        let shared = &self.names() & &lower.names();
        let may_share =
            self.has_features() && lower.wants_bios() || lower.has_features() && self.wants_bios();
        (may_share || !shared.is_empty()).then_some(shared)
    }

    /// A digest of each setting, feature and component.
    pub fn entries(&self) -> impl Iterator<Item = String> {
        let settings =
            self.settings.iter().flatten().map(|(name, value)| setting_entry(name, value));
        settings
            .chain(self.feature_entries(None))
            .chain(self.components().iter().map(WantedComponent::entry))
    }

    /// Those of [`Self::entries`] from which a BIOS gets this value for a setting. `feature` is the
    /// field of `firmware` that may stand for that setting.
    pub fn entries_for(&self, name: &str, value: &str, feature: Option<&str>) -> Vec<String> {
        let given = self.settings.as_ref().and_then(|it| it.get(name));
        let of_feature = feature.map(|it| self.feature_entries(Some(it))).unwrap_or_default();
        match given.filter(|it| of_feature.is_empty() || it.to_string().eq_ignore_ascii_case(value))
        {
            Some(given) => vec![setting_entry(name, given)],
            None => of_feature,
        }
    }

    fn feature_entries(&self, only: Option<&str>) -> Vec<String> {
        let features = json!(self.firmware);
        features
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(field, _)| only.is_none_or(|only| only == *field))
            .map(|it| digest(&json!(["firmware", it]).to_string()))
            .collect()
    }

    fn validate_components(&self, findings: &mut Findings) {
        let (list, all) = (Path::field("components"), self.components());
        if all.len() > MAX_COMPONENTS {
            let text =
                format!("has {} entries; the limit is {MAX_COMPONENTS}, so remove some", all.len());
            return findings.fault(list, text);
        }
        for (index, component) in all.iter().enumerate() {
            component.validate(&list.index(index), findings);
            if let Some(first) = all[..index].iter().position(|it| it.name == component.name) {
                let text =
                    format!("{} repeats {}; remove one", quote(&component.name), list.index(first));
                findings.fault(list.index(index).key("name"), text);
            }
        }
    }
}

// Nodes record these digests, so they must stay the same between releases.
fn setting_entry(name: &str, value: &SettingValue) -> String {
    digest(&json!(["settings", name, value.to_string()]).to_string())
}

impl WantedComponent {
    pub fn entry(&self) -> String {
        digest(&json!(["components", self.name, self.version, self.url]).to_string())
    }

    fn validate(&self, path: &Path, findings: &mut Findings) {
        let Self { name, version, url } = self;
        let is_nic = name.strip_prefix("nic:").is_some_and(|id| !id.is_empty());
        if !is_nic && !["bmc", "bios"].contains(&name.as_str()) {
            let text =
                format!("{} is not a component; use bmc, bios, or nic: and its id", quote(name));
            findings.fault(path.key("name"), text);
        }
        check_length(path.key("name"), name, MAX_COMPONENT_TEXT, "", findings);
        check_required(path.key("version"), version, MAX_COMPONENT_TEXT, "", findings);
        for (field, text) in [("name", name), ("version", version)] {
            check_characters(path.key(field), text, |c| !c.is_control(), "remove it", findings);
        }
        check_download(path.key("url"), url, &["https", "http"], findings);
    }
}

impl Spec for ProfileSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicHostProfile",
        plural: "ironichostprofiles",
        short_names: &["ihp"],
        noun: "baseline",
        name_field: "",
        columns: &[
            Column::Always("Policy", "rollout.policy"),
            Column::Count("Matched", "hosts.matched"),
            Column::Count("Up-to-date", "hosts.upToDate"),
            Column::Count("Updating", "hosts.updating"),
            Column::Count("Pending", "hosts.pending"),
            Column::Count("Blocked", "hosts.blocked"),
            Column::Count("Failed", "hosts.failed"),
            Column::Wide("Priority", "priority"),
        ],
        role: Role::Rollout,
        verbs: KindInfo::READING_VERBS,
    };

    type Status = ProfileStatus;

    fn normalise(&mut self, findings: &mut Findings) {
        for (index, WantedComponent { name, version, .. }) in
            self.components.iter_mut().flatten().enumerate()
        {
            let (path, lower) = (Path::field("components").index(index), name.to_lowercase());
            if ["bmc", "bios"].contains(&lower.as_str()) {
                findings.normalise_field(path.key("name"), name, lower);
            }
            let trimmed = version.trim().to_owned();
            findings.normalise_field(path.key("version"), version, trimmed);
        }
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        self.selector.validate(findings);
        self.bios_settings().refuse_secrets(findings);
        self.validate_components(findings);
        self.rollout.as_ref().inspect(|rollout| drop(rollout.limits(findings)));
        if !self.wants_bios() && self.components().is_empty() {
            findings.warn(Path::spec(), "asks for nothing; give firmware, settings or components");
        }
    }
}
