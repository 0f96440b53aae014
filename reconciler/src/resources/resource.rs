//! What the cache, ownership and prune must know of a resource, and of the spec that names it.

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Binding, IdRange, Mark, Spec};
use openstack_sync_openstack::{Id, Listed};
use serde::{Deserialize, Deserializer};

/// A resource as OpenStack shows it.
pub trait Resource: Listed {
    fn name(&self) -> &str;

    /// Its name as a spec would give it.
    fn name_in_spec(&self) -> &str {
        self.name()
    }

    /// How a message names it.
    fn title(&self) -> String {
        format!("{} ({})", quote(self.name()), self.id())
    }

    /// What a spec can find it by. The first is made from the name. See [`ResourceSpec::keys`].
    fn keys(&self) -> Vec<String> {
        vec![self.name().to_owned()]
    }

    /// Parses an item of a listing.
    fn from_listing(json: &str) -> Option<Arc<Self>> {
        serde_json::from_str(json).ok().map(Arc::new)
    }

    /// What else it is looked up by. Unlike a key, a term does not make it an object's resource.
    fn search_terms(&self) -> Vec<String> {
        Vec::new()
    }

    /// The field that holds the marker.
    fn marker_field(&self) -> &str {
        ""
    }

    /// Its marker. One that is bound to another resource was copied from there, and counts as none.
    fn mark(&self) -> Mark {
        let mark = Mark::read(self.marker_field());
        let is_ours = |binding: &Binding| {
            binding.is_bound_to(self.id().as_str())
                || self.keys().first().is_some_and(|key| binding.is_bound_to(key))
        };
        let binding = mark.marker().and_then(|marker| marker.binding.as_ref());
        if binding.is_none_or(is_ours) { mark } else { Mark::None }
    }

    /// Whether it has the Python operator's marker, which we also write beside ours.
    fn has_python_marker(&self) -> bool {
        false
    }

    /// Whether the Python operator manages it: it has that operator's marker, and nothing of ours.
    fn is_managed_by_python_operator(&self) -> bool {
        self.has_python_marker() && Mark::read(self.marker_field()) == Mark::None
    }

    /// The project that it belongs to, if any. Another project's resource is not adopted.
    fn project(&self) -> Option<&str> {
        None
    }

    /// The one project that may use it, if there is one. `import` leaves out other projects'.
    fn private_to(&self) -> Option<&str> {
        self.project()
    }

    /// When it was last written, for a resource with values that cannot be read back.
    fn updated_at(&self) -> Option<&str> {
        None
    }

    /// The ids that it reserves, if no other resource may have them.
    fn id_range(&self) -> Option<IdRange> {
        None
    }
}

/// Which resources of a kind a project's reader is sure to see, under the default policy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// Not all that a spec could mean.
    Partial,
    OwnProject,
    All,
}

/// A spec that names one resource in OpenStack.
pub trait ResourceSpec: Spec {
    type Resource: Resource;

    /// Whether the service refuses a second resource of the same name.
    const NAMES_ARE_UNIQUE: bool;

    /// Whether the service would create a duplicate, so that the collection must be listed again first.
    const MAY_BE_DUPLICATED: bool = !Self::NAMES_ARE_UNIQUE;

    /// Whether `--prune-orphans` may delete a resource that has no object.
    const MAY_BE_PRUNED_AS_ORPHAN: bool = true;

    /// Whether an edit of the spec may rename the resource, or move the object to another.
    const CAN_BE_RENAMED: bool = true;

    const VISIBILITY: Visibility = Visibility::Partial;

    /// A resource that has any of these keys may be this spec's. The first is made from the name.
    fn keys(&self) -> Vec<String> {
        vec![self.identity()]
    }

    /// False for a resource that has a key and still cannot be this spec's, such as one of the
    /// same name in another project.
    fn accepts(&self, _resource: &Self::Resource) -> bool {
        true
    }

    /// Whether the resource has the name that this spec gives.
    fn names(&self, resource: &Self::Resource) -> bool {
        resource.keys().contains(&self.keys()[0]) && self.accepts(resource)
    }

    /// Objects that give the same text apply their edits one at a time. It is for a clash that the service
    /// would miss.
    fn lock_name(&self) -> Option<String> {
        None
    }

    /// The id to create the resource with, if the spec decides that.
    fn id_to_create(&self) -> Option<Id> {
        None
    }

    /// The project that the spec names as the resource's owner.
    fn project_id(&self) -> Option<&str> {
        None
    }
}

/// For `deserialize_with`, since OpenStack sends null for most fields that are unset.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    d: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(d)?.unwrap_or_default())
}
