//! The schema of a model's BIOS, which all its hosts share in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Weak};

use openstack_sync_common::base::digest;
use openstack_sync_common::kinds::firmware::{Attribute, SchemaSpec};
use parking_lot::Mutex;
use serde_json::json;

static BY_NAME: LazyLock<Mutex<HashMap<String, Weak<Schema>>>> = LazyLock::new(Mutex::default);

#[derive(Debug)]
pub struct Schema {
    /// That of its `FirmwareSchema`. It is made from the names, types and limits, and never the values.
    pub name: String,
    pub spec: SchemaSpec,
}

impl Schema {
    pub fn shared(attributes: BTreeMap<String, Attribute>) -> Arc<Self> {
        let name = format!("schema-{}", digest(&json!(attributes).to_string()));
        Self::known(&name).unwrap_or_else(|| {
            let spec = SchemaSpec { schema: attributes, ..SchemaSpec::default() };
            let (schema, mut all) = (Arc::new(Self { name, spec }), BY_NAME.lock());
            all.retain(|_, it| it.strong_count() > 0);
            all.insert(schema.name.clone(), Arc::downgrade(&schema));
            schema
        })
    }

    /// The one of this name, if any host has it.
    pub fn known(name: &str) -> Option<Arc<Self>> {
        BY_NAME.lock().get(name)?.upgrade()
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
