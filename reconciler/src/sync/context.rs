//! What the steps of one pass over a plain resource share.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::model::Holder;
use openstack_sync_openstack::{Error, Id};

use super::kind::{Flags, Kind};
use crate::resources::prune::hold::{self, Deletion};
use crate::resources::{Cloud, Drift, Lookup, Manager, SecretValues, is_synced};
use crate::runtime::Pass;

/// What is kept in memory for one object between passes.
#[derive(Default)]
pub struct State {
    pub drift: Drift,
    /// The `changed_at` of the last pass in which the service refused a name or ids as taken.
    pub clashed_at: Option<Instant>,
    /// The resource that this process last asked OpenStack to delete, until that is reported.
    pub sent_delete: Option<Id>,
    /// When this process first saw each resource as left behind.
    pub left_at: Vec<(Id, Instant)>,
    /// When masked values were last sent, or else when this process first synced them.
    pub resent_at: Option<Instant>,
    /// The resource whose deletion the guards have just allowed, if the kind deletes in steps.
    pub may_delete: Option<Id>,
}

pub struct Context<'a, 'p, K: Kind> {
    pub manager: &'a Manager<K>,
    pub flags: &'a Flags<K>,
    /// `--resend-secrets`.
    pub resend_after: Duration,
    /// How long a deletion that is not confirmed waits, if that is more than `--prune-delay`.
    pub deletion_delay: Duration,
    pub pass: &'a mut Pass<'p, K>,
    pub state: &'a mut State,
    /// Empty until they are read.
    pub secrets: SecretValues,
}

impl<K: Kind> Context<'_, '_, K> {
    pub fn lookup(&self, cloud: &Cloud) -> Lookup<'_, K> {
        self.manager.lookup(self.pass, cloud)
    }

    pub fn holder(&self) -> Holder {
        Holder::from(&self.pass.object.key())
    }

    pub fn is_synced(&self) -> bool {
        is_synced(&self.pass.object, &self.pass.record)
    }

    /// Whether `status.id` is this id.
    pub fn holds(&self, id: &Id) -> bool {
        self.pass.record.id.as_deref() == Some(id.as_str())
    }

    /// Holds or releases the deletion of resource `id`, as `--prune-limit` requires.
    pub fn update_hold(&mut self, id: Option<&Id>) {
        let Pass { object, record, hold, .. } = &mut *self.pass;
        let (claims, history) = (self.manager.claims.lock(), self.manager.history.get());
        let (deletion, limit) = (Deletion { object, record, id }, self.manager.prune.limit);
        *hold = hold::next(hold.take(), deletion, limit, &claims, &history, Timestamp::now());
    }

    /// Counts a finished deletion towards `--prune-limit`.
    pub async fn record_deletion(&self, id: &str) -> Result<(), Error> {
        let place = hold::place_of(&self.pass.object, &self.pass.record);
        self.manager.history.record_deletion(id, place, self.manager.prune.limit).await
    }

    pub async fn delete_unused(
        &self,
        before: Option<&K::Resource>,
        cloud: &Cloud,
    ) -> Result<(), Error> {
        if self.pass.runtime.config.dry_run {
            return Ok(());
        }
        K::delete_unused(&self.pass.runtime.config.instance, before, cloud).await
    }
}
