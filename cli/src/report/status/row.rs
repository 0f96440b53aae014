//! What `status` keeps of one object, whatever its kind.

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{KindInfo, Object, READY, Reason, Spec};

#[derive(Clone)]
pub struct Row {
    pub kind: &'static KindInfo,
    pub key: ObjectKey,
    /// `None` until a reconciler has seen the object.
    pub reason: Option<Reason>,
    pub message: String,
    pub is_stalled: bool,
    pub is_deleting: bool,
    /// The annotations that pause it because they are not understood.
    pub bad_annotations: Vec<String>,
    pub instance: Option<String>,
    /// The resource's UUID.
    pub id: Option<String>,
    /// The UUIDs of the resources that it has left behind.
    pub left_behind: Vec<String>,
    /// The Secret with its `clouds.yaml`.
    pub secret: Option<String>,
    pub created_at: Option<Timestamp>,
    /// When its status last changed.
    pub changed_at: Option<Timestamp>,
}

impl Row {
    pub fn of<S: Spec>(object: &Object<S>) -> Self {
        let status = &object.status;
        Self {
            kind: S::KIND,
            key: object.key(),
            reason: status.reason(),
            message: status.condition(READY).map(|it| it.message.clone()).unwrap_or_default(),
            is_stalled: status.is_stalled(),
            is_deleting: object.is_deleting(),
            bad_annotations: object.annotations.faults.iter().map(|it| it.0.clone()).collect(),
            instance: status.instance.clone(),
            id: status.record.id.clone(),
            left_behind: status.record.left_behind.clone(),
            secret: object.common().map(|it| it.cloud_credentials_ref.secret_name.clone()),
            created_at: object.metadata.creation_timestamp.as_ref().map(|it| it.0),
            changed_at: status.last_sync_time.as_ref().and_then(|it| it.parse().ok()),
        }
    }

    /// As `kubectl` takes it, such as `nsr/rack-7`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.kind.short_names.last().unwrap_or(&self.kind.plural), self.key.name)
    }
}
