//! [`Reconciler`] for instances: find or make the allocation, and then advance its deployment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec, Phase};
use openstack_sync_common::model::{DeletionPolicy, Object, Reason, Spec};
use openstack_sync_common::server::metrics::Registry;

use super::allocation::Allocation;
use super::job::{AT_ONCE, Job, Memory, Shared, waiting};
use super::next::Deletion;
use super::{advance, allocate, observe, release, status};
use crate::machines::options::MachineOptions;
use crate::resources::{self, Manager};
use crate::runtime::{
    Abort, AccessFailure, Pass, Problem, Progress, PruneResult, Ready, Reconciler, Store,
};
use crate::sync::{self, SyncReconciler};

pub struct InstanceReconciler {
    sync: SyncReconciler<InstanceSpec>,
    shared: Shared,
}

/// What is kept in memory for one instance between passes.
#[derive(Default)]
pub struct State {
    sync: sync::State,
    memory: Memory,
}

impl InstanceReconciler {
    pub fn new(
        manager: Manager<InstanceSpec>,
        options: MachineOptions,
        registry: &Registry,
    ) -> Self {
        let shared = Shared::new(&manager.store, options.max_deploying, registry);
        Self {
            sync: SyncReconciler::new(manager, (), Duration::MAX)
                .with_deletion_delay(options.undeploy_delay),
            shared,
        }
    }

    async fn job<'a, 'p>(
        &'a self,
        pass: &'a mut Pass<'p, InstanceSpec>,
        memory: &'a mut Memory,
        spec: &'a InstanceSpec,
    ) -> Result<Job<'a, 'p>, Abort> {
        let (shared, manager) = (&self.shared, self.sync.manager());
        let deletion = if pass.object.is_deleting() { Deletion::Pending } else { Deletion::None };
        let cloud = manager.connect(pass).await?;
        cloud.cache::<Allocation>().await?;
        Ok(Job { shared, manager, cloud, pass, memory, spec, deletion })
    }

    async fn run(
        &self,
        pass: &mut Pass<'_, InstanceSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        let (object, is_dry_run) = (pass.object.clone(), pass.runtime.config.dry_run);
        if object.annotations.is_paused() {
            return self.sync.converge(pass, &mut state.sync).await;
        }
        let (spec, stored) = (valid_spec(&object).map_err(Problem::from)?, status::stored(&object));
        let job = &mut self.job(pass, &mut state.memory, spec).await?;
        if let Some(stored) = &stored
            && is_dry_run
            && (stored.phase != Phase::Active || is_ending(job, stored).await?)
        {
            return Err(Abort::DryRun(observe::foresee(job, stored.clone()).await?));
        }
        // The correction may be of the host name, which a server that runs cannot change.
        let is_corrected =
            |it: &Deployment| it.phase == Phase::Failed && spec.differs_from(&it.goal);
        if let Some(stored) = &stored
            && (is_corrected(stored) || is_ending(job, stored).await?)
        {
            return advance::run(job, stored.clone()).await;
        }
        let mut ready =
            match (self.sync.converge(job.pass, &mut state.sync).await, spec.to_deploy()) {
                (Ok(Progress::Done(ready)), _) => ready,
                (
                    Err(Abort::Problem(Problem { reason: Reason::NoNodeAvailable, .. })),
                    Some((image, filter)),
                ) => {
                    return match stored {
                        None => allocate::run(job, image, filter).await,
                        // It has gone just now, which the next pass sees.
                        Some(stored) if is_dry_run || is_ending(job, &stored).await? => {
                            Err(Abort::Stale)
                        }
                        Some(_) => {
                            job.forget_allocation(None);
                            Ok(waiting(
                                Reason::Deploying,
                                "another object has taken its server over",
                                AT_ONCE,
                            ))
                        }
                    };
                }
                (other, _) => return other,
            };
        let id = job.pass.record.id.clone().ok_or(Abort::Stale)?;
        let progress = match stored.filter(|it| it.allocation == id) {
            Some(stored) => advance::run(job, stored).await?,
            None => allocate::begin(job, &id).await?,
        };
        let Progress::Done(running) = progress else { return Ok(progress) };
        ready.notes.extend(running.notes);
        Ok(Progress::Done(ready))
    }

