//! A node's BIOS as Ironic has cached it, and what differs from what is wanted.

use std::collections::BTreeMap;

use openstack_sync_common::base::{Findings, Path, digest, quote};
use openstack_sync_common::kinds::firmware::{
    Attribute, AttributeType, SchemaSpec, SettingsSpec, is_password,
};
use openstack_sync_common::kinds::host::Features;
use openstack_sync_openstack::{Call, Error, Id, Listed, Service};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Node;

/// Each feature's setting at Dell, HPE, Lenovo and Supermicro, for Intel and AMD, as [`plain`]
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

/// Without passwords, so that none can be stored or shown.
#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub current: BTreeMap<String, String>,
    pub schema: SchemaSpec,
}

/// Settings by name, typed as the BIOS wants them.
pub type Typed = BTreeMap<String, Value>;

impl Reading {
    pub async fn of(node: &Id, service: &Service) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Listing {
            bios: Vec<Value>,
        }
        let call = Call::new(Method::GET, Node::COLLECTION, Some(node));
        let call = Call { below: &["bios"], query: vec![("detail", "True")], ..call };
        Ok(Self::parse(service.send(&call).await?.json::<Listing>()?.bios))
    }

    fn parse(items: Vec<Value>) -> Self {
        let mut reading = Self::default();
        for item in items {
            // A type that we do not know checks nothing.
            let mut attribute = Attribute::deserialize(&item).unwrap_or_default();
            attribute.allowable_values.take_if(|words| words.is_empty());
            let is_secret = |name: &&str| is_password(name) || item["attribute_type"] == "Password";
            let Some(name) = item["name"].as_str().filter(|name| !is_secret(name)) else {
                continue;
            };
            let value = item["value"].as_str().unwrap_or_default();
            let value = match (attribute.attribute_type, &*value.to_lowercase()) {
                (Some(AttributeType::Boolean), "1" | "true") => "true",
                (Some(AttributeType::Boolean), "0" | "false") => "false",
                _ => value,
            };
            reading.current.insert(name.to_owned(), value.to_owned());
            reading.schema.schema.insert(name.to_owned(), attribute);
        }
        reading
    }

    /// From the names, types and limits, and never the values, so that a model has one.
    pub fn schema_name(&self) -> String {
        format!("schema-{}", digest(&json!(self.schema.schema).to_string()))
    }

    /// Those of `wanted` that the BIOS does not have yet.
    pub fn lacks(&self, wanted: &Typed) -> Typed {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        wanted
            .clone()
            .into_iter()
            .filter(|(name, value)| self.current.get(name) != Some(&text(value)))
            .collect()
    }

    /// The settings of both objects together. `findings` gains a fault for each that does not
    /// fit, and a warning where the host's features override a setting.
    pub fn wanted(
        &self,
        features: &Features,
        settings: &SettingsSpec,
        findings: &mut Findings,
    ) -> Typed {
        settings.validate_against(&self.schema, findings);
        let typed = |(name, value): (&String, String)| {
            Some((name.clone(), self.schema.typed(name, &value).ok()?))
        };
        let mut wanted: Typed = settings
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
            self.schema.schema.keys().filter(move |name| plain(name) == *wanted)
        });
        offered.find_map(|name| {
            let attribute = &self.schema.schema[name];
            let lists_its_words = match attribute.attribute_type {
                Some(AttributeType::Enumeration) => attribute.allowable_values.is_some(),
                other => other == Some(AttributeType::Boolean),
            };
            if !lists_its_words {
                // Then only its present word tells which pair it speaks.
                let pair = WORD_PAIRS.iter().find(|pair| pair.contains(&&*self.current[name]))?;
                return Some((name, self.schema.typed(name, pair[usize::from(is_on)]).ok()?));
            }
            Some((name, words.iter().find_map(|word| self.schema.typed(name, word).ok())?))
        })
    }
}

/// A name's letters and digits. Supermicro adds four hex digits, and varies its punctuation.
fn plain(name: &str) -> String {
    let is_suffix =
        |(_, end): &(&str, &str)| end.len() == 4 && end.bytes().all(|b| b.is_ascii_hexdigit());
    let stem = name.rsplit_once(['_', '#']).filter(is_suffix).map_or(name, |(stem, _)| stem);
    stem.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

#[cfg(test)]
mod tests {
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
            let reading = Reading::parse(vec![choice("Other", words), choice(name, words)]);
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
            let reading = Reading::parse(vec![json!({"name": "Sriov", "value": now})]);
            assert_eq!(
                reading.feature(SRIOV, is_on).map(|(_, value)| value),
                word.map(Value::from)
            );
        }
    }

    #[test]
    fn boolean_is_the_same_however_it_reads_back() {
        for value in ["1", "True", "true"] {
            let reading = Reading::parse(vec![
                json!({"name": "Quiet", "value": value, "attribute_type": "Boolean"}),
            ]);
            assert!(reading.lacks(&[("Quiet".into(), true.into())].into()).is_empty());
        }
    }

    #[test]
    fn schema_is_named_by_limits_and_not_by_values_and_holds_no_password() {
        let name = |item: Value| Reading::parse(vec![item]).schema_name();
        let mut other_value = choice("A", ["x", "y"]);
        other_value["value"] = "y".into();
        assert_eq!(name(choice("A", ["x", "y"])), name(other_value));
        assert_ne!(name(choice("A", ["x", "y"])), name(choice("A", ["x", "z"])));
        let secrets = vec![
            json!({"name": "SysPassword", "value": "x"}),
            json!({"name": "Pin", "value": "x", "attribute_type": "Password"}),
        ];
        assert_eq!(Reading::parse(secrets), Reading::default());
    }
}
