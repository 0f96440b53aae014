//! The stored objects of one kind, which a new object is checked against.

use std::sync::Arc;

use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::model::Spec;
use openstack_sync_common::server::watch::{Update, Watch};
use parking_lot::RwLock;

pub struct Cache<S: Spec> {
    /// `None` until the first listing is complete.
    index: RwLock<Option<ObjectIndex<S>>>,
    /// `None` for a cache that is filled through [`Self::apply`] alone.
    watch: Option<Arc<Watch<S>>>,
}

impl<S: Spec> Default for Cache<S> {
    fn default() -> Self {
        Self { index: RwLock::new(None), watch: None }
    }
}

impl<S: Spec> Cache<S> {
    /// A cache that a watch keeps current until the process ends.
    pub fn watch(client: &kube::Client, namespaces: &[String]) -> Arc<Self> {
        let watch = Arc::new(Watch::new(client, namespaces));
        let cache = Arc::new(Self { watch: Some(watch.clone()), ..Self::default() });
        let writer = cache.clone();
        tokio::spawn(async move { watch.follow(|update| writer.apply(update)).await });
        cache
    }

    /// Whether the objects have been listed, and the watch has not stalled since.
    pub fn is_current(&self) -> bool {
        self.index.read().is_some() && self.watch.as_ref().is_none_or(|it| it.seems_current())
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

    /// The same while another kind's cache is being read. It does not queue behind a writer, or two
    /// requests that each read the other's kind could wait for ever.
    pub fn read_for_other_kind<T>(&self, read: impl FnOnce(&ObjectIndex<S>) -> T) -> Option<T> {
        self.index.read_recursive().as_ref().map(read)
    }
}
