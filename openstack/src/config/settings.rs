//! The keys of one entry, in whichever place and spelling they were given.

use openstack_sync_common::base::http_url;
use openstack_sync_common::base::json::Map;
use serde_json::Value;
use url::Url;

/// An entry as one flat map: its own keys, those of its region, and those under `auth`.
pub(super) struct Settings(Map);

impl Settings {
    pub fn of(entry: &Value) -> Result<Self, String> {
        let mut settings = Self(Map::new());
        settings.add(entry);
        let wanted = settings.text(&["region_name"])?;
        let name = |region: &Value| region.get("name").unwrap_or(region).clone();
        let mut regions = entry["regions"].as_array().into_iter().flatten();
        if let Some(region) = regions.find(|r| wanted.as_ref().is_none_or(|w| name(r) == **w)) {
            settings.0.insert("region_name".into(), name(region));
            settings.add(&region["values"]);
        }
        Ok(settings)
    }

    fn add(&mut self, level: &Value) {
        for (key, value) in
            [level, &level["auth"]].into_iter().filter_map(Value::as_object).flatten()
        {
            self.0.insert(key.replace('-', "_"), value.clone());
        }
    }

    /// The first of `keys` that is set.
    pub fn text(&self, keys: &[&str]) -> Result<Option<String>, String> {
        for key in keys {
            return match self.0.get(*key) {
                None | Some(Value::Null) => continue,
                Some(Value::String(text)) if text.is_empty() => continue,
                Some(Value::String(text)) => Ok(Some(text.clone())),
                Some(Value::Bool(flag)) => Ok(Some(flag.to_string())),
                // A parsed fraction has lost its spelling (1.10 is 1.1), so only a time-out may be
                // one.
                Some(Value::Number(n)) if !n.is_f64() || key.ends_with("timeout") => {
                    Ok(Some(n.to_string()))
                }
                Some(_) => Err(format!("{key} must be text; put it in quotes")),
            };
        }
        Ok(None)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn require(&self, key: &str) -> Result<String, String> {
        self.text(&[key])?.ok_or_else(|| format!("{key} is missing; add it under auth"))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        match self.text(&[key])?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
            Some("false" | "no" | "off" | "0") => Ok(Some(false)),
            Some(_) => Err(format!("{key} must be true or false; a CA belongs in cacert")),
        }
    }

    pub fn url(&self, key: &str) -> Result<Option<Url>, String> {
        let parse = |text: String| {
            http_url(&text)
                .ok_or_else(|| format!("{key} must be an http or https URL, without a user"))
        };
        self.text(&[key])?.map(parse).transpose()
    }
}
