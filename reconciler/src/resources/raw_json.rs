//! A value that is kept as JSON text. Each parsed JSON object takes over 600 bytes, however
//! little it holds, and the cache holds thousands.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// It keeps the original text, which is known to parse. Text that was serialised again might not.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct RawJson<T>(Box<RawValue>, PhantomData<T>);

impl<T: DeserializeOwned> RawJson<T> {
    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn get(&self) -> T {
        serde_json::from_str(self.0.get()).expect("this text was parsed when it came")
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for RawJson<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        serde_json::from_str::<T>(text.get()).map_err(D::Error::custom)?;
        Ok(Self(text, PhantomData))
    }
}

#[cfg(test)]
impl<T: Serialize> RawJson<T> {
    pub fn new(value: &T) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap(), PhantomData)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn text_of_another_shape_is_refused_when_it_comes() {
        assert!(serde_json::from_str::<RawJson<Vec<u8>>>(r#"[1, "two"]"#).is_err());
    }

    /// serde_json gives this key a meaning when it is an object's first, as it is once sorted.
    #[test]
    fn whatever_was_read_can_be_read_again() {
        let text = r#"{"a": 1, "$serde_json::private::RawValue": 2}"#;
        let raw: RawJson<Value> = serde_json::from_str(text).unwrap();
        assert_eq!(raw.get()["a"], 1);
    }
}
