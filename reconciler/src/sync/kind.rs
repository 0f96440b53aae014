//! What a kind of plain resource must provide.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use openstack_sync_common::model::{Annotations, InstanceName, Object};
use openstack_sync_openstack::Error;

use crate::resources::{
    Cloud, Export, Index, Outlook, Plan, PlanContext, Refusals, ResourceSpec, SecretValues,
};
use crate::runtime::Problem;

/// A spec that can be kept equal to a resource.
pub trait Kind: ResourceSpec {
    /// What a plan needs to know besides the resource; `()` for nothing.
    type Facts: Facts<Self>;
    /// One call, or a few that belong together.
    type Change: Send + Sync;

    /// Whether a deletion takes many passes, and loses data. The kind's own reconciler then carries it out,
    /// once the guards allow it.
    /// Only the deletion of its object deletes such a resource.
    const IS_DELETED_IN_STEPS: bool = false;

    /// What makes `found` equal to the spec, or creates it. Pure, and empty once it is equal.
    fn plan(
        &self,
        found: Option<&Self::Resource>,
        facts: &Self::Facts,
        context: &PlanContext,
    ) -> Result<Plan<Self::Change>, Problem>;

    /// Makes one change, and returns the resource as it then is.
    fn apply(
        change: Self::Change,
        resource: Arc<Self::Resource>,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<Arc<Self::Resource>, Error>> + Send;

    /// The changes that remove the markers from a resource that is to be kept.
    fn unmark(resource: &Self::Resource) -> Vec<Self::Change>;

    /// The spec that `resource` already equals, for `import`.
    fn export(
        resource: &Self::Resource,
        cloud: &Cloud,
    ) -> impl Future<Output = Result<Export, Error>> + Send;

    /// The fields that the spec leaves unset, and whose defaults would change `found`. Each is
    /// given as the line of YAML that would keep it as it is. If there are any, `found` is not
    /// adopted.
    fn unset_fields(&self, _found: &Self::Resource, _facts: &Self::Facts) -> Vec<String> {
        Vec::new()
    }

    /// Refuses a deletion that would harm the service, given all of its resources.
    fn check_deletion(
        _resource: &Self::Resource,
        _all: &Index<Self::Resource>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// For `plan`: which of these changes and deletions the service would refuse. It only reads.
    fn foresee_refusals(
        _outlooks: &[Outlook<Self::Resource>],
        _cloud: &Cloud,
    ) -> impl Future<Output = Result<Refusals, Error>> + Send {
        async { Ok(Vec::new()) }
    }

    /// What the kind's own reconciler has yet to do to `found`, as a field of the status. For a paused object.
    fn pending_work(&self, _object: &Object<Self>, _found: &Self::Resource) -> Option<String> {
        None
    }

    /// Sets the kind's own fields of the status, once the resource equals the spec.
    fn update_status(_status: &mut Self::Status, _facts: &Self::Facts) {}

    /// Notes in the status that these values of Secrets are sent. If that changes the status, they are new.
    fn note_secrets(
        _status: &mut Self::Status,
        _secrets: &SecretValues,
        _annotations: &Annotations,
    ) {
    }

    /// Deletes what several resources shared and none needs any more, such as service profiles. It
    /// runs after an update or a deletion, with the resource as it was `before`, and at each
    /// resync.
    fn delete_unused(
        _instance: &InstanceName,
        _before: Option<&Self::Resource>,
        _cloud: &Cloud,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        async { Ok(()) }
    }
}

/// What a plan needs to know besides the resource, and how to read it. Reading changes nothing.
pub trait Facts<K: ResourceSpec>: Sized + Send + Sync {
    /// The command-line flags that reading needs.
    type Flags: Clone + Send + Sync + 'static;

    fn read(
        spec: &K,
        found: Option<&K::Resource>,
        sources: &Sources<'_, Self::Flags>,
    ) -> impl Future<Output = Result<Self, Problem>> + Send;
}

/// The command-line flags of a kind.
pub type Flags<K> = <<K as Kind>::Facts as Facts<K>>::Flags;

impl<K: ResourceSpec> Facts<K> for () {
    type Flags = ();

    async fn read(_: &K, _: Option<&K::Resource>, _: &Sources<'_, ()>) -> Result<(), Problem> {
        Ok(())
    }
}

/// Reads a key of a Secret in the object's namespace, given the Secret's name and the key.
type SecretReader<'a> =
    dyn Fn(&str, &str) -> BoxFuture<'static, Result<Vec<u8>, Error>> + Sync + 'a;

/// Where facts come from.
pub struct Sources<'a, F> {
    pub cloud: &'a Cloud,
    /// When the object last changed. What was read before then may be older than what its author
    /// saw.
    pub changed_at: Instant,
    pub secret: &'a SecretReader<'a>,
    /// Those of [`Spec::secret_keys`](openstack_sync_common::model::Spec::secret_keys).
    pub secret_values: &'a SecretValues,
    pub flags: &'a F,
    /// Whether this is for `plan`, which makes do with what its credential can see.
    pub is_preview: bool,
}
