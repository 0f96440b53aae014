//! The engine's calls to the API server. Each is fenced by the Lease, and times out.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{
    ApiResource, DynamicObject, ListParams, ObjectMeta, Patch, PatchParams, PostParams,
};
use kube::{Api, Client, Resource};
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{FINALIZER, InstanceName, Object, Spec};
use openstack_sync_common::server::watch;
use openstack_sync_openstack::{Error, ErrorKind, Fence};
use serde_json::{Value, json};

use super::credentials::SecretData;

const TIMEOUT: Duration = Duration::from_secs(15);
const MANAGER: &str = "openstack-sync";
/// The API server refuses a longer note, in bytes.
const MAX_NOTE: usize = 1024;

#[derive(Clone)]
pub struct Cluster {
    client: Client,
    fence: Arc<Fence>,
    instance: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    /// The watch is about to bring news of the object.
    #[error("the object changed meanwhile")]
    Stale,
    #[error("the API server refused a call ({0}); check the reconciler's RBAC")]
    Forbidden(String),
    #[error("the CRD of {0} is not installed; install it, as the chart does")]
    NoCrd(&'static str),
    #[error("the API server failed ({0}); this is tried again")]
    Failed(String),
}

impl From<ClusterError> for Error {
    fn from(error: ClusterError) -> Self {
        ErrorKind::Unavailable.error(error.to_string())
    }
}

/// Something that happened to an object.
pub struct Notice {
    pub is_warning: bool,
    pub reason: &'static str,
    pub note: String,
}

impl Cluster {
    pub fn new(client: Client, fence: Arc<Fence>, instance: &InstanceName) -> Self {
        Self { client, fence, instance: instance.to_string() }
    }

    pub fn api<S: Spec>(&self, namespace: Option<&str>) -> Api<Object<S>> {
        watch::api(&self.client, namespace)
    }

    pub async fn secret(&self, key: &ObjectKey) -> Result<SecretData, ClusterError> {
        let api = Api::<Secret>::namespaced(self.client.clone(), &key.namespace);
        match self.call(false, api.get_opt(&key.name)).await {
            Ok(Some(secret)) => {
                Ok(Ok(secret.data.into_iter().flatten().map(|(k, v)| (k, v.0)).collect()))
            }
            Ok(None) => Ok(Err("it does not exist; create it, or name another".into())),
            Err(ClusterError::Forbidden(_)) => {
                Ok(Err("the reconciler may not get it; allow that".into()))
            }
            Err(error) => Err(error),
        }
    }

    /// What is being torn down around an object of this kind and namespace, if anything.
    pub async fn teardown<S: Spec>(
        &self,
        namespace: &str,
    ) -> Result<Option<&'static str>, ClusterError> {
        let crds = Api::<CustomResourceDefinition>::all(self.client.clone());
        let crd = self.call(false, crds.get_metadata_opt(&S::KIND.crd_name())).await?;
        if crd.is_none_or(|crd| crd.metadata.deletion_timestamp.is_some()) {
            return Ok(Some("CRD"));
        }
        Ok(self.is_being_deleted(namespace).await?.then_some("namespace"))
    }

