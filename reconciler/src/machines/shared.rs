//! What the reconcilers of hosts and of their settings share.

use std::collections::HashMap;
use std::sync::Arc;

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::Object;
use openstack_sync_openstack::Id;
use parking_lot::Mutex;

use super::bios::BiosReading;
use super::operation::Operation;
use super::sender::Sender;
use crate::resources::Manager;
use crate::runtime::{Store, StoreEvent};

/// The name under which a change of the BIOS is stored on its node.
pub const BIOS_TASK: &str = "bios";

pub struct Shared {
    pub hosts: Manager<HostSpec>,
    pub settings: Arc<Store<SettingsSpec>>,
    pub sender: Sender,
    readings: Arc<Mutex<Readings>>,
}

/// The BIOS as last read for each `HostFirmwareSettings`, with the node that it was read from.
type Readings = HashMap<ObjectKey, (Id, Arc<BiosReading>)>;

impl Shared {
    pub fn new(hosts: Manager<HostSpec>, max_operations: usize) -> Arc<Self> {
        let settings = Store::<SettingsSpec>::new(&hosts.runtime);
        let readings = Arc::new(Mutex::new(Readings::new()));
        let followed = readings.clone();
        settings.subscribe(move |event| {
            if let StoreEvent::Removed(object) = event {
                followed.lock().remove(&object.key());
            }
        });
        let sender = Sender::new(max_operations);
        sender.follow(&hosts.store, stored_operation);
        Arc::new(Self { hosts, settings, sender, readings })
    }

    /// The last reading for the settings of this name, and the node that it is from.
    pub fn reading(&self, key: &ObjectKey) -> Option<(Id, Arc<BiosReading>)> {
        self.readings.lock().get(key).cloned()
    }

    /// Keeps a reading. Returns whether it differs from the last.
    pub fn save_reading(&self, key: &ObjectKey, node: &Id, reading: &Arc<BiosReading>) -> bool {
        let new = (node.clone(), reading.clone());
        self.settings.get(key).is_some()
            && self.readings.lock().insert(key.clone(), new.clone()) != Some(new)
    }
}

/// The operation in a host's stored status. It is about the node of the `status.id` beside it.
pub fn stored_operation(host: &Object<HostSpec>) -> Option<Operation> {
    let node = Id::parse(host.status.record.id.as_deref()?)?;
    Some(Operation::from_status(node, host.own_status().apply?))
}
