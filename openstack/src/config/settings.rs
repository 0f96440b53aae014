//! Reading the values of one entry.

use openstack_sync_common::base::http_url;
use openstack_sync_common::base::json::Map;
use serde_json::Value;
use url::Url;

/// An entry as one flat map.
pub(super) struct Settings(Map);

impl Settings {
    pub fn new(keys: Map) -> Self {
        Self(keys)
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

    /// As [`Self::text`], for a key that may also be a list of texts.
    pub fn list(&self, key: &str) -> Result<Vec<String>, String> {
        let Some(Value::Array(items)) = self.0.get(key) else {
            return Ok(Vec::from_iter(self.text(&[key])?));
        };
        let texts: Option<_> = items.iter().map(|it| it.as_str().map(str::to_owned)).collect();
        texts.ok_or_else(|| format!("{key} must be text, or a list of texts"))
    }

    /// Whether the key is there, be it empty.
    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.text(&[key]) != Ok(None)
    }

    pub fn require(&self, key: &str) -> Result<String, String> {
        self.text(&[key])?.ok_or_else(|| format!("{key} is missing; add it under auth"))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        let hint = if key == "verify" { "; a CA belongs in cacert" } else { "" };
        match self.text(&[key])?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
            Some("false" | "no" | "off" | "0") => Ok(Some(false)),
            Some(_) => Err(format!("{key} must be true or false{hint}")),
        }
    }

    pub fn url(&self, key: &str) -> Result<Option<Url>, String> {
        let parse = |text: String| {
            http_url(&text)
                .ok_or_else(|| format!("{key} must be an http or https URL, without a user"))
        };
        self.with_region(key)?.map(parse).transpose()
    }

    /// A URL or a path, with `{region_name}` filled in. openstacksdk knows more such placeholders.
    pub fn with_region(&self, key: &str) -> Result<Option<String>, String> {
        let Some(mut text) = self.text(&[key])? else { return Ok(None) };
        if let Some(region) = self.text(&["region_name"])? {
            text = text.replace("{region_name}", &region);
        }
        match ["{", "%(", "$("].iter().any(|start| text.contains(start)) {
            true => Err(format!(
                "{key} has a placeholder; only {{region_name}} is filled in, and only if there is a region"
            )),
            false => Ok(Some(text)),
        }
    }
}
