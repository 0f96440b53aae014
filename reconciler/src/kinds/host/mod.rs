//! `IronicHost` in Ironic. The engine marks the node and keeps its plain fields; [`firmware`] then
//! sees to its BIOS, as a companion of each pass.
//!
//! ```text
//! settings (polls Ironic) ─► bios::Reading ─► wish ─► firmware ─► phases (decides) ─► provision
//!    └─► HostFirmwareSettings, schemas (FirmwareSchema)
//! ```

mod bios;
mod firmware;
mod fleet;
mod metrics;
mod phases;
mod provision;
mod schemas;
mod settings;
mod turns;
mod wish;

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Reason, Spec};
use openstack_sync_openstack::{Collection, Error, Id, Listed, Microversion};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extra::{self, Extra, set};
use super::or_default;
use crate::engine::{
    Cloud, Companion, Conflict, Controller, Export, Kind, Plan, PlanContext, Problem, Resource,
};

const BIOS_SCHEMAS: Microversion = Microversion(1, 74);
const SHARDS: Microversion = Microversion(1, 82);
/// A node with a parent, such as a DPU, is listed only on request.
const CHILDREN: Microversion = Microversion(1, 83);

#[derive(Clone, Debug, Deserialize)]
pub struct Node {
    uuid: Id,
    #[serde(deserialize_with = "or_default")]
    name: String,
    extra: Extra,
    owner: Option<String>,
    provision_state: String,
    target_provision_state: Option<String>,
    #[serde(deserialize_with = "or_default")]
    provision_updated_at: String,
    maintenance: bool,
    /// The conductor that has it locked.
    reservation: Option<String>,
    instance_uuid: Option<String>,
    last_error: Option<String>,
    shard: Option<String>,
    #[serde(default)]
    driver_internal_info: InternalInfo,
    #[serde(default)]
    properties: Properties,
    driver: String,
    boot_interface: Option<String>,
    bios_interface: Option<String>,
    inspect_interface: Option<String>,
    management_interface: Option<String>,
    power_interface: Option<String>,
    raid_interface: Option<String>,
    vendor_interface: Option<String>,
}

// Both are free-form, and policy may replace either with a notice.
#[derive(Clone, Debug, Default, Deserialize)]
struct InternalInfo {
    #[serde(default)]
    agent_version: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Properties {
    #[serde(default)]
    vendor: Value,
}

impl Listed for Node {
    const COLLECTION: &'static Collection = &Collection {
        list_flags: &[("detail", Microversion::NONE), ("include_children", CHILDREN)],
        ..Collection::ironic("nodes", BIOS_SCHEMAS)
    };

    fn id(&self) -> &Id {
        &self.uuid
    }

    /// Most of what Ironic tells of a node is not kept.
    fn size(&self, _sent: usize) -> usize {
        self.extra.size() + self.last_error.as_ref().map_or(0, String::len) + 1024
    }
}

impl Resource for Node {
    fn name(&self) -> &str {
        if self.name.is_empty() { self.uuid.as_str() } else { &self.name }
    }

    fn keys(&self) -> Vec<String> {
        vec![self.name().to_owned(), self.uuid.as_str().to_lowercase()]
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    fn project(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty())
    }
}

impl Node {
    /// Why the boot interface is not the spec's, if the node's state forbids changing it.
    fn boot_is_stuck(&self, spec: &HostSpec) -> Option<String> {
        let wanted = spec
            .boot_interface
            .as_ref()
            .filter(|wanted| Some(*wanted) != self.boot_interface.as_ref())?;
        let may_change = ["enroll", "manageable", "available", "inspecting", "inspect wait"];
        (!self.maintenance && !may_change.contains(&&*self.provision_state)).then(|| {
            format!(
                "spec.bootInterface: cannot become {} while the node is {}; it will once the node is \
                 manageable, available or in maintenance",
                quote(wanted),
                self.provision_state
            )
        })
    }
}

impl Kind for HostSpec {
    type Resource = Node;
    type Facts = ();
    /// A JSON patch.
    type Change = Vec<Value>;

    const NAMES_ARE_UNIQUE: bool = true;
    const IS_BORROWED: bool = true;

    fn plan(
        &self,
        found: Option<&Node>,
        (): &(),
        context: &PlanContext,
    ) -> Result<Plan<Vec<Value>>, Problem> {
        let Some(node) = found else {
            let message = format!(
                "spec.node: this credential sees no node {}; enrol it, or correct the name",
                quote(&self.node)
            );
            return Err(Problem::new(Reason::Invalid, message));
        };
        // A marker that an earlier host of this name left must not lead to the wrong machine.
        if !node.keys().contains(&self.identity()) {
            let message = format!(
                "spec.node is {}, and this host's marker is on {} ({}); restore the name, or delete this host and create it again",
                quote(&self.node),
                quote(node.name()),
                node.uuid
            );
            return Err(Problem::conflict(Conflict::Immutable, message));
        }
        if self.shard.is_some() && context.version < SHARDS {
            let message = format!(
                "spec.shard needs Ironic API {SHARDS}, and this one offers {}; upgrade it",
                context.version
            );
            return Err(Problem::new(Reason::Unsupported, message));
        }

        let mut plan = Plan::default();
        let old = node.extra.get();
        let mut patch = extra::patch(&old, &extra::plan(&old, None, &[], context, &mut plan));
        let boot = self.boot_interface.as_ref().filter(|_| node.boot_is_stuck(self).is_none());
        let changed = plan.changed([
            ("shard", json!(node.shard), json!(self.shard.as_ref().or(node.shard.as_ref()))),
            (
                "boot_interface",
                json!(node.boot_interface),
                json!(boot.or(node.boot_interface.as_ref())),
            ),
        ]);
        patch.extend(changed.into_iter().map(|(field, value)| set(&field, value)));
        plan.changes.extend((!patch.is_empty()).then_some(patch));
        plan.notes.extend(node.boot_is_stuck(self));
        Ok(plan)
    }

    async fn apply(patch: Vec<Value>, node: Arc<Node>, cloud: &Cloud) -> Result<Arc<Node>, Error> {
        cloud.update(&*node, patch.into()).await
    }

    fn unmark(node: &Node) -> Vec<Vec<Value>> {
        vec![node.extra.unmark(&[])]
    }

    async fn export(node: &Node, _: &Cloud) -> Result<Export, Error> {
        Ok(Export::new(json!({"node": node.name()})))
    }

    fn companion(controller: &Arc<Controller<Self>>) -> Option<Arc<dyn Companion<Self>>> {
        Some(firmware::Firmware::start(controller))
    }
}
