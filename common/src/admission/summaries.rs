//! The little that the rules of profiles and runs must know of each host, kept small.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::kinds::firmware::{SettingValue, SettingsSpec};
use crate::kinds::host::{Component, FirmwarePolicy, HostSpec, HostStatus};
use crate::kinds::profile::ProfileSpec;
use crate::kinds::rollout::Labels;
use crate::kinds::run::RunSpec;
use crate::model::{Object, Spec, Summary};

pub struct HostSummary {
    pub labels: Labels,
    pub policy: FirmwarePolicy,
    pub allows_components: bool,
    pub allows_runs: bool,
    /// `None` until the reconciler has seen the node.
    pub state: Option<String>,
    pub components: Vec<Component>,
    pub traits: Vec<String>,
}

pub struct BiosSummary {
    /// The name of its `FirmwareSchema`.
    pub schema: String,
    /// A hash of each setting's name and current value, sorted. The values themselves would take ten
    /// times the memory.
    current: Box<[u32]>,
}

pub struct RunSummary {
    pub spec: RunSpec,
    /// Its hosts, once it has started.
    pub hosts: Option<Vec<String>>,
}

/// `None` for a kind that no rule looks up.
pub(super) fn summarise<S: Spec>(object: &Object<S>) -> Option<Summary> {
    let object: &dyn Any = object;
    if let Some(host) = object.downcast_ref::<Object<HostSpec>>() {
        Some(Arc::new(HostSummary::of(host, host.own_status())?))
    } else if let Some(settings) = object.downcast_ref::<Object<SettingsSpec>>() {
        let status = settings.own_status();
        let mut current: Box<[_]> =
            status.settings.iter().map(|(name, value)| hash(name, value)).collect();
        current.sort_unstable();
        Some(Arc::new(BiosSummary { schema: status.schema?.name, current }))
    } else if let Some(profile) = object.downcast_ref::<Object<ProfileSpec>>() {
        Some(Arc::new(profile.spec.clone().ok()?))
    } else {
        let run = object.downcast_ref::<Object<RunSpec>>()?;
        let spec = run.spec.clone().ok()?;
        let hosts = run.own_status().started.filter(|it| it.run == spec.id()).map(|it| it.hosts);
        Some(Arc::new(RunSummary { spec, hosts }))
    }
}

impl HostSummary {
    pub fn of(host: &Object<HostSpec>, status: HostStatus) -> Option<Self> {
        Some(Self {
            labels: host.labels().clone(),
            policy: host.spec.as_ref().ok()?.firmware_policy.unwrap_or_default(),
            allows_components: host.annotations.allows("components"),
            allows_runs: host.annotations.allows("runs"),
            state: status.provision_state,
            components: status.components,
            traits: status.traits,
        })
    }
}

/// The hashes of the ways in which one wanted value reads back. They are worked out once for all hosts.
pub struct Spellings(Vec<u32>);

impl Spellings {
    pub fn of(name: &str, value: &SettingValue) -> Self {
        let text = value.to_string();
        let is_on = text.to_lowercase().parse::<bool>().ok();
        let as_switch = is_on.into_iter().flat_map(|it| [it.to_string(), u8::from(it).to_string()]);
        Self([text].into_iter().chain(as_switch).map(|it| hash(name, &it)).collect())
    }

    /// For each of a profile's settings.
    pub fn of_profile(spec: &ProfileSpec) -> Vec<Self> {
        spec.settings.iter().flatten().map(|(name, value)| Self::of(name, value)).collect()
    }
}

impl BiosSummary {
    pub fn has(&self, value: &Spellings) -> bool {
        value.0.iter().any(|hash| self.current.binary_search(hash).is_ok())
    }
}

fn hash(name: &str, value: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    (name, value).hash(&mut hasher);
    hasher.finish() as u32
}
