//! `NeutronSubnetPool`: its spec and its rules.

mod addresses;
mod nautobot;
mod tags;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, ObjectKey, Path, is_uuid, quote};
use crate::model::{Column, CommonFields, KindInfo, Meta, NEUTRON_GROUP, Role, Spec, Status};
use crate::rules::description::check_description;
use crate::rules::text::{MAX_TEXT_LENGTH, check_neutron_name, check_required, trim_name};

pub use addresses::{Addresses, parse_prefix};
pub use nautobot::{Nautobot, Requirements};
pub use tags::{MAX_TAGS, PYTHON_TAG};

/// A subnet pool in Neutron: the addresses that subnets are allocated from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SubnetPoolSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// At most 255 characters. Changing it renames the pool, or moves this object to the pool
    /// of that name if another object had it.
    pub name: String,
    /// CIDRs of one IP version. Give either these or `nautobot`. Once synced, addresses can be
    /// added and not removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefixes: Option<Vec<String>>,
    /// Take the prefixes from Nautobot. Give either this or `prefixes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nautobot: Option<Box<Nautobot>>,
    /// The length of the largest subnet. Default: 8 for IPv4, and 64 for IPv6.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum_prefix_length: Option<i64>,
    /// The length of a subnet that asks for none. Default: the minimum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_prefix_length: Option<i64>,
    /// The length of the smallest subnet. Default: 32 for IPv4, and 128 for IPv6.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum_prefix_length: Option<i64>,
    /// The address scope that the pool is in. Unset: none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_scope: Option<ScopeSpec>,
    /// The id of the project that owns the pool. Unset: the credential's, or that of a pool
    /// which this operator or the Python one has marked. Immutable once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    /// Whether this is the cloud's one default pool of its IP version. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_default: Option<bool>,
    /// Whether every project may use the pool. Unset: false for a new pool, and either for an
    /// existing one. Immutable once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// At most 255 characters, of which the ownership marker takes some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// At most 49. Tags that others add in Neutron are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScopeSpec {
    /// The UUID of a scope that exists. Give either this or `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The name of a scope of the pool's IP version. Give either this or `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Create the named scope if it is missing. A scope is never deleted. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<bool>,
    /// Whether a scope that is created is shared. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// The id of the project that owns the named scope. Unset: the pool's project, or any if the
    /// scope is shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
}

// The fields of the status that only a pool has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SubnetPoolStatus {
    /// The prefixes that were last synced.
    pub prefixes: Option<Vec<SyncedPrefix>>,
}

// An entry of `status.prefixes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SyncedPrefix {
    /// The prefix.
    pub cidr: String,
    /// Its UUID in Nautobot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Its page in Nautobot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Neutron's minimum and maximum prefix lengths for an IP version.
pub fn default_lengths(version: u8) -> (i64, i64) {
    if version == 4 { (8, 32) } else { (64, 128) }
}

impl SubnetPoolSpec {
    fn listed_addresses(&self) -> Addresses {
        Addresses::of(self.prefixes.iter().flatten())
    }

    /// The minimum, default and maximum lengths, with Neutron's defaults for an IP version.
    pub fn lengths(&self, version: u8) -> [i64; 3] {
        let (shortest, longest) = default_lengths(version);
        let minimum = self.minimum_prefix_length.unwrap_or(shortest);
        [
            minimum,
            self.default_prefix_length.unwrap_or(minimum),
            self.maximum_prefix_length.unwrap_or(longest),
        ]
    }

    /// `version` is `None` until Nautobot's prefixes are read. Until then the defaults are unknown,
    /// so only the lengths in the spec are checked.
    pub fn validate_lengths(&self, version: Option<u8>, findings: &mut Findings) {
        let given =
            [self.minimum_prefix_length, self.default_prefix_length, self.maximum_prefix_length];
        let effective = version.map_or(given, |version| self.lengths(version).map(Some));
        let bits = if version == Some(4) { 32 } else { 128 };
        let mut before: Option<(String, i64)> = None;
        for ((which, given), length) in
            ["minimum", "default", "maximum"].into_iter().zip(given).zip(effective)
        {
            let (field, Some(length)) = (format!("{which}_prefix_length"), length) else {
                continue;
            };
            if !(0..=bits).contains(&length) {
                if given.is_some() {
                    findings.fault(
                        Path::field(&field),
                        format!("{length} is out of range; use 0 to {bits}"),
                    );
                }
                continue;
            }
            if let Some((other, least)) = before.take_if(|(_, least)| length < *least) {
                let text = format!(
                    "{length} is below {other}, which is {least}; keep minimum <= default <= maximum"
                );
                findings.fault(Path::field(&field), text);
            }
            before =
                Some((if given.is_some() { field } else { format!("the unset {field}") }, length));
        }
    }

