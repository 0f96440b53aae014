//! The stored objects of one kind, which a new object is checked against.

use std::sync::Arc;

use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::model::Spec;
use openstack_sync_common::server::watch::{self, Update};
use parking_lot::RwLock;

pub struct Cache<S> {
    /// `None` until the first listing is complete.
    index: RwLock<Option<ObjectIndex<S>>>,
}

impl<S> Default for Cache<S> {
    fn default() -> Self {
        Self { index: RwLock::new(None) }
    }
}

impl<S: Spec> Cache<S> {
    /// A cache that a watch keeps current until the process ends.
    pub fn watch(client: &kube::Client, namespace: Option<&str>) -> Arc<Self> {
        let cache = Arc::new(Self::default());
        let (api, writer) = (watch::api(client, namespace), cache.clone());
        tokio::spawn(watch::follow(api, move |update| writer.apply(update)));
        cache
    }

    pub fn apply(&self, update: Update<S, ObjectIndex<S>>) {
        match update {
            Update::All(index) => *self.index.write() = Some(index),
            Update::Changed(object) => self.index.write().get_or_insert_default().track(object),
            Update::Gone(object) => {
                self.index.write().get_or_insert_default().remove(&object.key())
            }
        }
    }

    /// Calls `read` on the index. `None` until the first listing is complete.
    pub fn read<T>(&self, read: impl FnOnce(&ObjectIndex<S>) -> T) -> Option<T> {
        self.index.read().as_ref().map(read)
    }
}
