//! [`Reconciler`] for nodes: see a step to its end, apply the spec, and then begin the next step.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::kinds::node::{Enrolment, NodeSpec};
use openstack_sync_common::model::{Object, Reason};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::Id;

use super::forecast::StepsForecast;
use super::hosts::Hosts;
use super::resource::WholeNode;
use super::status;
use super::steps::{self, Applied, Steps, StepsState};
use crate::machines::node_objects::NodeObjects;
use crate::resources::{Cloud, NO_CHANGE, release};
use crate::runtime::{
    Abort, AccessFailure, Pass, Problem, Progress, PruneResult, Ready, Reconciler, Store,
};
use crate::sync::{self, SyncReconciler};

pub struct NodeReconciler {
    sync: SyncReconciler<NodeSpec>,
    steps: Steps,
    objects: Arc<NodeObjects>,
}

/// What is kept in memory for one node between passes.
#[derive(Default)]
pub struct State {
    sync: sync::State,
    steps: StepsState,
}

impl NodeReconciler {
    pub fn new(
        sync: SyncReconciler<NodeSpec>,
        hosts: &Arc<Hosts>,
        objects: &Arc<NodeObjects>,
        max_enrolling: usize,
        registry: &Registry,
    ) -> Self {
        hosts.set_nodes(sync.store());
        objects.follow(sync.store());
        let steps = Steps::new(sync.store(), hosts.clone(), max_enrolling, registry);
        Self { steps, sync, objects: objects.clone() }
    }

    async fn run(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        let (object, is_dry_run) = (pass.object.clone(), pass.runtime.config.dry_run);
        let stored =
            status::stored(&object).filter(|_| !object.annotations.is_paused() && !is_dry_run);
        // Ironic takes no patch while it moves the node, so an edit waits for the end of the step.
        if stored.as_ref().is_some_and(Enrolment::is_sent)
            && let Progress::Waiting(wait) = self.follow(pass, state).await?
        {
            return Ok(Progress::Waiting(wait));
        }
        // What an inspection has overwritten is put back before the next request.
        if stored.as_ref().is_some_and(Enrolment::is_under_way) || pass.failures > 0 {
            pass.changed_at = Instant::now();
        }
        let converged = self.sync.converge(pass, &mut state.sync).await;
        let applied = match &converged {
            Ok(Progress::Done(_)) => Applied::Whole,
            Err(Abort::DryRun(write)) => return Err(self.dry_run(pass, write).await),
            Err(Abort::Problem(Problem { reason: Reason::InUse, .. }))
                if pass.record.synced_revision == Some(object.revision()) =>
            {
                Applied::Partly
            }
            // A step that was about to begin is dropped, so that the node's host does not wait for it.
            Err(Abort::Problem(_)) if stored.is_some() => Applied::No,
            _ => return converged,
        };
        let Some((spec, (node, cloud))) = object.spec.as_ref().ok().zip(self.own_node(pass).await?)
        else {
            return converged;
        };
        pass.writes.forget_if_last_look();
        if applied != Applied::No {
            self.objects.note_applied(object.key(), &node.node);
        }
        let state_before = pass.status.provision_state.clone();
        let advanced = self
            .steps
            .advance(pass, &mut state.steps, (spec, applied), (node.clone(), &cloud))
            .await;
        if pass.status.provision_state != state_before {
            self.steps.hosts.wake(&node.node);
        }
        let has_stored = pass.status.enrollment != stored;
        match (converged, advanced) {
            (Ok(Progress::Done(mut ready)), Ok(Progress::Done(notes))) => {
                ready.notes.extend(notes);
                Ok(Progress::Done(ready))
            }
            (converged, Ok(Progress::Waiting(wait))) if converged.is_ok() || has_stored => {
                Ok(Progress::Waiting(wait))
            }
            (converged, Err(abort)) if converged.is_ok() || applied == Applied::Partly => {
                Err(abort)
            }
            (converged, _) => converged,
        }
    }

