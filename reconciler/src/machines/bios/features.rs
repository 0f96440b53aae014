//! Translating a host's vendor-neutral `firmware` fields into one BIOS's own settings. Pure.

use openstack_sync_common::base::{Findings, Path, quote};
use openstack_sync_common::kinds::firmware::{AttributeType, SettingsSpec};
use openstack_sync_common::kinds::host::Features;
use serde_json::Value;

use super::reading::{BiosReading, TypedSettings};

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

/// Off and on.
const WORD_PAIRS: &[[&str; 2]] = &[
    ["Disabled", "Enabled"],
    ["Disable", "Enable"],
    ["Off", "On"],
    ["false", "true"],
    ["False", "True"],
    ["0", "1"],
];

impl BiosReading {
    /// The host's features and the `HostFirmwareSettings` together. `findings` gains a fault for
    /// each that does not fit, and a warning where the host's features override a setting.
    pub fn wanted(
        &self,
        features: &Features,
        settings: &SettingsSpec,
        findings: &mut Findings,
    ) -> TypedSettings {
        settings.validate_against(&self.schema, findings);
        let typed = |(name, value): (&String, String)| {
            Some((name.clone(), self.schema.typed(name, &value).ok()?))
        };
        let mut wanted: TypedSettings = settings
            .settings
            .iter()
            .map(|(name, value)| (name, value.to_string()))
            .filter_map(typed)
            .collect();
        for (field, is_on, names) in [
            ("virtualizationEnabled", features.virtualization_enabled, VIRTUALIZATION),
            (
                "simultaneousMultithreadingEnabled",
                features.simultaneous_multithreading_enabled,
                MULTITHREADING,
            ),
            ("sriovEnabled", features.sriov_enabled, SRIOV),
        ] {
            let (Some(is_on), path) = (is_on, Path::field("firmware").key(field)) else { continue };
            let Some((name, value)) = self.feature(names, is_on) else {
                findings.fault(path, "no setting of this host matches; remove it, and name the setting in HostFirmwareSettings");
                continue;
            };
            if let Some(other) =
                wanted.insert(name.clone(), value.clone()).filter(|other| *other != value)
            {
                findings.warn(
                    path,
                    format!(
                        "sets {} to {value}, and wins over the {other} in HostFirmwareSettings",
                        quote(name)
                    ),
                );
            }
        }
        wanted
    }

    /// The first of `names` that this BIOS has and can set, with its word for on or off.
    fn feature(&self, names: &[&str], is_on: bool) -> Option<(&String, Value)> {
        let words = if is_on {
            ["Enabled", "Enable", "On", "true", "Auto"]
        } else {
            ["Disabled", "Disable", "Off", "false", "Disabled"]
        };
        let mut offered = names.iter().flat_map(|wanted| {
            self.schema.schema.keys().filter(move |name| simplified(name) == *wanted)
        });
        offered.find_map(|name| {
            let attribute = &self.schema.schema[name];
            let lists_its_values = match attribute.attribute_type {
                Some(AttributeType::Enumeration) => attribute.allowable_values.is_some(),
                other => other == Some(AttributeType::Boolean),
            };
            if !lists_its_values {
                // Then only its current value shows which pair of words it uses.
                let pair = WORD_PAIRS.iter().find(|pair| pair.contains(&&*self.current[name]))?;
                return Some((name, self.schema.typed(name, pair[usize::from(is_on)]).ok()?));
            }
            Some((name, words.iter().find_map(|word| self.schema.typed(name, word).ok())?))
        })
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
    use serde_json::json;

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
            assert_eq!(json!(wanted), json!({name: words[1]}));
        }
    }

    #[test]
    fn feature_without_a_type_follows_the_present_word_and_never_guesses() {
        for (now, is_on, word) in [
            ("Enable", true, Some("Enable")),
            ("Enable", false, Some("Disable")),
            ("0", true, Some("1")),
            ("Maybe", true, None),
        ] {
            let reading = BiosReading::parse(vec![json!({"name": "Sriov", "value": now})]);
            assert_eq!(
                reading.feature(SRIOV, is_on).map(|(_, value)| value),
                word.map(Value::from)
            );
        }
    }
}
