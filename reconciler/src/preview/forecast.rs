//! What the reconciler would do for one object of each kind.

use std::sync::Arc;

use futures::FutureExt;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Id, Listed};

use super::clouds::Preview;
use super::managed::Managed;
use crate::kinds::{KindOptions, Plain};
use crate::machines::host::{self, Effect, HostForecast, WorkForecast};
use crate::machines::instance::{DeployForecast, Services};
use crate::machines::ironic_node::StepsForecast;
use crate::resources::{Cloud, Diff, Lookup, Ownership, Plan};
use crate::runtime::{Problem, Progress};
use crate::sync::{self, Decision, Flags, Kind, MaskedValues, Sources};

/// What the reconciler would do for one object.
pub struct Forecast {
    pub id: Option<Id>,
    pub ownership: Ownership,
    pub plan: Plan<()>,
    /// What differs and would not be changed. A note of the plan says why.
    pub drift: Vec<Diff>,
    /// What would be done to a machine.
    pub effects: Vec<Effect>,
    /// What the outcome depends on, and a manifest does not show. A note of the plan says more.
    pub unknown: Vec<String>,
    /// Why the service would refuse the plan.
    pub refusal: Option<String>,
}

impl Forecast {
    fn new(id: Option<Id>, ownership: Ownership, plan: Plan<()>) -> Self {
        let (drift, effects, unknown, refusal) = Default::default();
        Self { id, ownership, plan, drift, effects, unknown, refusal }
    }

    /// The forecast for an object that is paused, and so writes nothing.
    pub(super) fn paused(self, why: String) -> Self {
        let drift = [self.plan.diffs, self.drift].concat();
        Self {
            drift,
            ..Self::new(self.id, self.ownership, Plan { notes: vec![why], ..Plan::default() })
        }
    }
}

#[expect(async_fn_in_trait, reason = "the command line runs on one thread")]
pub trait Previewable: Managed {
    /// Whether deleting an object can delete its resource.
    const CAN_BE_DELETED: bool;
    /// Whether two objects with the same spec may share one resource.
    const CAN_BE_SHARED: bool;
    /// Whether deleting the resource loses what is on a machine's disks.
    const DELETION_ERASES: bool = false;

    async fn forecast(
        &self,
        lookup: &Lookup<'_, Self>,
        preview: &Preview,
        cloud: &Cloud,
    ) -> Result<Progress<Forecast>, Problem>;
}

impl<K: Plain> Previewable for K
where
    KindOptions: AsRef<Flags<K>>,
{
    const CAN_BE_DELETED: bool = true;
    const CAN_BE_SHARED: bool = true;

    async fn forecast(
        &self,
        lookup: &Lookup<'_, K>,
        preview: &Preview,
        cloud: &Cloud,
    ) -> Result<Progress<Forecast>, Problem> {
        Ok(forecast_fields(self, lookup, preview, preview.options.as_ref(), cloud).await?.0)
    }
}

/// Gives the resource too, if there is one.
async fn forecast_fields<K: Kind>(
    spec: &K,
    lookup: &Lookup<'_, K>,
    preview: &Preview,
    flags: &Flags<K>,
    cloud: &Cloud,
) -> Result<(Progress<Forecast>, Option<Arc<K::Resource>>), Problem> {
    let sources = Sources {
        cloud,
        changed_at: preview.started,
        secret: &|_, _| std::future::ready(preview.secret.clone()).boxed(),
        secret_values: &Default::default(),
        flags,
        is_preview: true,
    };
    Ok(match sync::observe(spec, lookup, &sources, MaskedValues::Never).await?.0 {
        Progress::Waiting(wait) => (Progress::Waiting(wait), None),
        Progress::Done(Decision { found, ownership, mut plan, .. }) => {
            plan.notes.extend(plan.waiting.iter().cloned());
            let id = found.as_ref().map(|found| found.id().clone());
            (Progress::Done(Forecast::new(id, ownership, plan.without_bodies())), found)
        }
    })
}

impl Previewable for NodeSpec {
    const CAN_BE_DELETED: bool = true;
    const CAN_BE_SHARED: bool = true;

