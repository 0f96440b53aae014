//! Comparing steps with what Ironic shows of them, which hides their secrets.

use openstack_sync_common::base::SecretKeyRef;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::secrets::MASK;
use openstack_sync_common::rules::steps::Action;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resources::{Export, SecretValues};

/// A step as Ironic takes and shows it. `R` is its rank: `order` or `priority`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step<R> {
    pub interface: String,
    pub step: String,
    /// Always sent: a patch without it is a 500.
    #[serde(default)]
    pub args: Map,
    #[serde(flatten)]
    pub rank: R,
}

/// How a stored step compares with a wanted one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    Same,
    /// The same, as far as Ironic shows.
    Masked,
    Different,
}

impl<R: PartialEq + Serialize> Step<R> {
    pub fn new(action: &Action, rank: R, secrets: &SecretValues) -> Self {
        let mut args = action.args.clone().unwrap_or_default();
        args.values_mut().for_each(|value| secrets.fill_in(value));
        Self { interface: action.interface.to_string(), step: action.step.clone(), args, rank }
    }

    /// What makes it unique in its list, and what Ironic sorts added steps by.
    pub fn name(&self) -> (&str, &str) {
        (&self.interface, &self.step)
    }

    /// In the form that a spec has.
    pub fn export(&self) -> Map {
        Export::new(serde_json::json!(self)).0
    }

    pub fn title(&self) -> String {
        format!("{}.{}", self.interface, self.step)
    }

    /// The place in `stored` of the step with this name, and how it compares.
    pub fn find_in(&self, stored: &[Self]) -> Option<(usize, Comparison)> {
        let place = stored.iter().position(|other| other.name() == self.name())?;
        let shown = &stored[place];
        Some((
            place,
            if shown.rank == self.rank {
                compare_maps(&self.args, &shown.args)
            } else {
                Comparison::Different
            },
        ))
    }
}

fn compare_maps(wanted: &Map, shown: &Map) -> Comparison {
    let entries = wanted
        .iter()
        .map(|(key, value)| shown.get(key).map_or(Comparison::Different, |s| compare(value, s)));
    worst(wanted.len() == shown.len(), entries)
}

pub fn compare(wanted: &Value, shown: &Value) -> Comparison {
    match (wanted, shown) {
        // Its Secret was not read.
        (_, Value::String(_)) if SecretKeyRef::read(wanted).is_some() => Comparison::Masked,
        (Value::Object(wanted), Value::Object(shown)) => compare_maps(wanted, shown),
        (Value::Array(wanted), Value::Array(shown)) => {
            worst(wanted.len() == shown.len(), wanted.iter().zip(shown).map(|(w, s)| compare(w, s)))
        }
        // Ironic masks any value but an object. In a string it may also drop what follows a
        // secret, so only the text before the first mask can be compared.
        (Value::Object(_), _) => Comparison::Different,
        (_, Value::String(shown)) if let Some((start, _)) = shown.split_once(MASK) => {
            let agrees = wanted.as_str().map_or(shown == MASK, |text| text.starts_with(start));
            if agrees { Comparison::Masked } else { Comparison::Different }
        }
        _ if wanted == shown => Comparison::Same,
        _ => Comparison::Different,
    }
}

fn worst(same_length: bool, parts: impl Iterator<Item = Comparison>) -> Comparison {
    if same_length { parts.max().unwrap_or(Comparison::Same) } else { Comparison::Different }
}

/// The steps that a spec gives without the arguments that they have in Ironic. These may be
/// secret, so they are not shown.
pub fn unset_args<'a, R>(
    actions: impl Iterator<Item = &'a Action>,
    stored: &[Step<R>],
) -> Vec<String> {
    let has_args = |action: &Action| {
        let interface: &str = action.interface.into();
        stored
            .iter()
            .any(|it| it.interface == interface && it.step == action.step && !it.args.is_empty())
    };
    let unset = actions.enumerate().filter(|(_, action)| action.args.is_none() && has_args(action));
    unset.map(|(index, _)| format!("steps[{index}].args, as Ironic shows them")).collect()
}

/// `updated_at`, which is null at first, if some of the steps' arguments are masked.
pub fn updated_at<'a>(steps: &str, updated_at: &'a Option<Box<str>>) -> Option<&'a str> {
    steps.contains(MASK).then(|| updated_at.as_deref().unwrap_or("never"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Comparison::*;
    use super::*;

    #[test]
    fn mask_hides_a_value_and_nothing_around_it() {
        for (wanted, shown, likeness) in [
            (json!({"password": ["a"], "n": 1}), json!({"password": MASK, "n": 1}), Masked),
            (json!({"password": "a", "n": 1}), json!({"password": MASK, "n": 2}), Different),
            (json!({"password": {"a": 1}}), json!({"password": MASK}), Different),
            (json!(["http://a/?token=abc&x=1"]), json!(["http://a/?token=******"]), Masked),
            (json!(["http://b/?token=abc"]), json!(["http://a/?token=******"]), Different),
            (json!({}), json!({"password": MASK}), Different),
            (json!({"a": [1, null]}), json!({"a": [1, null]}), Same),
        ] {
            assert_eq!(compare(&wanted, &shown), likeness, "{wanted} and {shown}");
        }
    }
}
