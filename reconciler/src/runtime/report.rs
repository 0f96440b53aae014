//! Reporting how a pass ended, in the status, Events, the log and metrics. What was already
//! reported is not repeated.

use std::time::{Duration, Instant};

use openstack_sync_common::model::{Reason, Spec, Status, SyncStatus};
use tracing::{debug, info, warn};

use super::cluster::ClusterError;
use super::events::NewEvent;
use super::metrics::{ObjectGauges, ObjectState, PruneLabel};
use super::outcome::{Abort, Conflict, Problem, Ready, Retry, Wait};
use super::pass::Pass;
use super::stall::{Stall, StallTimer};
use super::status::Verdict;

/// How a pass ended, if it was not aborted.
pub enum Ending {
    Ready(Ready),
    Waiting(Wait),
    /// The object is being deleted, and no longer has our finalizer.
    Finalized,
}

/// What has been reported for one object so far.
pub struct Reporter {
    reason: Option<Reason>,
    conflict: Option<Conflict>,
    /// The results of this object's deletion that `prune_total` has already counted.
    counted: Vec<PruneLabel>,
    gauges: Option<ObjectGauges>,
    last_dry_run_line: String,
    stall_timer: StallTimer,
}

/// What the condition `Ready` is to say.
struct Readiness {
    reason: Reason,
    message: String,
    conflict: Option<Conflict>,
    retry: Retry,
    stall: Stall,
}

impl From<Problem> for Readiness {
    fn from(Problem { reason, message, conflict, retry, stall }: Problem) -> Self {
        Self { reason, message, conflict, retry, stall }
    }
}

impl From<Wait> for Readiness {
    fn from(Wait { reason, message, retry, stall }: Wait) -> Self {
        Self { reason, message, conflict: None, retry, stall }
    }
}

impl Reporter {
    /// Starts from the stored status, so that a restart repeats no Event.
    pub fn new(status: &Status) -> Self {
        let reason = status.reason();
        let counted = reason.and_then(PruneLabel::for_reason).into_iter().collect();
        let (conflict, gauges, last_dry_run_line, stall_timer) = Default::default();
        Self { reason, conflict, counted, gauges, last_dry_run_line, stall_timer }
    }

    /// When the object's problem will have lasted long enough to stall it.
    pub fn stalls_at(&self) -> Option<Instant> {
        self.stall_timer.ends_at()
    }

    /// Returns when to reconcile the object again, or `None` for never.
    pub async fn report<S: Spec>(
        &mut self,
        mut pass: Pass<'_, S>,
        result: Result<Ending, Abort>,
        took: Duration,
    ) -> Option<Retry> {
        let count = |label| pass.runtime.metrics.count_pass(S::KIND, label, took);
        let retry = match result {
            Ok(Ending::Finalized) => {
                count("success");
                None
            }
            Ok(Ending::Ready(Ready { notes, retry })) => {
                count("success");
                let ready = Wait::new(Reason::Reconciled, notes.join("; "), retry);
                Some(self.store(&mut pass, ready.into()).await)
            }
            Ok(Ending::Waiting(wait)) => {
                count("waiting");
                Some(self.store(&mut pass, wait.into()).await)
            }
            Err(Abort::Problem(problem)) => {
                count("error");
                Some(self.store(&mut pass, problem.into()).await)
            }
            Err(Abort::Stale) => Some(Retry::Backoff),
            Err(Abort::DryRun(write)) => {
                if !write.is_empty() {
                    self.log_dry_run(format!("would {write}"));
                }
                Some(Retry::AtResync)
            }
            Err(Abort::Foreign(problem)) => {
                let retry = problem.retry;
                match pass.runtime.config.dry_run {
                    true => self.log_dry_run(problem.message),
                    false => self.report_transition(&mut pass, &problem.into()),
                }
                Some(retry)
            }
        };
        publish_events(pass).await;
        retry
    }

    /// Writes the status, if it has changed.
    async fn store<S: Spec>(&mut self, pass: &mut Pass<'_, S>, readiness: Readiness) -> Retry {
        let Readiness { reason, message, retry, stall, .. } = &readiness;
        if pass.runtime.config.dry_run {
            self.log_dry_run(format!("{reason}: {message}"));
            return *retry;
        }
        if S::KIND.has_common_status() {
            self.report_transition(pass, &readiness);
        }
        let (stored, generation) = (&pass.object.status, pass.object.metadata.generation);
        let was_stalled = stored.is_stalled() && stored.observed_generation == generation;
        let time = (Instant::now(), pass.runtime.config.apply_time);
        let is_stalled = self.stall_timer.is_stalled(*stall, generation, was_stalled, time);
        let verdict = Verdict { reason: *reason, message, is_stalled };
        let Some(status) = pass.next_status(Some(verdict)) else { return *retry };
        match pass.runtime.cluster.set_status(&pass.object, &status).await {
            Ok(object) => {
                pass.store.refresh(object);
                return *retry;
            }
            Err(ClusterError::Stale) => debug!("the object changed before its status was written"),
            Err(error) => warn!(%error, "cannot write the status"),
        }
        Retry::Backoff
    }

    fn log_dry_run(&mut self, line: String) {
        if line != self.last_dry_run_line {
            info!("dry run: {line}");
            self.last_dry_run_line = line;
        }
    }

    /// Updates the metrics, and logs and publishes a new reason. A retry that ends as the last
    /// pass did counts for nothing.
    fn report_transition<S: Spec>(&mut self, pass: &mut Pass<'_, S>, readiness: &Readiness) {
        let Readiness { reason, message, conflict, .. } = readiness;
        let (metrics, kind) = (&pass.runtime.metrics, S::KIND.kind);
        let is_pruning = pass.object.is_deleting() || !pass.record.left_behind.is_empty();
        if !is_pruning {
            self.counted.clear();
        }
        let is_new = self.reason.replace(*reason) != Some(*reason);
        let last_conflict = std::mem::replace(&mut self.conflict, *conflict);
        if let Some(conflict) =
            conflict.filter(|new| is_new || last_conflict.is_some_and(|last| last != *new))
        {
            metrics.count_conflict(kind, conflict);
        }
        if let Some(label) = PruneLabel::for_reason(*reason).filter(|_| is_pruning)
            && !self.counted.contains(&label)
        {
            self.counted.push(label);
            metrics.count_prune(kind, label);
        }
        let state = ObjectState { reason: *reason, is_pruning, has_drift: !pass.drift.is_empty() };
        if self.gauges.as_ref().is_none_or(|gauges| gauges.state != state) {
            // Dropped first, since the old and the new may share a series.
            self.gauges = None;
            self.gauges = Some(metrics.show_object(kind, &pass.object.key(), state));
        }

        if is_new {
            let is_warning = reason.sync_status() == SyncStatus::Failed;
            let note = if message.is_empty() { "OpenStack equals the spec" } else { message };
            match is_warning {
                true => warn!(%reason, "{note}"),
                false => info!(%reason, "{note}"),
            }
            pass.events.push(NewEvent { is_warning, reason: reason.into(), note: note.to_owned() });
        }
    }
}

async fn publish_events<S: Spec>(pass: Pass<'_, S>) {
    for event in pass.events {
        // A namespace that is being deleted accepts no Events.
        if let Err(error) = pass.runtime.cluster.publish(&pass.object, event).await
            && !pass.object.is_deleting()
        {
            warn!(%error, "cannot publish an Event");
        }
    }
}
