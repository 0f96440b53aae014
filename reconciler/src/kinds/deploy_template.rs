//! `IronicDeployTemplate` in Ironic.

use std::sync::Arc;

use openstack_sync_common::kinds::deploy_template::DeployTemplateSpec;
use openstack_sync_common::model::{Annotations, SecretStatus};
use openstack_sync_openstack::{Collection, Error, Id, Listed, Microversion};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::steps::{self, Step};
use super::{secret_args, step_diff};
use crate::resources::extra::{Extra, set};
use crate::resources::{
    Cloud, Export, Plan, PlanContext, RawJson, Resend, Resource, ResourceSpec, SecretValues, extra,
};
use crate::runtime::Problem;
use crate::sync::Kind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priority {
    priority: i64,
}

#[derive(Debug, Deserialize)]
pub struct DeployTemplate {
    uuid: Id,
    name: String,
    steps: RawJson<Vec<Step<Priority>>>,
    extra: Extra,
    updated_at: Option<Box<str>>,
}

impl Listed for DeployTemplate {
    const COLLECTION: &'static Collection =
        &Collection::ironic("deploy_templates", Microversion(1, 55));

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for DeployTemplate {
    fn name(&self) -> &str {
        &self.name
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    fn updated_at(&self) -> Option<&str> {
        steps::updated_at(self.steps.text(), &self.updated_at)
    }
}

impl ResourceSpec for DeployTemplateSpec {
    type Resource = DeployTemplate;

    const NAMES_ARE_UNIQUE: bool = true;
}

impl super::Plain for DeployTemplateSpec {}

impl Kind for DeployTemplateSpec {
    type Facts = ();
    /// A JSON patch.
    type Change = Vec<Value>;

    fn unset_fields(&self, found: &DeployTemplate, (): &()) -> Vec<String> {
        steps::unset_args(self.steps.iter().map(|step| &step.action), &found.steps.get())
    }

    fn plan(
        &self,
        found: Option<&DeployTemplate>,
        (): &(),
        context: &PlanContext,
    ) -> Result<Plan<Vec<Value>>, Problem> {
        let mut plan = Plan::default();
        let renames = plan.differs("name", found.map(|found| &*found.name), &*self.template_name);
        // Priority decides when a step runs, so the sequence in which they are stored does not
        // matter.
        let steps: Vec<_> = self
            .steps
            .iter()
            .map(|s| Step::new(&s.action, Priority { priority: s.priority }, context.secrets))
            .collect();
        let stored = found.map(|found| found.steps.get()).unwrap_or_default();
        let old_extra = found.map(|found| found.extra.get()).unwrap_or_default();
        let places = secret_args::places(self.steps.iter().map(|step| &step.action));
        let stored = (&stored[..], secret_args::stored_places(&old_extra));
        let steps_differ = step_diff::record(stored, (&steps, places.as_deref()), &mut plan);
        let markers = Vec::from_iter(places.as_deref().map(|it| (extra::SECRETS_KEY, it)));
        let extra = extra::plan(&old_extra, self.extra.as_ref(), &markers, context, &mut plan);
        if found.is_none() {
            plan.create = Some(json!({"name": self.template_name, "steps": steps, "extra": extra}));
            return Ok(plan);
        }

        let mut patch = extra::patch(&old_extra, &extra);
        patch.extend(renames.then(|| set("name", &*self.template_name)));
        if steps_differ || context.resend != Resend::No && !plan.masked.is_empty() {
            patch.push(set("steps", json!(steps)));
        }
        plan.changes.extend((!patch.is_empty()).then_some(patch));
        Ok(plan)
    }

    async fn apply(
        patch: Vec<Value>,
        template: Arc<DeployTemplate>,
        cloud: &Cloud,
    ) -> Result<Arc<DeployTemplate>, Error> {
        cloud.update(&*template, patch.into()).await
    }

    fn note_secrets(status: &mut SecretStatus, secrets: &SecretValues, _: &Annotations) {
        status.secret_versions.clone_from(&secrets.versions);
    }

    fn unmark(template: &DeployTemplate) -> Vec<Vec<Value>> {
        vec![template.extra.unmark(&[])]
    }

    async fn export(template: &DeployTemplate, _: &Cloud) -> Result<Export, Error> {
        let mut steps = secret_args::with_references(
            &template.name,
            template.steps.get(),
            &template.extra.get(),
        );
        steps.sort_by_key(|step| std::cmp::Reverse(step.rank.priority));
        Ok(Export::new(json!({
            "templateName": template.name,
            "steps": steps.iter().map(Step::export).collect::<Vec<_>>(),
            "extra": extra::without_markers(&template.extra.get(), &[]),
        })))
    }
}
