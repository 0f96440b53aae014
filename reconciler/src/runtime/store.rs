//! The objects of one kind, as the watch and our own writes last showed them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{InstanceName, Object, Spec};
use openstack_sync_common::server::watch::{Update, Watch};
use openstack_sync_openstack::{Cached, Error, ErrorKind};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::cluster::ClusterError;
use super::context::Runtime;

/// For listing the metadata of every object of a kind.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Store<S: Spec> {
    instance: InstanceName,
    pub(super) watch: Watch<S>,
    /// When the last listing started that the watch then caught up with.
    caught_up: Cached<Instant, Error>,
    entries: Mutex<HashMap<ObjectKey, Entry<S>>>,
    subscribers: Mutex<Vec<Subscriber<S>>>,
    /// When the current resync began; `None` until the objects have been listed.
    resync: watch::Sender<Option<Instant>>,
    sibling_changes: watch::Sender<()>,
}

type Subscriber<S> = Box<dyn Fn(StoreEvent<'_, S>) + Send + Sync>;

#[derive(Clone)]
pub struct Entry<S> {
    pub object: Arc<Object<S>>,
    /// When a change that needs a pass was last seen.
    pub changed_at: Instant,
    /// When this process first saw that the object is being deleted.
    pub(super) deleting_since: Option<Instant>,
    pub(super) wake: Arc<Notify>,
}

impl<S> Entry<S> {
    pub fn new(object: Object<S>) -> Self {
        let (object, changed_at) = (Arc::new(object), Instant::now());
        Self { object, changed_at, deleting_since: None, wake: Arc::default() }
    }
}

pub enum StoreEvent<'a, S> {
    /// A new object, or a new version of one, even if only its status differs.
    Applied(&'a Entry<S>),
    Removed(&'a Object<S>),
}

impl<S> StoreEvent<'_, S> {
    pub fn object(&self) -> &Object<S> {
        match self {
            Self::Applied(entry) => &entry.object,
            Self::Removed(object) => object,
        }
    }
}

impl<S: Spec> Store<S> {
    pub fn new(Runtime { config, cluster, .. }: &Runtime) -> Arc<Self> {
        let instance = config.instance.clone();
        let watch = Watch::new(&cluster.client, &config.namespaces);
        let (caught_up, entries, subscribers, resync, sibling_changes) = Default::default();
        Arc::new(Self { instance, watch, caught_up, entries, subscribers, resync, sibling_changes })
    }

    /// Returns once the store has all that the API server had at the time of the call. Call it
    /// before a decision that cannot be undone and that rests on other objects.
    pub async fn catch_up(&self) -> Result<(), Error> {
        let list = async |_| {
            let started = Instant::now();
            match tokio::time::timeout(CATCH_UP_TIMEOUT, self.watch.catch_up()).await {
                Ok(Ok(true)) => Ok(started),
                Ok(Ok(false)) => Err(ErrorKind::Unavailable
                    .error("the watch of the API server has fallen behind; this is tried again")),
                Ok(Err(error)) => Err(ClusterError::from(error).into()),
                Err(_) => Err(ClusterError::timed_out().into()),
            }
        };
        let now = Instant::now();
        self.caught_up.get(|started| *started >= now, list).await.map(drop)
    }

    /// Calls `subscriber` for each change, before any worker sees it. So an index that it keeps is
    /// complete before the first pass. It runs under the store's lock, and must not read the store.
    pub fn subscribe(&self, subscriber: impl Fn(StoreEvent<'_, S>) + Send + Sync + 'static) {
        self.subscribers.lock().push(Box::new(subscriber));
    }

    pub fn get(&self, key: &ObjectKey) -> Option<Entry<S>> {
        self.entries.lock().get(key).cloned()
    }

    pub fn count(&self, is_counted: impl Fn(&Object<S>) -> bool) -> usize {
        self.entries.lock().values().filter(|entry| is_counted(&entry.object)).count()
    }

    pub fn filter(&self, is_wanted: impl Fn(&Object<S>) -> bool) -> Vec<Arc<Object<S>>> {
        let entries = self.entries.lock();
        entries.values().map(|it| &it.object).filter(|it| is_wanted(it)).cloned().collect()
    }

    pub fn keys(&self) -> Vec<ObjectKey> {
        self.entries.lock().keys().cloned().collect()
    }

    pub fn is_listed(&self) -> bool {
        self.resync_started().is_some()
    }

    pub fn resync_started(&self) -> Option<Instant> {
        *self.resync.borrow()
    }

    /// Asks for a pass over one object.
    pub fn wake(&self, key: &ObjectKey) {
        self.entries.lock().get(key).inspect(|entry| entry.wake.notify_one());
    }

    /// Asks for a pass over one object that reads its resource again, as after an edit.
    pub fn touch(&self, key: &ObjectKey) {
        if let Some(entry) = self.entries.lock().get_mut(key) {
            entry.changed_at = Instant::now();
            entry.wake.notify_one();
        }
    }

    /// Asks for a pass over each object that waits for a sibling to change.
    pub fn wake_siblings(&self) {
        self.sibling_changes.send_replace(());
    }

    /// Takes in the API server's answer to one of our calls, since the watch lags behind it.
    pub fn refresh(&self, object: Object<S>) {
        let mut entries = self.entries.lock();
        let known = entries.get(&object.key());
        if known.is_some_and(|it| it.object.uid() == object.uid() && !is_outdated(&object, it)) {
            self.put(&mut entries, object);
        }
    }

    /// Takes in what the watch saw. Returns the objects that are new, and so need a worker.
    pub(super) fn apply(&self, update: Update<S>) -> Vec<Arc<Object<S>>> {
        let mut entries = self.entries.lock();
        match update {
            Update::All(objects) => {
                let listed: HashSet<_> = objects.iter().map(Object::key).collect();
                let gone: Vec<_> = entries.extract_if(|key, _| !listed.contains(key)).collect();
                gone.iter().for_each(|(_, entry)| self.announce_removal(entry));
                let new = objects.into_iter().filter_map(|it| self.put(&mut entries, it)).collect();
                self.resync
                    .send_if_modified(|at| at.is_none() && at.replace(Instant::now()).is_none());
                self.wake_siblings();
                new
            }
            Update::Changed(object) => match entries.get(&object.key()) {
                Some(known) if is_outdated(&object, known) => Vec::new(),
                _ => Vec::from_iter(self.put(&mut entries, object)),
            },
            Update::Gone(object) => {
                entries.remove(&object.key()).inspect(|entry| self.announce_removal(entry));
                Vec::new()
            }
        }
    }

    /// Returns the object if it is new.
    fn put(
        &self,
        entries: &mut HashMap<ObjectKey, Entry<S>>,
        object: Object<S>,
    ) -> Option<Arc<Object<S>>> {
        let (key, mut entry) = (object.key(), Entry::new(object));
        let (mut is_new, mut has_changed) = (true, true);
        match entries.remove(&key) {
            Some(old) if old.object.uid() == entry.object.uid() => {
                (is_new, has_changed) = (false, self.needs_pass(&old.object, &entry.object));
                let changed_at = if has_changed { entry.changed_at } else { old.changed_at };
                entry = Entry { object: entry.object, changed_at, ..old };
            }
            Some(replaced) => self.announce_removal(&replaced),
            None => {}
        }
        if entry.object.is_deleting() {
            entry.deleting_since.get_or_insert(entry.changed_at);
        }
        self.subscribers.lock().iter().for_each(|call| call(StoreEvent::Applied(&entry)));
        if has_changed {
            if !is_new {
                entry.wake.notify_one();
            }
            self.wake_siblings();
        }
        let new = is_new.then(|| entry.object.clone());
        entries.insert(key, entry);
        new
    }

    fn announce_removal(&self, entry: &Entry<S>) {
        self.subscribers.lock().iter().for_each(|call| call(StoreEvent::Removed(&entry.object)));
        // The worker wakes, finds its object gone, and ends.
        entry.wake.notify_one();
        self.wake_siblings();
    }

    /// A change of the status alone needs no pass. Otherwise two programs that write it would wake
    /// each other for ever.
    fn needs_pass(&self, old: &Object<S>, new: &Object<S>) -> bool {
        !old.asks_the_same(new)
            // etcd was restored, and the status with it.
            || version(new) < version(old)
            || is_foreign(old, &self.instance) != is_foreign(new, &self.instance)
    }

    pub(super) fn wake_where(&self, is_woken: impl Fn(&Object<S>) -> bool) {
        // Copied, so that `is_woken` may read other stores.
        let entries: Vec<_> = self.entries.lock().values().cloned().collect();
        entries.iter().filter(|it| is_woken(&it.object)).for_each(|it| it.wake.notify_one());
    }

    /// From now on, no listing of OpenStack from before `time` is used. Every object gets a pass.
    pub(super) fn begin_resync(&self, time: Instant) {
        self.resync.send_if_modified(|at| at.as_mut().map(|at| *at = time.max(*at)).is_some());
        self.entries.lock().values().for_each(|entry| entry.wake.notify_one());
    }

    pub(super) fn resyncs(&self) -> watch::Receiver<Option<Instant>> {
        self.resync.subscribe()
    }

    pub(super) fn sibling_changes(&self) -> watch::Receiver<()> {
        self.sibling_changes.subscribe()
    }
}

/// Whether another instance of the reconciler has claimed the object.
pub fn is_foreign<S>(object: &Object<S>, instance: &InstanceName) -> bool {
    object.status.instance.as_ref().is_some_and(|name| name != instance.as_str())
}

/// Whether the known version is at least as recent.
fn is_outdated<S>(object: &Object<S>, known: &Entry<S>) -> bool {
    version(&known.object).zip(version(object)).is_some_and(|(known, new)| known >= new)
}

fn version<S>(object: &Object<S>) -> Option<u128> {
    object.metadata.resource_version.as_ref()?.parse().ok()
}
