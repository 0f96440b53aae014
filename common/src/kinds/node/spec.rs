//! The spec of a node, and the rules that concern several of its fields.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bmc::{Bmc, BmcAddress, Protocol};
use super::fields::{self, MAX_ENTRIES};
use super::port::Port;
use super::status::{Level, NodeStatus};
use crate::base::json::Map;
use crate::base::{Findings, ObjectKey, Path, SecretKeyRef, quote};
use crate::model::{
    Column, CommonFields, DeletionPolicy, IRONIC_GROUP, KindInfo, Meta, OtherKinds, PREFIX, Reason,
    Role, Spec, Status, UniqueValue,
};
use crate::rules::ironic;
use crate::rules::text::{
    MAX_TEXT_LENGTH, check_count, check_length, check_required, warn_of_4_byte_characters,
};

/// Ironic's own paths below `/nodes`.
const RESERVED_NAMES: [&str; 6] =
    ["detail", "maintenance", "management", "states", "validate", "vendor_passthru"];

/// A machine to enrol in Ironic, and how far to bring it. A field that is unset is left as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The name in Ironic: 1 to 255 of `A-Za-z0-9._~-`, and not a UUID. Changing it renames the node, or
    /// moves this object to the node of that name if another object had it.
    pub node_name: String,
    /// The hardware type, such as `redfish`, `idrac` or `ipmi`.
    pub driver: String,
    /// The machine's BMC. Once the node has left `enroll`, it can become another only with the annotation
    /// `allow: new-bmc`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bmc: Option<Bmc>,
    /// The driver's interfaces, such as `{boot: redfish-virtual-media, inspect: redfish}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interfaces: Option<BTreeMap<String, String>>,
    /// What flavors and allocations ask for; 1 to 80 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_class: Option<String>,
    /// Traits for the node to have. Those that others add are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traits: Option<Vec<String>>,
    /// Ports for the node to have. Those that inspection or others add are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ports: Option<Vec<Port>>,
    /// How far to bring a node from `enroll`. `Enrolled`, the default: nowhere. `Manageable`: Ironic logs in
    /// to the BMC. `Inspected`: it inspects the machine too, which may REBOOT it. `Available`: it runs the
    /// site's automated cleaning too, DISK ERASE INCLUDED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enroll_until: Option<Level>,
    /// Keep the node manageable until an IronicHost for it is Ready, so that its BIOS is changed first and
    /// its disks are erased once. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_for_host: Option<bool>,
    /// The group of conductors that manage the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conductor_group: Option<String>,
    /// The id of the project that owns the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// At most 4,096 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// More entries for `driver_info`, such as `deploy_kernel`, and no secret. Others' are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_info: Option<Map>,
    /// Entries for `properties`, such as `root_device`. They are put back after an inspection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<Map>,
    /// Free-form metadata. Entries that others add in Ironic are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Map>,
}

impl NodeSpec {
    pub fn level(&self) -> Level {
        self.enroll_until.unwrap_or_default()
    }

    pub fn traits(&self) -> &[String] {
        self.traits.as_deref().unwrap_or_default()
    }

    pub fn ports(&self) -> &[Port] {
        self.ports.as_deref().unwrap_or_default()
    }

    pub fn interface(&self, interface: &str) -> Option<&str> {
        self.interfaces.as_ref()?.get(interface).map(String::as_str)
    }

    /// Whether the spec itself switches inspection off, so that `Available` is reached without one.
    pub fn skips_inspection(&self) -> bool {
        self.interface("inspect") == Some("no-inspect")
    }

    /// The BMC, if the spec has one for a driver that we know.
    pub fn bmc(&self) -> Option<(&Bmc, Protocol)> {
        self.bmc.as_ref().zip(Protocol::of_driver(&self.driver))
    }

    /// The name of the Secret with the BMC's login.
    pub fn login_secret(&self) -> Option<&str> {
        Some(&self.bmc.as_ref()?.credentials_ref.as_ref()?.secret_name)
    }

