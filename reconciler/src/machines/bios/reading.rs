//! A node's BIOS settings, as Ironic has cached them.

use std::collections::BTreeMap;
use std::sync::Arc;

use openstack_sync_common::base::SharedMap;
use openstack_sync_common::kinds::firmware::{Attribute, AttributeType, as_switch, is_secret};
use openstack_sync_openstack::{Call, Error, Listed, Service};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::schema::Schema;
use crate::machines::node::Node;

/// The current values and their limits. It has no secrets, so that none can be stored or shown.
#[derive(Clone, Debug, PartialEq)]
pub struct BiosReading {
    pub current: SharedMap,
    pub schema: Arc<Schema>,
    /// The node's [`Node::bios_version`] from before the values were read.
    pub node_version: String,
}

impl BiosReading {
    pub async fn read(node: &Node, service: &Service) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Listing {
            bios: Vec<Value>,
        }
        let call = Call::new(Method::GET, Node::COLLECTION, Some(node.id()));
        let call = Call { below: &["bios"], query: vec![("detail", "True")], ..call };
        let items = service.send(&call).await?.json::<Listing>()?.bios;
        Ok(Self { node_version: node.bios_version(), ..Self::parse(items) })
    }

    pub(in crate::machines) fn parse(items: Vec<Value>) -> Self {
        let (mut current, mut attributes) = (Vec::new(), BTreeMap::new());
        for item in items {
            let (attribute, value) = (attribute(&item), item["value"].as_str().unwrap_or_default());
            let value = match (attribute.attribute_type, as_switch(value)) {
                (Some(AttributeType::Boolean), Some(is_on)) => is_on.to_string(),
                _ => value.to_owned(),
            };
            // Text that happens to read like a switch is still a secret.
            let is_text = attribute.attribute_type == Some(AttributeType::String);
            let is_shown = |name: &&str| {
                attribute.attribute_type != Some(AttributeType::Password)
                    && !is_secret(name, if is_text { "" } else { &value })
            };
            if let Some(name) = item["name"].as_str().filter(is_shown) {
                current.push((name.to_owned(), value));
                attributes.insert(name.to_owned(), attribute);
            }
        }
        let (current, schema) = (current.into_iter().collect(), Schema::shared(attributes));
        Self { current, schema, node_version: String::new() }
    }
}

/// Each field is read by itself, so that one that we do not understand hides no other.
fn attribute(item: &Value) -> Attribute {
    let choices = Vec::deserialize(&item["allowable_values"]).ok();
    Attribute {
        attribute_type: AttributeType::deserialize(&item["attribute_type"]).ok(),
        allowable_values: choices.filter(|choices| !choices.is_empty()),
        lower_bound: item["lower_bound"].as_i64(),
        upper_bound: item["upper_bound"].as_i64(),
        min_length: item["min_length"].as_i64(),
        max_length: item["max_length"].as_i64(),
        read_only: item["read_only"].as_bool(),
        unique: item["unique"].as_bool(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            assert_eq!(reading.current.get("Quiet"), Some("true"));
        }
    }

    #[test]
    fn schema_is_named_by_limits_and_not_by_values_and_holds_no_password() {
        let name = |item: Value| BiosReading::parse(vec![item]).schema.name.clone();
        let mut other_value = choice("A", ["x", "y"]);
        other_value["value"] = "y".into();
        assert_eq!(name(choice("A", ["x", "y"])), name(other_value));
        assert_ne!(name(choice("A", ["x", "y"])), name(choice("A", ["x", "z"])));
        let secrets = vec![
            json!({"name": "SysPassword", "value": "x"}),
            json!({"name": "Pin", "value": "x", "attribute_type": "Password"}),
            json!({"name": "ChapSecret", "value": "on", "attribute_type": "String"}),
        ];
        assert_eq!(BiosReading::parse(secrets), BiosReading::parse(Vec::new()));
    }
}
