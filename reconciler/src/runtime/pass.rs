//! One pass over one object: what the reconciler is given, and what it fills in for the report.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{
    Details, Object, PREFIX, PendingWrite, Reason, Record, Spec, Status,
};

use super::context::Runtime;
use super::events::NewEvent;
use super::metrics::PruneLabel;
use super::outcome::{Abort, Conflict, Problem, Progress, PruneResult, Retry, Wait};
use super::status::{NewCondition, StatusUpdate, Verdict, changed_fields};
use super::store::{Entry, Store};
use super::unanswered::Unanswered;
use super::writes::Writes;

pub struct Pass<'a, S: Spec> {
    pub runtime: &'a Runtime,
    pub store: &'a Store<S>,
    pub object: Arc<Object<S>>,
    /// When the object last changed. What was read from OpenStack before then may be older than
    /// what the object's author saw.
    pub changed_at: Instant,
    /// When this process first saw that the object is being deleted.
    pub deleting_since: Option<Instant>,
    /// The passes in a row before this one that asked for a back-off.
    pub failures: u32,
    /// Every write of the pass to OpenStack must go through this guard.
    pub writes: Arc<Writes<S>>,
    /// Why an earlier pass kept the resource, if the object has had to stay since.
    pub(super) kept_because: Option<String>,
    /// `status` as the pass found it.
    stored_status: S::Status,

    // The next three start as the stored status has them, and are stored when the pass ends.
    /// The fields of the status that only this kind has.
    pub status: S::Status,
    pub record: Record,
    /// The message of the condition `PruneHeld`, if it is true.
    pub hold: Option<String>,

    /// The kind's own conditions. Stored ones that are not given here stay.
    pub conditions: Vec<NewCondition>,
    /// Whether `status.instance` is to name this instance.
    pub claims_object: bool,
    /// For a paused object, the fields in which OpenStack differs.
    pub(super) drift: Vec<String>,
    /// False if a paused object was not compared with OpenStack.
    pub(super) is_compared: bool,
    pub(super) events: Vec<NewEvent>,
}

impl<'a, S: Spec> Pass<'a, S> {
    pub(super) fn new(
        runtime: &'a Arc<Runtime>,
        store: &'a Arc<Store<S>>,
        entry: Entry<S>,
        failures: u32,
        unanswered: Option<Unanswered>,
    ) -> Self {
        let Entry { object, changed_at, deleting_since, .. } = entry;
        let status = object.own_status();
        Self {
            runtime,
            store,
            changed_at,
            deleting_since,
            failures,
            writes: Writes::new(runtime, store, &object, unanswered),
            kept_because: None,
            stored_status: status.clone(),
            status,
            record: object.status.record.clone(),
            hold: object.status.hold().map(str::to_owned),
            conditions: Vec::new(),
            claims_object: false,
            drift: Vec::new(),
            is_compared: true,
            events: Vec::new(),
            object,
        }
    }

    /// How recent a read of the object's resource must be.
    pub fn read_since(&self) -> Instant {
        self.writes.read_since().map_or(self.changed_at, |look| look.max(self.changed_at))
    }

    /// Whether the annotation `sync` has a new value. Then nothing that was read before `changed_at` will do.
    pub fn is_sync_requested(&self) -> bool {
        let asked = &self.object.annotations.sync;
        asked.is_some() && *asked != self.object.status.last_handled_sync
    }

    /// Ends a deletion with `result`, unless a late write could still create a resource, or change
    /// one that is kept. Then the object stays, so that a later pass can undo that.
    pub fn finish_deletion(&mut self, result: PruneResult) -> Progress<PruneResult> {
        let result = match (result, self.kept_because.take()) {
            (PruneResult::Kept(_), Some(first)) => PruneResult::Kept(first),
            (result, _) => result,
        };
        let is_kept = matches!(result, PruneResult::Kept(_));
        if !self.writes.still_expected().is_some_and(|it| is_kept || it == PendingWrite::Create) {
            return Progress::Done(result);
        }
        match result {
            PruneResult::Kept(why) => self.kept_because = Some(why),
            result => self.report_prune(result),
        }
        Progress::Waiting(self.wait_for_late_write())
    }

    /// Keeps a deleted object until its unanswered writes can no longer be carried out.
    pub fn wait_for_late_write(&self) -> Wait {
        let window = self.runtime.config.late_write_window;
        let message = format!(
            "a request got no answer, and OpenStack may still carry it out; the object stays for \
             {window:?} after it, and then looks once more"
        );
        Wait::new(Reason::Deleting, message, Retry::After(window))
    }

