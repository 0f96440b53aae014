//! The trait that every controller implements.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{Object, Spec};

use super::access::AccessFailure;
use super::outcome::{Abort, Progress, PruneResult, Ready};
use super::pass::Pass;
use super::secrets::CredentialKey;
use super::store::Store;

/// Brings the world in line with the objects of one kind.
///
/// The runtime calls it for one object at a time, after an edit, after a change of the object's
/// Secret, at each resync, and whenever the last result asked for it.
pub trait Reconciler: Send + Sync + 'static {
    type Spec: Spec;
    /// What is kept in memory for one object between passes. A restart loses it.
    type State: Default + Send + Sync;

    /// The objects to reconcile. The runtime fills it.
    fn store(&self) -> &Arc<Store<Self::Spec>>;

    /// The changes to objects of other kinds that wake this kind's objects.
    fn triggers(&self) -> Vec<Trigger> {
        Vec::new()
    }

    /// The credential that a pass over `object` uses. Passes queue by it, so that a cloud that
    /// hangs delays only its own objects.
    fn credential(&self, object: &Object<Self::Spec>) -> Option<CredentialKey> {
        CredentialKey::of(object)
    }

    /// Whether the object has work under way. Such objects queue apart, so that thousands of routine
    /// passes do not delay their next step.
    fn is_at_work(&self, _object: &Object<Self::Spec>) -> bool {
        false
    }

    /// One pass over an object that is not being deleted.
    fn reconcile(
        &self,
        pass: &mut Pass<'_, Self::Spec>,
        state: &mut Self::State,
    ) -> impl Future<Output = Result<Progress<Ready>, Abort>> + Send;

    /// One pass over an object that is being deleted and has our finalizer. The runtime removes
    /// the finalizer once this is done, which may take many passes.
    fn finalize(
        &self,
        _pass: &mut Pass<'_, Self::Spec>,
        _state: &mut Self::State,
    ) -> impl Future<Output = Result<Progress<PruneResult>, Abort>> + Send {
        async { Ok(Progress::Done(PruneResult::NoResource)) }
    }

    /// The credentials that have not worked in the resync that began at `since`. It is called again
    /// and again, and should make no call while all is well.
    fn access_failures(&self, _since: Instant) -> impl Future<Output = Vec<AccessFailure>> + Send {
        async { Vec::new() }
    }

    /// Work that belongs to no object. It runs once for each resync, and must use only what was
    /// read at `since` or later.
    fn after_resync(&self, _since: Instant) -> impl Future<Output = ()> + Send {
        async {}
    }
}

type Waker = Box<dyn Fn(&ObjectKey) + Send + Sync>;

/// Wakes objects when an object of another kind changes, as `Controller::watches` does in kube.
pub struct Trigger(Box<dyn FnOnce(Waker) + Send>);

impl Trigger {
    /// `concerned` gives the objects to wake for one that has changed or gone. It may find them by
    /// name, or by searching their store, as a label selector would.
    pub fn on<O: Spec>(
        others: &Arc<Store<O>>,
        concerned: impl Fn(&Object<O>) -> Vec<ObjectKey> + Send + Sync + 'static,
    ) -> Self {
        let others = others.clone();
        Self(Box::new(move |wake| {
            others.subscribe(move |event| concerned(event.object()).iter().for_each(&wake));
        }))
    }

    pub(super) fn connect_to<S: Spec>(self, store: Arc<Store<S>>) {
        (self.0)(Box::new(move |key| store.wake(key)));
    }
}