    fn validate_prefixes(&self, findings: &mut Findings) {
        let list = Path::field("prefixes");
        match (&self.prefixes, &self.nautobot) {
            (Some(_), Some(_)) => {
                findings.fault(list.clone(), "excludes nautobot; remove one of them")
            }
            (None, None) => {
                findings.fault(list.clone(), "is missing; give CIDRs, or a nautobot block")
            }
            (Some(none), None) if none.is_empty() => {
                findings.fault(list.clone(), "is empty; give a CIDR")
            }
            _ => {}
        }
        let mut first = None;
        for (index, text) in self.prefixes.iter().flatten().enumerate() {
            let fault = match parse_prefix(text).map(|prefix| prefix.addr().is_ipv4()) {
                None => {
                    "is not a CIDR; write it as 10.0.0.0/24 or fd00::/48, without leading zeros"
                }
                Some(is_v4) if *first.get_or_insert(is_v4) == is_v4 => continue,
                Some(_) => "is of another IP version than the first prefix; use a pool for each",
            };
            findings.fault(list.index(index), format!("{} {fault}", quote(text)));
        }
    }

    fn validate_scope(&self, scope: &ScopeSpec, findings: &mut Findings) {
        let path = Path::field("address_scope");
        match (&scope.id, &scope.name) {
            (Some(id), None) if is_uuid(id) => {}
            (Some(id), None) => findings
                .fault(path.key("id"), format!("{} is not a UUID; use name for a name", quote(id))),
            (None, Some(name)) => {
                check_required(path.key("name"), name, MAX_TEXT_LENGTH, "", findings);
                check_neutron_name(path.key("name"), name, findings);
                if self.shared == Some(true)
                    && scope.shared == Some(false)
                    && scope.create != Some(false)
                {
                    let text = "is false, and Neutron puts a shared pool only in a shared scope; change one";
                    findings.fault(path.key("shared"), text);
                }
            }
            _ => findings.fault(path.clone(), "needs exactly one of id and name"),
        }
        if let Some(project) = &scope.project_id {
            check_required(path.key("project_id"), project, MAX_TEXT_LENGTH, "", findings);
        }
    }
}

impl Spec for SubnetPoolSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: NEUTRON_GROUP,
        kind: "NeutronSubnetPool",
        plural: "neutronsubnetpools",
        short_names: &["nsp"],
        noun: "subnet pool",
        name_field: "name",
        columns: &[
            Column::Always("Pool", "name"),
            Column::Always("Scope", "address_scope.name"),
            Column::Always("Shared", "shared"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    const NAMES_ARE_PER_PROJECT: bool = true;

    type Status = SubnetPoolStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.name
    }

    /// Pools of different projects may have the same name.
    fn identity(&self) -> String {
        format!("{}\n{}", self.name, self.project_id.as_deref().unwrap_or_default())
    }

    fn normalise(&mut self, findings: &mut Findings) {
        trim_name(&mut self.name, findings);
        let (mut seen, mut paths) =
            (HashSet::new(), (0..).map(|index| Path::field("prefixes").index(index)));
        self.prefixes.iter_mut().for_each(|prefixes| {
            prefixes.retain_mut(|text| {
                let (path, Some(prefix)) = (paths.next().unwrap_or_default(), parse_prefix(text))
                else {
                    return true;
                };
                if !seen.insert(prefix.trunc()) {
                    findings.warn(
                        path,
                        format!("{} repeats another and is dropped; remove it", quote(text)),
                    );
                    return false;
                }
                findings.normalise_field(path, text, prefix.trunc().to_string());
                true
            });
        });
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        check_required(Path::field("name"), &self.name, MAX_TEXT_LENGTH, "", findings);
        check_neutron_name(Path::field("name"), &self.name, findings);
        self.validate_prefixes(findings);
        self.nautobot.iter().for_each(|nautobot| nautobot.validate(findings));
        self.validate_lengths(self.listed_addresses().version(), findings);
        self.address_scope.iter().for_each(|scope| self.validate_scope(scope, findings));
        if let Some(project) = &self.project_id {
            check_required(Path::field("project_id"), project, MAX_TEXT_LENGTH, "", findings);
        }
        tags::validate(self.tags.as_deref().unwrap_or_default(), findings);
    }

    fn validate_room_for_marker(&self, key: &ObjectKey, findings: &mut Findings) {
        let description = self.description.as_deref().unwrap_or_default();
        check_description(description, "", MAX_TEXT_LENGTH, key, findings);
    }

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("shared", self.shared.map(|shared| shared.to_string())),
            ("project_id", self.project_id.clone()),
        ]
    }

    fn validate_update(&self, old: &Self, status: &Status, _: &Meta, findings: &mut Findings) {
        // A prefix that never reached Neutron can still be removed from the spec.
        let synced = status
            .details
            .get("prefixes")
            .and_then(|list| Vec::<SyncedPrefix>::deserialize(list).ok());
        let synced = synced.map(|list| Addresses::of(list.iter().map(|prefix| &prefix.cidr)));
        let held = synced
            .map_or(old.listed_addresses(), |synced| synced.intersection(&old.listed_addresses()));
        let dropped = held.not_covered_by(&self.listed_addresses());
        if self.prefixes.is_some() && !dropped.is_empty() {
            let text = format!(
                "drops addresses of {}, and none is ever taken out of a pool; put them back, or \
                 delete this object and create it again",
                dropped.join(", ")
            );
            findings.fault(Path::field("prefixes"), text);
        }
    }
}
