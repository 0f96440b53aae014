//! Putting an entry together: its profile, its own keys, its region's, and the environment's.

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{quote, suggestion};
use serde_json::Value;

use super::environment::Environment;
use super::login::AUTH_KEYS;
use super::settings::Settings;

/// Keys that would change where a request goes or who sends it, and that are not supported. Some
/// mean nothing to openstacksdk either, though they seem to.
const REFUSED: [(&str, &str); 7] = [
    ("trust_id", "use an application credential"),
    ("passcode", "use an application credential"),
    ("service_provider", "use a credential of the other cloud itself"),
    ("region", "write region_name"),
    ("endpoint_override", "write baremetal_endpoint_override or network_endpoint_override"),
    ("service_name", "write baremetal_service_name or network_service_name"),
    ("service_type", "write baremetal_service_type or network_service_type"),
];

/// These belong beside `auth`, but their meaning under it is plain too. Gophercloud adds `allow_reauth`.
const ALSO_UNDER_AUTH: [&str; 9] = [
    "auth_type",
    "region_name",
    "interface",
    "verify",
    "insecure",
    "cacert",
    "cert",
    "key",
    "allow_reauth",
];

/// The keys of an entry, and those under its `auth`.
#[derive(Default)]
struct Keys {
    top: Map,
    auth: Map,
}

pub(super) fn settings(
    entry: &Value,
    profiles: &Value,
    environment: &Environment,
) -> Result<Settings, String> {
    let (profile, own) = (profile(entry, profiles)?, Keys::of(&[entry]));
    let regions = match regions(&own, environment)? {
        none if none.is_empty() => regions(&Keys::of(&[profile]), environment)?,
        regions => regions,
    };
    let (region, values) = choose_region(regions, environment.region())?;
    let mut keys = Keys::of(&[profile, entry, &values]).flatten()?;
    keys.insert("region_name".into(), region.into());
    // `tenant` is the old word for `project`, and comes first so that the new one wins.
    let (old, new): (Vec<_>, Vec<_>) =
        environment.overrides().partition(|(key, _)| key.starts_with("tenant_"));
    keys.extend(
        old.into_iter()
            .chain(new)
            .map(|(key, value)| (key.replace("tenant_", "project_"), value.into())),
    );
    // The `openstack` command has this default, and openstacksdk has none.
    if environment.is_command_line() {
        keys.entry("default_domain").or_insert("default".into());
    }
    let settings = Settings::new(keys);
    match REFUSED.iter().find(|(key, _)| settings.is_set(key)) {
        Some((key, remedy)) => Err(format!("{key} is not supported; {remedy}")),
        None => Ok(settings),
    }
}

/// Null for an entry that names none.
fn profile<'a>(entry: &Value, profiles: &'a Value) -> Result<&'a Value, String> {
    let named = |key| Some((key, entry[key].as_str().filter(|name| !name.is_empty())?));
    let Some((key, name)) = named("profile").or_else(|| named("cloud")) else {
        return Ok(&Value::Null);
    };
    profiles.get(name).ok_or_else(|| {
        format!(
            "{key} {} is not in clouds-public.yaml; add it there, or copy its keys into the entry",
            quote(name)
        )
    })
}

/// Each region's name and its own values. The first is the default.
fn regions(keys: &Keys, environment: &Environment) -> Result<Vec<(String, Value)>, String> {
    let read = |region: &Value| match region.get("name").unwrap_or(region) {
        _ if region
            .as_object()
            .is_some_and(|it| it.keys().any(|key| key != "name" && key != "values")) =>
        {
            Err("an item of regions may have only name and values; move the rest under values")
        }
        Value::String(name) => Ok((name.clone(), region["values"].clone())),
        Value::Number(name) => Ok((name.to_string(), region["values"].clone())),
        _ => Err("a region's name must be text; put it in quotes"),
    };
    let list = |value: Option<&Value>| match value {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(regions)) => regions.iter().map(read).collect(),
        Some(Value::String(names)) => {
            names.split_terminator(',').map(|name| read(&name.into())).collect()
        }
        Some(region) => Ok(vec![read(region)?]),
    };
    let listed = list(keys.top.get("regions"))?;
    let named = list(keys.top.get("region_name").or(keys.auth.get("region_name")))?;
    match (listed.first(), named.first()) {
        (None, _) => Ok(named),
        (Some((first, _)), Some((name, _))) if first != name && environment.region().is_none() => {
            Err(format!(
                "region_name is {}, and openstacksdk takes the first of regions, which is {}; put the one \
             that you mean first, or remove regions",
                quote(name),
                quote(first)
            ))
        }
        _ => Ok(listed),
    }
}

fn choose_region(
    regions: Vec<(String, Value)>,
    wanted: Option<&str>,
) -> Result<(Option<String>, Value), String> {
    if regions.is_empty() {
        return Ok((wanted.map(str::to_owned), Value::Null));
    }
    let names: Vec<_> = regions.iter().map(|(name, _)| quote(name)).collect();
    let found = regions.into_iter().find(|(name, _)| wanted.is_none_or(|it| it == name));
    found.map(|(name, values)| (Some(name), values)).ok_or_else(|| {
        format!(
            "OS_REGION_NAME is {}, and the entry has only {}; unset it, or add the region to regions",
            quote(wanted.unwrap_or_default()),
            names.join(", ")
        )
    })
}

impl Keys {
    /// A later layer overrides an earlier one.
    fn of(layers: &[&Value]) -> Self {
        let pairs = |map: &Value| -> Vec<_> {
            let all = map.as_object().into_iter().flatten();
            all.map(|(key, value)| (key.replace('-', "_"), value.clone())).collect()
        };
        let mut keys = Self::default();
        for layer in layers {
            keys.top.extend(pairs(layer));
            keys.auth.extend(pairs(&layer["auth"]));
        }
        keys
    }

    /// A misspelt key under `auth` could change the scope, so it is refused, as openstacksdk does. Of
    /// a key in both places, openstacksdk takes one value and the `openstack` command the other.
    fn flatten(mut self) -> Result<Map, String> {
        let known = || AUTH_KEYS.into_iter().chain(ALSO_UNDER_AUTH).chain(REFUSED.map(|it| it.0));
        // The keys of a type that is not supported are not known, and the type is the better hint.
        let is_supported = super::login::is_supported(&self.top);
        for (key, value) in self.auth.into_iter().filter(|(_, value)| !value.is_null()) {
            if is_supported && !known().any(|it| it == key) {
                let hint = suggestion(&key, known());
                let hint =
                    if hint.is_empty() { "; remove it, or move it out of auth" } else { &hint };
                return Err(format!("auth has the unknown key {}{hint}", quote(&key)));
            }
            if self.top.get(&key).is_some_and(|other| *other != value && !other.is_null()) {
                return Err(format!(
                    "{} has one value under auth, and another beside it; remove one",
                    quote(&key)
                ));
            }
            self.top.insert(key, value);
        }
        Ok(self.top)
    }
}
