//! One kind's event loop: it keeps the store, and wakes the workers that news concerns.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use openstack_sync_common::model::{Holder, Object};
use openstack_sync_common::server::watch;
use openstack_sync_common::server::watch::Update;
use openstack_sync_openstack::{Error, Listed};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch::Sender};

use super::credentials::CredentialKey;
use super::prune::{Pending, StoredHistory};
use super::store::{Entry, News, Store};
use super::{Cloud, Companion, Engine, Kind, resync, worker};

/// Passes under way per kind and credential. It bounds memory, and calls to the API server.
const PASSES_PER_CREDENTIAL: usize = 12;

/// A credential, and whether the objects are being deleted.
type Queue = (Option<CredentialKey>, bool);

pub struct Controller<K: Kind> {
    pub(crate) engine: Arc<Engine>,
    pub store: Mutex<Store<K>>,
    pub(super) history: StoredHistory,
    pub(super) pending: Mutex<Pending<K::Resource>>,
    /// When the current resync began; `None` until the objects have been listed.
    pub resync: Sender<Option<Instant>>,
    /// Touched whenever an object or a resource of this kind changes.
    pub siblings: Sender<()>,
    pub companion: OnceLock<Arc<dyn Companion<K>>>,
    slots: Mutex<HashMap<Queue, Arc<Semaphore>>>,
}

impl<K: Kind> Controller<K> {
    pub(super) async fn run(engine: Arc<Engine>) {
        if !engine.settings.dry_run {
            engine.metrics.lead(K::KIND.kind);
        }
        let api = engine.cluster.api(engine.settings.namespace.as_deref());
        let this = Arc::new(Self {
            store: Mutex::new(Store::new(engine.settings.instance.clone())),
            history: StoredHistory::new(engine.clone(), K::KIND.kind),
            pending: Mutex::default(),
            engine,
            resync: Sender::new(None),
            siblings: Sender::new(()),
            companion: OnceLock::new(),
            slots: Mutex::default(),
        });
        if !this.engine.settings.dry_run
            && let Some(companion) = K::companion(&this)
        {
            this.companion.get_or_init(|| companion);
        }
        tokio::join!(
            watch::follow(api, |update| this.learn(update)),
            this.follow_secrets(),
            resync::forever(&this),
        );
    }

    fn learn(self: &Arc<Self>, update: Update<K>) {
        // Workers need the store too, so none sees it half filled.
        let mut store = self.store.lock();
        match update {
            Update::All(objects) => {
                let present: HashSet<_> = objects.iter().map(|o| Holder::from(&o.key())).collect();
                let gone = store.all().map(|(holder, _)| holder).filter(|h| !present.contains(h));
                gone.cloned().collect::<Vec<_>>().iter().for_each(|holder| store.remove(holder));
                objects.into_iter().for_each(|object| self.put(&mut store, object));
                self.resync
                    .send_if_modified(|at| at.is_none() && at.replace(Instant::now()).is_none());
                self.siblings.send_replace(());
            }
            Update::Changed(object) if store.is_outdated(&object) => {}
            Update::Changed(object) => self.put(&mut store, object),
            Update::Gone(object) => {
                store.remove(&Holder::from(&object.key()));
                self.siblings.send_replace(());
            }
        }
    }

    fn put(self: &Arc<Self>, store: &mut Store<K>, object: Object<K>) {
        let (holder, uid) = (Holder::from(&object.key()), object.uid().to_owned());
        match store.put(object) {
            News::Arrived => drop(tokio::spawn(worker::run(self.clone(), holder, uid))),
            News::Changed => {}
            News::None => return,
        }
        self.siblings.send_replace(());
    }

    /// Takes in the answer to one of our own calls, so that the next pass need not wait for
    /// the watch.
    pub fn refresh(self: &Arc<Self>, object: Object<K>) {
        let mut store = self.store.lock();
        let is_known = store.exactly(&Holder::from(&object.key()), object.uid()).is_some();
        if is_known && !store.is_outdated(&object) {
            self.put(&mut store, object);
        }
    }

    pub fn entry(&self, holder: &Holder) -> Option<Entry<K>> {
        self.store.lock().get(holder).cloned()
    }

    pub fn wake(&self, holder: &Holder) {
        self.store.lock().get(holder).inspect(|entry| entry.wake.notify_one());
    }

    /// Outdates every listing, and wakes every worker.
    pub(super) fn begin_resync(&self) {
        self.resync.send_if_modified(|at| at.as_mut().map(|at| *at = Instant::now()).is_some());
        self.store.lock().all().for_each(|(_, entry)| entry.wake.notify_one());
        self.store.lock().forget_old_syncs();
        self.slots.lock().retain(|_, slots| Arc::strong_count(slots) > 1);
    }

    async fn follow_secrets(&self) {
        let mut changes = self.engine.credentials.changes();
        loop {
            // After an error some names were missed, so any Secret may have changed.
            let secret = changes.recv().await.ok();
            for (_, entry) in self.store.lock().all() {
                if secret.is_none() || entry.credential().map(|key| key.secret) == secret {
                    entry.wake.notify_one();
                }
            }
        }
    }

    /// The queue that a credential's objects wait in, so that a cloud that hangs holds up only
    /// its own. Deletions have another, since they need less to be up.
    pub fn slots(&self, credential: Option<CredentialKey>, is_deleting: bool) -> Arc<Semaphore> {
        let new = || Arc::new(Semaphore::new(PASSES_PER_CREDENTIAL));
        self.slots.lock().entry((credential, is_deleting)).or_insert_with(new).clone()
    }

    /// The cloud of a credential, as its Secret stood at `since` or later.
    pub async fn connect(
        &self,
        credential: &CredentialKey,
        since: Instant,
    ) -> Result<Cloud, Error> {
        let access = self.engine.credentials.access(credential, since).await?;
        let resync = self.resync.borrow().unwrap_or(since);
        self.engine.sites.connect(access, K::Resource::COLLECTION.api, resync).await
    }
}
