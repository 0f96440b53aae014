//! The `FirmwareSchema` objects. Some of the settings that have a schema are its owners, so the garbage
//! collector removes it when they have gone. If others still have it, they create it again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use kube::Resource;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use openstack_sync_common::base::{ObjectKey, is_object_name};
use openstack_sync_common::kinds::firmware::{SchemaSpec, SettingsSpec};
use openstack_sync_common::model::Object;
use serde_json::json;
use tokio::sync::Mutex;

use crate::machines::bios::Schema;
use crate::runtime::{Cluster, ClusterError, Pass, json_patch_of};

/// With an owner for every host, each new host would rewrite a larger object, up to etcd's limit.
const MAX_OWNERS: usize = 20;

/// The lock is held during a call, so that the hosts of a model make it once between them.
#[derive(Default)]
pub struct Schemas(Mutex<Owners>);

#[derive(Default)]
struct Owners {
    /// The resync in which they were read.
    resync: Option<Instant>,
    /// The UIDs, by schema.
    uids: HashMap<ObjectKey, Vec<String>>,
}

impl Schemas {
    /// The stored schema of this name, unless it is gone. One that has been edited is deleted, so that
    /// [`Self::keep`] makes it again.
    pub async fn load(&self, pass: &Pass<'_, SettingsSpec>, name: &str) -> Option<Arc<Schema>> {
        let (_turn, cluster) = (self.0.lock().await, &pass.runtime.cluster);
        if let Some(known) = Schema::known(name) {
            return Some(known);
        }
        let api = cluster.api::<SchemaSpec>(pass.object.metadata.namespace.as_deref());
        let stored =
            cluster.call(false, api.get(Some(name).filter(|it| is_object_name(it))?)).await;
        let schema = Schema::shared(stored.ok()?.spec.ok()?.schema);
        if schema.name != name && !pass.runtime.config.dry_run {
            cluster.call(true, api.delete(name, &DeleteParams::default())).await.ok()?;
        }
        Some(schema).filter(|it| it.name == name)
    }

    /// Makes sure that the schema is stored, and makes the settings an owner if it has few.
    pub async fn keep(
        &self,
        pass: &Pass<'_, SettingsSpec>,
        schema: &Schema,
        vendor: Option<&str>,
    ) -> Result<(), ClusterError> {
        let (mut known, resync) = (self.0.lock().await, pass.store.resync_started());
        if known.resync != resync {
            *known = Owners { resync, ..Owners::default() };
        }
        let (cluster, settings, name) = (&pass.runtime.cluster, &pass.object, &schema.name);
        let key = ObjectKey::new(&settings.key().namespace, name);
        let suffices = |uids: &[String]| {
            uids.len() >= MAX_OWNERS || uids.iter().any(|it| it == settings.uid())
        };
        if known.uids.get(&key).is_some_and(|uids| suffices(uids)) {
            return Ok(());
        }

        let api = cluster.api::<SchemaSpec>(Some(&key.namespace));
        let stored = cluster.call(false, api.get_metadata_opt(name)).await?;
        let owners = stored.as_ref().and_then(|it| it.metadata.owner_references.as_ref());
        let mut uids = Vec::from_iter(owners.into_iter().flatten().map(|it| it.uid.clone()));
        if stored.is_none() {
            let spec =
                SchemaSpec { hardware_vendor: vendor.map(str::to_owned), ..schema.spec.clone() };
            cluster.create_for(settings, name, Default::default(), &spec).await?;
        } else if !suffices(&uids) {
            let owner = settings.owner_ref(&());
            let (path, value) = match owners {
                Some(_) => ("/metadata/ownerReferences/-", json!(owner)),
                None => ("/metadata/ownerReferences", json!([owner])),
            };
            let patch = json_patch_of([json!({"op": "add", "path": path, "value": value})])?;
            cluster.call(true, api.patch_metadata(name, &PatchParams::default(), &patch)).await?;
        }
        uids.extend((!suffices(&uids)).then(|| settings.uid().to_owned()));
        known.uids.insert(key, uids);
        Ok(())
    }

    /// Gives up a schema that the host no longer has, as after a firmware update.
    pub async fn give_up(
        &self,
        pass: &Pass<'_, SettingsSpec>,
        name: &str,
    ) -> Result<(), ClusterError> {
        let mut known = self.0.lock().await;
        known.uids.remove(&ObjectKey::new(&pass.object.key().namespace, name));
        remove_owner(&pass.runtime.cluster, &pass.object, name).await
    }
}

async fn remove_owner(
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