    async fn forecast(
        &self,
        lookup: &Lookup<'_, Self>,
        preview: &Preview,
        cloud: &Cloud,
    ) -> Result<Progress<Forecast>, Problem> {
        let (mut progress, found) = forecast_fields(self, lookup, preview, &(), cloud).await?;
        if let Progress::Done(forecast) = &mut progress
            && !matches!(forecast.ownership, Ownership::Share(_))
        {
            let StepsForecast { diff, effects, notes, depends_on_retry } =
                StepsForecast::new(lookup.object, self, found.as_deref());
            forecast.plan.changes.extend(diff.as_ref().map(drop));
            forecast.plan.diffs.extend(diff);
            forecast.plan.notes.extend(notes);
            forecast.effects = effects;
            forecast.unknown.extend(depends_on_retry.then(|| "retry".into()));
        }
        Ok(progress)
    }
}

impl Previewable for InstanceSpec {
    const CAN_BE_DELETED: bool = true;
    const CAN_BE_SHARED: bool = true;
    const DELETION_ERASES: bool = true;

    async fn forecast(
        &self,
        lookup: &Lookup<'_, Self>,
        preview: &Preview,
        cloud: &Cloud,
    ) -> Result<Progress<Forecast>, Problem> {
        let (mut forecast, more) =
            match (forecast_fields(self, lookup, preview, &(), cloud).await, self.to_deploy()) {
                (Err(Problem { reason: Reason::NoNodeAvailable, .. }), Some(what)) => {
                    let name = &self.network_credentials().cloud_name;
                    let services =
                        Services::connect(self, |api| preview.connect_to(api, name)).await;
                    let new = DeployForecast::of_new(self, what, services, cloud, preview.started)
                        .await?;
                    (Forecast::new(None, Ownership::Create, Plan::default()), new)
                }
                (Ok((Progress::Done(forecast), Some(found))), _) => {
                    (forecast, DeployForecast::of_existing(self, &found, cloud).await?)
                }
                (other, _) => return Ok(other?.0),
            };
        let DeployForecast { plan, effects, unknown } = more;
        forecast.plan.create = plan.create;
        forecast.plan.changes.extend(plan.changes);
        forecast.plan.diffs.extend(plan.diffs);
        forecast.plan.notes.extend(plan.notes);
        Ok(Progress::Done(Forecast { effects, unknown, ..forecast }))
    }
}

impl Previewable for HostSpec {
    const CAN_BE_DELETED: bool = false;
    const CAN_BE_SHARED: bool = false;

    async fn forecast(
        &self,
        lookup: &Lookup<'_, Self>,
        preview: &Preview,
        cloud: &Cloud,
    ) -> Result<Progress<Forecast>, Problem> {
        let planned = match host::compare(self, lookup, cloud, preview.started).await {
            Err(Problem { reason: Reason::Invalid, .. }) if preview.nodes.contains(&self.node) => {
                let note = "cannot tell what this does to the BIOS, because an IronicNode has yet to enrol the node";
                let plan = Plan { changes: vec![()], notes: vec![note.into()], ..Plan::default() };
                let forecast = Forecast::new(None, Ownership::Adopt, plan);
                return Ok(Progress::Done(Forecast { unknown: vec!["bios".into()], ..forecast }));
            }
            compared => compared?,
        };
        let (node, settings) = (&planned.node, preview.settings.get(&lookup.object.key()));
        // The failures of other hosts are not known here, so they are not counted on to stop this one.
        let rollouts = preview.rollouts.of_host(lookup.object);
        let HostForecast { own, rollouts } =
            HostForecast::new(lookup.object, settings, rollouts, (node, cloud), |_| Ok(())).await?;
        preview.rollouts.note(
            &lookup.object.key().name,
            node.id(),
            &node.provision_state,
            rollouts,
        );
        let (notes, is_applied) = (own.all_notes(), own.obstacle.is_none());
        let WorkForecast { diffs, effects, depends_on_retry, .. } = own;
        let (applied, drift) = if is_applied { (diffs, Vec::new()) } else { (Vec::new(), diffs) };
        let mut plan = planned.plan.without_bodies();
        plan.changes.extend((!applied.is_empty() || !effects.is_empty()).then_some(()));
        plan.diffs.extend(applied);
        plan.notes.extend(notes);
        // A host has no entries of its own in `extra`.
        plan.unmanaged.clear();
        let (id, unknown) =
            (Some(node.id().clone()), Vec::from_iter(depends_on_retry.then(|| "retry".into())));
        Ok(Progress::Done(Forecast {
            id,
            ownership: planned.ownership,
            plan,
            drift,
            effects,
            unknown,
            refusal: None,
        }))
    }
}
