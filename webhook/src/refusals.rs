//! Telling the reconciler, by an Event, that an object was refused a name. [`refusal`] says why.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use openstack_sync_common::base::{ObjectKey, quote};
use openstack_sync_common::model::{KindInfo, refusal};
use tokio::sync::Semaphore;

/// How many Events may be in flight at once. Further ones are dropped.
const MAX_IN_FLIGHT: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(15);

/// An object that was refused, and the name in the cloud that it would have got.
#[derive(Debug)]
pub struct RefusedName {
    pub kind: &'static KindInfo,
    pub object: ObjectKey,
    pub name: String,
}

pub struct RefusalEvents {
    client: Client,
    in_flight: Arc<Semaphore>,
}

impl RefusalEvents {
    pub fn new(client: Client) -> Self {
        Self { client, in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)) }
    }

    /// Publishes in the background, so that no response waits for the API server.
    pub fn publish(&self, refused: RefusedName) {
        let Ok(permit) = self.in_flight.clone().try_acquire_owned() else { return };
        let api = Api::namespaced(self.client.clone(), &refused.object.namespace);
        tokio::spawn(async move {
            let (params, event, _permit) = (PostParams::default(), event(refused), permit);
            match tokio::time::timeout(TIMEOUT, api.create(&params, &event)).await {
                Ok(Ok(_)) => {}
                Ok(Err(error)) => tracing::warn!(%error, "cannot publish a refusal"),
                Err(error) => tracing::warn!(%error, "cannot publish a refusal"),
            }
        });
    }
}

fn event(RefusedName { kind, object, name }: RefusedName) -> Event {
    Event {
        metadata: ObjectMeta {
            generate_name: Some("openstack-sync-refused-".into()),
            labels: Some([refusal::label(kind, &name)].into()),
            ..ObjectMeta::default()
        },
        event_time: Some(MicroTime(Timestamp::now())),
        regarding: Some(ObjectReference {
            api_version: Some(kind.api_version()),
            kind: Some(kind.kind.into()),
            namespace: Some(object.namespace),
            name: Some(object.name),
            ..ObjectReference::default()
        }),
        type_: Some("Warning".into()),
        action: Some("Admit".into()),
        reason: Some("Refused".into()),
        note: Some(format!("admission refused a spec for the {} {}", kind.noun, quote(&name))),
        reporting_controller: Some("openstack-sync".into()),
        reporting_instance: Some("webhook".into()),
        ..Event::default()
    }
}
