//! `IronicRunbook` in Ironic.

mod sequence;

use std::collections::BTreeSet;
use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::runbook::{PYTHON_MARKERS, RunbookSpec};
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{
    Call, Collection, Error, ErrorKind, Id, Listed, Microversion, Scope,
};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::extra::{self, Extra, set};
use super::packed::Packed;
use super::{line_to_keep, or_default, steps, unless};
use crate::engine::{Cloud, Export, Kind, Plan, PlanContext, Problem, Resend, Resource};

/// Brought traits and descriptions. Before it, a runbook's name is its one trait.
const TRAITS: Microversion = Microversion(1, 112);

/// Ironic 39. Before it, `disable_ramdisk` is fixed when a runbook is created.
const PATCHABLE_RAMDISK: Microversion = Microversion(1, 115);

type Step = steps::Step<Order>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    order: i64,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(Serialize))]
pub struct Runbook {
    uuid: Id,
    name: String,
    steps: Packed<Vec<Step>>,
    #[serde(default, deserialize_with = "or_default")]
    description: String,
    #[serde(default, deserialize_with = "or_default")]
    traits: BTreeSet<String>,
    #[serde(default, deserialize_with = "or_default")]
    disable_ramdisk: bool,
    #[serde(default, deserialize_with = "or_default")]
    public: bool,
    owner: Option<String>,
    extra: Extra,
    updated_at: Option<Box<str>>,
}

impl Listed for Runbook {
    const COLLECTION: &'static Collection = &Collection::ironic("runbooks", Microversion(1, 92));

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for Runbook {
    fn name(&self) -> &str {
        &self.name
    }

    fn keys(&self) -> Vec<String> {
        vec![self.name.to_lowercase()]
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    fn has_python_marker(&self) -> bool {
        let (key, value) = PYTHON_MARKERS[0];
        self.extra.get().get(key).is_some_and(|it| it == value)
    }

    /// A public runbook is the system's, whoever is named as its owner.
    fn project(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty() && !self.public)
    }

    fn updated_at(&self) -> Option<&str> {
        steps::updated_at(self.steps.text(), &self.updated_at)
    }
}

#[derive(Debug, PartialEq)]
pub enum Change {
    /// A JSON patch.
    Patch(Vec<Value>),
    /// Remove the traits, and patch the steps until they are stored in this sequence.
    Sequence(Vec<Step>),
    Traits(BTreeSet<String>),
}

impl Kind for RunbookSpec {
    type Resource = Runbook;
    type Facts = ();
    type Change = Change;

    const NAMES_ARE_UNIQUE: bool = true;

    fn project_id(&self) -> Option<&str> {
        self.owner()
    }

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
        check_scope(self, found, context.scope)?;
        check_version(self, context.version)?;
        found.map_or(Ok(()), |found| check_ramdisk(self, found, context.version))?;
        let mut plan = match found {
            None => plan_create(self, context),
            Some(found) => plan_update(self, found, context),
        };
        let has_owner = self.owner().or(found.and_then(|found| found.owner.as_deref())).is_some();
        if !self.is_public() && !has_owner && *context.scope == Scope::System {
            plan.notes
                .push("the runbook is neither public nor owned, so no project can see it".into());
        }
        Ok(plan)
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

    fn unmark(runbook: &Runbook) -> Vec<Change> {
        vec![Change::Patch(runbook.extra.unmark(&PYTHON_MARKERS))]
    }

