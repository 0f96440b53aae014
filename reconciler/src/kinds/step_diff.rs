//! How two lists of steps differ, argument by argument, with every secret masked. Pure.

use std::collections::{HashMap, HashSet};

use openstack_sync_common::base::SecretKeyRef;
use openstack_sync_common::base::secrets::MASK;
use serde::Serialize;
use serde_json::{Value, json};

use super::secret_args;
use super::steps::{self, Comparison, Step};
use crate::resources::{Diff, Plan, StepChange};

/// The keys that tell the items of a list apart, as in a list of BIOS settings or of firmware files.
const ITEM_NAMES: [&str; 3] = ["name", "Name", "component"];

/// Steps, and the places of their arguments that come from Secrets.
pub type Steps<'a, R> = (&'a [Step<R>], Option<&'a str>);

/// Records how the steps differ, whatever their sequence. Returns whether they do.
pub fn record<R: PartialEq + Serialize, C>(
    (stored, stored_places): Steps<R>,
    (wanted, wanted_places): Steps<R>,
    plan: &mut Plan<C>,
) -> bool {
    let before = plan.diffs.len();
    let kept =
        wanted.iter().map(|new| (new, new.find_in(stored).map(|it| &stored[it.0]), Some(new)));
    let removed = stored.iter().filter(|old| old.find_in(wanted).is_none());
    for (step, old, new) in kept.chain(removed.map(|old| (old, Some(old), None))) {
        let field = format!("steps[{}]", step.title());
        let change = match (old, new) {
            (None, _) => Some(StepChange::Added),
            (_, None) => Some(StepChange::Removed),
            (Some(old), Some(new)) => (old.rank != new.rank).then_some(StepChange::Moved),
        };
        let [from, to] = [old, new].map(|it| json!(it.map(|it| &it.rank)));
        plan.diffs.extend(change.map(|_| Diff { step: change, ..Diff::new(&field, from, to) }));

        let field = format!("{field}.args");
        let [from, to] = [old, new].map(|it| it.map_or(json!({}), |it| json!(it.args)));
        match steps::compare(&to, &from) {
            Comparison::Same => {}
            Comparison::Masked => plan.masked.push(field),
            Comparison::Different => {
                let shown_from =
                    old.map_or(json!({}), |it| secret_args::masked_stored(it, stored_places));
                let shown_to = new.map_or(json!({}), |it| secret_args::masked(it, wanted_places));
                let sides = [(&from, &shown_from), (&to, &shown_to)];
                let [from, to] = sides.map(|(real, shown)| Some(Argument { real, shown }));
                record_argument(field, from, to, &mut plan.diffs);
            }
        }
    }
    plan.diffs.len() > before
}

/// An argument, or a part of one. `shown` has the same shape as `real`.
#[derive(Clone, Copy)]
struct Argument<'a> {
    real: &'a Value,
    shown: &'a Value,
}

impl Argument<'_> {
    fn at(self, index: impl serde_json::value::Index) -> Self {
        Self { real: &self.real[&index], shown: &self.shown[&index] }
    }

    /// Its parts, each with what it adds to the field's name. `None` if it is shown whole.
    fn parts(self) -> Option<Vec<(String, Self)>> {
        match self.shown {
            _ if SecretKeyRef::read(self.shown).is_some() => None,
            Value::Object(map) => {
                Some(map.keys().map(|key| (format!(".{key}"), self.at(key))).collect())
            }
            Value::Array(items) if items.iter().all(Value::is_object) => {
                let by_place =
                    || (0..items.len()).map(|n| (format!("[{n}]"), self.at(n))).collect();
                let by_name = ITEM_NAMES.iter().find_map(|key| self.items_by(key, items));
                Some(by_name.unwrap_or_else(by_place))
            }
            _ => None,
        }
    }

    /// `None` unless each item has another text under `key`. A name with a value stands for that value.
    fn items_by(self, key: &str, items: &[Value]) -> Option<Vec<(String, Self)>> {
        let mut seen = HashSet::new();
        let part = |(n, item): (usize, &Value)| {
            let name = format!("[{}]", item[key].as_str()?);
            let is_pair = item.as_object()?.len() == 2 && item.get("value").is_some();
            let part = if is_pair { self.at(n).at("value") } else { self.at(n) };
            seen.insert(name.clone()).then_some((name, part))
        };
        items.iter().enumerate().map(part).collect()
    }

    fn is_secret(self) -> bool {
        let text = self.shown.to_string();
        text.contains(MASK) || text.contains("secretKeyRef")
    }
}

