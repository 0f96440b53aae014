//! `NeutronSegmentRange`: its spec and its rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, quote};
use crate::model::{
    Annotations, Column, CommonFields, IdRange, KindInfo, Meta, NEUTRON_GROUP, NoStatus, PREFIX,
    Role, Spec,
};
use crate::rules::AnyCase;
use crate::rules::text::{
    MAX_TEXT_LENGTH, check_length, check_neutron_name, check_required, trim_spaces,
    warn_of_4_byte_characters,
};

/// Starts the name of a range that we create, as it does for the Python operator.
pub const NAME_PREFIX: &str = "understack-sr:";

const MAX_PHYSICAL_NETWORK: usize = 64;
// Neutron writes a row for each id, and goes through all of them on every change.
const WARN_ABOVE_IDS: i64 = 100_000;
const MAX_IDS: i64 = 1_000_000;

/// A network segment range in Neutron: the VLAN or tunnel ids that project networks draw from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SegmentRangeSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// At most 241 characters. A new range is called `understack-sr:<name>` in Neutron.
    /// Changing it renames the range, or moves this object to the range of that name if another
    /// object had it.
    pub name: String,
    /// The kind of segment. Immutable once synced.
    pub network_type: AnyCase<NetworkType>,
    /// At most 64 characters. Required for `vlan`, and refused for the other types. Immutable
    /// once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_network: Option<String>,
    /// The first id of the range; 1 or more.
    pub minimum: i64,
    /// The last id of the range: up to 4094 for `vlan`, 16777215 for `vxlan` and `geneve`, and
    /// 2147483647 for `gre`.
    pub maximum: i64,
    /// Whether every project may draw from the range. Default: true. Immutable once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// The id of the one project that may draw from the range. Required when `shared` is false,
    /// and refused when that is unset. Immutable once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::AsRefStr,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum NetworkType {
    Vlan,
    Vxlan,
    Gre,
    Geneve,
}

impl NetworkType {
    fn last_id(self) -> i64 {
        match self {
            Self::Vlan => 4094,
            Self::Vxlan | Self::Geneve => (1 << 24) - 1,
            // Neutron's API takes 32 bits, but its column is signed.
            Self::Gre => i32::MAX.into(),
        }
    }
}

/// The set of ids that a range draws from, as a message names it.
pub fn id_space(network_type: &str, physical_network: &str) -> String {
    match physical_network {
        "" => network_type.to_owned(),
        name => format!("{network_type} {}", name.escape_debug()),
    }
}

impl SegmentRangeSpec {
    /// Empty when unset, which is how Neutron reports it.
    pub fn physical_network(&self) -> &str {
        self.physical_network.as_deref().unwrap_or_default()
    }

    pub fn is_shared(&self) -> bool {
        self.shared.unwrap_or(true)
    }

    /// Empty for a shared range, whatever the spec says.
    pub fn project(&self) -> &str {
        self.project_id.as_deref().filter(|_| !self.is_shared()).unwrap_or_default()
    }

    fn validate_physical_network(&self, findings: &mut Findings) {
        let path = Path::field("physical_network");
        match (self.network_type.get(), self.physical_network()) {
            (NetworkType::Vlan, "") => {
                findings.fault(path, "is required for vlan; name one, such as physnet1");
            }
            (NetworkType::Vlan, name) => {
                warn_of_4_byte_characters(path.clone(), name, findings);
                check_length(path, name, MAX_PHYSICAL_NETWORK, " in Neutron", findings);
            }
            (_, "") => {}
            (tunnel, name) => {
                let text = format!(
                    "{} would be dropped, because a {tunnel} range has no physical network; \
                     remove it, or use vlan",
                    quote(name)
                );
                findings.fault(path, text);
            }
        }
    }

