//! What a host must know of its node's `IronicNode`. The kind may be switched off.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::Object;
use parking_lot::Mutex;

use super::gate::Obstacle;
use super::node::Node;
use crate::runtime::{Store, StoreEvent};

#[derive(Default)]
pub struct NodeObjects {
    store: OnceLock<Arc<Store<NodeSpec>>>,
    /// For each object, its node's `inspection_finished_at` when its spec was last applied.
    applied_after: Mutex<HashMap<ObjectKey, Option<String>>>,
}

impl NodeObjects {
    pub fn follow(self: &Arc<Self>, store: &Arc<Store<NodeSpec>>) {
        self.store.get_or_init(|| store.clone());
        let this = self.clone();
        store.subscribe(move |event| {
            if let StoreEvent::Removed(object) = event {
                this.applied_after.lock().remove(&object.key());
            }
        });
    }

    pub fn note_applied(&self, object: ObjectKey, node: &Node) {
        self.applied_after.lock().insert(object, node.inspection_finished_at.clone());
    }

    /// Whether an object has yet to create a node of this name, and nothing keeps it from that.
    pub fn is_enrolling(&self, name: &str) -> bool {
        let will_create = |it: &Object<NodeSpec>| {
            it.spec.as_ref().is_ok_and(|spec| spec.node_name.eq_ignore_ascii_case(name))
                && it.status.record.id.is_none()
                && !(it.status.is_stalled() || it.is_deleting())
        };
        self.store.get().is_some_and(|store| store.count(will_create) > 0)
    }

    /// If the node's object has not been applied since the last inspection, this has it read the node.
    pub fn check_applied(&self, node: &Node) -> Result<(), Obstacle> {
        let Some(store) = self.store.get() else { return Ok(()) };
        if !store.is_listed() {
            return Err(Obstacle::Locked);
        }
        let holders = store.filter(|it| {
            it.status.record.id.as_deref() == Some(node.uuid.as_str()) && !it.is_deleting()
        });
        let is_applied = |key: &ObjectKey| {
            self.applied_after.lock().get(key) == Some(&node.inspection_finished_at)
        };
        match holders.first().map(|it| it.key()) {
            Some(key) if !holders.iter().any(|it| is_applied(&it.key())) => {
                holders.iter().for_each(|it| store.touch(&it.key()));
                Err(Obstacle::NodeNotRestored(key))
            }
            _ => Ok(()),
        }
    }
}
