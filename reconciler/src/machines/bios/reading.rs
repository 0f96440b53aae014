//! A node's BIOS settings, as Ironic has cached them.

use std::collections::BTreeMap;

use openstack_sync_common::base::digest;
use openstack_sync_common::kinds::firmware::{Attribute, AttributeType, SchemaSpec, is_password};
use openstack_sync_openstack::{Call, Error, Id, Listed, Service};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::machines::node::Node;

/// The current values and their limits. It has no passwords, so that none can be stored or shown.
#[derive(Debug, Default, PartialEq)]
pub struct BiosReading {
    pub current: BTreeMap<String, String>,
    pub schema: SchemaSpec,
}

/// Settings by name, typed as the BIOS wants them.
pub type TypedSettings = BTreeMap<String, Value>;

impl BiosReading {
    pub async fn read(node: &Id, service: &Service) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Listing {
            bios: Vec<Value>,
        }
        let call = Call::new(Method::GET, Node::COLLECTION, Some(node));
        let call = Call { below: &["bios"], query: vec![("detail", "True")], ..call };
        Ok(Self::parse(service.send(&call).await?.json::<Listing>()?.bios))
    }

    pub(super) fn parse(items: Vec<Value>) -> Self {
        let mut reading = Self::default();
        for item in items {
            // A setting of a type that we do not know accepts any value.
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

    /// Made from the names, types and limits, and never the values, so that all hosts of a model
    /// share it.
    pub fn schema_name(&self) -> String {
        format!("schema-{}", digest(&json!(self.schema.schema).to_string()))
    }

    /// Those of `wanted` that the BIOS does not have yet.
    pub fn differences(&self, wanted: &TypedSettings) -> TypedSettings {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        wanted
            .clone()
            .into_iter()
            .filter(|(name, value)| self.current.get(name) != Some(&text(value)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(name: &str, words: [&str; 2]) -> Value {
        json!({"name": name, "value": words[0], "attribute_type": "Enumeration", "allowable_values": words})
    }

    #[test]
    fn boolean_is_the_same_however_it_reads_back() {
        for value in ["1", "True", "true"] {
            let reading = BiosReading::parse(vec![
                json!({"name": "Quiet", "value": value, "attribute_type": "Boolean"}),
            ]);
            assert!(reading.differences(&[("Quiet".into(), true.into())].into()).is_empty());
        }
    }

    #[test]
    fn schema_is_named_by_limits_and_not_by_values_and_holds_no_password() {
        let name = |item: Value| BiosReading::parse(vec![item]).schema_name();
        let mut other_value = choice("A", ["x", "y"]);
        other_value["value"] = "y".into();
        assert_eq!(name(choice("A", ["x", "y"])), name(other_value));
        assert_ne!(name(choice("A", ["x", "y"])), name(choice("A", ["x", "z"])));
        let secrets = vec![
            json!({"name": "SysPassword", "value": "x"}),
            json!({"name": "Pin", "value": "x", "attribute_type": "Password"}),
        ];
        assert_eq!(BiosReading::parse(secrets), BiosReading::default());
    }
}
