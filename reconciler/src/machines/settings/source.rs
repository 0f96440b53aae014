//! Getting a host's BIOS: from memory or from the stored status while its node has not changed, and
//! otherwise from Ironic.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::base::{SharedMap, digest};
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::model::Holder;
use openstack_sync_openstack::{Error, Id};

use super::schemas::Schemas;
use super::sweep;
use crate::machines::bios::BiosReading;
use crate::machines::node::Node;
use crate::machines::shared::Shared;
use crate::resources::Cloud;
use crate::runtime::{CredentialKey, Pass};

pub const NO_HOST: &str = "there is no IronicHost of this name; create one";

pub struct Source {
    pub shared: Arc<Shared>,
    pub schemas: Schemas,
}

/// What is kept in memory for one BIOS between passes.
#[derive(Default)]
pub struct Looks {
    /// When it was last found to be current.
    last: Option<Timestamp>,
    /// The generation of the settings then.
    generation: Option<i64>,
    /// Their annotation `sync` then.
    sync: Option<String>,
}

impl Source {
    /// The BIOS and its node, or why they are not known. With `is_expected`, a node that Ironic has
    /// yet to verify is read again, so that its BIOS is found before the next resync.
    pub async fn get(
        &self,
        pass: &Pass<'_, SettingsSpec>,
        looks: &mut Looks,
        is_expected: bool,
    ) -> Result<(Arc<BiosReading>, Arc<Node>), String> {
        let (key, now, generation) =
            (pass.object.key(), Timestamp::now(), pass.object.metadata.generation);
        let (id, cloud) = self.connect(pass).await?;
        let node = self.node(&id, &cloud, is_expected).await.map_err(|it| it.message)?;
        let node = node.ok_or("the IronicHost's node is gone; see its status")?;

        // After a restart, the last process may have looked a resync before it stopped.
        let last =
            looks.last.unwrap_or(now.checked_sub(2 * pass.runtime.config.resync).unwrap_or(now));
        let is_due = sweep::is_due(id.as_str(), self.shared.options.bios_sweep, last, now);
        // An edit is judged by the BIOS as it is now, and not as it was at the last resync.
        let sync = &pass.object.annotations.sync;
        let is_edited = looks.generation.or(pass.object.status.observed_generation) != generation
            || looks.last.is_some() && looks.sync != *sync;
        let last_reading = self.shared.reading(&key, &id);
        let is_outdated =
            last_reading.as_ref().is_some_and(|it| it.node_version != node.bios_version());
        let known = match last_reading {
            _ if is_due || is_edited || is_outdated => None,
            None => self.stored(pass, &node).await,
            reading => reading,
        };
        // Any other node should have settings, so an empty answer may be a passing fault.
        let may_be_empty = node.has_no_bios() || node.is_unverified();
        let reading = match known.filter(|it| may_be_empty || !it.current.is_empty()) {
            Some(reading) => reading,
            None => match BiosReading::read(&node, &cloud.service).await {
                Ok(reading) => reading.into(),
                Err(error) => {
                    if is_outdated {
                        self.shared.forget_reading(&key);
                    }
                    return Err(error.message);
                }
            },
        };
        *looks = Looks { last: Some(now), generation, sync: sync.clone() };
        if self.shared.save_reading(&key, &id, &reading) {
            self.shared.hosts.store.wake(&key);
        }
        Ok((reading, node))
    }

    async fn connect(&self, pass: &Pass<'_, SettingsSpec>) -> Result<(Id, Cloud), String> {
        let hosts = &self.shared.hosts;
        let (record, credential, changed_at) =
            (hosts.claims.lock().get(&Holder::from(&pass.object.key())))
                .map(|host| (host.record.clone(), CredentialKey::of(&host.object), host.changed_at))
                .ok_or(NO_HOST)?;
        let (id, credential) = (record.id.as_deref().and_then(Id::parse).zip(credential))
            .ok_or("the IronicHost has not found its node; see its status")?;
        let mut cloud =
            hosts.connect_with(&credential, changed_at).await.map_err(|it| it.message)?;
        // The hosts may hear of this resync a moment later.
        cloud.listed_since = cloud.listed_since.max(pass.runtime.resync_started());
        if record.cloud.as_deref() != Some(cloud.service.cloud.as_str()) {
            return Err("the IronicHost's credential leads to another cloud; see its status".into());
        }
        Ok((id, cloud))
    }

    async fn node(
        &self,
        id: &Id,
        cloud: &Cloud,
        is_expected: bool,
    ) -> Result<Option<Arc<Node>>, Error> {
        let nodes = cloud.cache::<Node>().await?;
        let is_awaited = is_expected && nodes.index().get(id).is_some_and(|it| it.is_unverified());
        let since = if is_awaited { std::time::Instant::now() } else { cloud.listed_since };
        nodes.read(&cloud.service, id, since).await
    }

    /// The reading that the status holds, as after a restart, if the node has not changed since.
    async fn stored(&self, pass: &Pass<'_, SettingsSpec>, node: &Node) -> Option<Arc<BiosReading>> {
        let status = &pass.status;
        let node_version = node.bios_version();
        if status.node_version != Some(stamp(&node_version, &status.settings)) {
            return None;
        }
        if status.settings.is_empty() {
            return Some(BiosReading { node_version, ..BiosReading::parse(Vec::new()) }.into());
        }
        let schema = self.schemas.load(pass, &status.schema.as_ref()?.name).await?;
        let fits = schema.spec.schema.keys().map(String::as_str).eq(status.settings.keys());
        fits.then(|| BiosReading { current: status.settings.clone(), schema, node_version }.into())
    }
}

/// For `status.nodeVersion`. With the digest, values that someone has edited are not believed.
pub fn stamp(node_version: &str, values: &SharedMap) -> String {
    format!("{node_version}/{}", digest(&serde_json::to_string(values).unwrap_or_default()))
}
