//! The spec of an instance, and the rules that concern several of its fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::filter::NodeFilter;
use super::first_boot::{self, User, UserDataRef};
use super::image::Image;
use super::nic::{self, Nic};
use super::status::{InstanceStatus, Phase};
use crate::base::json::Map;
use crate::base::{Findings, ObjectKey, Path, digest, is_uuid, quote};
use crate::model::{
    Column, CommonFields, CredentialsRef, DeletionPolicy, IRONIC_GROUP, KindInfo, Meta, OtherKinds,
    PREFIX, Reason, Role, Spec, Status, UniqueValue,
};
use crate::rules::ironic;
use crate::rules::references::check_credentials;

/// The fields that do not shape the server, and so may be edited while it runs.
const EDITABLE: [&str; 3] = ["cloudCredentialsRef", "networkCredentialsRef", "deletionPolicy"];

/// A server: an image on a node that Ironic allocates, with its Neutron ports. While it holds a node, only
/// `deletionPolicy` and the credentials may be edited. `deletionPolicy` is required; with `Delete`,
/// deleting this object undeploys the server, and ITS DATA IS LOST.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// The credentials for Neutron and Glance, which need a project. Default: `cloudCredentialsRef`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_credentials_ref: Option<CredentialsRef>,
    /// The server's host name, and the name of its allocation, which is unique in the cloud.
    pub hostname: String,
    /// Which nodes it may take. Required, unless `allocationUUID` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeFilter>,
    /// What OVERWRITES the node's disk. Required, unless `allocationUUID` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// The ports to attach: `{network}`, `{network, fixedIP}`, `{subnet}` or `{port}`. Without any, it
    /// takes only a node whose network interface is `noop`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nics: Option<Vec<Nic>>,
    /// Public keys for the image's default user, or for each of `users`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ssh_keys: Option<Vec<String>>,
    /// Users for cloud-init to create, in place of the image's default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users: Option<Vec<User>>,
    /// The user data. It is read once, as the deployment begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_data_ref: Option<UserDataRef>,
    /// More entries for the config drive's `meta_data.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<Map>,
    /// The size of a partition image's root. Default: the node's `local_gb`, less 1 and the swap.
    #[serde(rename = "rootSizeGiB", skip_serializing_if = "Option::is_none")]
    pub root_size_gib: Option<i64>,
    /// The size of a swap partition beside a partition image. Default: none.
    #[serde(rename = "swapSizeMiB", skip_serializing_if = "Option::is_none")]
    pub swap_size_mib: Option<i64>,
    /// Keep the node and the ports of a failed deployment, to look into it. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_on_failure: Option<bool>,
    /// Adopts the server of this allocation, such as one that Metalsmith has deployed. It is never
    /// deployed again.
    #[serde(rename = "allocationUUID", skip_serializing_if = "Option::is_none")]
    pub allocation_uuid: Option<String>,
}

impl InstanceSpec {
    pub fn nics(&self) -> &[Nic] {
        self.nics.as_deref().unwrap_or_default()
    }

    pub fn ssh_keys(&self) -> &[String] {
        self.ssh_keys.as_deref().unwrap_or_default()
    }

    pub fn users(&self) -> &[User] {
        self.users.as_deref().unwrap_or_default()
    }

    pub fn network_credentials(&self) -> &CredentialsRef {
        self.network_credentials_ref.as_ref().unwrap_or(&self.common.cloud_credentials_ref)
    }

    /// What to deploy, and where. `None` for a spec that only adopts a server.
    pub fn to_deploy(&self) -> Option<(&Image, &NodeFilter)> {
        self.image.as_ref().zip(self.node.as_ref()).filter(|_| self.allocation_uuid.is_none())
    }

    /// A digest of what shapes the server. It is stored in Ironic, so no release may change it.
    pub fn goal(&self) -> String {
        digest(
            &Value::from(Self { keep_on_failure: None, ..self.clone() }.fixed_fields()).to_string(),
        )
    }

