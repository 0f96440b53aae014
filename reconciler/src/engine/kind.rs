//! What the engine asks of a kind.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Binding, IdRange, InstanceName, Mark, Marker, Object, Spec};
use openstack_sync_openstack::{Error, Listed, Microversion, Scope};
use serde_json::{Value, json};

use super::{Cloud, Controller, Halt, Pass, Plan, Problem};

/// Something in OpenStack, as far as the engine must understand it.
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

    /// What a spec can find it by; its identity comes first. See [`Kind::keys`].
    fn keys(&self) -> Vec<String> {
        vec![self.name().to_owned()]
    }

    /// The field that holds the marker.
    fn marker_field(&self) -> &str {
        ""
    }

    /// A marker that is bound to another resource is someone's copy, and counts as none.
    fn mark(&self) -> Mark {
        let mark = Mark::read(self.marker_field());
        let is_ours = |binding: &Binding| {
            binding.is_to(self.id().as_str())
                || self.keys().first().is_some_and(|key| binding.is_to(key))
        };
        let binding = mark.marker().and_then(|marker| marker.binding.as_ref());
        if binding.is_none_or(is_ours) { mark } else { Mark::None }
    }

    /// Whether it has the Python operator's marker, which we also write beside ours.
    fn has_python_marker(&self) -> bool {
        false
    }

    /// The project that it belongs to, if any.
    fn project(&self) -> Option<&str> {
        None
    }

    /// Whether every project may use it, though it belongs to one.
    fn is_shared(&self) -> bool {
        false
    }

    /// When it was last written, for a resource with values that cannot be read back.
    fn updated_at(&self) -> Option<&str> {
        None
    }

    fn id_range(&self) -> Option<IdRange> {
        None
    }
}

/// A spec that can be kept equal to a resource.
pub trait Kind: Spec {
    type Resource: Resource;
    /// What a plan needs to know besides the resource; `()` for nothing.
    type Facts: Gather<Self>;
    /// One step of a plan.
    type Change: Send + Sync;

    /// Whether the service refuses a second resource of a name. If it does not, the engine
    /// lists the collection anew before it creates one.
    const NAMES_ARE_UNIQUE: bool;

    /// Whether the resource is someone else's, and only marked: one object may hold it, and it is
    /// never created or deleted.
    const IS_BORROWED: bool = false;

    /// A resource that has any of these keys is this spec's. The identity comes first.
    fn keys(&self) -> Vec<String> {
        vec![self.identity()]
    }

    /// Rules out a resource that has a key, such as a namesake in another project.
    fn accepts(&self, _resource: &Self::Resource) -> bool {
        true
    }

    /// Whether the resource has the name that this spec gives.
    fn names(&self, resource: &Self::Resource) -> bool {
        resource.keys().contains(&self.keys()[0]) && self.accepts(resource)
    }

    /// The project that the spec names as the resource's owner.
    fn project_id(&self) -> Option<&str> {
        None
    }

    /// The fields that the spec leaves unset, and whose defaults would change `found`. Each is
    /// given as the line that would keep it as it is.
    fn unset_fields(&self, _found: &Self::Resource, _facts: &Self::Facts) -> Vec<String> {
        Vec::new()
    }

    /// What makes `found` equal to the spec, or creates it. Pure, and empty once it is equal.
    fn plan(
        &self,
        found: Option<&Self::Resource>,
        facts: &Self::Facts,
        context: &PlanContext,
    ) -> Result<Plan<Self::Change>, Problem>;

    /// Makes one change, and gives the resource as it then is.
    fn apply(
        change: Self::Change,
        resource: Arc<Self::Resource>,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<Arc<Self::Resource>, Error>> + Send;

    /// The changes that take the markers off a resource that is to be kept.
    fn unmark(resource: &Self::Resource) -> Vec<Self::Change>;

    /// The fields of the spec that `resource` already equals.
    fn export(
        resource: &Self::Resource,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<Export, Error>> + Send;

    /// Starts what goes on where a plan ends. A dry run has none.
    fn companion(_: &Arc<Controller<Self>>) -> Option<Arc<dyn Companion<Self>>> {
        None
    }

    /// Deletes what resources shared and none needs any more. It runs after an update, after a
    /// deletion, and on each resync. `before` is the resource as it was before such a change.
    fn tidy(
        _instance: &InstanceName,
        _before: Option<&Self::Resource>,
        _cloud: &Cloud,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        async { Ok(()) }
    }
}

/// Work that takes many passes, or objects of other kinds, and so is no plan.
pub trait Companion<K: Kind>: Send + Sync {
    /// Runs at the end of each pass in which the resource equals its plan. Gives notes.
    fn follow<'a>(
        &'a self,
        pass: &'a mut Pass<'_, K>,
        spec: &'a K,
        cloud: &'a Cloud,
        resource: Arc<K::Resource>,
    ) -> BoxFuture<'a, Result<Vec<String>, Halt>>;

    /// Why a deleted object cannot let go of its resource yet.
    fn hinders_release(&self, object: &Object<K>, resource: &K::Resource) -> Option<Problem>;
}

/// The fields of a spec, without those that say no more than leaving them out would.
pub struct Export(pub Map);

impl Export {
    /// Null, empty text and empty lists and objects are left out too.
    pub fn new(fields: Value) -> Self {
        let Value::Object(mut fields) = fields else { return Self(Map::new()) };
        fields.retain(|_, value| ![json!(null), json!(""), json!([]), json!({})].contains(value));
        Self(fields)
    }
}

/// Reads, and only reads, what a plan needs to know.
pub trait Gather<K: Kind>: Sized + Send + Sync {
    fn gather(
        spec: &K,
        found: Option<&K::Resource>,
        sources: &Sources<'_>,
    ) -> impl Future<Output = Result<Self, Problem>> + Send;
}

impl<K: Kind> Gather<K> for () {
    async fn gather(_: &K, _: Option<&K::Resource>, _: &Sources<'_>) -> Result<(), Problem> {
        Ok(())
    }
}

/// Gives a key of a Secret, by the names of both, in the object's namespace.
type SecretReader<'a> =
    dyn Fn(&str, &str) -> BoxFuture<'static, Result<Vec<u8>, Error>> + Sync + 'a;

/// Where facts come from.
pub struct Sources<'a> {
    pub cloud: &'a Cloud,
    /// When the object last changed. What was seen before then may not be what its author saw.
    pub changed_at: Instant,
    pub secret: &'a SecretReader<'a>,
    pub options: &'a crate::kinds::Options,
}

/// The circumstances of a plan.
pub struct PlanContext<'a> {
    /// The marker that the resource must carry.
    pub marker: &'a Marker,
    pub scope: &'a Scope,
    pub version: Microversion,
    pub resend: Resend,
    /// The entries of `extra` or `tags` that an earlier spec put there.
    pub managed: &'a [String],
}

/// Whether to send the values that the service masks, and that so cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resend {
    No,
    /// They were sent before, and it is time to make sure that they are still there.
    Routine,
    /// They were sent before, and someone else has written to the resource since.
    Repair,
    /// The spec may have other values than those last sent.
    New,
}