    /// Aborts for another instance's object, unless `take-over` names this instance.
    pub(super) async fn check_instance(&mut self) -> Result<(), Abort> {
        let (own, object) = (&self.runtime.config.instance, &self.object);
        let Some(other) = object.status.instance.as_ref().filter(|it| *it != own.as_str()) else {
            return Ok(());
        };
        if !object.annotations.hands_over_to(own.as_str()) {
            return Err(self.belongs_to_instance(other));
        }
        self.stop_if_dry_run(|| format!("take the object from instance {}", quote(other)))?;
        self.claim_object(None).await?;
        // The other instance's requests may still arrive.
        self.object.status.unanswered.inspect(|write| self.writes.note_unanswered(*write));
        Ok(())
    }

    pub fn belongs_to_instance(&self, other: &str) -> Abort {
        let own = &self.runtime.config.instance;
        let message = format!(
            "instance {own} leaves this object alone, because it belongs to instance {}; watch its \
             namespace with one of them, or annotate it with {PREFIX}take-over={own}",
            quote(other)
        );
        Abort::Foreign(Problem::conflict(Conflict::ForeignInstance, message).retry(Retry::AtResync))
    }

    /// Stores `status.instance` and `status.acquiring` now, since they must be known before a write
    /// to OpenStack. If two instances try this at once, one fails. Storing the `next` write with
    /// them saves its guard a patch.
    pub async fn claim_object(&mut self, next: Option<PendingWrite>) -> Result<(), Abort> {
        if let Some(checked) = self.writes.take_checked() {
            self.object = checked;
        }
        let object = &self.object;
        let mut status = object.status.clone();
        status.instance = Some(self.runtime.config.instance.to_string());
        status.record.acquiring.clone_from(&self.record.acquiring);
        if status != object.status {
            status.unanswered = status.unanswered.max(next);
            let claimed = self.runtime.cluster.set_status(object, &status).await?;
            self.store.refresh(claimed.clone());
            if !object.asks_the_same(&claimed) {
                return Err(Abort::Stale);
            }
            self.object = Arc::new(claimed);
        }
        Ok(())
    }

    pub async fn set_finalizer(&self, on: bool) -> Result<(), Abort> {
        self.store.refresh(self.runtime.cluster.set_finalizer(&self.object, on).await?);
        Ok(())
    }

    /// Kubernetes deletes the objects of a namespace in no order, so what is left of them means nothing.
    pub async fn is_namespace_deleted(&self) -> Result<bool, Abort> {
        Ok(self.runtime.cluster.is_being_deleted(&self.object.key().namespace).await?)
    }

    /// Call this before any write. `write` describes it, for the log of a dry run.
    pub fn stop_if_dry_run(&self, write: impl FnOnce() -> String) -> Result<(), Abort> {
        if self.runtime.config.dry_run { Err(Abort::DryRun(write())) } else { Ok(()) }
    }

    /// Reports a change in OpenStack, in the log and as an Event.
    pub fn report_change(&mut self, reason: &'static str, note: String) {
        tracing::info!("{note}");
        self.events.push(NewEvent { is_warning: false, reason, note });
    }

    /// Publishes an Event of the type `Warning`.
    pub fn warn(&mut self, reason: &'static str, note: String) {
        self.events.push(NewEvent { is_warning: true, reason, note });
    }

    /// Reports and counts a resource that was deleted or kept.
    pub fn report_prune(&mut self, result: PruneResult) {
        let noun = S::KIND.noun;
        let (label, reason, note) = match result {
            PruneResult::NoResource => return,
            PruneResult::Deleted(what) => {
                (PruneLabel::Deleted, "Deleted", format!("deleted {noun} {what}"))
            }
            PruneResult::Kept(why) => (PruneLabel::Kept, "Kept", format!("kept the {noun}: {why}")),
        };
        self.runtime.metrics.count_prune(S::KIND.kind, label);
        self.report_change(reason, note);
    }

    /// Whether the pass has so far changed the kind's own fields or conditions.
    pub fn has_changed_status(&self) -> bool {
        self.next_status(None).is_some()
    }

    /// The status to store, or `None` if the stored one is the same.
    pub(super) fn next_status(&self, verdict: Option<Verdict>) -> Option<Status> {
        let (instance, stored) =
            (self.runtime.config.instance.as_str(), &self.object.status.details);
        let last_handled_sync = match verdict {
            Some(it) if self.is_compared && it.reason.is_compared() => {
                &self.object.annotations.sync
            }
            _ => &self.object.status.last_handled_sync,
        };
        let update = StatusUpdate {
            last_handled_sync: last_handled_sync.as_deref(),
            drift: &self.drift,
            verdict,
            is_common: S::KIND.has_common_status(),
            generation: self.object.metadata.generation,
            record: &self.record,
            hold: self.hold.as_deref(),
            instance: self.claims_object.then_some(instance),
            unanswered: self.writes.to_look_for(),
            own_fields: match self.status == self.stored_status && *stored != Details::default() {
                true => Default::default(),
                false => changed_fields(&stored.to_map(), &self.stored_status, &self.status),
            },
            conditions: &self.conditions,
        };
        update.apply_to(&self.object.status, Timestamp::now())
    }
}
