//! `IronicRunbook` in Ironic.

mod plan;
mod resource;
mod sequence;

use std::collections::BTreeSet;
use std::sync::Arc;

use openstack_sync_common::kinds::runbook::{PYTHON_MARKERS, RunbookSpec};
use openstack_sync_common::model::{Annotations, SecretStatus};
use openstack_sync_openstack::{Call, Error, ErrorKind, Listed};
use reqwest::Method;
use serde_json::json;

use super::fields::{line_to_keep, unless};
use super::{secret_args, steps};
use crate::resources::extra::{self, set};
use crate::resources::{Cloud, Export, Plan, PlanContext, ResourceSpec, SecretValues};
use crate::runtime::Problem;
use crate::sync::Kind;
use plan::{Change, TRAITS};
use resource::{Runbook, Step};

impl ResourceSpec for RunbookSpec {
    type Resource = Runbook;

    const NAMES_ARE_UNIQUE: bool = true;

    fn project_id(&self) -> Option<&str> {
        self.owner()
    }
}

impl super::Plain for RunbookSpec {}

impl Kind for RunbookSpec {
    type Facts = ();
    type Change = Change;

    fn unset_fields(&self, found: &Runbook, (): &()) -> Vec<String> {
        let lines = [
            line_to_keep("description", &self.description, json!(found.description), json!("")),
            line_to_keep("traits", &self.traits, json!(found.traits), json!([])),
            line_to_keep(
                "disableRamdisk",
                &self.disable_ramdisk,
                json!(found.disable_ramdisk),
                json!(false),
            ),
            line_to_keep("public", &self.public, json!(found.public), json!(false)),
        ];
        let args =
            steps::unset_args(self.steps.iter().map(|step| &step.action), &found.steps.get());
        lines.into_iter().flatten().chain(args).collect()
    }

    fn plan(
        &self,
        found: Option<&Runbook>,
        (): &(),
        context: &PlanContext,
    ) -> Result<Plan<Change>, Problem> {
        plan::plan(self, found, context)
    }

    async fn apply(
        change: Change,
        runbook: Arc<Runbook>,
        cloud: &Cloud,
    ) -> Result<Arc<Runbook>, Error> {
        match change {
            Change::Patch(operations) => cloud.update(&*runbook, operations.into()).await,
            Change::Traits(traits) => put_traits(&runbook, traits, cloud).await,
            Change::Sequence(wanted) => rebuild(runbook, &wanted, cloud).await,
        }
    }

    fn note_secrets(status: &mut SecretStatus, secrets: &SecretValues, _: &Annotations) {
        status.secret_versions.clone_from(&secrets.versions);
    }

    fn unmark(runbook: &Runbook) -> Vec<Change> {
        vec![Change::Patch(runbook.extra.unmark(&PYTHON_MARKERS))]
    }

    async fn export(runbook: &Runbook, cloud: &Cloud) -> Result<Export, Error> {
        let traits = if cloud.service.version < TRAITS {
            json!([runbook.name])
        } else {
            json!(runbook.traits)
        };
        let steps =
            secret_args::with_references(&runbook.name, runbook.steps.get(), &runbook.extra.get());
        Ok(Export::new(json!({
            "runbookName": runbook.name,
            "description": runbook.description,
            "traits": traits,
            "steps": steps.iter().map(Step::export).collect::<Vec<_>>(),
            "disableRamdisk": unless(false, runbook.disable_ramdisk),
            "public": unless(false, runbook.public),
            "owner": runbook.owner.as_ref().filter(|_| !runbook.public),
            "extra": extra::without_markers(&runbook.extra.get(), &PYTHON_MARKERS),
        })))
    }
}

async fn put_traits(
    runbook: &Runbook,
    traits: BTreeSet<String>,
    cloud: &Cloud,
) -> Result<Arc<Runbook>, Error> {
    let call = Call::new(Method::PUT, Runbook::COLLECTION, Some(&runbook.uuid));
    let call = Call { below: &["traits"], body: Some(json!({"traits": traits})), ..call };
    cloud.send(call, Runbook { traits, ..runbook.clone() }).await
}

/// Stores the steps in the wanted sequence, which takes several patches. The traits are removed
/// first, so that no node can run the runbook while it is incomplete.
async fn rebuild(
    mut runbook: Arc<Runbook>,
    wanted: &[Step],
    cloud: &Cloud,
) -> Result<Arc<Runbook>, Error> {
    let traits = runbook.traits.clone();
    if !traits.is_empty() {
        runbook = put_traits(&runbook, BTreeSet::new(), cloud).await?;
    }
    // Each patch puts at least one more step in place. The first may not, if a masked argument
    // has changed.
    for round in 0..wanted.len() + 2 {
        let patch =
            json!([set("steps", json!(sequence::next_patch(&runbook.steps.get(), wanted)))]);
        runbook = match cloud.update(&*runbook, patch).await {
            // The old steps are whole, so the runbook can go on working.
            Err(refusal)
                if round == 0 && refusal.kind != ErrorKind::Unavailable && !traits.is_empty() =>
            {
                return put_traits(&runbook, traits, cloud).await.and(Err(refusal));
            }
            patched => patched?,
        };
        if sequence::is_stored(&runbook.steps.get(), wanted) {
            return Ok(runbook);
        }
    }
    Err(ErrorKind::Unavailable
        .error("Ironic does not keep the steps in sequence; is something else writing?"))
}

#[cfg(test)]
mod tests;
