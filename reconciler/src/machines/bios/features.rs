//! Translating a host's vendor-neutral `firmware` fields into one BIOS's own settings. Pure.

use std::collections::BTreeMap;

use openstack_sync_common::base::{Findings, Path, quote};
use openstack_sync_common::kinds::firmware::{SettingValue, SettingsSpec, Wanted};
use openstack_sync_common::kinds::host::Features;

use super::reading::BiosReading;

/// Each feature's setting at Dell, HPE, Lenovo and Supermicro, for Intel and AMD, as [`simplified`]
/// gives it.
const VIRTUALIZATION: &[&str] = &[
    "procvirtualization",
    "procamdvirtualization",
    "processorsintelvirtualizationtechnology",
    "processorssvmmode",
    "intelvirtualizationtechnology",
    "svmmode",
];

const MULTITHREADING: &[&str] = &[
    "logicalproc",
    "prochyperthreading",
    "procsmt",
    "processorshyperthreading",
    "processorssmtmode",
    "hyperthreading",
    "hyperthreadingall",
    "smtcontrol",
];

const SRIOV: &[&str] = &["sriovglobalenable", "sriov", "devicesandioportssriov", "sriovsupport"];

const FEATURES: [(&str, &[&str]); 3] = [
    ("virtualizationEnabled", VIRTUALIZATION),
    ("simultaneousMultithreadingEnabled", MULTITHREADING),
    ("sriovEnabled", SRIOV),
];

/// Off and on. A boolean reads back as 0 or 1 if Ironic has no registry for it.
const WORD_PAIRS: &[[&str; 2]] = &[
    ["Disabled", "Enabled"],
    ["Disable", "Enable"],
    ["Off", "On"],
    ["false", "true"],
    ["False", "True"],
    ["Disabled", "Auto"],
    ["Disable", "Auto"],
];
const NO_SETTING: &str =
    "no setting of this host matches; remove it, and name the setting in HostFirmwareSettings";

/// The field of `firmware` that may stand for a setting.
pub fn feature_of(setting: &str) -> Option<&'static str> {
    let setting = simplified(setting);
    FEATURES.into_iter().find(|(_, names)| names.contains(&&*setting)).map(|it| it.0)
}

impl BiosReading {
    /// The host's features and the `HostFirmwareSettings` together. `findings` gains a fault for
    /// each that does not fit, and a warning where the host's features override a setting.
    pub fn wanted(
        &self,
        features: &Features,
        settings: &SettingsSpec,
        findings: &mut Findings,
    ) -> BTreeMap<String, Wanted> {
        let mut wanted = settings.compare(&self.schema.spec, &self.current, findings);
        let asked = [
            features.virtualization_enabled,
            features.simultaneous_multithreading_enabled,
            features.sriov_enabled,
        ];
        for ((field, names), is_on) in FEATURES.into_iter().zip(asked) {
            let (Some(is_on), path) = (is_on, Path::field("firmware").key(field)) else { continue };
            let (name, own) = match self.feature(names, is_on) {
                Ok(found) => found,
                Err(why) => {
                    findings.fault(path, why);
                    continue;
                }
            };
            if let Some(other) = wanted.insert(name.to_owned(), own.clone()).filter(|it| *it != own)
            {
                let (name, own, other) = (quote(name), own.value, other.value);
                let text = format!(
                    "sets {name} to {own}, and wins over the {other} in HostFirmwareSettings"
                );
                findings.warn(path, text);
            }
        }
        wanted
    }

    /// The first of `names` that this BIOS has and that is, or can be, on or off as asked.
    fn feature(&self, names: &[&str], is_on: bool) -> Result<(&str, Wanted), String> {
        let offered = names
            .iter()
            .flat_map(|wanted| self.current.keys().filter(move |name| simplified(name) == *wanted));
        let mut first_refusal = None;
        for name in offered {
            let current = self.current.get(name);
            for word in self.words(name, is_on) {
                match Wanted::new(
                    &self.schema.spec,
                    name,
                    &SettingValue::Text(word.into()),
                    current,
                ) {
                    Ok(wanted) => return Ok((name, wanted)),
                    Err(why) => first_refusal.get_or_insert(format!("{} {why}", quote(name))),
                };
            }
        }
        Err(first_refusal.unwrap_or_else(|| NO_SETTING.into()))
    }

    /// The words that may mean on or off for a setting, the likeliest first: those that pair with
    /// its current value, and then any that its registry lists.
    fn words(&self, name: &str, is_on: bool) -> Vec<&'static str> {
        let attribute = self.schema.spec.schema.get(name);
        let listed = attribute.and_then(|it| it.allowable_values.as_deref()).unwrap_or_default();
        let current = match self.current.get(name).unwrap_or_default() {
            "0" => "false",
            "1" => "true",
            word => word,
        };
        let word = |pair: &[&'static str; 2]| pair[usize::from(is_on)];
        let by_current = WORD_PAIRS.iter().filter(|pair| pair.contains(&current)).map(word);
        let by_list = WORD_PAIRS.iter().map(word).filter(|word| listed.iter().any(|it| it == word));
        by_current.chain(by_list).collect()
    }
}

/// A name's letters and digits. Supermicro adds four hex digits, and varies its punctuation.
fn simplified(name: &str) -> String {
    let is_suffix =
        |(_, end): &(&str, &str)| end.len() == 4 && end.bytes().all(|b| b.is_ascii_hexdigit());
    let stem = name.rsplit_once(['_', '#']).filter(is_suffix).map_or(name, |(stem, _)| stem);
    stem.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn choice(name: &str, words: [&str; 2]) -> Value {
        json!({"name": name, "value": words[0], "attribute_type": "Enumeration", "allowable_values": words})
    }

    #[test]
    fn feature_takes_the_name_and_the_word_that_the_host_offers() {
        let features =
            Features { simultaneous_multithreading_enabled: Some(true), ..Features::default() };
        for (name, words) in [
            ("LogicalProc", ["Disabled", "Enabled"]),
            ("ProcHyperthreading", ["Disabled", "Enabled"]),
            ("Processors_HyperThreading", ["Disable", "Enable"]),
            ("Hyper-Threading[ALL]", ["Disable", "Enable"]),
            ("SMTControl_0040", ["Disabled", "Auto"]),
        ] {
            let reading = BiosReading::parse(vec![choice("Other", words), choice(name, words)]);
            let wanted =
                reading.wanted(&features, &SettingsSpec::default(), &mut Findings::default());
            assert_eq!((wanted.len(), wanted[name].text()), (1, words[1].into()));
        }
    }

    #[test]
    fn feature_without_a_type_follows_the_present_word_and_never_guesses() {
        for (now, is_on, word) in [
            ("Enable", true, Some(json!("Enable"))),
            ("Enable", false, Some(json!("Disable"))),
            ("0", true, Some(json!(true))),
            ("Maybe", true, None),
        ] {
            let reading = BiosReading::parse(vec![json!({"name": "Sriov", "value": now})]);
            assert_eq!(reading.feature(SRIOV, is_on).ok().map(|(_, it)| it.value), word);
        }
    }

    #[test]
    fn feature_that_is_as_asked_is_met_though_the_registry_numbers_its_choices() {
        let mut item = choice("Hyper_Threading_ALL__F27F", ["0", "1"]);
        item["value"] = "Enable".into();
        let reading = BiosReading::parse(vec![item]);
        assert!(reading.feature(MULTITHREADING, true).unwrap().1.is_met);
        assert!(
            reading.feature(MULTITHREADING, false).unwrap_err().contains("numbers the choices")
        );
    }
}
