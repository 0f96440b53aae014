//! Where the objects of a kind are watched: in one namespace, or in all.

use k8s_openapi::api::core::v1::Namespace;
use kube::core::response::reason;
use kube::{Api, Client};

use crate::model::{Object, Spec};

/// The objects of one kind in one namespace, or in all.
pub fn api<S: Spec>(client: &Client, namespace: Option<&str>) -> Api<Object<S>> {
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

/// Whether a call was refused only because its namespace is deleted, and the Role in it too. Such a
/// namespace counts as empty, so that it does not keep the others from being watched.
pub(super) async fn is_namespace_deleted<S: Spec>(api: &Api<Object<S>>, code: u16) -> bool {
    let Some(name) = api.namespace().filter(|_| code == 403) else { return false };
    match Api::<Namespace>::all(api.clone().into_client()).get_metadata(name).await {
        Ok(namespace) => namespace.metadata.deletion_timestamp.is_some(),
        Err(error) => matches!(error, kube::Error::Api(it) if it.reason == reason::NOT_FOUND),
    }
}
