//! How the objects of nodes and of hosts learn of each other. Either kind may be switched off.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::firmware::CHANGE_DETECTED;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::{ConditionStatus, Object, Reason};
use parking_lot::Mutex;

use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::shared::Shared;
use crate::runtime::{Pass, Store};

#[derive(Default)]
pub struct Hosts {
    hosts: OnceLock<Arc<Shared>>,
    nodes: OnceLock<Arc<Store<NodeSpec>>>,
    /// The objects of the nodes that wait for a host, by the node's UUID.
    waiting: Mutex<HashMap<String, ObjectKey>>,
}

impl Hosts {
    pub(super) fn set_nodes(&self, nodes: &Arc<Store<NodeSpec>>) {
        self.nodes.get_or_init(|| nodes.clone());
    }

    /// From now on, a change of a host or its settings wakes the node that waits for it.
    pub(in crate::machines) fn set_hosts(self: &Arc<Self>, shared: &Arc<Shared>) {
        self.hosts.get_or_init(|| shared.clone());
        let this = self.clone();
        shared.hosts.store.subscribe(move |event| this.wake_node_of(event.object()));
        let (this, hosts) = (self.clone(), shared.hosts.store.clone());
        shared.settings.subscribe(move |event| {
            hosts.get(&event.object().key()).inspect(|host| this.wake_node_of(&host.object));
        });
    }

    fn wake_node_of(&self, host: &Object<HostSpec>) {
        let waiting = host.status.record.id.as_ref().and_then(|id| self.waiting.lock().remove(id));
        waiting.zip(self.nodes.get()).inspect(|(key, nodes)| nodes.touch(key));
    }

    /// Wakes the object of `pass` when the node's host next changes. Call it before looking at the host.
    pub(super) fn watch(&self, pass: &Pass<'_, NodeSpec>, node: &Node) {
        self.waiting.lock().insert(node.uuid.to_string(), pass.object.key());
    }

    pub(super) fn stop_watching(&self, node: &Node) {
        self.waiting.lock().remove(node.uuid.as_str());
    }

    /// Has the node's host read it again, so that it need not wait for the resync.
    pub(super) fn wake(&self, node: &Node) {
        let Some(shared) = self.hosts.get() else { return };
        let names = |spec: &HostSpec| {
            [&node.name, node.uuid.as_str()].iter().any(|it| spec.node.eq_ignore_ascii_case(it))
        };
        for host in shared.hosts.store.filter(|it| it.spec.as_ref().is_ok_and(names)) {
            shared.hosts.store.touch(&host.key());
            shared.settings.wake(&host.key());
        }
    }

    /// Whether the node has a host that is ready. If so, `pass` writes only while that is unchanged.
    pub(super) fn check_ready(
        &self,
        pass: &Pass<'_, NodeSpec>,
        node: &Node,
    ) -> Result<(), Obstacle> {
        let not_ready = |why: String| Err(Obstacle::HostNotReady(why));
        let Some(shared) = self.hosts.get() else {
            return not_ready("the kind IronicHost is switched off".into());
        };
        let holds = |it: &Object<HostSpec>| {
            it.status.record.has_id(node.uuid.as_str()) && !it.is_deleting()
        };
        let hosts = shared.hosts.store.filter(holds);
        if hosts.is_empty() {
            return not_ready("no IronicHost has the node; create one".into());
        }
        for host in hosts {
            let settings = shared.settings.get(&host.key()).map(|entry| entry.object);
            // The host may not have seen an edit of its settings yet.
            let is_applied = settings.as_ref().is_some_and(|settings| {
                let is_current = |at| at == settings.metadata.generation;
                let condition = settings.status.condition(CHANGE_DETECTED);
                settings.spec.as_ref().is_ok_and(|it| it.settings.is_empty())
                    || condition.is_some_and(|it| {
                        is_current(it.observed_generation) && it.status == ConditionStatus::False
                    })
            });
            let is_ready = host.status.reason() == Some(Reason::Reconciled)
                && host.status.observed_generation == host.metadata.generation;
            let Some(settings) = settings.filter(|_| is_ready && is_applied) else {
                return not_ready(format!(
                    "the IronicHost {} is not Ready; see its status",
                    host.key()
                ));
            };
            pass.writes.depend_on(&shared.hosts.store, &host);
            pass.writes.depend_on(&shared.settings, &settings);
        }
        Ok(())
    }
}
