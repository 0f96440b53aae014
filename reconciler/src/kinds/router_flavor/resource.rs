//! A flavor as Neutron shows it.

use openstack_sync_common::kinds::router_flavor::PYTHON_MARKER;
use openstack_sync_openstack::{Collection, Id, Listed};
use serde::Deserialize;

use crate::resources::{Resource, or_default};

#[derive(Clone, Debug, Deserialize)]
pub struct Flavor {
    pub id: Id,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    #[serde(deserialize_with = "or_default")]
    pub service_type: String,
    #[serde(deserialize_with = "or_default")]
    pub enabled: bool,
    pub service_profiles: Vec<Id>,
}

impl Listed for Flavor {
    const COLLECTION: &'static Collection = &Collection::neutron("flavors", "flavor");

    fn id(&self) -> &Id {
        &self.id
    }
}

impl Resource for Flavor {
    fn name(&self) -> &str {
        &self.name
    }

    fn marker_field(&self) -> &str {
        &self.description
    }

    fn has_python_marker(&self) -> bool {
        self.description.contains(PYTHON_MARKER)
    }
}
