//! The controller of `HostFirmwareSettings`. It polls Ironic, and does not watch hosts: it looks
//! one up for its node and its credentials, and wakes it when there is news.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{ObjectKey, is_object_name};
use openstack_sync_common::kinds::firmware::{
    CHANGE_DETECTED, SchemaRef, SchemaSpec, SettingsSpec, VALID,
};
use openstack_sync_common::kinds::host::{Features, HostSpec};
use openstack_sync_common::model::{Holder, Object, Status, Truth};
use openstack_sync_common::server::watch;
use openstack_sync_common::server::watch::Update;
use openstack_sync_openstack::Id;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use super::bios::Reading;
use super::schemas;
use crate::engine::{ClusterError, Controller, NewCondition, Notice, condition, timestamp};

/// While a change is pending, Ironic is asked this many times as often.
const HURRY: u32 = 5;
/// So it is for this many polls while the BIOS is unknown, which some nodes' always is.
const HURRIED_UNKNOWNS: u32 = 10;
const AFTER_A_FAILURE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Entry {
    pub object: Arc<Object<SettingsSpec>>,
    /// The BIOS, and the node that it was read from.
    pub reading: Option<(Id, Arc<Reading>)>,
    pub wake: Arc<Notify>,
}

pub struct SettingsController {
    hosts: Arc<Controller<HostSpec>>,
    /// `None` until they have been listed.
    entries: Mutex<Option<HashMap<ObjectKey, Entry>>>,
}

impl SettingsController {
    pub fn start(hosts: &Arc<Controller<HostSpec>>) -> Arc<Self> {
        let this = Arc::new(Self { hosts: hosts.clone(), entries: Mutex::default() });
        let (engine, learner) = (&hosts.engine, this.clone());
        let api = engine.cluster.api(engine.settings.namespace.as_deref());
        tokio::spawn(watch::follow(api, move |update| learner.learn(update)));
        this
    }

    pub fn is_listed(&self) -> bool {
        self.entries.lock().is_some()
    }

    pub fn get(&self, key: &ObjectKey) -> Option<Entry> {
        self.entries.lock().as_ref()?.get(key).cloned()
    }

    /// Keeps a reading. Says whether it is news.
    pub fn remember(&self, key: &ObjectKey, node: &Id, reading: &Arc<Reading>) -> bool {
        let new = Some((node.clone(), reading.clone()));
        let mut entries = self.entries.lock();
        entries
            .as_mut()
            .and_then(|all| all.get_mut(key))
            .is_some_and(|entry| std::mem::replace(&mut entry.reading, new.clone()) != new)
    }

    fn learn(self: &Arc<Self>, update: Update<SettingsSpec>) {
        let mut guard = self.entries.lock();
        let entries = guard.get_or_insert_default();
        let (mut gone, objects) = match update {
            Update::All(objects) => (std::mem::take(entries), objects),
            Update::Changed(object) => {
                (entries.remove_entry(&object.key()).into_iter().collect(), vec![object])
            }
            Update::Gone(object) => {
                (entries.remove_entry(&object.key()).into_iter().collect(), Vec::new())
            }
        };
        let concerned: Vec<_> =
            gone.keys().cloned().chain(objects.iter().map(Object::key)).collect();
        for object in objects.into_iter().map(Arc::new) {
            let key = object.key();
            let entry = match gone.remove(&key).filter(|old| old.object.uid() == object.uid()) {
                Some(old) => {
                    if old.object.revision() != object.revision() {
                        old.wake.notify_one();
                    }
                    Entry { object, ..old }
                }
                None => {
                    tokio::spawn(self.clone().work(key.clone(), object.uid().to_owned()));
                    Entry { object, reading: None, wake: Arc::default() }
                }
            };
            entries.insert(key, entry);
        }
        drop(guard);
        concerned.iter().for_each(|key| self.hosts.wake(&Holder::from(key)));
    }

    /// Ends when it next wakes to find its object gone.
    async fn work(self: Arc<Self>, key: ObjectKey, uid: String) {
        let (engine, mut misses, mut unknowns) = (&self.hosts.engine, 0, 0_u32);
        while let Some(entry) =
            self.get(&key).filter(|entry| entry.object.uid() == uid && !engine.stop.is_cancelled())
        {
            let polled = Box::pin(self.poll(&entry.object)).await;
            misses = if polled.is_ok() { 0 } else { misses + 1 };
            unknowns =
                if matches!(polled, Ok(Truth::Unknown)) { unknowns.saturating_add(1) } else { 0 };
            let wait = match polled {
                Ok(Truth::False) => engine.settings.resync,
                Ok(_) if unknowns > HURRIED_UNKNOWNS => engine.settings.resync,
                Ok(_) => engine.settings.resync / HURRY,
                // A lost race mends itself.
                Err(ClusterError::Stale) if misses < 10 => Duration::from_millis(300),
                Err(error) => {
                    tracing::warn!(settings = %key, %error, "cannot report the BIOS settings");
                    AFTER_A_FAILURE
                }
            };
            let _ = tokio::time::timeout(wait, entry.wake.notified()).await;
        }
    }

