//! Comparing a runbook with its spec. Pure.

use std::collections::BTreeSet;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::runbook::{PYTHON_MARKERS, RunbookSpec};
use openstack_sync_common::model::Reason;
use openstack_sync_common::rules::ironic::is_trait;
use openstack_sync_openstack::{Microversion, Scope};
use serde_json::{Value, json};

use super::resource::{Order, Runbook, Step};
use super::sequence;
use crate::kinds::{secret_args, step_diff};
use crate::resources::extra::set;
use crate::resources::{Plan, PlanContext, Resend, SecretValues, extra};
use crate::runtime::Problem;

/// Added traits and descriptions. Before it, a runbook's name is its one trait.
pub const TRAITS: Microversion = Microversion(1, 112);

/// Ironic 39. Before it, `disable_ramdisk` is fixed when a runbook is created.
const PATCHABLE_RAMDISK: Microversion = Microversion(1, 115);

#[derive(Debug, PartialEq)]
pub enum Change {
    /// A JSON patch.
    Patch(Vec<Value>),
    /// Remove the traits, and patch the steps until they are stored in this sequence.
    Sequence(Vec<Step>),
    Traits(BTreeSet<String>),
}

pub fn plan(
    spec: &RunbookSpec,
    found: Option<&Runbook>,
    context: &PlanContext,
) -> Result<Plan<Change>, Problem> {
    check_scope(spec, found, context.scope)?;
    check_version(spec, context.version)?;
    found.map_or(Ok(()), |found| check_ramdisk(spec, found, context.version))?;
    let mut plan = match found {
        None => plan_create(spec, context),
        Some(found) => plan_update(spec, found, context),
    };
    let has_owner = spec.owner().or(found.and_then(|found| found.owner.as_deref())).is_some();
    if !spec.is_public() && !has_owner && *context.scope == Scope::System {
        plan.notes.push("the runbook is neither public nor owned, so no project can see it".into());
    }
    Ok(plan)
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
    // Such an Ironic matches a runbook to a node by its name, which must therefore be a trait.
    let name = [spec.runbook_name.clone()].into_iter().chain(traits(spec)).find(|it| is_trait(it));
    let name = name.unwrap_or("CUSTOM_NAME".into());
    let message = format!(
        "traits and descriptions need Ironic API {TRAITS}, and this one offers {version}; upgrade \
         Ironic, or remove the description and set runbookName: {name} and traits: [{name}]"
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
    let steps = wanted_steps(spec, context.secrets);
    step_diff::record((&[], None), (&steps, secret_places(spec).as_deref()), &mut plan);
    body["steps"] = json!(steps);
    body["extra"] = plan_extra(spec, &Map::new(), context, &mut plan).into();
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
    let extra = plan_extra(spec, &old_extra, context, &mut plan);
    patch.extend(extra::patch(&old_extra, &extra));

    let (stored, steps) = (found.steps.get(), wanted_steps(spec, context.secrets));
    let is_stored = sequence::is_stored(&stored, &steps);
    let (old_places, places) = (secret_args::stored_places(&old_extra), secret_places(spec));
    let differ = step_diff::record((&stored, old_places), (&steps, places.as_deref()), &mut plan);
    if !differ && !is_stored {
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

fn plan_extra(
    spec: &RunbookSpec,
    old: &Map,
    context: &PlanContext,
    plan: &mut Plan<Change>,
) -> Map {
    let places = secret_places(spec);
    let markers =
        PYTHON_MARKERS.into_iter().chain(places.as_deref().map(|it| (extra::SECRETS_KEY, it)));
    extra::plan(old, spec.extra.as_ref(), &Vec::from_iter(markers), context, plan)
}

fn secret_places(spec: &RunbookSpec) -> Option<String> {
    secret_args::places(spec.steps.iter().map(|step| &step.action))
}

pub fn wanted_steps(spec: &RunbookSpec, secrets: &SecretValues) -> Vec<Step> {
    let mut steps: Vec<_> = spec
        .steps
        .iter()
        .map(|s| Step::new(&s.action, Order { order: s.order }, secrets))
        .collect();
    steps.sort_by_key(|step| step.rank.order);
    steps
}

fn traits(spec: &RunbookSpec) -> BTreeSet<String> {
    spec.traits().iter().cloned().collect()
}

fn description(spec: &RunbookSpec) -> &str {
    spec.description.as_deref().unwrap_or_default()
}
