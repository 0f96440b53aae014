//! The work that a host's operation does: applying BIOS settings.

use std::sync::Arc;

use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::Object;
use openstack_sync_openstack::{Error, ErrorKind, Listed, Microversion};
use serde_json::json;

use crate::machines::bios::{BiosDiff, BiosReading};
use crate::machines::gate::Consent;
use crate::machines::node::Node;
use crate::machines::operation::Goal;
use crate::machines::sender::{Steps, Task};
use crate::machines::shared::Shared;
use crate::resources::Cloud;

/// The name under which a change of the BIOS is stored on its node.
pub const BIOS_TASK: &str = "bios";
/// Ironic 35. An older one accepts `disable_ramdisk` with a BIOS step, and then fails the node.
const BIOS_WITHOUT_RAMDISK: Microversion = Microversion(1, 111);

pub struct BiosTask<'a> {
    /// `None` for a host that is being deleted, and so asks for nothing more.
    pub source: Option<Source<'a>>,
    pub diff: BiosDiff,
}

/// Where the wanted values come from.
pub struct Source<'a> {
    pub shared: &'a Shared,
    pub host: &'a HostSpec,
    pub settings: Arc<Object<SettingsSpec>>,
}

pub fn consent(host: &Object<HostSpec>, settings: Option<&Object<SettingsSpec>>) -> Consent {
    Consent {
        policy: host.spec.as_ref().ok().and_then(|spec| spec.firmware_policy).unwrap_or_default(),
        is_paused: host.annotations.is_paused()
            || settings.is_some_and(|it| it.annotations.is_paused()),
    }
}

pub fn goal(BiosDiff { digest, wanted, pending, .. }: &BiosDiff) -> Goal<'_> {
    Goal { digest, wanted, pending }
}

impl Task for BiosTask<'_> {
    const NAME: &'static str = BIOS_TASK;

    fn goal(&self) -> Goal<'_> {
        goal(&self.diff)
    }

    async fn reread(&mut self, node: &Node, cloud: &Cloud) -> Result<(), Error> {
        let Some(Source { shared, host, settings }) = &self.source else { return Ok(()) };
        let (key, reading) = (settings.key(), BiosReading::read(node.id(), &cloud.service).await?);
        // Otherwise nothing would seem to differ, and a change under way would count as done.
        if reading.current.is_empty() {
            let message = "Ironic listed no BIOS settings for the node; this is tried again";
            return Err(ErrorKind::Unavailable.error(message));
        }
        self.diff = BiosDiff::new(host, settings, &reading);
        if shared.save_reading(&key, node.id(), &Arc::new(reading)) {
            shared.settings.wake(&key);
        }
        Ok(())
    }

    fn steps(&self, node: &Node, version: Microversion) -> Steps {
        let changes = self.diff.changes.iter();
        let settings: Vec<_> = changes.map(|it| json!({"name": it.name, "value": it.to})).collect();
        let args = json!({"settings": settings});
        // Only a Redfish BIOS step runs without the agent.
        let is_redfish = node.bios_interface.as_ref().is_some_and(|name| name.contains("redfish"));
        Steps {
            list: vec![json!({"interface": "bios", "step": "apply_configuration", "args": args})],
            disable_ramdisk: is_redfish && version >= BIOS_WITHOUT_RAMDISK,
        }
    }
}
