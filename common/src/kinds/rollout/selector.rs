//! A label selector for hosts, as Kubernetes has it.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::{Findings, Path};
use crate::rules::labels::{check_label_key, check_label_value};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostSelector {
    /// Labels that a host must have, all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_labels: Option<Labels>,
    /// Conditions that a host's labels must meet, all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// The label.
    pub key: String,
    /// `NotIn` also matches a host that lacks the label.
    pub operator: Operator,
    /// At least one for `In` and `NotIn`, and none for the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl HostSelector {
    /// `None` if it has a fault. It then matches no host, where Kubernetes' would match all.
    pub fn compile(&self) -> Option<Selector> {
        let mut findings = Findings::default();
        self.validate(&mut findings);
        let selector = LabelSelector::deserialize(json!(self)).ok()?.try_into().ok();
        selector.filter(|_| !findings.has_faults())
    }

    pub fn validate(&self, findings: &mut Findings) {
        let path = Path::field("selector");
        let labels = self.match_labels.iter().flatten();
        let requirements = self.match_expressions.as_deref().unwrap_or_default();
        if labels.clone().next().is_none() && requirements.is_empty() {
            let text = "is empty, and would match every host; give matchLabels or matchExpressions";
            findings.fault(path.clone(), text);
        }
        for (key, value) in labels {
            check_label_key(path.key("matchLabels").key(key), key, findings);
            check_label_value(path.key("matchLabels").key(key), value, findings);
        }
        for (index, Requirement { key, operator, values }) in requirements.iter().enumerate() {
            let path = path.key("matchExpressions").index(index);
            check_label_key(path.key("key"), key, findings);
            let values = values.as_deref().unwrap_or_default();
            match (matches!(operator, Operator::In | Operator::NotIn), values.is_empty()) {
                (true, true) => findings
                    .fault(path.key("values"), format!("is empty; give {operator} at least one")),
                (false, false) => findings
                    .fault(path.key("values"), format!("{operator} takes none; remove them")),
                _ => {}
            }
            for (index, value) in values.iter().enumerate() {
                check_label_value(path.key("values").index(index), value, findings);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::core::SelectorExt;

    use super::*;

    #[test]
    fn selector_matches_as_in_kubernetes_and_a_faulty_one_matches_nothing() {
        let expression = |operator, values: &[&str]| json!({"matchExpressions": [{"key": "rack", "operator": operator, "values": values}]});
        let labels = Labels::from([("rack".into(), "7".into())]);
        for (selector, expected) in [
            (json!({"matchLabels": {"rack": "7"}}), Some(true)),
            (json!({"matchLabels": {"rack": "7", "model": "a"}}), Some(false)),
            (expression("In", &["6", "7"]), Some(true)),
            (expression("NotIn", &["7"]), Some(false)),
            (expression("Exists", &[]), Some(true)),
            (expression("DoesNotExist", &[]), Some(false)),
            (expression("NotIn", &[]), None),
            (expression("Exists", &["7"]), None),
            (json!({"matchLabels": {"a b": "7"}}), None),
            (json!({"matchLabels": {}}), None),
            (json!({}), None),
        ] {
            let compiled = HostSelector::deserialize(&selector).unwrap().compile();
            assert_eq!(compiled.map(|it| it.matches(&labels)), expected, "{selector}");
        }
    }
}
