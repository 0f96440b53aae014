//! A resource as the fields of a spec, for `import`.

use openstack_sync_common::base::json::Map;
use serde_json::{Value, json};

/// The fields of a spec, without those that have their default values.
pub struct Export(pub Map);

impl Export {
    /// Null, empty text and empty lists and objects are left out.
    pub fn new(fields: Value) -> Self {
        let Value::Object(mut fields) = fields else { return Self(Map::new()) };
        fields.retain(|_, value| ![json!(null), json!(""), json!([]), json!({})].contains(value));
        Self(fields)
    }
}
