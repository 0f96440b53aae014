//! One condition or one action of an inspection rule, and its rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::operators::{ACTIONS, CONDITIONS, Operators, arguments};
use super::{fields, pattern};
use crate::base::json::{self, Map};
use crate::base::secrets::{self, MASK};
use crate::base::{Findings, Path, quote, suggestion};
use crate::model::EXTRA_KEY;
use crate::rules::ironic;
use crate::rules::references::{References, check_value};
use crate::rules::shape::{check_fields, unexpected};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    /// The operator, such as `eq` or `set-attribute`. In a condition, a leading `!` inverts it.
    pub op: String,
    /// Its arguments, by their names. Text may have fields such as `{node.name}` or `{inventory[cpu][count]}`.
    pub args: Map,
    /// Repeats it for each of these, as `{item}`.
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    pub items: Option<Vec<Value>>,
    /// Which results of a condition's loop count. Default: `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multiple: Option<Multiple>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Multiple {
    Any,
    All,
    First,
    Last,
}

impl Operation {
    /// Reads one that Ironic shows, in any of the forms that it takes. It is [`Self::canonical`].
    pub fn from_ironic(shown: &Value) -> Self {
        let op = shown["op"].as_str().unwrap_or_default();
        let mut args = match &shown["args"] {
            Value::Array(values) => {
                let name = op.trim_start_matches('!');
                let fields =
                    arguments(CONDITIONS, name).or(arguments(ACTIONS, name)).unwrap_or_default();
                // Ironic adds an empty object to the arguments of these at each write.
                let is_added = |value: &&Value| op.ends_with("plugin-data") && **value == json!({});
                let given = values.len() - values.iter().rev().take_while(is_added).count();
                let count = given.max(fields.iter().filter(|it| it.required).count());
                fields
                    .iter()
                    .map(|it| it.name.to_owned())
                    .zip(values.iter().take(count).cloned())
                    .collect()
            }
            other => other.as_object().cloned().unwrap_or_default(),
        };
        args.remove("plugin_data");
        let items = match &shown["loop"] {
            Value::Object(item) if !item.is_empty() => Some(vec![item.clone().into()]),
            other => other.as_array().cloned(),
        };
        Self {
            op: op.to_owned(),
            args,
            items,
            multiple: Multiple::deserialize(&shown["multiple"]).ok(),
        }
        .canonical()
    }

    /// Without the fields that have their default values.
    pub fn canonical(self) -> Self {
        let items = self.items.filter(|items| !items.is_empty());
        let multiple = self.multiple.filter(|it| items.is_some() && *it != Multiple::Any);
        Self { items, multiple, ..self }
    }

    /// Every value in it that is neither a list nor an object.
    pub(super) fn leaves(&self) -> impl Iterator<Item = &Value> {
        self.args.values().chain(self.items()).flat_map(json::leaves)
    }

    pub(super) fn validate_condition(&self, path: &Path, findings: &mut Findings) {
        let name = self.op.strip_prefix('!').unwrap_or(&self.op);
        self.validate(path, name, CONDITIONS, findings);
        if self.multiple.is_some() && self.items().is_empty() {
            findings.fault(path.key("multiple"), "has no effect without loop; remove it");
        }
        // In a loop, the pattern is not whole until its fields are filled in.
        let regex = self.text("regex").filter(|it| self.items().is_empty() || !it.contains('{'));
        if let Some((regex, why)) = regex.and_then(|it| Some((it, pattern::why_invalid(it)?))) {
            let text = format!(
                "is not a regular expression, because {why}; every inspection would fail, so correct it"
            );
            findings.fault_with_private_value(path.key("args").key("regex"), quote(regex), text);
        }
        let values =
            self.args.get("values").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        if ["eq", "lt", "gt"].contains(&name)
            && values.iter().any(|it| it.as_str().is_some_and(|text| text.contains('{')))
            && values.iter().any(|it| it.is_number() || it.is_boolean())
            && self.args.get("force_strings") != Some(&Value::Bool(true))
            && self.items().is_empty()
        {
            let text = "compares a field, which is always text, with a value that is not: eq is never true, and lt and gt \
                        fail the inspection; put the value in quotes";
            findings.warn(path.key("args").key("values"), text);
        }
    }

    pub(super) fn validate_action(&self, path: &Path, findings: &mut Findings) {
        self.validate(path, &self.op, ACTIONS, findings);
        if self.multiple.is_some() {
            findings.fault(path.key("multiple"), "is only for a condition; remove it");
        }
        match self.op.as_str() {
            "api-call" => findings.warn(
                path.key("op"),
                "makes the conductor call this URL at each inspection, from its own network",
            ),
            // Ironic stores any name, and fills it in only in a loop.
            "add-trait"
                if let Some(name) =
                    self.text("name").filter(|it| self.items().is_empty() || !it.contains('{')) =>
            {
                ironic::check_trait(path.key("args").key("name"), name, findings);
            }
            "set-attribute" | "extend-attribute" | "del-attribute" => {
                self.validate_attribute(&path.key("args").key("path"), findings)
            }
            _ => {}
        }
    }