    /// A node's `driver_info` with the spec's entries, apart from the login.
    pub fn applied_to(&self, mut driver_info: Map) -> Map {
        driver_info.extend(self.driver_info.clone().unwrap_or_default());
        driver_info
            .extend(self.bmc().into_iter().flat_map(|(bmc, protocol)| bmc.driver_info(protocol)));
        driver_info
    }

    /// The machine that a node would control if the spec were applied to its `driver_info`.
    pub fn bmc_address(&self, driver_info: Map) -> Option<BmcAddress> {
        BmcAddress::of(&self.driver, &self.applied_to(driver_info))
    }

    fn validate_texts(&self, findings: &mut Findings) {
        ironic::check_name(Path::field("nodeName"), &self.node_name, findings);
        if RESERVED_NAMES.contains(&&*self.node_name) {
            findings.fault(
                Path::field("nodeName"),
                format!("{} is reserved by Ironic; choose another", quote(&self.node_name)),
            );
        }
        check_required(Path::field("driver"), &self.driver, MAX_TEXT_LENGTH, "", findings);
        for (field, text, limit) in
            [("resourceClass", &self.resource_class, 80), ("owner", &self.owner, MAX_TEXT_LENGTH)]
        {
            text.iter()
                .for_each(|text| check_required(Path::field(field), text, limit, "", findings));
        }
        let (description, group) = (
            self.description.as_deref().unwrap_or_default(),
            self.conductor_group.as_deref().unwrap_or_default(),
        );
        check_length(Path::field("description"), description, 4096, "", findings);
        warn_of_4_byte_characters(Path::field("description"), description, findings);
        ironic::check_conductor_group(Path::field("conductorGroup"), group, findings);
    }

    fn validate_bmc(&self, findings: &mut Findings) {
        let Some(bmc) = &self.bmc else { return };
        let Some(protocol) = Protocol::of_driver(&self.driver) else {
            let text = format!(
                "is known only for the drivers redfish, idrac, ipmi and intel-ipmi, and not for {}; use driverInfo",
                quote(&self.driver)
            );
            return findings.fault(Path::field("bmc"), text);
        };
        bmc.validate(protocol, findings);
        let key = protocol.key("verify_ca");
        if bmc.verify_ca.is_some()
            && self.driver_info.as_ref().is_some_and(|it| it.contains_key(&key))
        {
            findings.fault(
                Path::field("driverInfo").key(&key),
                "is set by bmc.verifyCA too; remove one",
            );
        }
    }

    fn validate_ports(&self, findings: &mut Findings) {
        let (list, mut seen) = (Path::field("ports"), HashMap::new());
        check_count(list.clone(), self.ports().len(), MAX_ENTRIES, findings);
        for (index, port) in self.ports().iter().enumerate() {
            port.validate(&list.index(index), findings);
            let first = *seen.entry(&port.address).or_insert(index);
            if first != index {
                let text =
                    format!("{} repeats {}; remove one", quote(&port.address), list.index(first));
                findings.fault(list.index(index).key("address"), text);
            }
        }
    }

    fn validate_level(&self, findings: &mut Findings) {
        if self.level() == Level::Inspected && self.skips_inspection() {
            findings.fault(
                Path::field("enrollUntil"),
                "Inspected cannot be reached with the interface no-inspect; change one of them",
            );
        }
        if self.wait_for_host == Some(true) && self.level() < Level::Available {
            findings
                .warn(Path::field("waitForHost"), "has no effect until enrollUntil is Available");
        }
    }

    /// Says in plain words what will be done to a machine that has not come so far yet.
    fn warn_of_steps(&self, reached: Level, findings: &mut Findings) {
        let what = match self.level() {
            level if level <= reached => return,
            Level::Enrolled | Level::Manageable => return,
            Level::Inspected => "this may REBOOT the machine, to inspect it",
            Level::Available => {
                "this may REBOOT the machine, and will ERASE its disks if the site cleans automatically"
            }
        };
        findings.warn(
            Path::field("enrollUntil"),
            format!("{what}; a node that someone else has brought past enroll is left alone"),
        );
    }
}