    /// Whether it asks for another server than the one with this [`Self::goal`]. One that only adopts never does.
    pub fn differs_from(&self, goal: &str) -> bool {
        self.to_deploy().is_some() && self.goal() != goal
    }

    /// An empty list or map counts as unset, since templates often print one.
    fn fixed_fields(&self) -> Map {
        let Value::Object(mut fields) = json!(self) else { return Map::new() };
        fields.retain(|name, it| {
            !EDITABLE.contains(&&**name) && *it != json!([]) && *it != json!({})
        });
        fields
    }

    fn validate_required(&self, findings: &mut Findings) {
        if self.common.deletion_policy.is_none() {
            let text = "is missing; give Delete, with which deleting this object undeploys the server and \
                        its data is LOST, or Orphan, which keeps it running";
            findings.fault(Path::field("deletionPolicy"), text);
        }
        if let Some(uuid) = &self.allocation_uuid {
            // Others may have named it with more than a host name's characters.
            ironic::check_name(Path::field("hostname"), &self.hostname, findings);
            if !is_uuid(uuid) {
                let text =
                    format!("{} is not a UUID; `openstack-sync import` prints it", quote(uuid));
                findings.fault(Path::field("allocationUUID"), text);
            }
            return;
        }
        first_boot::check_hostname(&self.hostname, findings);
        if self.node.is_none() {
            findings.fault(Path::field("node"), "is missing; give at least its resourceClass");
        }
        if self.image.is_none() {
            findings.fault(
                Path::field("image"),
                "is missing; give its url and checksum, or its id or name in Glance",
            );
        }
    }

    fn validate_sizes(&self, findings: &mut Findings) {
        for (field, size) in
            [("rootSizeGiB", self.root_size_gib), ("swapSizeMiB", self.swap_size_mib)]
        {
            match size {
                Some(size) if !(1..=i64::from(i32::MAX)).contains(&size) => findings.fault(
                    Path::field(field),
                    format!("{size} is not from 1 to {}; correct or remove it", i32::MAX),
                ),
                Some(_) if self.image.as_ref().is_some_and(Image::is_whole_disk) => {
                    let text = "is only for a partition image; remove it, or add image.kernelUrl and image.ramdiskUrl";
                    findings.fault(Path::field(field), text)
                }
                _ => {}
            }
        }
    }
}