    async fn export(runbook: &Runbook, cloud: &Cloud) -> Result<Export, Error> {
        let traits = if cloud.service.version < TRAITS {
            json!([runbook.name])
        } else {
            json!(runbook.traits)
        };
        Ok(Export::new(json!({
            "runbookName": runbook.name,
            "description": runbook.description,
            "traits": traits,
            "steps": runbook.steps.get().iter().map(Step::export).collect::<Vec<_>>(),
            "disableRamdisk": unless(false, runbook.disable_ramdisk),
            "public": unless(false, runbook.public),
            "owner": runbook.owner.as_ref().filter(|_| !runbook.public),
            "extra": extra::unmarked(&runbook.extra.get(), &PYTHON_MARKERS),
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

/// Without traits no node can run the runbook, so none runs half of its steps.
async fn rebuild(
    mut runbook: Arc<Runbook>,
    wanted: &[Step],
    cloud: &Cloud,
) -> Result<Arc<Runbook>, Error> {
    let traits = runbook.traits.clone();
    if !traits.is_empty() {
        runbook = put_traits(&runbook, BTreeSet::new(), cloud).await?;
    }
    // Each patch stores at least one more step, after a first that a secret may upset.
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

fn check_scope(spec: &RunbookSpec, found: Option<&Runbook>, scope: &Scope) -> Result<(), Problem> {
    let what = match spec.owner() {
        _ if *scope == Scope::System => return Ok(()),
        _ if spec.is_public() => "spec.public: true".into(),
        _ if found.is_some_and(|found| found.public) => "changing a runbook that is public".into(),
        Some(owner) if scope.project() != Some(owner) => format!("spec.owner: {}", quote(owner)),
        _ => return Ok(()),
    };
    let message = format!(
        "{what} needs system scope, and this credential has scope {scope}; use one with system_scope: all"
    );
    Err(Problem::new(Reason::Forbidden, message))
}

fn check_version(spec: &RunbookSpec, version: Microversion) -> Result<(), Problem> {
    let name_is_the_trait = traits(spec).into_iter().eq([spec.runbook_name.as_str()]);
    if version >= TRAITS || name_is_the_trait && description(spec).is_empty() {
        return Ok(());
    }
    let message = format!(
        "traits and descriptions need Ironic API {TRAITS}, and this one offers {version}; upgrade \
         Ironic, or make runbookName the only trait and remove the description"
    );
    Err(Problem::new(Reason::Unsupported, message))
}

fn check_ramdisk(
    spec: &RunbookSpec,
    found: &Runbook,
    version: Microversion,
) -> Result<(), Problem> {
    let stored = found.disable_ramdisk;
    if version >= PATCHABLE_RAMDISK || spec.disable_ramdisk.unwrap_or(false) == stored {
        return Ok(());
    }
    let message = format!(
        "spec.disableRamdisk: changing it from {stored} needs Ironic API {PATCHABLE_RAMDISK}, and \
         this one offers {version}; set it to {stored}, or delete runbook {} in Ironic so that it \
         is created anew",
        found.uuid
    );
    Err(Problem::new(Reason::Unsupported, message))
}

fn plan_create(spec: &RunbookSpec, context: &PlanContext) -> Plan<Change> {
    let mut plan = Plan::default();
    let mut body = json!({
        "name": spec.runbook_name,
        "disable_ramdisk": spec.disable_ramdisk.unwrap_or(false),
        "public": spec.is_public(),
    });
    if let Some(owner) = spec.owner() {
        body["owner"] = owner.into();
    }
    if !description(spec).is_empty() {
        body["description"] = description(spec).into();
    }
    plan.creates(&body);
    // A create keeps the sequence that it is sent.
    let steps = wanted_steps(spec);
    steps::compare_all(&[], &steps, &mut plan);
    body["steps"] = json!(steps);
    body["extra"] =
        extra::plan(&Map::new(), spec.extra.as_ref(), &PYTHON_MARKERS, context, &mut plan).into();
    plan.create = Some(body);
    if context.version >= TRAITS && !spec.traits().is_empty() {
        plan.differs("traits", Value::Null, json!(traits(spec)));
        plan.changes.push(Change::Traits(traits(spec)));
    }
    plan
}

fn plan_update(spec: &RunbookSpec, found: &Runbook, context: &PlanContext) -> Plan<Change> {
    let mut plan = Plan::default();
    let mut patch = patch_fields(spec, found, &mut plan);
    let old_extra = found.extra.get();
    let extra = extra::plan(&old_extra, spec.extra.as_ref(), &PYTHON_MARKERS, context, &mut plan);
    patch.extend(extra::patch(&old_extra, &extra));

    let (stored, steps) = (found.steps.get(), wanted_steps(spec));
    let is_stored = sequence::is_stored(&stored, &steps);
    if !steps::compare_all(&stored, &steps, &mut plan) && !is_stored {
        let titles = |steps: &[Step]| steps.iter().map(Step::title).collect::<Vec<_>>();
        plan.differs("sequence of steps", titles(&stored), titles(&steps));
    }
    let sends_steps = !is_stored || context.resend != Resend::No && !plan.masked.is_empty();
    // Steps that someone overwrote have moved to the end. If the sequence is right all the same,
    // sending the old values moves the same steps, and it stays right.
    let may_scramble = !is_stored || context.resend == Resend::New;
    let takes_several =
        sends_steps && may_scramble && !sequence::one_patch_is_enough(&stored, &steps);
    if sends_steps && !takes_several {
        patch.push(set("steps", json!(steps)));
    }
    plan.changes.extend((!patch.is_empty()).then_some(Change::Patch(patch)));
    plan.changes.extend(takes_several.then_some(Change::Sequence(steps)));
    if context.version >= TRAITS {
        let differ = plan.differs("traits", json!(found.traits), json!(traits(spec)));
        let are_due = if takes_several { !spec.traits().is_empty() } else { differ };
        plan.changes.extend(are_due.then(|| Change::Traits(traits(spec))));
    }
    plan
}

fn patch_fields(spec: &RunbookSpec, found: &Runbook, plan: &mut Plan<Change>) -> Vec<Value> {
    let changed = plan.changed([
        ("name", json!(found.name), json!(spec.runbook_name)),
        ("description", json!(found.description), json!(description(spec))),
        (
            "disable_ramdisk",
            json!(found.disable_ramdisk),
            json!(spec.disable_ramdisk.unwrap_or(false)),
        ),
        ("public", json!(found.public), json!(spec.is_public())),
    ]);
    let mut patch: Vec<_> = changed.into_iter().map(|(field, value)| set(&field, value)).collect();
    // Any patch of `public` clears the owner, unless it sets that too.
    let owner = spec.owner().or(found.owner.as_deref());
    let owner_differs = plan.differs("owner", found.owner.as_deref(), owner);
    if owner_differs || found.public && !spec.is_public() && owner.is_some() {
        patch.push(set("owner", owner));
    }
    patch
}

fn wanted_steps(spec: &RunbookSpec) -> Vec<Step> {
    let mut steps: Vec<_> =
        spec.steps.iter().map(|s| Step::new(&s.action, Order { order: s.order })).collect();
    steps.sort_by_key(|step| step.rank.order);
    steps
}

fn traits(spec: &RunbookSpec) -> BTreeSet<String> {
    spec.traits().iter().cloned().collect()
}

fn description(spec: &RunbookSpec) -> &str {
    spec.description.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests;
