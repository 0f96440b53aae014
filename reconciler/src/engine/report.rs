//! Telling the world how a pass ended: status, Events, log and metrics. Only news is told.

use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::model::{Object, Reason, SyncStatus};
use tracing::{debug, info, warn};

use super::cluster::{ClusterError, Notice};
use super::metrics::{Presence, Pruned};
use super::pass::{Halt, Outcome, Pass};
use super::problem::Retry;
use super::status::{self, Verdict};
use super::store::Entry;
use super::{Conflict, Engine, Kind, Problem};

/// What has been told of one object so far.
pub struct Reporter {
    reason: Option<Reason>,
    conflict: Option<Conflict>,
    /// The results of this object's deletion that are counted already.
    counted: Vec<Pruned>,
    presence: Option<Presence>,
    /// The last line of a dry run.
    rehearsed: String,
}

impl Reporter {
    /// Starts from the stored status, so that a restart is no news.
    pub fn new<K: Kind>(object: &Object<K>) -> Self {
        let reason = object.status.reason();
        let counted = reason.and_then(Pruned::on_meeting);
        Self {
            reason,
            conflict: None,
            counted: counted.into_iter().collect(),
            presence: None,
            rehearsed: String::new(),
        }
    }

    /// Says when to look at the object again, or `None` for never.
    pub async fn report<K: Kind>(
        &mut self,
        mut pass: Pass<'_, K>,
        ending: Result<Outcome, Halt>,
        took: Duration,
    ) -> Option<Retry> {
        let (engine, object) = (&pass.controller.engine, &pass.entry.object.clone());
        let mut notices = std::mem::take(&mut pass.notices);
        let (result, said) = match ending {
            Err(Halt::Stale) => {
                publish(engine, object, notices).await;
                return Some(Retry::Backoff);
            }
            Err(Halt::Would(what)) => {
                return Some(self.rehearse(format!("would {what}"), Retry::Never));
            }
            Err(Halt::Foreign(problem)) if engine.settings.dry_run => {
                return Some(self.rehearse(problem.message, problem.retry));
            }
            Err(Halt::Foreign(problem)) => {
                notices.extend(self.take_note(engine, &pass.entry, &problem));
                publish(engine, object, notices).await;
                return Some(problem.retry);
            }
            Ok(Outcome::Released) => ("success", None),
            Ok(Outcome::Ready { notes, retry }) => {
                ("success", Some(Problem::new(Reason::Reconciled, notes.join("; ")).retry(retry)))
            }
            Err(Halt::Problem(waiting)) if waiting.reason.sync_status() == SyncStatus::Unknown => {
                ("waiting", Some(waiting))
            }
            Err(Halt::Problem(problem)) => ("error", Some(problem)),
        };
        engine.metrics.passed(K::KIND.kind, result, took);

        let mut retry = said.as_ref().map(|said| said.retry);
        if let Some(said) = &said {
            if engine.settings.dry_run {
                return Some(
                    self.rehearse(format!("{}: {}", said.reason, said.message), said.retry),
                );
            }
            notices.extend(self.take_note(engine, &pass.entry, said));
            if let Err(error) = write_status(pass, said).await {
                match error {
                    ClusterError::Stale => {
                        debug!("the object changed before its status was written")
                    }
                    error => warn!(%error, "cannot write the status"),
                }
                retry = Some(Retry::Backoff);
            }
        }
        publish(engine, object, notices).await;
        retry
    }

    fn rehearse(&mut self, line: String, retry: Retry) -> Retry {
        if line != self.rehearsed {
            info!("dry run: {line}");
            self.rehearsed = line;
        }
        retry
    }

    /// Counts transitions, never retries. Gives the Event for a new reason.
    fn take_note<K: Kind>(
        &mut self,
        engine: &Engine,
        Entry { object, record, .. }: &Entry<K>,
        said: &Problem,
    ) -> Option<Notice> {
        let is_pruning = object.is_deleting() || !record.left_behind.is_empty();
        if !is_pruning {
            self.counted.clear();
        }
        let (kind, Problem { reason, message, conflict, .. }) = (K::KIND.kind, said);
        let is_new = self.reason.replace(*reason) != Some(*reason);
        let last_conflict = std::mem::replace(&mut self.conflict, *conflict);
        if let Some(conflict) =
            conflict.filter(|new| is_new || last_conflict.is_some_and(|last| last != *new))
        {
            engine.metrics.conflict(kind, conflict);
        }
        if let Some(result) = Pruned::on_meeting(*reason).filter(|_| is_pruning)
            && !self.counted.contains(&result)
        {
            self.counted.push(result);
            engine.metrics.pruned(kind, result);
        }
        let state = (*reason, is_pruning);
        if self.presence.as_ref().is_none_or(|presence| presence.state != state) {
            self.presence = None;
            self.presence = Some(engine.metrics.presence(kind, &object.key(), state));
        }

        if !is_new {
            return None;
        }
        let is_warning = reason.sync_status() == SyncStatus::Failed;
        let note = if message.is_empty() { "OpenStack equals the spec" } else { message };
        if is_warning {
            warn!(%reason, "{note}")
        } else {
            info!(%reason, "{note}")
        }
        Some(Notice { is_warning, reason: reason.into(), note: note.to_owned() })
    }
}

async fn publish<K: Kind>(engine: &Engine, object: &Object<K>, notices: Vec<Notice>) {
    for notice in notices {
        // A namespace that is being deleted takes no Events.
        if let Err(error) = engine.cluster.publish(object, notice).await
            && !object.is_deleting()
        {
            warn!(%error, "cannot publish an Event");
        }
    }
}

async fn write_status<K: Kind>(pass: Pass<'_, K>, said: &Problem) -> Result<(), ClusterError> {
    let Pass { controller, entry, details, conditions, claims_object, .. } = pass;
    let Entry { object, record, hold, .. } = &entry;
    let hold = hold.as_deref();
    let generation = object.metadata.generation;
    let verdict = Verdict {
        reason: said.reason,
        message: &said.message,
        generation,
        record,
        hold,
        instance: claims_object.then(|| controller.engine.settings.instance.as_str()),
        details,
        conditions,
    };
    if let Some(status) = status::next(&object.status, &verdict, Timestamp::now()) {
        controller.refresh(controller.engine.cluster.set_status(object, &status).await?);
    }
    Ok(())
}