    /// What has been begun is seen to its end. Only a request to undeploy takes the guards' leave.
    async fn delete(
        &self,
        pass: &mut Pass<'_, InstanceSpec>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        let (object, stored) = (pass.object.clone(), status::stored(&pass.object));
        let annotations = &object.annotations;
        let is_past_keeping =
            stored.as_ref().is_some_and(|it| is_past_keeping(it, Deletion::Pending));
        let is_cancelled = annotations.cancel_prune.is_true();
        let may_write = !annotations.is_paused()
            && (!is_cancelled || is_past_keeping)
            && !pass.runtime.config.dry_run;
        let has_work = stored.is_some() || pass.status.recorded_on.is_some();
        // Why the object must stay if the prune finds no allocation, whose ports may then be left.
        let mut unfinished = None;
        if let Ok(spec) = &object.spec
            && may_write
            && has_work
            && resources::release::teardown(pass).await?.is_none()
        {
            let is_kept = object.deletion_policy() == Some(DeletionPolicy::Orphan);
            unfinished = match self
                .finish_ending(pass, &mut state.memory, spec, stored.as_ref())
                .await
            {
                Ok(Progress::Waiting(wait)) if !is_cancelled || wait.reason == Reason::Deleting => {
                    return Ok(Progress::Waiting(wait));
                }
                // It still frees an object that is stuck.
                _ if is_cancelled => {
                    pass.warn(
                        "NotKept",
                        "cancel-prune came too late: Ironic had been asked to take the server down"
                            .into(),
                    );
                    return Ok(Progress::Done(PruneResult::NoResource));
                }
                Ok(_) => pass.status.deployment.as_ref().map(|_| Abort::Stale),
                Err(abort) if is_past_keeping => return Err(abort),
                // The prune knows when to give up on a cloud, if it is to keep the server.
                Err(Abort::Problem(problem))
                    if is_kept && problem.reason != Reason::Unavailable =>
                {
                    None
                }
                Err(abort) => Some(abort),
            };
        }
        // Neither one that shares a server, nor a failure that has given all back, has anything of its own.
        let unfinished = unfinished.filter(|_| pass.record.origin.is_some());
        let progress = self.sync.prune(pass, &mut state.sync).await;
        if let (Ok(Progress::Done(PruneResult::NoResource)), Some(abort)) = (&progress, unfinished)
        {
            return Err(abort);
        }
        let Some(id) = state.sync.may_delete.take() else { return progress };
        let spec =
            object.spec.as_ref().map_err(|unparsed| Problem::from(unparsed.findings.clone()))?;
        let job = &mut Job {
            deletion: Deletion::Allowed,
            ..self.job(pass, &mut state.memory, spec).await?
        };
        let progress = match stored.filter(|it| it.allocation == id.as_str()) {
            Some(stored) => advance::run(job, stored).await?,
            None => allocate::begin(job, id.as_str()).await?,
        };
        Ok(match progress {
            Progress::Waiting(wait) if wait.reason == Reason::InUse => Progress::Waiting(wait),
            Progress::Waiting(wait) => waiting(Reason::Deleting, wait.message, wait.retry),
            Progress::Done(_) => waiting(Reason::Deleting, "the server is gone", AT_ONCE),
        })
    }

    /// It is done if the guards on prune are next.
    async fn finish_ending(
        &self,
        pass: &mut Pass<'_, InstanceSpec>,
        memory: &mut Memory,
        spec: &InstanceSpec,
        stored: Option<&Deployment>,
    ) -> Result<Progress<Ready>, Abort> {
        let job = &mut self.job(pass, memory, spec).await?;
        if let Some(stored) = stored {
            if !is_ending(job, stored).await? {
                return Ok(Progress::Done(Ready::default()));
            }
            if let Progress::Waiting(wait) = advance::run(job, stored.clone()).await? {
                return Ok(Progress::Waiting(wait));
            }
        }
        // A record that stays makes the next object of this name wait for `retry`. A copy still needs it.
        let is_copy = |it: &Object<InstanceSpec>| {
            !it.is_deleting() && it.spec.as_ref().is_ok_and(|it| it.identity() == spec.identity())
        };
        if job.pass.store.count(is_copy) == 0 {
            release::forget_records(job, "").await?;
        }
        Ok(Progress::Done(Ready::default()))
    }
}

/// Whether its allocation has gone, or is past keeping.
async fn is_ending(job: &Job<'_, '_>, stored: &Deployment) -> Result<bool, Abort> {
    let since = job.pass.read_since().max(job.cloud.listed_since);
    Ok(is_past_keeping(stored, job.deletion) || job.allocation(stored, since).await?.is_none())
}

fn is_past_keeping(stored: &Deployment, deletion: Deletion) -> bool {
    match stored.phase {
        Phase::Undeploying => stored.sent || deletion == Deletion::None,
        phase => phase == Phase::Releasing,
    }
}

impl Reconciler for InstanceReconciler {
    type Spec = InstanceSpec;
    type State = State;

    fn store(&self) -> &Arc<Store<InstanceSpec>> {
        self.sync.store()
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, InstanceSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        self.sync.manager().begin(pass)?;
        state.memory.slot = None;
        let result = self.run(pass, state).await;
        let is_at_work =
            matches!(&result, Ok(Progress::Waiting(it)) if it.reason == Reason::Deploying);
        if !is_at_work && state.memory.slot.take().is_some() {
            pass.store.wake_siblings();
        }
        self.sync.manager().end(pass, result)
    }

    async fn finalize(
        &self,
        pass: &mut Pass<'_, InstanceSpec>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        self.sync.manager().begin(pass)?;
        state.memory.slot = None;
        let result = self.delete(pass, state).await;
        self.sync.manager().end(pass, result)
    }

    async fn access_failures(&self, since: Instant) -> Vec<AccessFailure> {
        self.sync.access_failures(since).await
    }

    async fn after_resync(&self, since: Instant) {
        self.shared.free_nodes.forget();
        self.sync.after_resync(since).await;
    }
}