/// Records at least one difference, unless the two are the same as far as Ironic shows.
fn record_argument(
    field: String,
    from: Option<Argument>,
    to: Option<Argument>,
    out: &mut Vec<Diff>,
) {
    let both = from.zip(to);
    if both.is_some_and(|(from, to)| steps::compare(to.real, from.real) != Comparison::Different) {
        return;
    }
    let [old, new] = [from, to].map(|side| side.map_or(Some(Vec::new()), Argument::parts));
    let Some((old, new)) = old.zip(new).filter(|(old, new)| old.len() + new.len() > 0) else {
        // A null that is added or removed would look like no change.
        let show = |it: Argument| if it.shown.is_null() { "null".into() } else { it.shown.clone() };
        let is_replaced_by_secret =
            both.is_some_and(|(from, to)| to.is_secret() && !from.is_secret());
        let from = if is_replaced_by_secret { MASK.into() } else { from.map(show).into() };
        return out.push(Diff::new(field, from, to.map(show).into()));
    };
    let [in_old, in_new]: [HashMap<_, _>; 2] = [&old, &new].map(|it| it.iter().cloned().collect());
    let before = out.len();
    for (name, _) in new.iter().chain(old.iter().filter(|(name, _)| !in_new.contains_key(name))) {
        let [from, to] = [&in_old, &in_new].map(|it| it.get(name).copied());
        record_argument(format!("{field}{name}"), from, to, out);
    }
    let [from, to] = [(&old, &in_new), (&new, &in_old)].map(|(these, others)| {
        let in_both = these.iter().filter(|(name, _)| others.contains_key(name));
        json!(Vec::from_iter(in_both.map(|(name, _)| name.trim_matches(['[', ']']))))
    });
    if from != to || out.len() == before {
        out.push(Diff::new(format!("{field} (order)"), from, to));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE_IS_SECRET: &str = r#"{"bios.s/settings/Code/value": ["bios", "pin"]}"#;

    /// The lines of a plan for steps of the interface `bios`, each given as its name, order and arguments.
    fn lines(old: &[(&str, i64, Value)], places: &str, new: &[(&str, i64, Value)]) -> Vec<String> {
        let step = |(name, order, args): &(&str, i64, Value)| Step {
            interface: "bios".into(),
            step: (*name).into(),
            args: args.as_object().unwrap().clone(),
            rank: json!({"order": order}),
        };
        let [old, new] = [old, new].map(|it| Vec::from_iter(it.iter().map(step)));
        let mut plan = Plan::<()>::default();
        record((&old, Some(places)), (&new, None), &mut plan);
        plan.diffs.iter().map(|it| it.to_string().replace("steps[bios.s].args", "")).collect()
    }

    fn settings(pairs: &[(&str, Value)]) -> Value {
        json!({"settings": Vec::from_iter(pairs.iter().map(|it| json!({"name": it.0, "value": it.1})))})
    }

    #[test]
    fn argument_shows_its_values_unless_it_is_a_secret() {
        let pin = SecretKeyRef::new("bios", "pin").to_value();
        let (on, off) = (json!("Enabled"), json!("Disabled"));
        let file = |url| json!({"settings": [{"component": "bmc", "url": url}]});
        for (old, places, new, expected) in [
            (
                settings(&[("A", on.clone()), ("LogicalProc", on.clone()), ("Old", json!(1))]),
                "",
                settings(&[("New", json!(2)), ("A", on.clone()), ("LogicalProc", off.clone())]),
                &[
                    ".settings[New]: 2",
                    r#".settings[LogicalProc]: "Enabled" -> "Disabled""#,
                    ".settings[Old]: 1",
                ][..],
            ),
            (
                settings(&[("A", on.clone()), ("B", on.clone())]),
                "",
                settings(&[("B", on.clone()), ("A", on.clone())]),
                &[r#".settings (order): ["A","B"] -> ["B","A"]"#],
            ),
            (
                settings(&[("AdminPassword", json!("hunter2"))]),
                "",
                settings(&[("AdminPassword", json!("hunter3"))]),
                &[r#".settings[AdminPassword]: "******" -> "******""#],
            ),
            (
                settings(&[("A", on.clone()), ("Code", json!("hunter2"))]),
                CODE_IS_SECRET,
                settings(&[("A", on.clone())]),
                &[r#".settings[Code]: "******""#],
            ),
            (json!({"luks_key": "hunter2"}), "", json!({}), &[r#".luks_key: "******""#]),
            // Ironic has no record that this one came from a Secret.
            (
                settings(&[("A", on.clone()), ("Code", json!("hunter2"))]),
                "",
                settings(&[("A", off), ("Code", pin)]),
                &[r#".settings[A]: "Enabled" -> "Disabled""#],
            ),
            (
                file("http://me:hunter2@a/1"),
                "",
                file("http://me:hunter2@a/2"),
                &[r#".settings[bmc].url: "http://******@a/1" -> "http://******@a/2""#],
            ),
            (
                json!({"a": [1], "password": MASK}),
                "",
                json!({"a": [2], "password": "x"}),
                &[".a: [1] -> [2]"],
            ),
            (json!({"a": {}}), "", json!({"a": [], "b": null}), &[".a: {} -> []", r#".b: "null""#]),
        ] {
            assert_eq!(lines(&[("s", 1, old)], places, &[("s", 1, new)]), expected);
        }
    }

    #[test]
    fn steps_are_added_moved_and_removed() {
        let old = [("moved", 1, json!({})), ("gone", 2, json!({"a": 1}))];
        let new = [("set_password", 1, json!({"tries": 3})), ("moved", 2, json!({}))];
        assert_eq!(
            lines(&old, "", &new),
            [
                r#"steps[bios.set_password] is added: {"order":1}"#,
                "steps[bios.set_password].args.tries: 3",
                r#"steps[bios.moved] is moved: {"order":1} -> {"order":2}"#,
                r#"steps[bios.gone] is removed: {"order":2}"#,
                "steps[bios.gone].args.a: 1",
            ]
        );
    }
}
