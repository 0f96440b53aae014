//! A segment range as Neutron shows it.

use openstack_sync_common::kinds::segment_range::{NAME_PREFIX, id_space};
use openstack_sync_common::model::IdRange;
use openstack_sync_openstack::{Collection, Id, Listed};
use serde::Deserialize;

use crate::resources::{Resource, or_default};

#[derive(Clone, Debug, Deserialize)]
pub struct SegmentRange {
    pub id: Id,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// Neutron's own, made from its configuration.
    pub default: bool,
    pub network_type: String,
    #[serde(default, deserialize_with = "or_default")]
    pub physical_network: String,
    pub minimum: i64,
    pub maximum: i64,
    pub shared: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub project_id: String,
    pub revision_number: Option<u64>,
}

impl Listed for SegmentRange {
    const COLLECTION: &'static Collection = &Collection {
        // Without this, each answer lists every free id.
        fields: &[
            "id",
            "name",
            "description",
            "default",
            "network_type",
            "physical_network",
            "minimum",
            "maximum",
            "shared",
            "project_id",
            "revision_number",
        ],
        // Each writes a row for every id, which takes seconds.
        has_slow_writes: true,
        ..Collection::neutron("network_segment_ranges", "network_segment_range")
    };

    fn id(&self) -> &Id {
        &self.id
    }

    fn revision(&self) -> Option<u64> {
        self.revision_number
    }
}

impl Resource for SegmentRange {
    fn name(&self) -> &str {
        &self.name
    }

    fn name_in_spec(&self) -> &str {
        self.name.strip_prefix(NAME_PREFIX).unwrap_or(&self.name)
    }

    /// Neutron's own ranges have none, so nothing adopts them.
    fn keys(&self) -> Vec<String> {
        if self.default { Vec::new() } else { keys(self.name_in_spec(), self.id_range()) }
    }

    fn marker_field(&self) -> &str {
        &self.description
    }

    fn has_python_marker(&self) -> bool {
        self.name.starts_with(NAME_PREFIX)
    }

    fn project(&self) -> Option<&str> {
        (!self.shared).then_some(&self.project_id)
    }

    /// Neutron's own ranges may be overlapped.
    fn id_range(&self) -> Option<IdRange> {
        let id_space = id_space(&self.network_type, &self.physical_network);
        (!self.default).then_some(IdRange { id_space, first: self.minimum, last: self.maximum })
    }
}

/// By its name, and by its ids.
pub fn keys(name: &str, range: Option<IdRange>) -> Vec<String> {
    let ids =
        range.map(|IdRange { id_space, first, last }| format!("ids {first}-{last} {id_space}"));
    [format!("name {name}")].into_iter().chain(ids).collect()
}
