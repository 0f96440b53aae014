//! What the reconciler of one kind keeps for all its objects, and how a pass uses that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::model::{
    Annotations, CredentialsRef, Holder, Marker, Object, Origin, PREFIX, PendingWrite, Reason,
    Record,
};
use openstack_sync_openstack::{Api, Error, Id, Listed, Service};
use parking_lot::Mutex;

use super::claims::{Claims, PassResult};
use super::cloud::Cloud;
use super::credentials::Credentials;
use super::ownership::{Lookup, ServiceInfo};
use super::prune::{PruneOptions, StoredHistory};
use super::resource::ResourceSpec;
use crate::runtime::{
    Abort, Conflict, CredentialKey, Pass, Problem, Runtime, RuntimeConfig, Store, StoreEvent,
};

pub struct Manager<K: ResourceSpec> {
    pub runtime: Arc<Runtime>,
    pub store: Arc<Store<K>>,
    /// Follows the store. Do not call the store while this is locked.
    pub claims: Arc<Mutex<Claims<K>>>,
    pub history: StoredHistory,
    pub prune: PruneOptions,
    pub(super) credentials: Arc<Credentials>,
}

impl<K: ResourceSpec> Manager<K> {
    pub fn new(
        runtime: &Arc<Runtime>,
        credentials: &Arc<Credentials>,
        prune: PruneOptions,
    ) -> Self {
        let RuntimeConfig { instance, namespaces, .. } = &runtime.config;
        let claims = Arc::new(Mutex::new(Claims::new(instance.clone(), namespaces.clone())));
        let (store, followed) = (Store::<K>::new(runtime), claims.clone());
        store.subscribe(move |event| match event {
            StoreEvent::Applied(entry) => {
                followed.lock().put(entry.object.clone(), entry.changed_at);
            }
            StoreEvent::Removed(object) => followed.lock().remove(&Holder::from(&object.key())),
        });
        let history = StoredHistory::new(runtime.clone(), K::KIND.kind);
        let (runtime, credentials) = (runtime.clone(), credentials.clone());
        Self { runtime, store, claims, history, prune, credentials }
    }

    /// Call this first in a pass. It replaces the stored record with the one in memory.
    pub fn begin(&self, pass: &mut Pass<'_, K>) -> Result<(), Abort> {
        let claims = self.claims.lock();
        let claim = claims.get(&Holder::from(&pass.object.key()));
        let claim = claim.filter(|it| it.object.uid() == pass.object.uid()).ok_or(Abort::Stale)?;
        (pass.record, pass.hold) = (claim.record.clone(), claim.hold.clone());
        Ok(())
    }

    /// Call this last in a pass, however it ended.
    pub fn end<T>(&self, pass: &Pass<'_, K>, result: Result<T, Abort>) -> Result<T, Abort> {
        let cannot_adopt =
            matches!(&result, Err(Abort::Problem(it)) if it.conflict == Some(Conflict::Immutable));
        let found = PassResult {
            record: &pass.record,
            hold: pass.hold.clone(),
            cannot_adopt,
            expects_late_write: pass.writes.still_expected().is_some(),
        };
        if self.claims.lock().save(&pass.object, found) {
            self.store.wake_siblings();
        }
        result
    }

    /// The cloud of a credential, as its Secret was at `since` or later.
    pub async fn connect_with(&self, key: &CredentialKey, since: Instant) -> Result<Cloud, Error> {
        let resync_started = self.store.resync_started().unwrap_or(since);
        let api = K::Resource::COLLECTION.api;
        let cloud = self.credentials.connect(key, api, since, resync_started).await?;
        cloud.set_known_ids::<K::Resource>(|| self.claims.lock().ids_seen_by(&cloud.service));
        Ok(cloud)
    }

    /// The cloud of the pass's object, provided that it is the one that holds its resource. Its
    /// writes go through the pass's guard.
    pub async fn connect(&self, pass: &mut Pass<'_, K>) -> Result<Cloud, Abort> {
        let key = CredentialKey::of(&pass.object).ok_or(Abort::Stale)?;
        let mut cloud = self.connect_for(&key, pass).await?;
        record_cloud(&mut pass.record, cloud.service.cloud.as_str(), &pass.object.annotations)?;
        cloud.service.secrets = pass.object.spec.as_ref().map(K::secrets).unwrap_or_default();
        let scope = cloud.service.scope.to_string();
        if pass.record.scope.as_ref().is_some_and(|last| *last != scope)
            && !cloud.service.sees_everything()
        {
            // The user may have lost a role, and may since have got it back.
            cloud.service.renew_token_early();
        }
        cloud.service.guard = Some(pass.writes.clone());
        if pass.writes.to_look_for() == Some(PendingWrite::Create) {
            cloud.look_for_late_creates(pass.read_since());
        }
        Ok(cloud)
    }

