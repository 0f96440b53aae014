//! A node as Ironic shows it. Every kind that concerns machines shares this one type, and its
//! cache.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_openstack::{Collection, Id, Listed, Microversion};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::resources::extra::Extra;
use crate::resources::{Parsed, Resource, ResourceSpec, or_default};

/// Added the types and limits of BIOS settings.
const BIOS_SCHEMAS: Microversion = Microversion(1, 74);

/// A node with a parent, such as a DPU, is listed only on request.
const CHILDREN: Microversion = Microversion(1, 83);

#[derive(Clone, Debug, Deserialize)]
pub struct Node {
    pub uuid: Id,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    pub extra: Extra,
    pub owner: Option<String>,
    pub lessee: Option<String>,
    pub resource_class: Option<String>,
    pub conductor_group: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub retired: bool,
    pub provision_state: String,
    pub target_provision_state: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub provision_updated_at: String,
    pub power_state: Option<String>,
    pub maintenance: bool,
    pub maintenance_reason: Option<String>,
    /// Why Ironic itself has put the node in maintenance, such as `clean failure`.
    pub fault: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub clean_step: RunningStep,
    #[serde(default, deserialize_with = "or_default")]
    pub service_step: RunningStep,
    pub inspection_finished_at: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub protected: bool,
    /// The conductor that has it locked.
    pub reservation: Option<String>,
    pub instance_uuid: Option<String>,
    #[serde(default, rename = "instance_info", deserialize_with = "has_entries")]
    pub has_instance_info: bool,
    pub last_error: Option<String>,
    pub shard: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub traits: Vec<String>,
    #[serde(default)]
    pub driver_info: DriverInfo,
    #[serde(default)]
    pub driver_internal_info: InternalInfo,
    #[serde(default)]
    pub properties: Properties,
    pub driver: String,
    pub boot_interface: Option<String>,
    pub bios_interface: Option<String>,
    pub firmware_interface: Option<String>,
    pub inspect_interface: Option<String>,
    pub management_interface: Option<String>,
    pub network_interface: Option<String>,
    pub power_interface: Option<String>,
    pub raid_interface: Option<String>,
    pub vendor_interface: Option<String>,
}

/// Empty while no step runs. Its arguments may be secret, and are not kept.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct RunningStep {
    interface: Option<String>,
    step: Option<String>,
}

// These three fields are free-form, and Ironic replaces their contents with a notice if the token may
// not see them.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct DriverInfo {
    #[serde(default)]
    fast_track: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct InternalInfo {
    #[serde(default)]
    pub agent_version: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Properties {
    #[serde(default)]
    pub vendor: Value,
    #[serde(default)]
    pub capabilities: Value,
    #[serde(default)]
    pub local_gb: Value,
}

fn has_entries<'de, D: Deserializer<'de>>(d: D) -> Result<bool, D::Error> {
    Ok(!or_default::<_, HashMap<String, IgnoredAny>>(d)?.is_empty())
}

impl Listed for Node {
    const COLLECTION: &'static Collection = &Collection {
        list_flags: &[("detail", Microversion::NONE), ("include_children", CHILDREN)],
        ..Collection::ironic("nodes", BIOS_SCHEMAS)
    };

    fn id(&self) -> &Id {
        &self.uuid
    }

    /// Most fields of a node are not kept.
    fn size(&self, _sent: usize) -> usize {
        self.extra.size()
            + [&self.last_error, &self.maintenance_reason]
                .into_iter()
                .flatten()
                .map(String::len)
                .sum::<usize>()
            + 1024
    }
}

impl Resource for Node {
    fn from_listing(json: &str) -> Option<Arc<Self>> {
        Self::shared(json).ok()
    }

    fn name(&self) -> &str {
        if self.name.is_empty() { self.uuid.as_str() } else { &self.name }
    }

    fn keys(&self) -> Vec<String> {
        vec![self.name().to_owned(), self.uuid.as_str().to_lowercase()]
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    /// An owner does not keep a node from being marked, so it is not given as its `project`.
    fn private_to(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty())
    }
}

impl ResourceSpec for HostSpec {
    type Resource = Node;

    const NAMES_ARE_UNIQUE: bool = true;
    const CAN_BE_RENAMED: bool = false;
}

impl Node {
    /// The caches of hosts and of `IronicNode`s both hold it, and keep it once between them.
    pub fn shared(json: &str) -> serde_json::Result<Arc<Self>> {
        static ALL: LazyLock<Parsed<Node>> = LazyLock::new(Parsed::default);
        ALL.get_or(json, || serde_json::from_str(json).map(Arc::new))
    }

    pub fn has_failed(&self) -> bool {
        self.provision_state.ends_with("failed") || self.provision_state == "error"
    }

    /// Whether Ironic is taking it to another provision state. A failed node keeps its target.
    pub fn is_moving(&self) -> bool {
        self.target_provision_state.is_some() && !self.has_failed()
    }

    /// The clean or service step that runs, such as `bios.apply_configuration`.
    pub fn step(&self) -> Option<String> {
        let name =
            |it: &RunningStep| Some(format!("{}.{}", it.interface.as_ref()?, it.step.as_ref()?));
        name(&self.clean_step).or_else(|| name(&self.service_step)).filter(|_| self.is_moving())
    }

    /// By its own `driver_info`, as Ironic reads it. The API does not show the site's default.
    pub fn is_on_fast_track(&self) -> bool {
        let text = self.driver_info.fast_track.to_string().to_lowercase();
        ["1", "t", "true", "on", "y", "yes"].contains(&text.trim_matches('"').trim())
    }

    /// Whether its state allows a change of its driver or of an interface.
    pub fn may_change_interfaces(&self) -> bool {
        self.is_in_persons_maintenance() || self.is_before_deployment()
    }

    pub fn is_before_deployment(&self) -> bool {
        ["enroll", "manageable", "available", "inspecting", "inspect wait"]
            .contains(&&*self.provision_state)
    }

    /// A maintenance that Ironic has set after a fault is nobody's consent.
    pub fn is_in_persons_maintenance(&self) -> bool {
        self.maintenance && self.fault.is_none()
    }

    /// Differs whenever Ironic's copy of the BIOS settings may. Ironic writes that only while it
    /// verifies, cleans, deploys or services the node, and each of those ends in a change of state.
    pub fn bios_version(&self) -> String {
        let Self { uuid, provision_state, provision_updated_at, bios_interface, .. } = self;
        let interface = bios_interface.as_deref().unwrap_or_default();
        format!("{uuid}/{interface}/{provision_state}/{provision_updated_at}")
    }

    /// Whether Ironic has yet to talk to its BMC.
    pub fn is_unverified(&self) -> bool {
        ["enroll", "verifying"].contains(&&*self.provision_state)
    }

    pub fn has_no_bios(&self) -> bool {
        self.bios_interface.as_deref() == Some("no-bios")
    }

    /// An available node for tests, with `changes`.
    #[cfg(test)]
    pub fn example(changes: Value) -> Self {
        use crate::resources::testing::{ID, merged};
        let node = serde_json::json!({
            "uuid": ID, "name": "n", "extra": {}, "provision_state": "available",
            "provision_updated_at": "2026-01-01T00:00:00+00:00", "maintenance": false,
            "driver": "redfish",
        });
        serde_json::from_str(&merged(node, changes).to_string()).unwrap()
    }
}
