//! What a host and its profiles want of a machine, compared with what it has. Pure.

use std::collections::{BTreeMap, BTreeSet};

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::secrets::redact_text;
use openstack_sync_common::base::{Findings, digest, quote};
use openstack_sync_common::kinds::firmware::{SettingsSpec, Wanted};
use openstack_sync_common::kinds::host::{Component, HostSpec, Values};
use openstack_sync_common::kinds::profile::{ProfileSpec, WantedComponent};
use openstack_sync_common::model::Object;
use serde_json::{Value, json};

use super::features::feature_of;
use super::reading::BiosReading;
use crate::machines::operation::{component_in, component_key};

/// What a machine has.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    /// `None` if it has no BIOS that Ironic can read.
    pub bios: Option<&'a BiosReading>,
    pub components: &'a [Component],
}

#[derive(Default)]
pub struct BiosDiff {
    /// All wanted components, and all wanted settings that fit the BIOS.
    pub wanted: Values,
    /// Those that differ. It lacks the host's own if any of those does not fit.
    pub changes: Vec<Change>,
    /// A digest of all that is wanted, and of the policy. It is stored in `status.apply.settings`, so
    /// it must stay the same between releases.
    pub digest: String,
    /// About the host's own values.
    pub findings: Findings,
    /// By a profile's name, its settings that do not fit.
    pub misfits: BTreeMap<String, String>,
    /// By a profile's name, who else wants a value that it wants and the machine lacks, and sends it.
    pub covered: BTreeMap<String, String>,
    /// The first value on which two profiles of one priority disagree.
    pub conflict: Option<String>,
    /// The values that have won over a profile's.
    pub overrides: Values,
    /// The names of all profiles, and of those that keep another from sending a value.
    pub profiles: BTreeSet<String>,
    pub holding_back: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Change {
    /// As [`BiosDiff::wanted`] has it.
    pub name: String,
    pub value: String,
    /// `None` for a component that Ironic does not list.
    pub from: Option<String>,
    /// The setting's value, or the component's version.
    pub to: String,
    /// For the step's argument `settings`.
    pub entry: Value,
    /// `None` for the host's own.
    pub profile: Option<String>,
    /// The entries of that profile from which it comes.
    pub asked: Vec<String>,
}

impl Change {
    /// As `plan` names it.
    pub fn field(&self) -> String {
        component_in(&self.name)
            .map_or_else(|| format!("bios.{}", self.name), |it| format!("components.{it}"))
    }
}

/// One wanted value, and who wants it.
struct Choice<'a> {
    change: Change,
    is_met: bool,
    /// What the digest is made of.
    typed: Value,
    /// The profile's name and priority.
    by: Option<(&'a str, i64)>,
}

impl BiosDiff {
    /// `profiles` are by name, from the one that wins down.
    pub fn new(
        host: &HostSpec,
        settings: Option<&Object<SettingsSpec>>,
        profiles: &[(&str, &ProfileSpec)],
        current: Current,
    ) -> Self {
        let (mut diff, mut chosen, empty) =
            (Self::default(), BTreeMap::new(), SettingsSpec::default());
        let own = settings.map_or(Ok(&empty), valid_spec).unwrap_or_else(|findings| {
            diff.findings = findings;
            &empty
        });
        if let Some(bios) = current.bios.filter(|_| !diff.findings.has_faults()) {
            let wanted =
                bios.wanted(&host.firmware.clone().unwrap_or_default(), own, &mut diff.findings);
            chosen.extend(
                wanted.into_iter().map(|(name, it)| (name.clone(), setting(name, it, bios))),
            );
        }
        for (name, spec) in profiles {
            diff.profiles.insert((*name).to_owned());
            for choice in diff.choices_of(name, spec, &chosen, current) {
                match chosen.get(&choice.change.name) {
                    Some(winner) => diff.note_loser(&choice, winner),
                    None => drop(chosen.insert(choice.change.name.clone(), choice)),
                }
            }
        }

        let typed: BTreeMap<_, _> = chosen.iter().map(|(name, it)| (name, &it.typed)).collect();
        diff.digest = digest(&json!([typed, host.firmware_policy]).to_string());
        diff.wanted =
            chosen.iter().map(|(name, it)| (name.clone(), it.change.value.clone())).collect();
        let differs = |it: &Choice| !it.is_met && (it.by.is_some() || !diff.findings.has_faults());
        diff.changes = chosen.into_values().filter(differs).map(|it| it.change).collect();
        diff
    }

