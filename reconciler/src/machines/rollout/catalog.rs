//! The profiles and runs of each namespace, as the stores have them. Any of the kinds may be switched off.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::profile::ProfileSpec;
use openstack_sync_common::kinds::run::RunSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::model::{InstanceName, Object, Spec};
use parking_lot::Mutex;

use super::definition::{Content, Rollout, RolloutId};
use crate::runtime::{Abort, Pass, Store, is_foreign};

type Rollouts = Arc<[Arc<Rollout>]>;

pub struct Catalog {
    instance: InstanceName,
    pub profiles: OnceLock<Arc<Store<ProfileSpec>>>,
    pub runs: OnceLock<Arc<Store<RunSpec>>>,
    pub runbooks: OnceLock<Arc<Store<RunbookSpec>>>,
    /// By namespace. An entry is dropped when an object of its namespace changes. The reconciler has
    /// one thread, so no change comes between building an entry and keeping it.
    built: Arc<Mutex<HashMap<String, Rollouts>>>,
}

impl Catalog {
    pub fn new(instance: InstanceName) -> Self {
        let (profiles, runs, runbooks, built) = Default::default();
        Self { instance, profiles, runs, runbooks, built }
    }

    /// Puts a store into its `place` among the fields.
    pub fn follow<S: Spec>(&self, place: &OnceLock<Arc<Store<S>>>, store: &Arc<Store<S>>) {
        place.get_or_init(|| store.clone());
        let built = self.built.clone();
        store.subscribe(move |event| drop(built.lock().remove(&event.object().key().namespace)));
    }

    /// The profiles from the one that wins down, and then the runs. It aborts until they are listed.
    pub fn of_namespace(&self, namespace: &str) -> Result<Rollouts, Abort> {
        if let Some(built) = self.built.lock().get(namespace) {
            return Ok(built.clone());
        }
        let (profiles, runs) =
            (self.objects(&self.profiles, namespace)?, self.objects(&self.runs, namespace)?);
        if !runs.is_empty() && self.runbooks.get().is_some_and(|it| !it.is_listed()) {
            return Err(Abort::Stale);
        }
        let all = Rollout::of_namespace(&profiles, &runs, |name| {
            let store =
                self.runbooks.get().ok_or("is of a kind that is switched off; switch it on")?;
            store
                .get(&ObjectKey::new(namespace, name))
                .map(|it| it.object)
                .ok_or("does not exist; create it")
        });
        let all: Rollouts = all.into_iter().map(Arc::new).collect();
        self.built.lock().insert(namespace.to_owned(), all.clone());
        Ok(all)
    }

    pub fn get(&self, id: &RolloutId) -> Result<Option<Arc<Rollout>>, Abort> {
        Ok(self.of_namespace(&id.key.namespace)?.iter().find(|it| it.id == *id).cloned())
    }

    pub fn of_host(&self, host: &Object<HostSpec>) -> Result<Vec<Arc<Rollout>>, Abort> {
        let ObjectKey { namespace, name } = host.key();
        let all = self.of_namespace(&namespace)?;
        Ok(all.iter().filter(|it| it.includes(&name, host.labels())).cloned().collect())
    }

    /// From now on, `pass` writes to Ironic only while the rollout's objects are unchanged.
    pub fn depend_on(&self, pass: &Pass<'_, HostSpec>, rollout: &Rollout) {
        fn on<S: Spec>(
            pass: &Pass<'_, HostSpec>,
            store: &OnceLock<Arc<Store<S>>>,
            object: &Arc<Object<S>>,
        ) {
            store.get().inspect(|store| pass.writes.depend_on(store, object));
        }
        match &rollout.content {
            Content::Profile(profile) => on(pass, &self.profiles, profile),
            Content::Run(run) => {
                on(pass, &self.runs, &run.object);
                run.runbook.iter().for_each(|runbook| on(pass, &self.runbooks, runbook));
            }
        }
    }

    fn objects<S: Spec>(
        &self,
        store: &OnceLock<Arc<Store<S>>>,
        namespace: &str,
    ) -> Result<Vec<Arc<Object<S>>>, Abort> {
        match store.get() {
            None => Ok(Vec::new()),
            Some(store) if !store.is_listed() => Err(Abort::Stale),
            Some(store) => Ok(store.filter(|it| {
                it.metadata.namespace.as_deref() == Some(namespace)
                    && !is_foreign(it, &self.instance)
            })),
        }
    }
}
