//! `NeutronRouterFlavor`: its spec and its rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::Map;
use crate::base::{Findings, ObjectKey, Path, quote};
use crate::model::{
    Column, CommonFields, EXTRA_KEY, KindInfo, Meta, NEUTRON_GROUP, NoStatus, Role, Spec,
};
use crate::rules::description::check_description;
use crate::rules::references::{References, check_references};
use crate::rules::text::{
    MAX_TEXT_LENGTH, check_length, check_neutron_name, check_required, trim_name,
    warn_of_4_byte_characters,
};

/// The one service type that has flavors.
pub const ROUTER: &str = "L3_ROUTER_NAT";
/// The longest description or driver that Neutron stores.
pub const MAX_LONG_TEXT_LENGTH: usize = 1024;
/// The marker that the Python operator puts in a flavor's description.
pub const PYTHON_MARKER: &str = "[understack-router-flavor-operator]";
/// The markers that the Python operator puts in a service profile's metadata.
pub const PYTHON_PROFILE_MARKERS: [(&str, &str); 3] = [
    ("_understack_router_flavor_operator", "managed"),
    ("_understack_router_flavor_marker_version", "v1"),
    ("_understack_router_flavor_source", "NeutronRouterFlavor"),
];

/// What the markers leave of the 4,096 characters of a profile's metadata.
const MAX_META_INFO: usize = 3850;

/// A router flavor in Neutron, with the service profiles that implement it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RouterFlavorSpec {
    #[serde(flatten)]
    pub common: CommonFields,
    /// At most 255 characters. Changing it renames the flavor, or moves this object to the
    /// flavor of that name if another object had it.
    pub name: String,
    /// `L3_ROUTER_NAT`, which is also the default. Immutable once synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_type: Option<String>,
    /// Whether new routers may use the flavor. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_enabled: Option<bool>,
    /// At most 1024 characters, of which the ownership markers take some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The profiles to bind, and no others; at least one. Routers use only one of them.
    pub service_profiles: Vec<ProfileSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProfileSpec {
    /// The class path of a provider under `[service_providers]` in Neutron's configuration.
    pub driver: String,
    /// At most 1024 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_enabled: Option<bool>,
    /// Free-form settings for the driver, such as `vni_alloc`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_info: Option<Map>,
}

impl RouterFlavorSpec {
    pub fn service_type(&self) -> &str {
        self.service_type.as_deref().unwrap_or(ROUTER)
    }
}

impl ProfileSpec {
    fn validate(&self, path: &Path, findings: &mut Findings) {
        check_required(path.key("driver"), &self.driver, MAX_LONG_TEXT_LENGTH, "", findings);
        let description = self.description.as_deref().unwrap_or_default();
        check_length(path.key("description"), description, MAX_LONG_TEXT_LENGTH, "", findings);
        warn_of_4_byte_characters(path.key("description"), description, findings);

        let (Some(meta_info), path) = (&self.meta_info, path.key("meta_info")) else { return };
        let reserved = PYTHON_PROFILE_MARKERS.map(|(key, _)| key).into_iter().chain([EXTRA_KEY]);
        for key in reserved.filter(|key| meta_info.contains_key(*key)) {
            findings.fault(path.key(key), "this key holds an ownership marker; remove it");
        }
        if let Some(value) = meta_info.get("vni_alloc").filter(|value| value.is_boolean()) {
            let text =
                format!("is the boolean {value}, as YAML reads on and off; put it in quotes");
            findings.fault(path.key("vni_alloc"), text);
        }
        check_references(&|| path.clone(), meta_info, References::Refused, findings);
        let text = serde_json::to_string(meta_info).unwrap_or_default();
        warn_of_4_byte_characters(path.clone(), &text, findings);
        // The text itself is not quoted, since it may hold a password.
        let length = text.chars().count();
        if length > MAX_META_INFO {
            let text = format!(
                "has {length} characters as JSON; the limit is {MAX_META_INFO}, beside the markers; shorten it"
            );
            findings.fault(path, text);
        }
    }
}

impl Spec for RouterFlavorSpec {
    const KIND: &'static KindInfo = &KindInfo {
        group: NEUTRON_GROUP,
        kind: "NeutronRouterFlavor",
        plural: "neutronrouterflavors",
        short_names: &["nrf"],
        noun: "router flavor",
        name_field: "name",
        columns: &[Column::Always("Flavor", "name"), Column::Wide("Enabled", "is_enabled")],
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

    fn normalise(&mut self, findings: &mut Findings) {
        trim_name(&mut self.name, findings);
    }

    fn validate(&self, _: &Meta, findings: &mut Findings) {
        check_required(Path::field("name"), &self.name, MAX_TEXT_LENGTH, "", findings);
        check_neutron_name(Path::field("name"), &self.name, findings);
        if self.service_type() != ROUTER {
            let text = format!("{} is not supported; use {ROUTER}", quote(self.service_type()));
            findings.fault(Path::field("service_type"), text);
        }

        let list = Path::field("service_profiles");
        for (index, profile) in self.service_profiles.iter().enumerate() {
            profile.validate(&list.index(index), findings);
        }
        match self.service_profiles.len() {
            0 => {
                findings.fault(list, "is empty, so no router could use the flavor; give a profile")
            }
            1 => {}
            _ => findings
                .warn(list.index(1), "a router uses only one profile, and Neutron picks which"),
        }
    }

    fn validate_room_for_marker(&self, key: &ObjectKey, findings: &mut Findings) {
        let description = self.description.as_deref().unwrap_or_default();
        check_description(description, PYTHON_MARKER, MAX_LONG_TEXT_LENGTH, key, findings);
    }

    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        vec![("service_type", Some(self.service_type().to_owned()))]
    }
}
