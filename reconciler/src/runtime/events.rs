//! Publishing and listing Kubernetes Events.

use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ListParams, ObjectMeta, PostParams};
use kube::{Api, Resource};
use openstack_sync_common::model::{Object, Spec};

use super::cluster::{Cluster, ClusterError, MANAGER};

/// The API server refuses a longer note, in bytes.
const MAX_NOTE: usize = 1024;

/// An Event that is still to be published.
pub struct NewEvent {
    pub is_warning: bool,
    pub reason: &'static str,
    pub note: String,
}

impl Cluster {
    pub async fn publish<S: Spec>(
        &self,
        object: &Object<S>,
        new: NewEvent,
    ) -> Result<(), ClusterError> {
        let (key, NewEvent { is_warning, reason, mut note }) = (object.key(), new);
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

    /// The Events that have a label, as the API server has them now.
    pub async fn events(&self, namespace: &str, label: &str) -> Result<Vec<Event>, ClusterError> {
        let api = Api::<Event>::namespaced(self.client.clone(), namespace);
        Ok(self.call(false, api.list(&ListParams::default().labels(label))).await?.items)
    }
}