    /// Another service that the pass's object needs. Its writes go through the pass's guard.
    pub async fn connect_to(
        &self,
        api: Api,
        reference: &CredentialsRef,
        pass: &Pass<'_, K>,
    ) -> Result<Service, Error> {
        let (key, since) =
            (CredentialKey::new(&pass.object.key().namespace, reference), pass.changed_at);
        let mut service = self.credentials.connect(&key, api, since, since).await?.service;
        service.guard = Some(pass.writes.clone());
        Ok(service)
    }

    /// The cloud of a paused object, provided that it is the one that holds its resource.
    pub async fn connect_to_read(&self, pass: &Pass<'_, K>) -> Result<Cloud, Problem> {
        let key = CredentialKey::of(&pass.object)
            .ok_or_else(|| Problem::new(Reason::Invalid, "the spec names no credentials"))?;
        let cloud = self.connect_for(&key, pass).await?;
        let id = cloud.service.cloud.as_str();
        record_cloud(&mut pass.record.clone(), id, &Annotations::default())?;
        Ok(cloud)
    }

    async fn connect_for(&self, key: &CredentialKey, pass: &Pass<'_, K>) -> Result<Cloud, Error> {
        let mut cloud = self.connect_with(key, pass.changed_at).await?;
        if pass.is_sync_requested() {
            cloud.listed_since = cloud.listed_since.max(pass.changed_at);
        }
        Ok(cloud)
    }

    pub fn lookup<'a>(&'a self, pass: &'a Pass<'_, K>, cloud: &Cloud) -> Lookup<'a, K> {
        let was_just_released = move |id: &Id| {
            let span = self.since_rename(pass).map_or(Duration::MAX, |age| age + self.prune.delay);
            self.history.get().was_released_within(id.as_str(), span, Timestamp::now())
        };
        Lookup {
            instance: &self.runtime.config.instance,
            holder: Holder::from(&pass.object.key()),
            object: &pass.object,
            record: &pass.record,
            service: ServiceInfo::from(&cloud.service),
            claims: &self.claims,
            was_just_released: Box::new(was_just_released),
        }
    }

    /// How long ago the spec of the pass's object got its name, if that is known.
    pub fn since_rename(&self, pass: &Pass<'_, K>) -> Option<Duration> {
        self.claims.lock().get(&Holder::from(&pass.object.key()))?.since_rename()
    }

    /// The live object that wants this resource, if any.
    pub fn successor(&self, resource: &K::Resource, cloud: &Cloud) -> Option<Holder> {
        self.claims.lock().successor(resource, cloud.service.cloud.as_str()).cloned()
    }

    /// The marker of a resource that is an orphan.
    pub fn orphan_marker(&self, resource: &K::Resource, cloud: &Cloud) -> Option<Marker> {
        let was_left = self.history.get().never_prune.contains(resource.id().as_str());
        self.claims.lock().orphan_marker(resource, cloud.service.cloud.as_str(), was_left)
    }

    /// The object that a marker names.
    pub fn object(&self, holder: &Holder) -> Option<Arc<Object<K>>> {
        self.claims.lock().get(holder).map(|claim| claim.object.clone())
    }

    /// Call this at each resync.
    pub fn forget_unused(&self) {
        self.claims.lock().forget_old_syncs();
        self.credentials.forget_unused();
    }
}

/// Notes in the record which resource the object has, and the scope of the token that saw it. An
/// earlier resource of the object's is listed as left behind.
pub fn record_resource(record: &mut Record, cloud: &Cloud, id: &Id, origin: Option<Origin>) {
    if record.id.as_deref() != Some(id.as_str()) {
        record.leave_resource();
        record.left_behind.retain(|left| left != id.as_str());
        record.id = Some(id.to_string());
    }
    record.origin = origin;
    record.scope = Some(cloud.service.scope.to_string());
}

/// Notes in the record which cloud the credential leads to. A change needs `accept-cloud`.
fn record_cloud(
    record: &mut Record,
    cloud: &str,
    annotations: &Annotations,
) -> Result<(), Problem> {
    match record.cloud.as_deref().filter(|last| *last != cloud && record.id.is_some()) {
        Some(_) if annotations.accept_cloud.as_deref() == Some(cloud) => {
            *record = Record::default()
        }
        Some(last) => {
            let message = format!(
                "the credential now leads to cloud {cloud}, and the resource is in {last}; restore \
                 the credential, or annotate this object with {PREFIX}accept-cloud={cloud}"
            );
            return Err(Problem::conflict(Conflict::CloudChanged, message));
        }
        None => {}
    }
    record.cloud = Some(cloud.to_owned());
    Ok(())
}
