//! The guard on the writes of one pass to OpenStack.
//!
//! Just before each, it asks the API server whether the object still asks for the same, and makes
//! sure that `status.unanswered` is set. So a process that starts later knows of the write, even if
//! this one dies while it waits for the answer.

use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use openstack_sync_common::model::{Object, PendingWrite, Spec, Status};
use openstack_sync_openstack::{Error, ErrorKind, Permission, WriteGuard, WriteKind};
use parking_lot::Mutex;

use super::cluster::ClusterError;
use super::context::Runtime;
use super::store::{Store, is_foreign};
use super::unanswered::Unanswered;

type Check = Arc<dyn Fn() -> Permission<'static> + Send + Sync>;

pub struct Writes<S: Spec> {
    runtime: Arc<Runtime>,
    store: Arc<Store<S>>,
    /// The version that the pass decides from.
    object: Arc<Object<S>>,
    /// The checks of other objects that the decision rests on.
    others: Mutex<Vec<Check>>,
    unanswered: Mutex<Option<Unanswered>>,
    /// The object as the last check found it.
    checked: Mutex<Option<Arc<Object<S>>>>,
    started: Instant,
}

impl<S: Spec> Writes<S> {
    pub(super) fn new(
        runtime: &Arc<Runtime>,
        store: &Arc<Store<S>>,
        object: &Arc<Object<S>>,
        unanswered: Option<Unanswered>,
    ) -> Arc<Self> {
        Arc::new(Self {
            runtime: runtime.clone(),
            store: store.clone(),
            object: object.clone(),
            others: Mutex::default(),
            unanswered: Mutex::new(unanswered),
            checked: Mutex::default(),
            started: Instant::now(),
        })
    }

    /// From now on, a write is sent only if `other` is unchanged too.
    pub fn depend_on<O: Spec>(&self, store: &Arc<Store<O>>, other: &Arc<Object<O>>) {
        let parts = Arc::new((self.runtime.clone(), store.clone(), other.clone()));
        self.others.lock().push(Arc::new(move || {
            let parts = parts.clone();
            Box::pin(async move {
                let (runtime, store, other) = &*parts;
                check_unchanged(store, other, runtime.cluster.reread(other).await).map(drop)
            })
        }));
    }

    /// The riskiest write that OpenStack may still carry out after this pass has read it.
    pub fn still_expected(&self) -> Option<PendingWrite> {
        self.get()?.still_expected(self.started)
    }

    /// The riskiest write that this pass must look for.
    pub fn to_look_for(&self) -> Option<PendingWrite> {
        self.get().map(|it| it.write)
    }

    /// Whether this pass sees the final outcome of writes that got no answer.
    pub fn is_last_look(&self) -> bool {
        self.get().is_some_and(|it| it.has_ended(self.started))
    }

    /// How recent a read must be to look for those writes.
    pub fn read_since(&self) -> Option<Instant> {
        self.get().map(|it| it.read_since(self.started))
    }

    /// Notes a write without an answer, which may be another object's to this one's resource.
    pub fn note_unanswered(&self, write: PendingWrite) {
        let (mut unanswered, config) = (self.unanswered.lock(), &self.runtime.config);
        *unanswered =
            Some(Unanswered::new(*unanswered, write, config.late_write_window, Instant::now()));
    }

    /// For a request to move a node, once its outcome is known.
    pub fn forget_state_change(&self) {
        if let Some(Unanswered { write: write @ PendingWrite::StateChange, .. }) =
            &mut *self.unanswered.lock()
        {
            *write = PendingWrite::Change;
        }
    }

    /// For a pass that has found the resource as it should be.
    pub fn forget_if_last_look(&self) {
        self.unanswered.lock().take_if(|it| it.has_ended(self.started));
    }

    pub(super) fn get(&self) -> Option<Unanswered> {
        *self.unanswered.lock()
    }

    /// The object with the status that the guard has left on it, if it was asked at all.
    pub(super) fn take_checked(&self) -> Option<Arc<Object<S>>> {
        self.checked.lock().take()
    }

    async fn check(&self, write: PendingWrite) -> Result<(), Error> {
        let others = self.others.lock().clone();
        for check in others {
            check().await?;
        }
        let Runtime { cluster, config, .. } = &*self.runtime;
        let known = self.store.get(&self.object.key()).ok_or_else(outdated)?.object;
        if !self.object.asks_the_same(&known) || is_foreign(&known, &config.instance) {
            return Err(outdated());
        }
        // The answer to the patch shows the present state just as well as a read.
        let answer = if known.status.unanswered < Some(write) {
            let status = Status { unanswered: Some(write), ..known.status.clone() };
            cluster.set_status(&known, &status).await
        } else {
            cluster.reread(&known).await
        };
        let now = check_unchanged(&self.store, &self.object, answer)?;
        if is_foreign(&now, &config.instance) {
            return Err(outdated());
        }
        *self.checked.lock() = Some(Arc::new(now));
        Ok(())
    }
}

impl<S: Spec> WriteGuard for Writes<S> {
    fn permit(&self, write: WriteKind) -> Permission<'_> {
        self.check(pending(write)).boxed()
    }

    fn unanswered(&self, write: WriteKind) {
        self.note_unanswered(pending(write));
    }
}

fn check_unchanged<S: Spec>(
    store: &Store<S>,
    old: &Object<S>,
    answer: Result<Object<S>, ClusterError>,
) -> Result<Object<S>, Error> {
    let new = match answer {
        Err(ClusterError::Stale) => return Err(outdated()),
        answer => answer?,
    };
    store.refresh(new.clone());
    if old.asks_the_same(&new) { Ok(new) } else { Err(outdated()) }
}

fn outdated() -> Error {
    ErrorKind::Outdated.error("the object changed before the request was sent")
}

fn pending(write: WriteKind) -> PendingWrite {
    match write {
        WriteKind::Change => PendingWrite::Change,
        WriteKind::Create => PendingWrite::Create,
        WriteKind::StateChange => PendingWrite::StateChange,
    }
}
