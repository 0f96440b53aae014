//! Recognising the manifests of the Python operator's earlier releases.

use std::fmt::{self, Display};

use openstack_sync_common::base::Path;
use openstack_sync_common::kinds::router_flavor::RouterFlavorSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::kinds::subnet_pool::SubnetPoolSpec;
use openstack_sync_common::model::{KindInfo, Spec};
use serde_json::Value;

const LEGACY_GROUP: &str = "baremetal.ironicproject.org/";
/// The old and the current name of each of a pool's prefix lengths.
pub(super) const LEGACY_LENGTH_FIELDS: [(&str, &str); 3] = [
    ("min_prefixlen", "minimum_prefix_length"),
    ("default_prefixlen", "default_prefix_length"),
    ("max_prefixlen", "maximum_prefix_length"),
];

#[derive(Clone, Copy)]
pub enum LegacyShape {
    Runbook,
    FlatFlavor,
    DraftPool,
}

impl LegacyShape {
    /// The field that a diagnostic about this shape points at.
    pub fn path(self) -> Path {
        if let Self::Runbook = self { Path::default().key("apiVersion") } else { Path::spec() }
    }
}

impl Display for LegacyShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Runbook => "a runbook of the older API group",
            Self::FlatFlavor => "a flavor in the older, flat shape",
            Self::DraftPool => "a pool in an older draft's shape",
        })
    }
}

pub fn legacy_shape(manifest: &Value) -> Option<LegacyShape> {
    let (api_version, kind) = (manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?);
    let has = |field| manifest["spec"].get(field).is_some();
    let is = |info: &KindInfo| kind == info.kind && api_version == info.api_version();
    if kind == RunbookSpec::KIND.kind && api_version.starts_with(LEGACY_GROUP) {
        Some(LegacyShape::Runbook)
    } else if is(RouterFlavorSpec::KIND)
        && !has("service_profiles")
        && (has("driver") || has("profile_id"))
    {
        Some(LegacyShape::FlatFlavor)
    } else {
        (is(SubnetPoolSpec::KIND)
            && (has("ip_version") || LEGACY_LENGTH_FIELDS.iter().any(|(old, _)| has(old))))
        .then_some(LegacyShape::DraftPool)
    }
}
