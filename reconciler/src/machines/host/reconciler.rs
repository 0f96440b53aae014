//! [`Reconciler`] for hosts.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::kinds::host::{HostSpec, Phase, Values};
use openstack_sync_common::model::{Object, Origin, Reason, Spec};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::Listed;

use super::apply::{Applier, ApplyState};
use super::fields::{self, NodePlan};
use super::forecast::HostForecast;
use super::metrics::ApplyCounter;
use super::{bios, describe, paused, release, rollouts};
use crate::machines::bios::BiosReading;
use crate::machines::fleet::stored_operation;
use crate::machines::node::Node;
use crate::machines::polling;
use crate::machines::shared::Shared;
use crate::resources::{
    Cloud, Drift, Match, NO_CHANGE, OrphanScanner, Ownership, Write, access, record_resource,
};
use crate::runtime::{
    Abort, AccessFailure, Pass, Problem, Progress, PruneResult, Ready, Reconciler, Retry, Stall,
    Store, Trigger, Wait,
};

pub struct HostReconciler {
    shared: Arc<Shared>,
    applier: Applier,
    orphans: tokio::sync::Mutex<OrphanScanner>,
}

/// What is kept in memory for one host between passes.
#[derive(Default)]
pub struct State {
    drift: Drift,
    apply: ApplyState,
    /// See [`paused::differences`].
    paused_bios: Option<Arc<BiosReading>>,
}

impl HostReconciler {
    pub fn new(shared: Arc<Shared>, registry: &Registry) -> Self {
        let applier = Applier {
            shared: shared.clone(),
            applies: ApplyCounter::new(registry),
            waiting: Arc::default(),
        };
        Self { shared, applier, orphans: Default::default() }
    }

    fn begin(&self, pass: &mut Pass<'_, HostSpec>) -> Result<(), Abort> {
        self.shared.hosts.begin(pass)?;
        pass.status.apply = stored_operation(&pass.object).map(|it| it.for_status());
        forget_operation_on_another_node(pass);
        describe::retry(pass);
        Ok(())
    }

    fn end<T>(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
        result: Result<T, Abort>,
    ) -> Result<T, Abort> {
        forget_operation_on_another_node(pass);
        let is_applying = pass.status.apply.as_ref().is_some_and(|it| it.phase != Phase::Failed);
        if !is_applying && state.apply.slot.take().is_some() {
            pass.store.wake_siblings();
        }
        self.shared.hosts.end(pass, result)
    }

    async fn sync(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        let (hosts, object) = (&self.shared.hosts, pass.object.clone());
        if let Some(pause) = Wait::if_paused(&object.annotations) {
            if let Some(wait) = pass.announce_pause(&pause) {
                return Ok(Progress::Waiting(wait));
            }
            let fields = paused::differences(&self.shared, pass, &mut state.paused_bios).await;
            return Ok(Progress::Waiting(pass.report_drift(pause, fields)));
        }
        let spec = valid_spec(&object).map_err(Problem::from)?;
        let cloud = &hosts.connect(pass).await?;

        let _name_lock = cloud.lock_name::<Node>(&spec.identity()).await;
        let since = state.drift.read_since(pass.read_since());
        let observed =
            fields::observe(spec, &hosts.lookup(pass, cloud), (cloud, since), true).await;
        // The operation on a node that has been deleted would otherwise keep its slot.
        if observed.as_ref().is_err_and(|it| it.reason == Reason::Invalid)
            && let Some(operation) = stored_operation(&object)
            && cloud.cache_as_it_is::<Node>().index().get(&operation.node).is_none()
        {
            pass.status.apply = None;
        }
        let (plan, id_lock) = observed.map_err(|problem| {
            let is_coming = problem.reason == Reason::Invalid
                && self.shared.node_objects.is_enrolling(&spec.node);
            if is_coming { problem.stall(Stall::No).retry(Retry::Backoff) } else { problem }
        })?;
        if let Ownership::TakeOver(marker) = &plan.ownership
            && let Some(predecessor) = hosts.object(&marker.holder)
            && predecessor.uid() != object.uid()
            && release::is_under_way(&predecessor)
        {
            let message = format!(
                "{} is changing the BIOS; the node is let go once that has ended",
                marker.holder
            );
            return Ok(Progress::Waiting(Wait::new(
                Reason::FirmwareApplying,
                message,
                Retry::After(polling::LONGEST),
            )));
        }
        let (found, mut notes) = (plan.node.clone(), plan.plan.notes.clone());
        let mut node = match self.patch_node(pass, state, spec, plan, cloud).await {
            Err(Abort::DryRun(write)) => {
                return Err(self.dry_run(pass, write, &found, cloud).await?);
            }
            // A value that Ironic refuses must not keep an operation from ending, or hide its failure.
            Err(Abort::Problem(Problem { reason: Reason::Invalid, .. }))
                if stored_operation(&object)
                    .is_some_and(|it| it.is_under_way() || found.has_failed()) =>
            {
                found
            }
            node => node?,
        };
        drop(id_lock);
        // A host can rest for months without being `Ready`, as it does in `FirmwareDrift`.
        pass.writes.forget_if_last_look();

        bios::read_machine(&self.shared, pass, &node, cloud).await?;
        match bios::run(&self.applier, pass, &mut state.apply, spec, &mut node, cloud).await? {
            Progress::Done(more) => notes.extend(more),
            Progress::Waiting(wait) => return Ok(Progress::Waiting(wait)),
        }
        if let Some(why) = fields::boot_interface_obstacle(spec, &node) {
            return Err(Problem::new(Reason::InUse, why).retry(Retry::AtResync).into());
        }
        release::unmark_other_nodes(hosts, pass, cloud).await?;
        state.drift.check_settled(Instant::now())?;
        Ok(Progress::Done(Ready { notes, retry: Retry::AtResync }))
    }

