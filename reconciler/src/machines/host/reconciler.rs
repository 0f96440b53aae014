//! [`Reconciler`] for hosts.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::kinds::host::{HostSpec, Phase};
use openstack_sync_common::model::{Origin, Reason, Spec};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::Listed;

use super::bios::BiosPass;
use super::fields::{self, NodePlan};
use super::metrics::ApplyCounter;
use super::release;
use crate::machines::node::Node;
use crate::machines::shared::Shared;
use crate::machines::slots::Slot;
use crate::resources::{Cloud, Drift, Match, OrphanScanner, Ownership, Write, record_resource};
use crate::runtime::{
    Abort, Pass, Problem, Progress, PruneResult, Ready, Reconciler, Retry, Store, Trigger, Wait,
};

pub struct HostReconciler {
    shared: Arc<Shared>,
    applies: ApplyCounter,
    orphans: tokio::sync::Mutex<OrphanScanner>,
}

/// What is kept in memory for one host between passes.
#[derive(Default)]
pub struct State {
    drift: Drift,
    slot: Option<Arc<Slot>>,
}

impl HostReconciler {
    pub fn new(shared: Arc<Shared>, registry: &Registry) -> Self {
        Self { shared, applies: ApplyCounter::new(registry), orphans: Default::default() }
    }

    async fn sync(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        let (hosts, object) = (&self.shared.hosts, pass.object.clone());
        if let Some(wait) = Wait::if_paused(&object.annotations) {
            return Ok(Progress::Waiting(wait));
        }
        let spec = valid_spec(&object).map_err(Problem::from)?;
        let cloud = &hosts.connect(pass).await?;

        let _name_lock = cloud.lock_name::<Node>(&spec.identity()).await;
        let since = state.drift.read_since(pass.read_since());
        let (plan, id_lock) =
            fields::observe(spec, &hosts.lookup(pass, cloud), cloud, since).await?;
        // No host may take a node that its predecessor could not release yet.
        if let Ownership::TakeOver(marker) = &plan.ownership
            && let Some(predecessor) = hosts.object(&marker.holder)
            && predecessor.uid() != object.uid()
            && let Some(wait) = release::wait_for_running_step(
                &predecessor,
                predecessor.status.unanswered,
                &plan.node,
            )
        {
            return Ok(Progress::Waiting(wait));
        }
        let mut node = self.patch_node(pass, state, spec, plan, cloud).await?;
        drop(id_lock);
        // A host can rest for months without being `Ready`, as it does in `FirmwareDrift`.
        pass.writes.forget_if_last_look();

        let bios = BiosPass { shared: &self.shared, applies: &self.applies, spec, cloud };
        let notes = match bios.run(pass, &mut node, &mut state.slot).await? {
            Progress::Done(notes) => notes,
            Progress::Waiting(wait) => return Ok(Progress::Waiting(wait)),
        };
        if let Some(why) = fields::boot_interface_obstacle(spec, &node) {
            return Err(Problem::new(Reason::InUse, why).retry(Retry::AtResync).into());
        }
        release::unmark_other_nodes(hosts, pass, cloud).await?;
        state.drift.check_settled(Instant::now())?;
        Ok(Progress::Done(Ready { notes, retry: Retry::AtResync }))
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

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        self.shared.hosts.begin(pass)?;
        forget_operation_on_another_node(pass);
        let result = self.sync(pass, state).await;
        let is_applying = pass.status.apply.as_ref().is_some_and(|it| it.phase != Phase::Failed);
        if !is_applying && state.slot.take().is_some() {
            pass.store.wake_siblings();
        }
        self.shared.hosts.end(pass, result)
    }

    async fn finalize(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        _: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        self.shared.hosts.begin(pass)?;
        let result = release::run(&self.shared.hosts, pass).await;
        forget_operation_on_another_node(pass);
        self.shared.hosts.end(pass, result)
    }

    /// Nodes with our marker and no host are counted, and never deleted.
    async fn after_resync(&self, since: Instant) {
        self.shared.hosts.forget_unused();
        self.orphans.lock().await.scan(&self.shared.hosts, since).await;
    }
}
