//! Arguments of steps that come from Secrets, for `plan` and `import`: Ironic has only their values,
//! and masks only some.

use std::collections::BTreeMap;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::secrets::{self, MASK};
use openstack_sync_common::base::{Path, SecretKeyRef, digest};
use openstack_sync_common::kinds::firmware;
use openstack_sync_common::rules::steps::Action;
use serde_json::Value;

use super::steps::Step;
use crate::resources::extra::SECRETS_KEY;

/// The Secret that `import` names for a password that did not come from one.
const NEW_SECRET: &str = "step-arguments";
/// Kubernetes' limit.
const MAX_KEY: usize = 253;

/// The name and key of a Secret for each place, such as `bios.apply_configuration/settings/Pin/value`.
/// An item of a list goes by its `name` if only it has that one, so that its place survives an edit of the list.
type Places = BTreeMap<String, (String, String)>;

/// What to store under [`SECRETS_KEY`]. `None` if no argument comes from a Secret.
pub fn places<'a>(actions: impl Iterator<Item = &'a Action>) -> Option<String> {
    let mut places = Places::new();
    for action in actions.filter(|it| it.secret_keys().next().is_some()) {
        let mut args = action.args.clone().unwrap_or_default();
        visit_all(
            &format!("{}.{}", action.interface, action.step),
            &mut args,
            &mut |place, value| {
                places.extend(
                    SecretKeyRef::read(value).map(|it| (place.to_owned(), (it.name, it.key))),
                );
            },
        );
    }
    serde_json::to_string(&places).ok().filter(|_| !places.is_empty())
}

/// What a resource's `extra` has under [`SECRETS_KEY`].
pub fn stored_places(extra: &Map) -> Option<&str> {
    extra.get(SECRETS_KEY)?.as_str()
}

fn parse(places: Option<&str>) -> Places {
    serde_json::from_str(places.unwrap_or_default()).unwrap_or_default()
}

/// A step's arguments as they may be shown: with a mask for what looks like a secret, and for what is in
/// one of `places`. A reference whose Secret was not read stays.
pub fn masked<R>(step: &Step<R>, places: Option<&str>) -> Value {
    let (mut args, places) = (Value::from(step.args.clone()), parse(places));
    secrets::redact(&Path::default(), &mut args);
    visit(&format!("{}.{}", step.interface, step.step), &mut args, &mut |place, value| {
        if places.contains_key(place) && !value.is_object() {
            *value = MASK.into();
        }
    });
    args
}

/// The same for a step in Ironic. Its values may never have been in Git, so more names count as secret.
pub fn masked_stored<R>(step: &Step<R>, places: Option<&str>) -> Value {
    let mut args = masked(step, places);
    visit("", &mut args, &mut |place, value| {
        let name = place.trim_end_matches("/value").rsplit('/').next().unwrap_or_default();
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if !value.is_null() && !value.is_object() && firmware::is_secret(name, &text) {
            *value = MASK.into();
        }
    });
    args
}

/// The steps of the resource `name`, with a reference in the place of each secret.
pub fn with_references<R>(name: &str, mut steps: Vec<Step<R>>, extra: &Map) -> Vec<Step<R>> {
    let known = parse(stored_places(extra));
    for step in &mut steps {
        let mut args = Value::from(std::mem::take(&mut step.args));
        secrets::redact(&Path::default(), &mut args);
        step.args = args.as_object().cloned().unwrap_or_default();
        visit_all(
            &format!("{}.{}", step.interface, step.step),
            &mut step.args,
            &mut |place, value| {
                if let Some((secret, key)) = known.get(place) {
                    *value = SecretKeyRef::new(secret, key).to_value();
                } else if value.as_str().is_some_and(|text| text.contains(MASK)) {
                    *value = SecretKeyRef::new(NEW_SECRET, &key_for(name, place)).to_value();
                }
            },
        );
    }
    steps
}

/// Different for each place of each resource.
fn key_for(name: &str, place: &str) -> String {
    let key = format!("{name}.{}", place.replace('/', "."));
    let is_valid = key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if is_valid && key.len() <= MAX_KEY && !key.starts_with("..") { key } else { digest(&key) }
}

fn visit_all(place: &str, map: &mut Map, call: &mut impl FnMut(&str, &mut Value)) {
    map.iter_mut().for_each(|(key, value)| visit(&format!("{place}/{key}"), value, call));
}

/// Calls `call` for each reference, and each value that is neither a list nor an object.
fn visit(place: &str, value: &mut Value, call: &mut impl FnMut(&str, &mut Value)) {
    match value {
        _ if SecretKeyRef::read(value).is_some() => call(place, value),
        Value::Array(items) => {
            let names =
                Vec::from_iter(items.iter().map(|it| it["name"].as_str().map(str::to_owned)));
            let is_unique =
                |name: &&String| names.iter().flatten().filter(|it| it == name).count() == 1;
            for (n, item) in items.iter_mut().enumerate() {
                let key = names[n].as_ref().filter(is_unique).cloned().unwrap_or(n.to_string());
                visit(&format!("{place}/{key}"), item, call);
            }
        }
        Value::Object(map) => visit_all(place, map, call),
        _ => call(place, value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_secret_becomes_a_reference_whether_or_not_ironic_masks_it() {
        let pin = SecretKeyRef::new("bios", "pin").to_value();
        let action = json!({"interface": "bios", "step": "s", "args": {"list": [1, pin]}});
        let action: Action = serde_json::from_value(action).unwrap();
        let extra = Map::from_iter([(SECRETS_KEY.into(), places([action].iter()).into())]);
        let args = json!({"list": [1, "1234"], "password": MASK, "url": "http://a:b@c/", "n": "x"});
        let step = Step {
            interface: "bios".into(),
            step: "s".into(),
            args: args.as_object().unwrap().clone(),
            rank: (),
        };
        let new = |key| SecretKeyRef::new(NEW_SECRET, key).to_value();
        assert_eq!(
            json!(with_references("r", vec![step], &extra)[0].args),
            json!({"list": [1, pin], "password": new("r.bios.s.password"), "url": new("r.bios.s.url"), "n": "x"})
        );
    }
}