    /// Records how the stored step ends, and begins none. It is done if its node is gone.
    async fn follow(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut State,
    ) -> Result<Progress<Vec<String>>, Abort> {
        let (object, cloud) = (pass.object.clone(), self.sync.manager().connect(pass).await?);
        let spec = valid_spec(&object).map_err(Problem::from)?;
        let id = status::stored(&object).and_then(|it| Id::parse(&it.node)).ok_or(Abort::Stale)?;
        let is_busy = |it: &Arc<WholeNode>| it.node.is_moving() && !it.node.maintenance;
        // A node that was busy is read again in any case, when the wait for it is confirmed.
        let known =
            cloud.cache_as_it_is::<WholeNode>().index().get(&id).filter(|it| is_busy(it)).cloned();
        let node = match known.filter(|_| pass.failures == 0) {
            Some(node) => Some(node),
            None => steps::reread(&id, &cloud).await?,
        };
        let Some(node) = node else {
            pass.status.enrollment = None;
            pass.writes.forget_state_change();
            return Ok(Progress::Done(Vec::new()));
        };
        self.steps.advance(pass, &mut state.steps, (spec, Applied::No), (node, &cloud)).await
    }

    /// The node that has the object's marker, as last read.
    async fn own_node(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
    ) -> Result<Option<(Arc<WholeNode>, Cloud)>, Abort> {
        let cloud = self.sync.manager().connect(pass).await?;
        let id = pass.record.id.as_deref().and_then(Id::parse);
        let node = id.and_then(|id| cloud.cache_as_it_is::<WholeNode>().index().get(&id).cloned());
        let node =
            node.filter(|it| self.sync.manager().lookup(pass, &cloud).own_marker(it).is_some());
        Ok(node.map(|node| (node, cloud)))
    }

    /// Adds to `write`, which describes the changes to the node's fields, the steps that would follow.
    async fn dry_run(&self, pass: &mut Pass<'_, NodeSpec>, write: &str) -> Abort {
        let object = pass.object.clone();
        let (Ok(spec), Ok(cloud)) = (&object.spec, self.sync.manager().connect(pass).await) else {
            return Abort::DryRun(write.into());
        };
        let cache = cloud.cache_as_it_is::<WholeNode>();
        let found = self.sync.manager().lookup(pass, &cloud).find_match(
            spec,
            &cache.index(),
            &mut Vec::new(),
        );
        let node = if let Ok(Progress::Done(matched)) = found { matched.found } else { None };
        let forecast = StepsForecast::new(&object, spec, node.as_deref());
        let moves = forecast.diff.map(|_| format!("bring the node to {}", spec.level()));
        let parts = Vec::from_iter(
            Some(write.to_owned())
                .filter(|it| it != NO_CHANGE || moves.is_none())
                .into_iter()
                .chain(moves),
        );
        Abort::DryRun([vec![parts.join(", and ")], forecast.notes].concat().join("; "))
    }

    /// A step that is under way ends first, and its outcome is recorded in the node.
    async fn release(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        let (object, annotations) = (pass.object.clone(), &pass.object.annotations);
        let may_follow = !annotations.is_paused()
            && !annotations.cancel_prune.is_true()
            && !pass.runtime.config.dry_run;
        let before = status::stored(&object);
        if may_follow && before.is_some() && release::teardown(pass).await?.is_none() {
            // An error is left to the prune, which knows when to give up.
            if let Ok(Progress::Waiting(wait)) = self.follow(pass, state).await
                && (before.as_ref().is_some_and(Enrolment::is_sent)
                    || pass.status.enrollment != before)
            {
                return Ok(Progress::Waiting(wait));
            }
        }
        self.sync.prune(pass, &mut state.sync).await
    }
}

impl Reconciler for NodeReconciler {
    type Spec = NodeSpec;
    type State = State;

    fn store(&self) -> &Arc<Store<NodeSpec>> {
        self.sync.store()
    }

    fn is_at_work(&self, node: &Object<NodeSpec>) -> bool {
        status::stored(node).is_some_and(|it| it.is_under_way())
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        self.sync.manager().begin(pass)?;
        let result = self.run(pass, state).await;
        self.sync.manager().end(pass, result)
    }

    async fn finalize(
        &self,
        pass: &mut Pass<'_, NodeSpec>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        self.sync.manager().begin(pass)?;
        let result = self.release(pass, state).await;
        self.sync.manager().end(pass, result)
    }

    async fn access_failures(&self, since: Instant) -> Vec<AccessFailure> {
        self.sync.access_failures(since).await
    }

    async fn after_resync(&self, since: Instant) {
        self.sync.after_resync(since).await;
    }
}
