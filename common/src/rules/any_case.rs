//! An enum that is read in any letter case and remembers how it was spelt, so that
//! `normalise` has something to correct.

use std::borrow::Cow;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use strum::VariantNames;

use crate::base::{Findings, Path, quote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnyCase<T> {
    value: T,
    spelling: String,
}

impl<T: Copy + AsRef<str>> AnyCase<T> {
    pub fn get(&self) -> T {
        self.value
    }

    pub(crate) fn normalise(&mut self, path: Path, findings: &mut Findings) {
        findings.normalise_field(path, &mut self.spelling, self.value.as_ref().to_owned());
    }
}

impl<T: AsRef<str>> From<T> for AnyCase<T> {
    fn from(value: T) -> Self {
        Self { spelling: value.as_ref().to_owned(), value }
    }
}

impl<T> Serialize for AnyCase<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.spelling)
    }
}

impl<'de, T: FromStr + VariantNames> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spelling = String::deserialize(deserializer)?;
        match spelling.to_ascii_lowercase().parse() {
            Ok(value) => Ok(Self { value, spelling }),
            Err(_) => Err(de::Error::custom(format_args!(
                "{} is not supported; use one of {}",
                quote(&spelling),
                T::VARIANTS.join(", ")
            ))),
        }
    }
}

impl<T: VariantNames> JsonSchema for AnyCase<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "enum": T::VARIANTS})
    }
}