impl Spec for InstanceSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: IRONIC_GROUP,
        kind: "IronicInstance",
        plural: "ironicinstances",
        short_names: &["iin"],
        noun: "server",
        name_field: "hostname",
        columns: &[
            Column::Wide("Hostname", "hostname"),
            Column::Status("Node", "node"),
            Column::Status("State", "provisionState"),
            Column::Status("Address", "addresses[0].ip"),
            Column::WideStatus("Power", "powerState"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    /// For an object that was stored without one, while the webhook was not installed.
    const DEFAULT_POLICY: Option<DeletionPolicy> = Some(DeletionPolicy::Orphan);

    type Status = InstanceStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.hostname
    }

    /// MySQL compares names without regard to case, and so does DNS.
    fn identity(&self) -> String {
        self.hostname.to_lowercase()
    }

    fn unique_values(&self) -> Vec<UniqueValue> {
        let allocation = self.allocation_uuid.iter().map(|uuid| UniqueValue {
            path: Path::field("allocationUUID"),
            text: format!("the allocation {}", quote(uuid)),
        });
        let of_nics =
            self.nics().iter().take(nic::MAX_NICS).enumerate().filter_map(|(index, nic)| {
                let (field, text) = nic.exclusive()?;
                Some(UniqueValue { path: Path::field("nics").index(index).key(field), text })
            });
        allocation.chain(of_nics).collect()
    }

    fn normalise(&mut self, findings: &mut Findings) {
        self.image.iter_mut().for_each(|it| it.normalise(findings));
        self.nics.iter_mut().for_each(|it| nic::normalise(it, findings));
        self.ssh_keys.iter_mut().for_each(|it| first_boot::normalise_keys(it, findings));
        if let Some(group) = self.node.as_mut().and_then(|it| it.conductor_group.as_mut()) {
            findings.normalise_field(
                Path::field("node").key("conductorGroup"),
                group,
                group.to_lowercase(),
            );
        }
        if let Some(uuid) = &mut self.allocation_uuid {
            findings.normalise_field(Path::field("allocationUUID"), uuid, uuid.to_lowercase());
        }
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        self.validate_required(findings);
        if let Some(reference) = &self.network_credentials_ref {
            check_credentials("networkCredentialsRef", reference, findings);
        }
        self.node.iter().for_each(|it| it.validate(findings));
        self.image.iter().for_each(|it| it.validate(findings));
        nic::validate(self.nics(), findings);
        first_boot::check_keys(self.ssh_keys(), findings);
        first_boot::check_users(self.users(), findings);
        self.user_data_ref.iter().for_each(|it| it.validate(findings));
        self.meta_data.iter().for_each(|it| first_boot::check_meta_data(it, findings));
        self.validate_sizes(findings);
        if !self.users().is_empty() && self.ssh_keys().is_empty() {
            findings.warn(
                Path::field("users"),
                "have no password, and no key to log in with; add sshKeys",
            );
        }
    }

    /// In a `Conflict` or an `Invalid`, the old spec may be the wrong one. A failed deployment may be corrected.
    fn validate_update(&self, old: &Self, status: &Status, _: &Meta, findings: &mut Findings) {
        let is_deployed =
            matches!(InstanceStatus::phase_of(status), Some(Phase::Deploying | Phase::Active));
        if !is_deployed || matches!(status.reason(), Some(Reason::Conflict | Reason::Invalid)) {
            return;
        }
        let (old, new) = (old.fixed_fields(), self.fixed_fields());
        let added = new.keys().filter(|field| !old.contains_key(*field));
        for field in old.keys().chain(added).filter(|field| old.get(*field) != new.get(*field)) {
            let text = "cannot change while the server holds a node; undo the change, or delete this object \
                        and create it again, which LOSES the server's data. If a list has shifted, name each \
                        object after its hostname";
            findings.fault(Path::field(field), text);
        }
    }

    /// Listed so that a new `hostname` is no rename. [`Self::validate_update`] judges it, with the rest.
    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![("hostname", None)]
    }

    fn validate_against_other_kinds(
        &self,
        _: &ObjectKey,
        status: &Status,
        other_kinds: &dyn OtherKinds,
        findings: &mut Findings,
    ) {
        // A file does not show whether the server runs already; `plan` does.
        let will_deploy = matches!(InstanceStatus::phase_of(status), None | Some(Phase::Failed));
        if other_kinds.is_cluster() && will_deploy && self.to_deploy().is_some() {
            let text =
                "this will OVERWRITE the disk of an available node, unless the server runs already";
            findings.warn(Path::field("image"), text);
        }
    }

    fn warning_of_deletion(&self, status: &Status) -> Option<String> {
        let node = status.details.get("node")?;
        let node = node.as_str()?;
        (self.common.deletion_policy == Some(DeletionPolicy::Delete)).then(|| {
            format!(
                "this will UNDEPLOY the server {} on {} after --undeploy-delay, and its data will be LOST; to keep \
                 it, annotate this object with {PREFIX}cancel-prune=true before then",
                quote(&self.hostname),
                quote(node)
            )
        })
    }

    fn warning_of_retry(&self, status: &Status) -> Option<String> {
        let has_ended = matches!(InstanceStatus::phase_of(status)?, Phase::Failed | Phase::Lost);
        (has_ended && self.to_deploy().is_some()).then(|| {
            "this will deploy the server again, and OVERWRITE the disk of an available node".into()
        })
    }
}