    /// Adds to `write`, which describes the patch of the node, what would be done to its BIOS.
    async fn dry_run(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        write: String,
        node: &Node,
        cloud: &Cloud,
    ) -> Result<Abort, Abort> {
        let Shared { settings, fleet, .. } = &*self.shared;
        if !settings.is_listed() {
            return Err(Abort::Stale);
        }
        let (retried_at, host) = (describe::retry(pass), &pass.object);
        let settings = settings.get(&host.key()).map(|entry| entry.object);
        let on_nodes = fleet.failed_on_nodes(cloud, node, &pass.runtime.config.instance);
        let failures = |values: &Values| {
            fleet.lock().failures.check(host.uid(), values, &on_nodes, retried_at)
        };
        let rollouts = self.shared.catalog.of_host(host)?;
        let HostForecast { own: bios, rollouts } =
            HostForecast::new(host, settings.as_deref(), rollouts, (node, cloud), failures).await?;
        let mut parts =
            Vec::from_iter(Some(write).filter(|it| it != NO_CHANGE || bios.summary.is_empty()));
        if !bios.summary.is_empty() {
            let verb = if bios.obstacle.is_none() { "change" } else { "not change" };
            parts.push(format!("{verb} {}", bios.summary));
        }
        let mut notes = [vec![parts.join(", and ")], bios.all_notes()].concat();
        for (rollout, work) in rollouts.into_iter().filter(|(_, work)| work.is_pending) {
            let what = if work.summary.is_empty() {
                "run".into()
            } else {
                format!("change {}", work.summary)
            };
            notes.push(match work.obstacle {
                Some(why) => format!("{} would not {what}, because {why}", rollout.id),
                None => format!(
                    "{} would {what} in its turn: {}",
                    rollout.id,
                    work.notes.join(", and ")
                ),
            });
        }
        Ok(Abort::DryRun(notes.join("; ")))
    }

    async fn patch_node(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
        spec: &HostSpec,
        NodePlan { mut node, ownership, plan }: NodePlan,
        cloud: &Cloud,
    ) -> Result<Arc<Node>, Abort> {
        let is_own = matches!(ownership, Ownership::Own(_));
        let matched = Match { found: Some(node.clone()), ownership };
        let write = Write::begin(pass, &mut state.drift, spec, matched, &plan, false).await?;
        let mut record = |node: &Node| {
            record_resource(&mut pass.record, cloud, node.id(), Some(Origin::Adopted));
            // A host deletes no node, so it need not remember any that it had before.
            pass.record.left_behind.clear();
            pass.record.acquiring.clear();
            forget_operation_on_another_node(pass);
        };
        if is_own {
            record(&node);
        }
        for patch in plan.changes {
            node = cloud.update(&*node, patch).await?;
        }
        record(&node);
        write.finish(&self.shared.hosts, pass, &mut state.drift, spec, &node);
        Ok(node)
    }
}

/// `status.apply` is about the node of `status.id`, so it never outlasts a change of that.
fn forget_operation_on_another_node(pass: &mut Pass<'_, HostSpec>) {
    if pass.record.id != pass.object.status.record.id {
        pass.status.apply = None;
    }
}

impl Reconciler for HostReconciler {
    type Spec = HostSpec;
    type State = State;

    fn store(&self) -> &Arc<Store<HostSpec>> {
        &self.shared.hosts.store
    }

    fn triggers(&self) -> Vec<Trigger> {
        vec![Trigger::on(&self.shared.settings, |settings| vec![settings.key()])]
    }

    fn is_at_work(&self, host: &Object<HostSpec>) -> bool {
        release::is_under_way(host) || self.shared.fleet.lock().board.has_turn(&host.key())
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        self.begin(pass)?;
        state.apply.has_reported = false;
        let result = self.sync(pass, state).await;
        let reason = match &result {
            _ if state.apply.has_reported => None,
            // A new host keeps its place in the order, for the moment that it takes to read its BIOS.
            Ok(Progress::Waiting(Wait {
                reason: Reason::FirmwareNotReady,
                retry: Retry::Backoff,
                ..
            })) if pass.failures < bios::SILENT_ATTEMPTS => None,
            Ok(Progress::Waiting(Wait { reason, .. }))
            | Err(Abort::Problem(Problem { reason, .. })) => Some(*reason),
            Ok(Progress::Done(_)) => Some(Reason::FirmwareNotReady),
            Err(_) => None,
        };
        reason.inspect(|reason| rollouts::report_error(&self.shared, pass, *reason));
        self.end(pass, state, result)
    }

    async fn finalize(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        self.begin(pass)?;
        let result = release::run(&self.applier, pass, &mut state.apply).await;
        self.end(pass, state, result)
    }

    async fn access_failures(&self, since: Instant) -> Vec<AccessFailure> {
        access::failures(&self.shared.hosts, since).await
    }

    /// Nodes with our marker and no host are counted, and never deleted.
    async fn after_resync(&self, since: Instant) {
        self.shared.hosts.forget_unused();
        self.orphans.lock().await.scan(&self.shared.hosts, since).await;
    }
}
