//! What comes before and after the calls of a plan: the checks, the finalizer, the Event and the
//! record. The caller makes the calls between [`Write::begin`] and [`Write::finish`].

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::PendingWrite;

use super::claims::is_synced;
use super::drift::Drift;
use super::manager::Manager;
use super::ownership::{Match, Ownership};
use super::plan::Plan;
use super::resource::{Resource, ResourceSpec};
use super::summary::ChangeSummary;
use crate::runtime::{Abort, Pass};

/// What a dry run would do for an object that equals its resource.
pub const NO_CHANGE: &str = "change nothing";

pub struct Write<R> {
    before: Option<Arc<R>>,
    ownership: Ownership,
    fields: Vec<String>,
    is_drift: bool,
    /// `None` if there is nothing worth an Event.
    summary: Option<ChangeSummary>,
}

impl<R: Resource> Write<R> {
    /// `is_routine` marks a plan that changes nothing as far as is known, and so gets no Event.
    pub async fn begin<K: ResourceSpec<Resource = R>, C: Sync>(
        pass: &mut Pass<'_, K>,
        drift: &mut Drift,
        spec: &K,
        Match { found, ownership }: Match<R>,
        plan: &Plan<C>,
        is_routine: bool,
    ) -> Result<Self, Abort> {
        let fields = if found.is_some() { plan.fields() } else { vec!["its existence".into()] };
        let is_change = !plan.is_empty() && !is_routine;
        let only_adds_binding =
            fields == ["marker"] && found.as_deref().is_some_and(lacks_binding_to_id);
        let is_drift = is_synced(&pass.object, &pass.record) && is_change && !only_adds_binding;
        if is_drift {
            drift.check_may_repair(&fields, pass.runtime.config.resync, Instant::now())?;
        }
        let summary = is_change.then(|| ChangeSummary::new(spec, &ownership, &fields, is_drift));
        pass.stop_if_dry_run(|| summary.as_ref().map_or(NO_CHANGE.into(), ChangeSummary::planned))?;

        pass.claims_object = true;
        let (record, name) = (&mut pass.record, spec.keys().swap_remove(0));
        let is_held =
            found.as_ref().is_some_and(|it| record.id.as_deref() == Some(it.id().as_str()));
        if !plan.is_empty() && !is_held && !record.acquiring.contains(&name) {
            record.acquiring.push(name);
        }
        if !plan.is_empty() || !pass.object.has_finalizer() {
            pass.claim_object(plan.create.as_ref().map(|_| PendingWrite::Create)).await?;
        }
        if !pass.object.has_finalizer() {
            pass.set_finalizer(true).await?;
        }
        Ok(Self { before: found, ownership, fields, is_drift, summary })
    }

    /// Records that `resource` equals the spec. Returns whether it reported a change.
    pub fn finish<K: ResourceSpec<Resource = R>>(
        self,
        manager: &Manager<K>,
        pass: &mut Pass<'_, K>,
        drift: &mut Drift,
        spec: &K,
        resource: &Arc<R>,
    ) -> bool {
        // A kind may do without a change that its service refuses, and return the resource as it
        // was.
        let has_changed = self.before.is_none_or(|before| !Arc::ptr_eq(&before, resource));
        let summary = self.summary.filter(|_| has_changed);
        if let Some(summary) = &summary {
            pass.report_change(summary.reason, summary.done(resource.id()));
            pass.store.wake_siblings();
            if let Ownership::TakeOver(marker) = &self.ownership
                && let Some(predecessor) = manager.object(&marker.holder)
            {
                pass.store.wake(&predecessor.key());
            }
        }
        let inherits_late_write = match &self.ownership {
            Ownership::TakeOver(marker) => {
                manager.claims.lock().get(&marker.holder).is_some_and(|it| it.expects_late_write)
            }
            // The object that has just unmarked it may do so once more.
            Ownership::Adopt => (manager.claims.lock().deleting())
                .any(|it| it.expects_late_write && it.record.has_id(resource.id().as_str())),
            _ => false,
        };
        if inherits_late_write {
            pass.writes.note_unanswered(PendingWrite::Change);
        }
        if self.is_drift {
            drift.repaired(self.fields, Instant::now());
            pass.runtime.metrics.count_drift_repair(K::KIND.kind);
        } else if !is_synced(&pass.object, &pass.record) {
            *drift = Drift::default();
        }
        pass.record.synced_revision = Some(pass.object.revision());
        let immutable = spec.immutable().into_iter();
        let immutable = immutable.filter_map(|(field, value)| Some((field.to_owned(), value?)));
        pass.record.immutable.extend(immutable);
        summary.is_some()
    }
}

/// Such a marker is as an earlier release or our own create call wrote it, and so is not drift.
fn lacks_binding_to_id(resource: &impl Resource) -> bool {
    resource.mark().marker().is_some_and(|marker| !marker.is_bound_to(resource.id().as_str()))
}
