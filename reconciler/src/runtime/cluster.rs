//! Calls to the API server. Each passes the fence, and has a time-out.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{
    ApiResource, DynamicObject, ListParams, ObjectMeta, Patch, PatchParams, PostParams,
};
use kube::core::response::reason;
use kube::{Api, Client, Resource};
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{FINALIZER, InstanceName, Object, Spec, Status};
use openstack_sync_common::server::watch;
use openstack_sync_openstack::{Error, ErrorKind, Fence};
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const MANAGER: &str = "openstack-sync";

#[derive(Clone)]
pub struct Cluster {
    pub(super) client: Client,
    fence: Arc<Fence>,
    pub(super) instance: String,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ClusterError {
    /// The object has changed or gone since it was read. The watch will soon show that.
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

impl Cluster {
    pub fn new(client: Client, fence: Arc<Fence>, instance: &InstanceName) -> Self {
        Self { client, fence, instance: instance.to_string() }
    }

    pub fn api<S: Spec>(&self, namespace: Option<&str>) -> Api<Object<S>> {
        watch::api(&self.client, namespace)
    }

    pub async fn secret(&self, key: &ObjectKey) -> Result<Option<Secret>, ClusterError> {
        let api = Api::<Secret>::namespaced(self.client.clone(), &key.namespace);
        self.call(false, if_found(api.get(&key.name))).await
    }

    /// `"CRD"` or `"namespace"`, if the kind's CRD or this namespace is being deleted.
    pub async fn teardown<S: Spec>(
        &self,
        namespace: &str,
    ) -> Result<Option<&'static str>, ClusterError> {
        let crds = Api::<CustomResourceDefinition>::all(self.client.clone());
        let crd = self.call(false, if_found(crds.get_metadata(&S::KIND.crd_name()))).await?;
        if crd.is_none_or(|crd| crd.metadata.deletion_timestamp.is_some()) {
            return Ok(Some("CRD"));
        }
        Ok(self.is_being_deleted(namespace).await?.then_some("namespace"))
    }

    pub async fn is_being_deleted(&self, namespace: &str) -> Result<bool, ClusterError> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let namespace = self.call(false, if_found(namespaces.get_metadata(namespace))).await?;
        Ok(namespace.is_none_or(|it| it.metadata.deletion_timestamp.is_some()))
    }

    /// Reads a key of this instance's ConfigMap, which is in the same namespace as its Lease.
    pub async fn load(&self, key: &str) -> Result<Option<String>, ClusterError> {
        let api = Api::<ConfigMap>::default_namespaced(self.client.clone());
        let map = self.call(false, if_found(api.get(&self.config_map()))).await?;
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

    /// Fails if another instance may have claimed the object since it was read.
    pub async fn set_status<S: Spec>(
        &self,
        object: &Object<S>,
        status: &Status,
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

    /// Creates an object that Kubernetes deletes with `owner`.
    pub async fn create_for<O: Spec, S: Spec>(
        &self,
        owner: &Object<O>,
        name: &str,
        metadata: ObjectMeta,
        spec: &S,
    ) -> Result<(), ClusterError> {
        let resource = ApiResource::erase::<Object<S>>(&());
        let mut object = DynamicObject::new(name, &resource).data(json!({"spec": spec}));
        let owner_references = owner.owner_ref(&()).map(|it| vec![it]);
        object.metadata = ObjectMeta { name: Some(name.into()), owner_references, ..metadata };
        let api = Api::namespaced_with(self.client.clone(), &owner.key().namespace, &resource);
        let create = async {
            match api.create(&PostParams::default(), &object).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                created => created.map(Some),
            }
        };
        self.call(true, create).await?.map(drop).ok_or(ClusterError::NoCrd(S::KIND.kind))
    }

    /// Merges `changes` into the metadata. Fails if the object has changed since it was read.
    pub async fn patch_metadata<S: Spec>(
        &self,
        object: &Object<S>,
        changes: ObjectMeta,
    ) -> Result<Object<S>, ClusterError> {
        let resource_version = object.metadata.resource_version.clone();
        let patch = Patch::Merge(json!({"metadata": ObjectMeta { resource_version, ..changes }}));
        let key = object.key();
        self.call(true, self.api(Some(&key.namespace)).patch(&key.name, &params(), &patch)).await
    }

    /// Runs `call` for as long as the fence allows it. kube retries a 429, 503 or 504 by itself.
    pub async fn call<T>(
        &self,
        is_write: bool,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ClusterError> {
        match tokio::time::timeout(TIMEOUT, self.fence.guard(is_write, call)).await {
            Ok(Some(answer)) => Ok(answer?),
            Ok(None) => Err(ClusterError::Failed("this process does not hold the Lease".into())),
            Err(_) => Err(ClusterError::timed_out()),
        }
    }
}

impl ClusterError {
    pub(super) fn timed_out() -> Self {
        Self::Failed("no answer in time".into())
    }
}

impl From<kube::Error> for ClusterError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::Failed(error.to_string()) };
        match status.code {
            code if code < 500 && !reason::is_known(&status.reason) => {
                Self::Failed(format!("something answered {code} in its place"))
            }
            403 => Self::Forbidden(status.message),
            404 | 409 => Self::Stale,
            // A failed `test` in a JSON patch is a 422 without causes. An invalid value has causes.
            422 if status.details.is_none_or(|details| details.causes.is_empty()) => Self::Stale,
            _ => Self::Failed(status.message),
        }
    }
}

/// As kube's `get_opt`, which would also believe a load balancer's 404.
async fn if_found<T>(get: impl Future<Output = kube::Result<T>>) -> kube::Result<Option<T>> {
    match get.await {
        Err(kube::Error::Api(status)) if status.reason == reason::NOT_FOUND => Ok(None),
        found => found.map(Some),
    }
}

fn params() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() }
}

/// A JSON patch that fails if the object was deleted and created again.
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
