//! The `FirmwareSchema` objects. Each settings object is one of its schema's owners, so the
//! garbage collector removes a schema only when the last of them has gone.

use kube::Resource;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use openstack_sync_common::kinds::firmware::{SchemaSpec, SettingsSpec};
use openstack_sync_common::model::Object;
use serde_json::json;

use crate::runtime::{Cluster, ClusterError, json_patch_of};

/// Makes `settings` an owner of the schema, and creates the schema if there is none.
pub async fn add_owner(
    cluster: &Cluster,
    settings: &Object<SettingsSpec>,
    name: &str,
    spec: &SchemaSpec,
) -> Result<(), ClusterError> {
    let api = cluster.api::<SchemaSpec>(settings.metadata.namespace.as_deref());
    let Some(schema) = cluster.call(false, api.get_metadata_opt(name)).await? else {
        return cluster.create_for(settings, name, Default::default(), spec).await;
    };
    let owner = settings.owner_ref(&());
    let (path, value) = match schema.metadata.owner_references {
        Some(owners) if owners.iter().any(|owner| owner.uid == settings.uid()) => return Ok(()),
        // Appended, so that two hosts can be added at once.
        Some(_) => ("/metadata/ownerReferences/-", json!(owner)),
        None => ("/metadata/ownerReferences", json!([owner])),
    };
    let patch = json_patch_of([json!({"op": "add", "path": path, "value": value})])?;
    cluster.call(true, api.patch(name, &PatchParams::default(), &patch)).await.map(drop)
}

/// Gives up a schema that the host no longer has, as after a firmware update.
pub async fn remove_owner(
    cluster: &Cluster,
    settings: &Object<SettingsSpec>,
    name: &str,
) -> Result<(), ClusterError> {
    let api = cluster.api::<SchemaSpec>(settings.metadata.namespace.as_deref());
    let Some(schema) = cluster.call(false, api.get_metadata_opt(name)).await? else {
        return Ok(());
    };
    let (owners, resource_version) =
        (schema.metadata.owner_references.unwrap_or_default(), schema.metadata.resource_version);
    let (own, others): (Vec<_>, Vec<_>) =
        owners.into_iter().partition(|owner| owner.uid == settings.uid());
    if own.is_empty() {
        return Ok(());
    }
    // The garbage collector leaves an object that has no owner at all.
    if others.is_empty() {
        let unchanged =
            DeleteParams::default().preconditions(Preconditions { resource_version, uid: None });
        return cluster.call(true, api.delete(name, &unchanged)).await.map(drop);
    }
    let patch =
        json!({"metadata": {"resourceVersion": resource_version, "ownerReferences": others}});
    cluster
        .call(true, api.patch(name, &PatchParams::default(), &Patch::Merge(patch)))
        .await
        .map(drop)
}
