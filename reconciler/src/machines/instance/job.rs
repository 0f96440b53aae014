//! What the steps of one pass over an instance share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::SecretKeyRef;
use openstack_sync_common::kinds::instance::{Deployment, Image, InstanceSpec, RecordedOn};
use openstack_sync_common::model::{Reason, Record, Spec};
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_openstack::{Api, Error, ErrorKind, Id, Listed, Service};
use parking_lot::Mutex;
use prometheus::IntCounterVec;

use super::allocation::Allocation;
use super::free_nodes::FreeNodes;
use super::needs::{Begun, Needs, Services};
use super::next::Deletion;
use super::{config_drive, status};
use crate::machines::slots::{Slot, Slots};
use crate::resources::{Cloud, Manager, Resource, SecretValues};
use crate::runtime::{Pass, Problem, Progress, Retry, Store, Wait};

pub const AT_ONCE: Retry = Retry::After(Duration::ZERO);

/// What all instances share.
pub struct Shared {
    pub slots: Arc<Mutex<Slots>>,
    pub free_nodes: FreeNodes,
    counter: IntCounterVec,
}

/// The `result` label of `deployments_total`.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Counted {
    Started,
    Finished,
    Failed,
    Undeployed,
}

impl Shared {
    pub fn new(store: &Arc<Store<InstanceSpec>>, limit: usize, registry: &Registry) -> Self {
        let counter = registry.counter(
            "deployments_total",
            "Deployments of instances, by how far they came.",
            &["result"],
        );
        for result in <Counted as strum::VariantNames>::VARIANTS {
            counter.with_label_values(&[result]);
        }
        Self {
            slots: Slots::follow(store, limit, status::slot_of),
            free_nodes: FreeNodes::default(),
            counter,
        }
    }

    pub fn count(&self, what: Counted) {
        self.counter.with_label_values(&[<&str>::from(what)]).inc();
    }
}

/// What is kept in memory for one instance between passes.
#[derive(Default)]
pub struct Memory {
    /// Until the status shows it.
    pub slot: Option<Arc<Slot>>,
    /// When what the spec names was last found, and whether its image is a partition's.
    pub checked: Option<(Instant, bool)>,
    pub sent_at: Option<Instant>,
    pub addresses_read_at: Option<Instant>,
}

pub struct Job<'a, 'p> {
    pub shared: &'a Shared,
    pub manager: &'a Manager<InstanceSpec>,
    pub pass: &'a mut Pass<'p, InstanceSpec>,
    pub memory: &'a mut Memory,
    pub spec: &'a InstanceSpec,
    /// Ironic.
    pub cloud: Cloud,
    pub deletion: Deletion,
}

/// All that a deployment needs from outside Ironic.
pub struct Checked {
    pub services: Services,
    pub needs: Needs,
    pub user_data: Option<String>,
}

impl Job<'_, '_> {
    pub fn retry(&self) -> Option<&str> {
        self.pass.object.annotations.retry.as_deref()
    }

    /// Neutron or Glance.
    pub async fn connect(&self, api: Api) -> Result<Service, Error> {
        let connected =
            self.manager.connect_to(api, self.spec.network_credentials(), self.pass).await;
        connected.map_err(|error| match error.kind {
            ErrorKind::Unavailable => error,
            _ => Error { message: format!("spec.networkCredentialsRef: {error}"), ..error },
        })
    }

    /// From now on, the user data is struck from Ironic's errors.
    pub async fn check(
        &mut self,
        image: &Image,
        begun: Begun<'_>,
        since: Instant,
    ) -> Result<Checked, Problem> {
        let (spec, now) = (self.spec, Instant::now());
        let key =
            spec.user_data_ref.as_ref().map(|it| SecretKeyRef::new(&it.secret_name, it.key()));
        let secrets = SecretValues::read_keys(self.pass, Vec::from_iter(key.clone()), now).await?;
        let user_data = config_drive::user_data(spec, key.and_then(|it| secrets.get(&it)));
        let user_data = user_data.map_err(|it| it.retry(Retry::Backoff))?;
        self.cloud.service.secrets.extend(secrets.texts().chain(user_data.clone()));
        let services = Services::connect(spec, |api| self.connect(api)).await?;
        let needs = services.find(spec, image, begun, (&self.cloud, since)).await?;
        self.memory.checked = Some((now, needs.source.is_partition_image));
        Ok(Checked { services, needs, user_data })
    }

    /// A node or an allocation as it was at `since` or later. `None` if it is gone.
    pub async fn read<R: Resource>(
        &self,
        id: &str,
        since: Instant,
    ) -> Result<Option<Arc<R>>, Error> {
        let (Some(id), cache) = (Id::parse(id), self.cloud.cache_as_it_is::<R>()) else {
            return Ok(None);
        };
        cache.read(&self.cloud.service, &id, since).await
    }

    /// The same for a deployment's allocation. A token of another scope cannot tell that it is gone.
    pub async fn allocation(
        &self,
        deployment: &Deployment,
        since: Instant,
    ) -> Result<Option<Arc<Allocation>>, Problem> {
        let found = self.read::<Allocation>(&deployment.allocation, since).await?;
        let was_seen = found.is_none() && self.pass.record.has_id(&deployment.allocation);
        if let Some(id) = Id::parse(&deployment.allocation).filter(|_| was_seen) {
            self.manager.lookup(self.pass, &self.cloud).check_absence(&id)?;
        }
        Ok(found)
    }

    pub fn slot_for(&self, node: &impl Listed) -> Slot {
        Slot::new(&self.pass.object, self.cloud.service.cloud.as_str(), node.id())
    }

    /// Notes that `node` has a record of this server, or is about to.
    pub fn note_record_on(&mut self, node: &str) {
        let new = RecordedOn { node: node.into(), hostname: self.spec.identity() };
        let all = self.pass.status.recorded_on.get_or_insert_default();
        if !all.contains(&new) {
            all.push(new);
        }
    }

    /// For an allocation that is gone, or is another object's now. `left` is what the status keeps.
    pub fn forget_allocation(&mut self, left: Option<Deployment>) {
        let Record { cloud, left_behind, .. } = std::mem::take(&mut self.pass.record);
        self.pass.record = Record { cloud, left_behind, ..Record::default() };
        (self.pass.status.deployment, self.memory.checked) = (left, None);
        status::describe(&mut self.pass.status, None);
    }
}

pub fn waiting<T>(reason: Reason, message: impl Into<String>, retry: Retry) -> Progress<T> {
    Progress::Waiting(Wait::new(reason, message, retry))
}
