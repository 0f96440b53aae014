//! Which nodes an instance may take.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, is_uuid};
use crate::rules::ironic;
use crate::rules::text::{MAX_TEXT_LENGTH, check_characters, check_count, check_required};

const MAX_CANDIDATES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeFilter {
    /// The node's resource class; 1 to 80 characters.
    pub resource_class: String,
    /// Traits that the node must have. Ironic runs the deploy templates of these names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traits: Option<Vec<String>>,
    /// Entries that the node's `properties.capabilities` must have, such as `{boot_mode: uefi}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<BTreeMap<String, String>>,
    /// The node's conductor group; empty for the default one. Unset: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conductor_group: Option<String>,
    /// The names or UUIDs of the only nodes to take, in order of preference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<String>>,
    /// The id of a project whose nodes may be taken, before those that have no owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

impl NodeFilter {
    pub fn traits(&self) -> &[String] {
        self.traits.as_deref().unwrap_or_default()
    }

    pub(super) fn validate(&self, findings: &mut Findings) {
        let path = |field| Path::field("node").key(field);
        check_required(path("resourceClass"), &self.resource_class, 80, "", findings);
        check_count(path("traits"), self.traits().len(), ironic::MAX_TRAITS, findings);
        for (index, name) in self.traits().iter().enumerate() {
            ironic::check_trait(path("traits").index(index), name, findings);
        }
        for (key, value) in self.capabilities.iter().flatten() {
            let (path, remedy) = (path("capabilities").key(key), "no node can have it; remove it");
            check_required(path.clone(), key, MAX_TEXT_LENGTH, "", findings);
            check_required(path.clone(), value, MAX_TEXT_LENGTH, "", findings);
            check_characters(path.clone(), key, |c| !",:".contains(c), remedy, findings);
            check_characters(path, value, |c| c != ',', remedy, findings);
        }
        if let Some(group) = &self.conductor_group {
            ironic::check_conductor_group(path("conductorGroup"), group, findings);
        }
        if let Some(owner) = &self.owner {
            check_required(path("owner"), owner, MAX_TEXT_LENGTH, "", findings);
        }
        let Some(candidates) = &self.candidates else { return };
        if candidates.is_empty() {
            findings.fault(path("candidates"), "is empty; name a node, or remove it to take any");
        }
        check_count(path("candidates"), candidates.len(), MAX_CANDIDATES, findings);
        for (index, name) in candidates.iter().enumerate().filter(|(_, it)| !is_uuid(it)) {
            ironic::check_name(path("candidates").index(index), name, findings);
        }
    }
}