impl Spec for NodeSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicNode",
        plural: "ironicnodes",
        short_names: &["irn"],
        noun: "node",
        name_field: "nodeName",
        columns: &[
            Column::Always("Node", "nodeName"),
            Column::Wide("BMC", "bmc.address"),
            Column::Always("Until", "enrollUntil"),
            Column::Status("Reached", "reached"),
            Column::Status("State", "provisionState"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    const DEFAULT_POLICY: Option<DeletionPolicy> = Some(DeletionPolicy::Orphan);

    type Status = NodeStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.node_name
    }

    /// MySQL compares names without regard to case.
    fn identity(&self) -> String {
        self.node_name.to_lowercase()
    }

    fn unique_values(&self) -> Vec<UniqueValue> {
        let bmc = self
            .bmc_address(Map::new())
            .map(|it| UniqueValue { path: Path::field("bmc"), text: format!("the BMC {it}") });
        let ports =
            self.ports().iter().take(MAX_ENTRIES).enumerate().map(|(index, port)| UniqueValue {
                path: Path::field("ports").index(index).key("address"),
                text: format!("the MAC address {}", quote(&port.address)),
            });
        bmc.into_iter().chain(ports).collect()
    }

    fn boot_interface(&self) -> Option<&str> {
        self.interface("boot")
    }

    fn normalise(&mut self, findings: &mut Findings) {
        for (index, port) in self.ports.iter_mut().flatten().enumerate() {
            port.normalise(&Path::field("ports").index(index), findings);
        }
        if let Some(group) = &mut self.conductor_group {
            findings.normalise_field(Path::field("conductorGroup"), group, group.to_lowercase());
        }
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        self.validate_texts(findings);
        self.validate_bmc(findings);
        self.validate_ports(findings);
        self.validate_level(findings);
        fields::check_traits(self.traits(), findings);
        self.interfaces.iter().for_each(|it| fields::check_interfaces(it, findings));
        self.driver_info.iter().for_each(|it| fields::check_driver_info(it, findings));
        self.properties.iter().for_each(|it| fields::check_properties(it, findings));
        self.extra.iter().for_each(|it| fields::check_extra(it, findings));
    }

    /// In a `Conflict` the old spec may be the wrong one, and with a new name the object may be moving to
    /// another node. There the reconciler alone judges the edit.
    fn validate_update(&self, old: &Self, status: &Status, meta: &Meta, findings: &mut Findings) {
        let is_renamed = old.identity() != self.identity();
        let has_left_enroll = status.details.get("provisionState").is_some_and(|it| it != "enroll");
        if let (Some(old), Some(new)) = (old.bmc_address(Map::new()), self.bmc_address(Map::new()))
            && old != new
            && has_left_enroll
            && !is_renamed
            && status.reason() != Some(Reason::Conflict)
            && !meta.annotations.allows("new-bmc")
        {
            let text = format!(
                "cannot change from {old} to {new}, because the next erase would reach another machine; undo the \
                 change, or if this is the same machine, annotate this object with {PREFIX}allow=new-bmc"
            );
            findings.fault(Path::field("bmc"), text);
        }
    }

    fn validate_against_other_kinds(
        &self,
        key: &ObjectKey,
        status: &Status,
        other_kinds: &dyn OtherKinds,
        findings: &mut Findings,
    ) {
        ironic::check_boot_interface(
            self,
            key,
            Path::field("interfaces").key("boot"),
            other_kinds,
            findings,
        );
        // A file does not show how far the node has come; `plan` does.
        if other_kinds.is_cluster() {
            let reached = status.details.parse::<NodeStatus>().reached;
            self.warn_of_steps(reached.unwrap_or_default(), findings);
        }
    }

    fn secret_keys(&self) -> Vec<SecretKeyRef> {
        let keys = |name| ["username", "password"].map(|key| SecretKeyRef::new(name, key));
        self.login_secret().into_iter().flat_map(keys).collect()
    }
}
