//! One look at one object: what it carries, and how it can end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, Origin, PREFIX};
use openstack_sync_openstack::{Error, Id};

use super::cluster::{ClusterError, Notice};
use super::controller::Controller;
use super::credentials::CredentialKey;
use super::drift::Drift;
use super::ownership::{Claimant, LastSync, Others, Standing, Viewpoint, settle_cloud};
use super::problem::Retry;
use super::store::Entry;
use super::{Cloud, Conflict, Kind, NewCondition, Problem};

/// How a pass ended, if no [`Halt`] cut it short.
pub enum Outcome {
    Ready {
        notes: Vec<String>,
        retry: Retry,
    },
    /// The object is being deleted, and our finalizer is off it.
    Released,
}

pub enum Halt {
    Problem(Problem),
    /// The object or the resource changed under the pass. There is nothing to report.
    Stale,
    /// The object is another instance's, so its status is not ours to write.
    Foreign(Problem),
    /// A dry run stopped before doing this.
    Would(String),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Problem(error.into())
    }
}

impl From<ClusterError> for Halt {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Stale => Self::Stale,
            other => Error::from(other).into(),
        }
    }
}

/// What a worker remembers from one pass to the next.
#[derive(Default)]
pub struct Memory {
    pub drift: Drift,
    /// The change of the object that the next two fields are about.
    pub changed_at: Option<Instant>,
    /// Passes in a row that have ended in a back-off.
    pub failures: u32,
    /// Whether the service has refused a write for a name or ids that are taken.
    pub has_clashed: bool,
    /// The resource that this process last asked OpenStack to delete.
    pub sent_delete: Option<Id>,
    /// When this process first saw each resource as left behind.
    pub left_at: Vec<(Id, Instant)>,
    /// When masked values were last sent, or else when this process first synced them.
    pub resent_at: Option<Instant>,
}

/// One look at one object.
pub struct Pass<'a, K: Kind> {
    pub controller: &'a Arc<Controller<K>>,
    pub holder: &'a Holder,
    /// The object as the pass began. Changes to its record are kept.
    pub entry: Entry<K>,
    pub memory: &'a mut Memory,
    pub notices: Vec<Notice>,
    /// Fields and conditions of the status that are the kind's own.
    pub details: Map,
    pub conditions: Vec<NewCondition>,
    /// Whether the status is to name this instance.
    pub claims_object: bool,
}

