//! `IronicDeployTemplate`: its spec and its rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::Map;
use crate::base::{Findings, Path, SecretKeyRef};
use crate::model::{Column, CommonFields, IRONIC_GROUP, KindInfo, Meta, Role, SecretStatus, Spec};
use crate::rules::ironic;
use crate::rules::steps::{self, Action, Usage};

/// A deploy template in Ironic: steps that join a deployment which asks for its trait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeployTemplateSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The trait that selects the template: `CUSTOM_` followed by `A-Z0-9_`, or a standard trait.
    /// Changing it renames the template, or moves this object to the template of that name if
    /// another object had it.
    pub template_name: String,
    /// What the template adds to a deployment, or changes in it; at least one step.
    pub steps: Vec<Step>,
    /// Free-form metadata. Entries that others add in Ironic are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Map>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    #[serde(flatten)]
    pub action: Action,
    /// Steps run from the highest priority to the lowest. 0 disables the step.
    pub priority: i64,
}

impl Spec for DeployTemplateSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicDeployTemplate",
        plural: "ironicdeploytemplates",
        short_names: &["idt"],
        noun: "deploy template",
        name_field: "templateName",
        columns: &[Column::Always("Template", "templateName")],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = SecretStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.template_name
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        ironic::check_trait(Path::field("templateName"), &self.template_name, findings);
        let usage = |step: &Step| Usage::Deploy { is_disabled: step.priority == 0 };
        steps::check(self.steps.iter().map(|step| (&step.action, usage(step))), findings);
        for (index, Step { action, priority }) in self.steps.iter().enumerate() {
            let path = Path::field("steps").index(index).key("priority");
            steps::check_order_or_priority(path.clone(), *priority, findings);
            if *priority > 0 && action.title() == "deploy.deploy" {
                let text = format!(
                    "{priority} fails every deployment, since deploy.deploy can only be disabled; use 0"
                );
                findings.fault(path, text);
            }
        }
        if let Some(extra) = &self.extra {
            ironic::check_extra(extra, &[], findings);
        }
    }

    fn secret_keys(&self) -> Vec<SecretKeyRef> {
        self.steps.iter().flat_map(|step| step.action.secret_keys()).collect()
    }

    fn secrets(&self) -> Vec<String> {
        self.steps.iter().flat_map(|step| step.action.secrets()).collect()
    }
}