    fn validate(&self, path: &Path, name: &str, operators: Operators, findings: &mut Findings) {
        let args = path.key("args");
        ironic::check_args(args.clone(), &self.args, References::Refused, findings);
        check_value(&|| path.key("loop"), &json!(self.items), References::Refused, findings);
        self.validate_fields(path, ["is-empty", "is-none"].contains(&name), findings);
        if self.leaves().any(|leaf| leaf.as_str().is_some_and(|text| text.contains(MASK))) {
            findings.fault(
                path.clone(),
                format!(
                    "contains {}, which stands for a secret; put the real value back",
                    quote(MASK)
                ),
            );
        }
        for path in secrets::redact(&args, &mut self.args.clone().into()) {
            findings.warn(path, "holds a secret, which anyone who can read this object can see");
        }
        let Some(fields) = arguments(operators, name) else {
            let names = || operators.iter().map(|(name, _)| *name);
            let hint = match suggestion(name, names()) {
                hint if hint.is_empty() => {
                    format!("; use one of {}", Vec::from_iter(names()).join(", "))
                }
                hint => hint,
            };
            return findings.fault(
                path.key("op"),
                format!("{} is not an operator here{hint}", quote(&self.op)),
            );
        };
        check_fields(&args, fields, &self.args, findings);
        for (key, hint) in unexpected(fields, &self.args) {
            let hint = if hint.is_empty() { "; remove it" } else { &hint };
            findings.fault(args.key(key), format!("{name} has no such argument{hint}"));
        }
    }

    fn validate_fields(&self, path: &Path, may_name_secret: bool, findings: &mut Findings) {
        let (in_args, in_items) = (texts(self.args.values()), texts(self.items()));
        let all = || in_args.iter().chain(&in_items);
        if let Some(why) = all().find_map(|text| fields::why_unsafe(text, may_name_secret)) {
            return findings.fault(path.clone(), why);
        }
        let takes_brace =
            in_items.iter().any(|it| it.contains('{')) && all().any(|it| fields::indexes_item(it));
        let takes_brace = takes_brace || all().any(|it| fields::reads_free_text(it));
        if !self.items().is_empty()
            && (takes_brace || all().any(|it| fields::could_leave_brace(it)))
        {
            let text = "has a loop, which fills a text in twice, so a brace that is left could read the BMC's password; \
                        use only plain fields such as {item}, {item[name]} or {node.name}";
            findings.fault(path.clone(), text);
        }
    }

    fn validate_attribute(&self, path: &Path, findings: &mut Findings) {
        let given = self.text("path").unwrap_or_default();
        let items = if given.contains('{') { texts(self.items()) } else { Vec::new() };
        let filled_in = |item: &str| {
            if given.contains("{item}") { given.replace("{item}", item) } else { item.to_owned() }
        };
        for target in items.into_iter().map(filled_in).chain([given.to_owned()]) {
            match target.trim_matches('/').split(['/', '.']).collect::<Vec<_>>()[..] {
                ["extra"] => findings
                    .fault(path.clone(), "would replace the node's markers; name one key of extra"),
                ["extra", key, ..] if key.starts_with(EXTRA_KEY) => {
                    findings.fault(path.clone(), "holds a marker; choose another key")
                }
                [field @ ("owner" | "lessee"), ..] => {
                    findings.warn(
                        path.clone(),
                        format!(
                            "changes the {field} of each node that matches, and so who may use it"
                        ),
                    );
                }
                ["driver_info", ..] => {
                    findings.warn(path.clone(), "changes driver_info, which decides where the BMC's password is sent and what is booted");
                }
                _ => {}
            }
        }
    }

    fn items(&self) -> &[Value] {
        self.items.as_deref().unwrap_or_default()
    }

    fn text(&self, argument: &str) -> Option<&str> {
        self.args.get(argument)?.as_str()
    }
}

/// Every text in the values, keys included, since Ironic fills those in too.
fn texts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    let within = |value: &'a Value| match value {
        Value::String(text) => vec![text.as_str()],
        Value::Array(items) => texts(items),
        Value::Object(map) => map.keys().map(String::as_str).chain(texts(map.values())).collect(),
        _ => Vec::new(),
    };
    values.into_iter().flat_map(within).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_that_ironic_shows_is_read_as_a_spec_has_it() {
        let plugin_data = json!({"op": "extend-plugin-data", "args": {"path": "a", "value": {}}});
        for (shown, in_spec) in [
            (
                json!({"op": "!contains", "args": ["a", "b"], "loop": [], "multiple": "any"}),
                json!({"op": "!contains", "args": {"value": "a", "regex": "b"}}),
            ),
            (json!({"op": "extend-plugin-data", "args": ["a", {}, {}, {}]}), plugin_data.clone()),
            (
                json!({"op": "extend-plugin-data", "args": {"path": "a", "value": {}, "plugin_data": {}}}),
                plugin_data,
            ),
            (
                json!({"op": "eq", "args": {}, "loop": {"a": 1}, "multiple": "all"}),
                json!({"op": "eq", "args": {}, "loop": [{"a": 1}], "multiple": "all"}),
            ),
        ] {
            assert_eq!(json!(Operation::from_ironic(&shown)), in_spec);
        }
    }
}