    pub async fn is_being_deleted(&self, namespace: &str) -> Result<bool, ClusterError> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let namespace = self.call(false, namespaces.get_metadata_opt(namespace)).await?;
        Ok(namespace.is_none_or(|it| it.metadata.deletion_timestamp.is_some()))
    }

    /// A key of this instance's ConfigMap, which is beside its Lease.
    pub async fn load(&self, key: &str) -> Result<Option<String>, ClusterError> {
        let api = Api::<ConfigMap>::default_namespaced(self.client.clone());
        let map = self.call(false, api.get_opt(&self.config_map())).await?;
        Ok(map.and_then(|map| map.data?.remove(key)))
    }

    /// Each key has a field manager of its own, so that saving one leaves the others.
    pub async fn save(&self, key: &str, text: &str) -> Result<(), ClusterError> {
        let api = Api::<ConfigMap>::default_namespaced(self.client.clone());
        let map = Patch::Apply(
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.config_map()}, "data": {key: text}}),
        );
        let params = PatchParams::apply(&format!("{MANAGER}-{key}")).force();
        self.call(true, api.patch_metadata(&self.config_map(), &params, &map)).await.map(drop)
    }

    fn config_map(&self) -> String {
        format!("{MANAGER}-{}", self.instance)
    }

    /// The Events that have a label, as the API server has them now.
    pub async fn events(&self, namespace: &str, label: &str) -> Result<Vec<Event>, ClusterError> {
        let api = Api::<Event>::namespaced(self.client.clone(), namespace);
        Ok(self.call(false, api.list(&ListParams::default().labels(label))).await?.items)
    }

    /// The object as the API server has it now.
    pub async fn reread<S: Spec>(&self, object: &Object<S>) -> Result<Object<S>, ClusterError> {
        let key = object.key();
        self.call(false, self.api(Some(&key.namespace)).get(&key.name)).await
    }

    /// The objects of a namespace as the API server has them now.
    pub async fn list<S: Spec>(&self, namespace: &str) -> Result<Vec<Object<S>>, ClusterError> {
        Ok(self.call(false, self.api(Some(namespace)).list(&ListParams::default())).await?.items)
    }

    pub async fn set_finalizer<S: Spec>(
        &self,
        object: &Object<S>,
        on: bool,
    ) -> Result<Object<S>, ClusterError> {
        let old = &object.metadata.finalizers;
        let others = old.iter().flatten().map(String::as_str).filter(|name| *name != FINALIZER);
        let new: Vec<_> = others.chain(on.then_some(FINALIZER)).collect();
        let test = json!({"op": "test", "path": "/metadata/finalizers", "value": old});
        let add = json!({"op": "add", "path": "/metadata/finalizers", "value": new});
        let (key, patch) = (object.key(), patch(object, [test, add])?);
        self.call(true, self.api(Some(&key.namespace)).patch(&key.name, &params(), &patch)).await
    }

    /// It fails if another instance may have claimed the object since it was read.
    pub async fn set_status<S: Spec>(
        &self,
        object: &Object<S>,
        status: &(impl serde::Serialize + Sync),
    ) -> Result<Object<S>, ClusterError> {
        let (path, value) = match object.status.instance.as_ref() {
            Some(instance) if *instance == self.instance => ("/status/instance", Some(instance)),
            _ => ("/metadata/resourceVersion", object.metadata.resource_version.as_ref()),
        };
        let test = json!({"op": "test", "path": path, "value": value});
        let add = json!({"op": "add", "path": "/status", "value": status});
        let (key, patch) = (object.key(), patch(object, [test, add])?);
        self.call(true, self.api(Some(&key.namespace)).patch_status(&key.name, &params(), &patch))
            .await
    }

    /// Creates an object that goes when `owner` does.
    pub async fn create_for<O: Spec, S: Spec>(
        &self,
        owner: &Object<O>,
        name: &str,
        spec: &S,
    ) -> Result<(), ClusterError> {
        let resource = ApiResource::erase::<Object<S>>(&());
        let mut object = DynamicObject::new(name, &resource).data(json!({"spec": spec}));
        object.metadata.owner_references =
            serde_json::from_value(json!([owner_reference(owner)])).ok();
        let api = Api::namespaced_with(self.client.clone(), &owner.key().namespace, &resource);
        let create = async {
            match api.create(&PostParams::default(), &object).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                created => created.map(Some),
            }
        };
        self.call(true, create).await?.map(drop).ok_or(ClusterError::NoCrd(S::KIND.kind))
    }

    pub async fn publish<S: Spec>(
        &self,
        object: &Object<S>,
        notice: Notice,
    ) -> Result<(), ClusterError> {
        let (key, Notice { is_warning, reason, mut note }) = (object.key(), notice);
        note.truncate(note.floor_char_boundary(MAX_NOTE));
        let start = &key.name[..key.name.floor_char_boundary(200)];
        let name = format!("{}.{:016x}", start.trim_end_matches(['.', '-']), fastrand::u64(..));
        let event = Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            event_time: Some(MicroTime(Timestamp::now())),
            regarding: Some(object.object_ref(&())),
            type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
            action: Some(if object.is_deleting() { "Prune" } else { "Sync" }.into()),
            reason: Some(reason.into()),
            note: Some(note),
            reporting_controller: Some(MANAGER.into()),
            reporting_instance: Some(self.instance.clone()),
            ..Event::default()
        };
        let api = Api::namespaced(self.client.clone(), &key.namespace);
        self.call(true, api.create(&PostParams::default(), &event)).await.map(drop)
    }

    /// `call` goes on only while the fence allows it.
    pub async fn call<T>(
        &self,
        is_write: bool,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ClusterError> {
        match tokio::time::timeout(TIMEOUT, self.fence.guard(is_write, call)).await {
            Ok(Some(answer)) => answer.map_err(classify),
            Ok(None) => Err(ClusterError::Failed("this process does not hold the Lease".into())),
            Err(_) => Err(ClusterError::Failed("no answer in time".into())),
        }
    }
}

fn classify(error: kube::Error) -> ClusterError {
    let kube::Error::Api(status) = error else { return ClusterError::Failed(error.to_string()) };
    match status.code {
        403 => ClusterError::Forbidden(status.message),
        404 | 409 => ClusterError::Stale,
        // A failed test of a patch names no field, and a refused value does.
        422 if status.details.is_none_or(|details| details.causes.is_empty()) => {
            ClusterError::Stale
        }
        _ => ClusterError::Failed(status.message),
    }
}

fn params() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() }
}

/// A JSON patch that fails on a later object of the same name.
fn patch<S: Spec>(
    object: &Object<S>,
    ops: impl IntoIterator<Item = Value>,
) -> Result<Patch<()>, ClusterError> {
    let same = json!({"op": "test", "path": "/metadata/uid", "value": object.uid()});
    json_patch_of([same].into_iter().chain(ops))
}

pub fn json_patch_of(ops: impl IntoIterator<Item = Value>) -> Result<Patch<()>, ClusterError> {
    let patch = serde_json::from_value(ops.into_iter().collect());
    patch.map(Patch::Json).map_err(|error| ClusterError::Failed(error.to_string()))
}

pub fn owner_reference<S: Spec>(owner: &Object<S>) -> Value {
    json!({"apiVersion": S::KIND.api_version(), "kind": S::KIND.kind, "name": owner.key().name, "uid": owner.uid()})
}
