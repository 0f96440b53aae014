//! The schema of a type, in the structural form that Kubernetes requires.
//!
//! A schema carries only the shape. A limit in it would make the API server answer before the
//! webhook does, with a poorer message and one fault at a time.

use kube_core::schema::{OptionalEnum, StructuralSchemaRewriter};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::base::json::Map;

/// The structural schema of a type.
pub fn of<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::openapi3()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(StructuralSchemaRewriter)
        .with_transform(OptionalEnum)
        .into_generator();
    shape_only(generator.into_root_schema_for::<T>().as_value())
}

/// Removes `nullable`, so that the API server drops a null, and defaults, so that the stored
/// object equals its manifest.
fn shape_only(schema: &Value) -> Value {
    let mut kept = Map::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        let (key, value) = match (key.as_str(), value) {
            ("nullable" | "default" | "title" | "$schema", _) => continue,
            ("enum", Value::Array(words)) => {
                ("enum", words.iter().filter(|word| !word.is_null()).cloned().collect())
            }
            ("description", Value::String(text)) => ("description", text.replace('\n', " ").into()),
            ("properties", Value::Object(fields)) => {
                ("properties", fields.iter().map(|(name, it)| (name, shape_only(it))).collect())
            }
            ("additionalProperties", Value::Bool(true)) => {
                ("x-kubernetes-preserve-unknown-fields", true.into())
            }
            (key @ ("items" | "additionalProperties"), inner) => (key, shape_only(inner)),
            (key, value) => (key, value.clone()),
        };
        kept.insert(key.to_owned(), value);
    }
    // A value of any type, which schemars describes as `true`, or in a list as `{}`.
    if kept.is_empty() {
        kept.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // schemars describes an enum whose variants have doc comments with `oneOf`.
    #[test]
    fn documented_enum_keeps_its_words() {
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        enum Policy {
            /// The first.
            Keep,
            /// The second.
            Delete,
        }
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        struct Spec {
            policy: Option<Policy>,
        }
        let policy = json!({"type": "string", "enum": ["Keep", "Delete"]});
        assert_eq!(of::<Spec>()["properties"]["policy"], policy);
    }
}
