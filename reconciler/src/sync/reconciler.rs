//! [`Reconciler`] for every [`Kind`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::context::{Context, State};
use super::kind::{Flags, Kind};
use super::sweep::Sweeper;
use super::{converge, finalize};
use crate::resources::{Manager, access};
use crate::runtime::{Abort, AccessFailure, Pass, Progress, PruneResult, Ready, Reconciler, Store};

pub struct SyncReconciler<K: Kind> {
    manager: Manager<K>,
    flags: Flags<K>,
    resend_after: Duration,
    deletion_delay: Duration,
    sweeper: tokio::sync::Mutex<Sweeper>,
}

impl<K: Kind> SyncReconciler<K> {
    /// `resend_after` is how often to send again the values that OpenStack masks.
    pub fn new(manager: Manager<K>, flags: Flags<K>, resend_after: Duration) -> Self {
        Self {
            manager,
            flags,
            resend_after,
            deletion_delay: Duration::ZERO,
            sweeper: Default::default(),
        }
    }

    /// Makes each deletion wait this long, unless `confirm-prune` is set.
    pub fn with_deletion_delay(self, deletion_delay: Duration) -> Self {
        Self { deletion_delay, ..self }
    }

    pub fn manager(&self) -> &Manager<K> {
        &self.manager
    }

    /// The middle of [`Reconciler::reconcile`], for a reconciler that does more between
    /// [`Manager::begin`] and [`Manager::end`].
    pub async fn converge(
        &self,
        pass: &mut Pass<'_, K>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        converge::run(&mut self.context(pass, state)).await
    }

    /// The same for [`Reconciler::finalize`].
    pub async fn prune(
        &self,
        pass: &mut Pass<'_, K>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        finalize::run(&mut self.context(pass, state)).await
    }

    fn context<'a, 'p>(
        &'a self,
        pass: &'a mut Pass<'p, K>,
        state: &'a mut State,
    ) -> Context<'a, 'p, K> {
        let Self { manager, flags, .. } = self;
        Context {
            manager,
            flags,
            resend_after: self.resend_after,
            deletion_delay: self.deletion_delay,
            pass,
            state,
            secrets: Default::default(),
        }
    }
}

impl<K: Kind> Reconciler for SyncReconciler<K> {
    type Spec = K;
    type State = State;

    fn store(&self) -> &Arc<Store<K>> {
        &self.manager.store
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, K>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        self.manager.begin(pass)?;
        let result = self.converge(pass, state).await;
        self.manager.end(pass, result)
    }

    async fn finalize(
        &self,
        pass: &mut Pass<'_, K>,
        state: &mut State,
    ) -> Result<Progress<PruneResult>, Abort> {
        self.manager.begin(pass)?;
        let result = self.prune(pass, state).await;
        self.manager.end(pass, result)
    }

    async fn access_failures(&self, since: Instant) -> Vec<AccessFailure> {
        access::failures(&self.manager, since).await
    }

    async fn after_resync(&self, since: Instant) {
        self.manager.forget_unused();
        self.sweeper.lock().await.sweep(&self.manager, since).await;
    }
}
