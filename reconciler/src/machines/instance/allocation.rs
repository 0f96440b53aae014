//! An allocation as Ironic shows it. It ties a host name to a node, and carries the marker.

use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::model::Spec;
use openstack_sync_openstack::{Collection, Id, Listed, Microversion};
use serde::Deserialize;
use serde_json::Value;

use crate::resources::extra::Extra;
use crate::resources::{Resource, ResourceSpec, or_default};

/// The key of its `extra` that holds [`InstanceSpec::goal`].
pub const GOAL_KEY: &str = "_openstack_sync_goal";

/// Added an allocation's `owner`, and came after config drives as objects.
const OWNERS: Microversion = Microversion(1, 60);

#[derive(Clone, Debug, Deserialize)]
pub struct Allocation {
    pub uuid: Id,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// `allocating`, and then `active` or `error` for good.
    pub state: String,
    pub node_uuid: Option<Id>,
    pub last_error: Option<String>,
    pub owner: Option<String>,
    pub extra: Extra,
}

impl Allocation {
    /// Empty if someone else has made it.
    pub fn goal(&self) -> String {
        self.extra.get().get(GOAL_KEY).and_then(Value::as_str).unwrap_or_default().to_owned()
    }
}

impl Listed for Allocation {
    const COLLECTION: &'static Collection =
        &Collection { list_flags: &[], ..Collection::ironic("allocations", OWNERS) };

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for Allocation {
    fn name(&self) -> &str {
        if self.name.is_empty() { self.uuid.as_str() } else { &self.name }
    }

    /// One without a name and without a node has none, since no spec can want it.
    fn keys(&self) -> Vec<String> {
        let name = Some(&*self.name).filter(|it| !it.is_empty());
        let id = self.node_uuid.as_ref().map(|_| self.uuid.as_str());
        name.into_iter().chain(id).map(str::to_lowercase).collect()
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    fn private_to(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty())
    }
}

impl ResourceSpec for InstanceSpec {
    type Resource = Allocation;

    const NAMES_ARE_UNIQUE: bool = true;
    /// No node is taken, and no server is called lost, on the word of an old listing.
    const MAY_BE_DUPLICATED: bool = true;
    const MAY_BE_PRUNED_AS_ORPHAN: bool = false;

    fn keys(&self) -> Vec<String> {
        [self.identity()].into_iter().chain(self.allocation_uuid.clone()).collect()
    }

    fn accepts(&self, allocation: &Allocation) -> bool {
        self.allocation_uuid
            .as_ref()
            .is_none_or(|it| it.eq_ignore_ascii_case(allocation.uuid.as_str()))
    }

    fn names(&self, allocation: &Allocation) -> bool {
        match self.allocation_uuid {
            Some(_) => self.accepts(allocation),
            None => allocation.name.eq_ignore_ascii_case(&self.hostname),
        }
    }
}