impl<K: Kind> Pass<'_, K> {
    /// The object's cloud, provided that it is the one that holds its resource.
    pub async fn connect(&mut self, credential: &CredentialKey) -> Result<Cloud, Problem> {
        let Entry { object, record, changed_at, .. } = &mut self.entry;
        let mut cloud = self.controller.connect(credential, *changed_at).await?;
        settle_cloud(record, cloud.service.cloud.as_str(), &object.annotations)?;
        cloud.service.secrets = object.spec.as_ref().map(K::secrets).unwrap_or_default();
        Ok(cloud)
    }

    pub fn claimant<'c>(&'c self, cloud: &'c Cloud) -> Claimant<'c, K> {
        let (settings, entry) = (&self.controller.engine.settings, &self.entry);
        let is_due = |sent: Instant| sent.elapsed() >= settings.resend_secrets;
        Claimant {
            instance: &settings.instance,
            holder: self.holder,
            object: &entry.object,
            record: &entry.record,
            viewpoint: Viewpoint::from(&cloud.service),
            is_edited: !entry.object.is_deleting() && !entry.is_synced(),
            is_preview: false,
            is_resend_due: self.memory.resent_at.is_some_and(is_due),
            others: Box::new(Siblings { pass: self, cloud: cloud.service.cloud.as_str() }),
        }
    }

    /// Notes that this credential has seen the object's resource.
    pub fn record_sighting(&mut self, cloud: &Cloud, id: &Id, origin: Option<Origin>) {
        let record = &mut self.entry.record;
        if record.id.as_deref() != Some(id.as_str()) {
            record.leave();
            record.left_behind.retain(|left| left != id.as_str());
            record.id = Some(id.to_string());
        }
        record.origin = origin;
        record.scope = Some(cloud.service.scope.to_string());
    }

    /// Leaves another instance's object alone, unless `take-over` names this one.
    pub async fn check_instance(&mut self) -> Result<(), Halt> {
        let (own, object) = (&self.controller.engine.settings.instance, &self.entry.object);
        let Some(other) = object.status.instance.as_ref().filter(|it| *it != own.as_str()) else {
            return Ok(());
        };
        if object.annotations.take_over.as_deref() == Some(own.as_str()) {
            self.unless_dry_run(|| format!("take the object from instance {}", quote(other)))?;
            return self.claim_object().await;
        }
        Err(self.foreign_to(other))
    }

    pub fn foreign_to(&self, other: &str) -> Halt {
        let own = &self.controller.engine.settings.instance;
        let message = format!(
            "instance {own} leaves this object alone, because it belongs to instance {}; watch its \
             namespace with one of them, or annotate it with {PREFIX}take-over={own}",
            quote(other)
        );
        Halt::Foreign(Problem::conflict(Conflict::ForeignInstance, message).retry(Retry::Never))
    }

    /// Stores what must be known before a write to OpenStack: that the object is this instance's,
    /// and what it is acquiring. Of two instances that try, one fails.
    pub async fn claim_object(&mut self) -> Result<(), Halt> {
        let (engine, object) = (&self.controller.engine, &self.entry.object);
        let mut status = object.status.clone();
        status.instance = Some(engine.settings.instance.to_string());
        status.record.acquiring.clone_from(&self.entry.record.acquiring);
        if status != object.status {
            let claimed = engine.cluster.set_status(object, &status).await?;
            self.controller.refresh(claimed.clone());
            if claimed.revision() != object.revision() || claimed.annotations != object.annotations
            {
                return Err(Halt::Stale);
            }
            self.entry.object = Arc::new(claimed);
        }
        Ok(())
    }

    pub async fn set_finalizer(&self, on: bool) -> Result<(), Halt> {
        let object = self.controller.engine.cluster.set_finalizer(&self.entry.object, on).await?;
        self.controller.refresh(object);
        Ok(())
    }

    /// In a dry run, ends the pass before it does `what`.
    pub fn unless_dry_run(&self, what: impl FnOnce() -> String) -> Result<(), Halt> {
        if self.controller.engine.settings.dry_run { Err(Halt::Would(what())) } else { Ok(()) }
    }

    /// Tells of a change in OpenStack, in the log and as an Event.
    pub fn announce(&mut self, reason: &'static str, note: String) {
        tracing::info!("{note}");
        self.notices.push(Notice { is_warning: false, reason, note });
    }
}

/// The other objects of a pass's kind, as they stand to one cloud.
struct Siblings<'a, K: Kind> {
    pass: &'a Pass<'a, K>,
    cloud: &'a str,
}

impl<K: Kind> Others<K::Resource> for Siblings<'_, K> {
    fn standing(&self, holder: &Holder, resource: &K::Resource) -> Standing {
        let controller = self.pass.controller;
        match &controller.engine.settings.namespace {
            Some(watched) if watched != holder.namespace() => Standing::Unwatched,
            _ => controller.store.lock().standing(holder, resource, self.cloud),
        }
    }

    fn wanted_by(&self, resource: &K::Resource) -> Option<Holder> {
        self.pass.controller.store.lock().namer(resource, self.cloud).cloned()
    }

    fn holds(&self, id: &Id) -> bool {
        let store = self.pass.controller.store.lock();
        store.all().any(|(holder, it)| {
            holder != self.pass.holder && it.holds(id.as_str()) && it.record.origin.is_some()
        })
    }

    fn just_released(&self, id: &Id) -> bool {
        let controller = self.pass.controller;
        let delay = controller.engine.settings.prune_delay;
        let span = self.pass.entry.since_rename().map_or(Duration::MAX, |age| age + delay);
        controller.history.get().was_released_within(id.as_str(), span, Timestamp::now())
    }

    fn last_sync(&self, id: &Id) -> Option<LastSync> {
        self.pass.controller.store.lock().last_sync(id)
    }
}