    fn validate_bounds(&self, annotations: &Annotations, findings: &mut Findings) {
        let (kind, Self { minimum, maximum, .. }) = (self.network_type.get(), self);
        let ids = 1..=kind.last_id();
        for (field, id) in [("minimum", minimum), ("maximum", maximum)] {
            if !ids.contains(id) {
                let kind = kind.as_ref().to_uppercase();
                let text = format!("{id} is not a {kind} id; use 1 to {}", ids.end());
                findings.fault(Path::field(field), text);
            }
        }
        let path = Path::field("maximum");
        if minimum > maximum {
            return findings
                .fault(path, format!("{maximum} is below minimum {minimum}; swap them"));
        }
        if !ids.contains(minimum) || !ids.contains(maximum) {
            return;
        }
        let count = maximum - minimum + 1;
        let cost = format!("{minimum}-{maximum} is {count} ids, and Neutron writes a row for each");
        if count > MAX_IDS && !annotations.allows("large-range") {
            let text = format!(
                "{cost}; use at most {MAX_IDS}, or annotate with {PREFIX}allow=large-range"
            );
            findings.fault(path, text);
        } else if count > WARN_ABOVE_IDS {
            findings.warn(path, format!("{cost}, so every change of a {kind} range will be slow"));
        }
    }

    fn validate_project(&self, findings: &mut Findings) {
        let path = Path::field("project_id");
        match (self.is_shared(), self.project_id.as_deref().unwrap_or_default()) {
            (false, "") => {
                findings.fault(path, "is required when shared is false; give a project's id");
            }
            (false, project) => check_length(path, project, MAX_TEXT_LENGTH, "", findings),
            (true, "") => {}
            (true, project) if self.shared.is_none() => {
                let text = format!(
                    "{} would be ignored, and every project could use the range; add shared: false, \
                     or remove project_id",
                    quote(project)
                );
                findings.fault(path, text);
            }
            (true, project) => {
                let text = format!(
                    "{} is ignored, because the range is shared; remove it, or set shared to false",
                    quote(project)
                );
                findings.warn(path, text);
            }
        }
    }
}

impl Spec for SegmentRangeSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: NEUTRON_GROUP,
        kind: "NeutronSegmentRange",
        plural: "neutronsegmentranges",
        short_names: &["nsr"],
        noun: "segment range",
        name_field: "name",
        columns: &[
            Column::Wide("Range", "name"),
            Column::Always("Type", "network_type"),
            Column::Always("Physnet", "physical_network"),
            Column::Always("Min", "minimum"),
            Column::Always("Max", "maximum"),
            Column::Wide("Shared", "shared"),
        ],
        role: Role::Synced,
        verbs: KindInfo::USUAL_VERBS,
    };

    type Status = NoStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id_range(&self) -> Option<IdRange> {
        let id_space = id_space(self.network_type.get().as_ref(), self.physical_network());
        let range = IdRange { id_space, first: self.minimum, last: self.maximum };
        (range.first <= range.last).then_some(range)
    }

    fn normalise(&mut self, findings: &mut Findings) {
        let mut name = trim_spaces(&self.name);
        while let Some(rest) = name.strip_prefix(NAME_PREFIX) {
            name = trim_spaces(rest);
        }
        let name = name.to_owned();
        findings.normalise_field(Path::field("name"), &mut self.name, name);

        self.network_type.normalise(Path::field("network_type"), findings);

        let (path, kind) = (Path::field("physical_network"), self.network_type.get());
        if let Some(network) = &mut self.physical_network {
            let trimmed = trim_spaces(network).to_owned();
            if trimmed.is_empty() && kind != NetworkType::Vlan {
                findings.warn(path, format!("is dropped, as a {kind} range has none; remove it"));
                self.physical_network = None;
            } else {
                findings.normalise_field(path, network, trimmed);
            }
        }
    }

    fn validate(&self, meta: &Meta, findings: &mut Findings) {
        let taken = NAME_PREFIX.len();
        let why =
            format!(", because Neutron allows {MAX_TEXT_LENGTH} and {NAME_PREFIX:?} takes {taken}");
        check_required(Path::field("name"), &self.name, MAX_TEXT_LENGTH - taken, &why, findings);
        check_neutron_name(Path::field("name"), &self.name, findings);
        self.validate_physical_network(findings);
        self.validate_bounds(meta.annotations, findings);
        self.validate_project(findings);
    }

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("network_type", Some(self.network_type.get().to_string())),
            ("physical_network", Some(self.physical_network().to_owned())),
            ("shared", Some(self.is_shared().to_string())),
            ("project_id", Some(self.project().to_owned())),
        ]
    }
}
