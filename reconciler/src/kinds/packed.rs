//! A value that is kept as JSON text. Each parsed JSON object takes over 600 bytes, however
//! little it holds, and an inventory keeps thousands.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// It holds the text as it came, since text written anew need not parse as the first did.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Packed<T>(Box<RawValue>, PhantomData<T>);

impl<T: DeserializeOwned> Packed<T> {
    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn get(&self) -> T {
        serde_json::from_str(self.0.get()).expect("this text was parsed when it came")
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        serde_json::from_str::<T>(text.get()).map_err(D::Error::custom)?;
        Ok(Self(text, PhantomData))
    }
}

#[cfg(test)]
impl<T: Serialize> Packed<T> {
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
        assert!(serde_json::from_str::<Packed<Vec<u8>>>(r#"[1, "two"]"#).is_err());
    }

    /// serde_json gives this key a meaning when it is an object's first, as it is once sorted.
    #[test]
    fn whatever_was_read_can_be_read_again() {
        let text = r#"{"a": 1, "$serde_json::private::RawValue": 2}"#;
        let packed: Packed<Value> = serde_json::from_str(text).unwrap();
        assert_eq!(packed.get()["a"], 1);
    }
}
