//! What the reconcilers of hosts and of their settings share.

use std::collections::HashMap;
use std::sync::Arc;

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_openstack::Id;
use parking_lot::Mutex;

use super::bios::BiosReading;
use super::fleet::{FleetState, stored_operation};
use super::node_objects::NodeObjects;
use super::options::MachineOptions;
use super::rollout::Catalog;
use crate::resources::Manager;
use crate::runtime::{Store, StoreEvent};

pub struct Shared {
    pub hosts: Manager<HostSpec>,
    pub settings: Arc<Store<SettingsSpec>>,
    pub fleet: FleetState,
    pub options: MachineOptions,
    pub catalog: Arc<Catalog>,
    pub node_objects: Arc<NodeObjects>,
    readings: Arc<Mutex<Readings>>,
}

/// The BIOS as last read for each `HostFirmwareSettings`, with the node that it was read from. It is
/// `None` if every attempt so far has failed.
type Readings = HashMap<ObjectKey, Option<(Id, Arc<BiosReading>)>>;

impl Shared {
    pub fn new(
        hosts: Manager<HostSpec>,
        options: MachineOptions,
        catalog: Arc<Catalog>,
        node_objects: Arc<NodeObjects>,
    ) -> Arc<Self> {
        let settings = Store::<SettingsSpec>::new(&hosts.runtime);
        let readings = Arc::new(Mutex::new(Readings::new()));
        let followed = readings.clone();
        settings.subscribe(move |event| {
            if let StoreEvent::Removed(object) = event {
                followed.lock().remove(&object.key());
            }
        });
        let fleet = FleetState::follow(&hosts.store, &hosts.runtime.config.instance, options);
        Arc::new(Self { hosts, settings, fleet, options, catalog, node_objects, readings })
    }

    /// The last reading for the settings of this name, if it is from this node.
    pub fn reading(&self, key: &ObjectKey, node: &Id) -> Option<Arc<BiosReading>> {
        self.readings
            .lock()
            .get(key)?
            .clone()
            .filter(|(id, _)| id == node)
            .map(|(_, reading)| reading)
    }

    /// Whether an attempt to read this BIOS has ended since the process started.
    pub fn has_tried_reading(&self, key: &ObjectKey) -> bool {
        self.readings.lock().contains_key(key)
    }

    /// Keeps a reading. Returns whether it differs from the last.
    pub fn save_reading(&self, key: &ObjectKey, node: &Id, reading: &Arc<BiosReading>) -> bool {
        let new = Some((node.clone(), reading.clone()));
        self.settings.get(key).is_some()
            && self.readings.lock().insert(key.clone(), new.clone()) != Some(new)
    }

    /// Drops a reading that is outdated and cannot be replaced, so that the host does not stay ready by
    /// it. A host with an operation under way reads the BIOS itself.
    pub fn forget_reading(&self, key: &ObjectKey) {
        if self.hosts.store.get(key).is_some_and(|it| stored_operation(&it.object).is_none()) {
            self.readings.lock().insert(key.clone(), None);
            self.hosts.store.wake(key);
        }
    }

    /// Notes an attempt that failed. An earlier reading stays.
    pub fn save_failed_reading(&self, key: &ObjectKey) {
        if self.settings.get(key).is_some() {
            self.readings.lock().entry(key.clone()).or_default();
        }
    }
}