    /// Says whether a change is pending.
    async fn poll(&self, object: &Object<SettingsSpec>) -> Result<Truth, ClusterError> {
        let (cluster, key) = (&self.hosts.engine.cluster, object.key());
        let host = self.hosts.entry(&Holder::from(&key));
        if host.as_ref().is_some_and(|host| self.hosts.store.lock().is_foreign(&host.object)) {
            return Ok(Truth::False);
        }
        let slots = self.hosts.slots(host.and_then(|host| host.credential()), false);
        let _slot = slots.acquire().await;
        let mut fields = object.own_status();
        let judged = match self.read(&key).await {
            Err(why) => [VALID, CHANGE_DETECTED].map(|kind| NewCondition {
                kind,
                status: Truth::Unknown,
                reason: "NotReady",
                message: why.clone(),
            }),
            Ok((reading, vendor)) => {
                let name = reading.schema_name();
                schemas::join(
                    cluster,
                    object,
                    &name,
                    &SchemaSpec { hardware_vendor: vendor, ..reading.schema.clone() },
                )
                .await?;
                let last = fields
                    .schema
                    .replace(SchemaRef { name: name.clone(), namespace: key.namespace.clone() });
                if let Some(last) =
                    last.filter(|last| last.name != name && is_object_name(&last.name))
                {
                    schemas::leave(cluster, object, &last.name).await?;
                }
                fields.settings = reading.current.clone();
                judge(object, &reading)
            }
        };

        let (old, now) = (&object.status, timestamp(Timestamp::now()));
        let conditions: Vec<_> = judged
            .iter()
            .map(|new| condition(old, new, object.metadata.generation, &now))
            .collect();
        if conditions != old.conditions || fields != object.own_status() {
            fields.last_updated = Some(now);
            let details: Map = serde_json::from_value(json!(fields)).unwrap_or_default();
            let is_news = old.condition(VALID) != conditions.first();
            cluster
                .set_status(object, &json!(Status { conditions, details, ..Status::default() }))
                .await?;
            if is_news && judged[0].status == Truth::False {
                cluster
                    .publish(
                        object,
                        Notice {
                            is_warning: true,
                            reason: "ValidationFailed",
                            note: judged[0].message.clone(),
                        },
                    )
                    .await?;
            }
        }
        Ok(judged[1].status)
    }

    /// The host's BIOS and vendor, or why they are not known yet.
    async fn read(&self, key: &ObjectKey) -> Result<(Arc<Reading>, Option<String>), String> {
        let host = self
            .hosts
            .entry(&Holder::from(key))
            .ok_or("there is no IronicHost of this name; create one")?;
        let id = host.record.id.as_deref().and_then(Id::parse);
        let (id, credential) = id
            .zip(host.credential())
            .ok_or("the IronicHost has not found its node; see its status")?;
        let cloud = self
            .hosts
            .connect(&credential, host.changed_at)
            .await
            .map_err(|error| error.message)?;
        if host.record.cloud.as_deref() != Some(cloud.service.cloud.as_str()) {
            return Err("the IronicHost's credential leads to another cloud; see its status".into());
        }
        let reading =
            Arc::new(Reading::of(&id, &cloud.service).await.map_err(|error| error.message)?);
        if self.remember(key, &id, &reading) {
            host.wake.notify_one();
        }
        if reading.current.is_empty() {
            return Err("Ironic has no BIOS settings for the node yet; it reads them when the node becomes manageable".into());
        }
        let nodes = cloud.inventory::<super::Node>().await.map_err(|error| error.message)?;
        let vendor = nodes
            .index()
            .get(&id)
            .and_then(|node| node.properties.vendor.as_str().map(str::to_owned));
        Ok((reading, vendor))
    }
}

/// `Valid` and `ChangeDetected`.
fn judge(object: &Object<SettingsSpec>, reading: &Reading) -> [NewCondition; 2] {
    let mut findings = valid_spec(object).err().unwrap_or_default();
    let wanted =
        object.spec.as_ref().map(|spec| reading.wanted(&Features::default(), spec, &mut findings));
    let differs =
        findings.has_faults() || wanted.is_ok_and(|wanted| !reading.lacks(&wanted).is_empty());
    let reason = if findings.has_faults() { "ConfigurationError" } else { "Success" };
    [
        NewCondition {
            kind: VALID,
            status: (!findings.has_faults()).into(),
            reason,
            message: findings.redacted_faults(),
        },
        NewCondition {
            kind: CHANGE_DETECTED,
            status: differs.into(),
            reason: "Success",
            message: String::new(),
        },
    ]
}