    /// A setting that another has won is not judged, since it is never sent.
    fn choices_of<'a>(
        &mut self,
        name: &'a str,
        spec: &ProfileSpec,
        chosen: &BTreeMap<String, Choice>,
        current: Current,
    ) -> Vec<Choice<'a>> {
        let by = Some((name, spec.priority.unwrap_or_default()));
        let mut choices: Vec<_> =
            spec.components().iter().map(|it| component(it, current.components)).collect();
        if let Some(bios) = current.bios {
            let (mut settings, mut findings) = (spec.bios_settings(), Findings::default());
            settings.settings.retain(|name, value| {
                let fits =
                    || Wanted::new(&bios.schema.spec, name, value, bios.current.get(name)).is_ok();
                chosen
                    .get(name)
                    .is_none_or(|winner| winner.by.map(|it| it.1) == by.map(|it| it.1) || fits())
            });
            let wanted =
                bios.wanted(&spec.firmware.clone().unwrap_or_default(), &settings, &mut findings);
            choices.extend(wanted.into_iter().map(|(name, it)| {
                let mut choice = setting(name, it, bios);
                if !choice.is_met {
                    let Change { name, to, .. } = &choice.change;
                    choice.change.asked = spec.entries_for(name, to, feature_of(name));
                }
                choice
            }));
            if findings.has_faults() {
                self.misfits.insert(name.to_owned(), findings.redacted_faults());
            }
        }
        for choice in &mut choices {
            (choice.by, choice.change.profile) = (by, Some(name.to_owned()));
        }
        choices
    }

    fn note_loser(&mut self, loser: &Choice, winner: &Choice) {
        let Some((name, priority)) = loser.by else { return };
        let (lost, won) = (&loser.change, &winner.change);
        match winner.by {
            _ if lost.to == won.to && winner.is_met => {}
            _ if lost.to == won.to => {
                let whose = winner.by.map_or("the host".into(), |(other, _)| {
                    format!("the IronicHostProfile {other}")
                });
                self.covered.insert(name.to_owned(), whose);
                self.holding_back.extend(winner.by.map(|(other, _)| other.to_owned()));
            }
            Some((other, theirs)) if theirs == priority => {
                self.holding_back.extend([other, name].map(str::to_owned));
                self.conflict.get_or_insert(format!(
                    "the profiles {other} and {name} both have the priority {priority}, and want {} to be {} and {}; \
                     raise the priority of one, or make them agree",
                    quote(&won.name),
                    quote(&won.to),
                    quote(&lost.to)
                ));
            }
            _ => drop(self.overrides.insert(won.name.clone(), won.value.clone())),
        }
    }
}

fn setting<'a>(name: String, wanted: Wanted, bios: &BiosReading) -> Choice<'a> {
    let change = Change {
        value: wanted.text(),
        from: Some(bios.current.get(&name).unwrap_or_default().to_owned()),
        to: wanted.text(),
        entry: json!({"name": name, "value": wanted.value}),
        name,
        profile: None,
        asked: Vec::new(),
    };
    Choice { change, is_met: wanted.is_met, typed: wanted.value, by: None }
}

/// Another file for the same version is another value, so that it is tried after the first has failed.
fn component<'a>(wanted: &WantedComponent, current: &[Component]) -> Choice<'a> {
    let WantedComponent { name, version, url } = wanted;
    let from =
        current.iter().find(|it| it.name == *name).map(|it| it.version.clone().unwrap_or_default());
    let (value, is_met) =
        (format!("{version} from {}", redact_text(url)), from.as_ref() == Some(version));
    let entry = json!({"component": name, "url": url});
    let change = Change {
        name: component_key(name),
        value: value.clone(),
        from,
        to: version.clone(),
        entry,
        profile: None,
        asked: vec![wanted.entry()],
    };
    Choice { change, is_met, typed: value.into(), by: None }
}
