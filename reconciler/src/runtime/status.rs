//! Computing an object's next status. Pure.

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::shorten;
use openstack_sync_common::model::{
    Condition, ConditionStatus, MAX_MESSAGE, PRUNE_HELD, PendingWrite, READY, Reason, Record,
    STALLED, Status,
};
use serde::Serialize;
use serde_json::{Value, json};

/// What a pass has found.
pub struct StatusUpdate<'a> {
    /// `None` leaves `Ready` and `Stalled` as they are.
    pub verdict: Option<Verdict<'a>>,
    /// Whether the kind has the common fields, beside its conditions.
    pub is_common: bool,
    pub generation: Option<i64>,
    pub record: &'a Record,
    /// The message of `PruneHeld`, which stays true while `Ready` shows other reasons.
    pub hold: Option<&'a str>,
    /// The new `status.instance`; `None` leaves it.
    pub instance: Option<&'a str>,
    pub unanswered: Option<PendingWrite>,
    pub last_handled_sync: Option<&'a str>,
    pub drift: &'a [String],
    /// The kind's own fields that have changed. A null removes one.
    pub own_fields: Map,
    /// The kind's own conditions. Those that are not given stay.
    pub conditions: &'a [NewCondition],
}

/// What `Ready` and `Stalled` are to say.
#[derive(Clone, Copy)]
pub struct Verdict<'a> {
    pub reason: Reason,
    pub message: &'a str,
    pub is_stalled: bool,
}

/// A condition without its time and generation.
pub struct NewCondition {
    pub kind: &'static str,
    pub status: ConditionStatus,
    pub reason: &'static str,
    pub message: String,
}

/// A time as Kubernetes writes it.
pub fn timestamp(now: Timestamp) -> String {
    now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// The fields of `new` that `stored` lacks, or that differ from `old`, which was parsed from it.
/// Only those are written, so that what a later release has added to the others survives.
pub fn changed_fields<T: Serialize>(stored: &Map, old: &T, new: &T) -> Map {
    let (old, Value::Object(mut new)) = (json!(old), json!(new)) else { return Map::new() };
    new.retain(|name, value| old[name] != *value || !stored.contains_key(name));
    new
}

impl StatusUpdate<'_> {
    /// `None` if `old` already says the same.
    pub fn apply_to(self, old: &Status, now: Timestamp) -> Option<Status> {
        let now = timestamp(now);
        let mut new = old.clone();
        new.conditions = self.conditions_after(old, &now);
        if !self.own_fields.is_empty() {
            let mut fields = old.details.to_map();
            fields.extend(self.own_fields);
            fields.retain(|_, value| !value.is_null());
            new.details = fields.into();
        }
        if self.verdict.is_some() {
            new.observed_generation = self.generation;
        }
        let Some(Verdict { reason, message, .. }) = self.verdict.filter(|_| self.is_common) else {
            return (new != *old).then_some(new);
        };
        new.sync_status = Some(reason.sync_status());
        new.message = shorten(message, MAX_MESSAGE);
        new.instance = self.instance.map(str::to_owned).or(new.instance);
        new.record = self.record.clone();
        new.last_handled_sync = self.last_handled_sync.map(str::to_owned);
        new.drift = self.drift.to_vec();
        if new != *old {
            new.last_sync_time = Some(now);
        }
        new.unanswered = self.unanswered;
        (new != *old).then_some(new)
    }

    fn conditions_after(&self, old: &Status, now: &str) -> Vec<Condition> {
        let of_verdict = |kind, holds: bool, verdict: Verdict| NewCondition {
            kind,
            status: holds.into(),
            reason: verdict.reason.into(),
            message: verdict.message.into(),
        };
        let ready = self.verdict.map(|it| of_verdict(READY, it.reason == Reason::Reconciled, it));
        let stalled =
            self.verdict.filter(|it| it.is_stalled).map(|it| of_verdict(STALLED, true, it));
        let held = self.hold.map(|why| NewCondition {
            kind: PRUNE_HELD,
            status: ConditionStatus::True,
            reason: PRUNE_HELD,
            message: why.into(),
        });
        // The order is stable, since scripts read conditions by their place.
        let (first, last) = if self.is_common { (ready, None) } else { (None, ready) };
        let given: Vec<_> = first.iter().chain(&held).chain(self.conditions).chain(&last).collect();
        let is_kept = |other: &&Condition| match other.kind.as_str() {
            PRUNE_HELD => false,
            STALLED => self.verdict.is_none(),
            kind => given.iter().all(|new| new.kind != kind),
        };
        let dated = |new| self.dated(new, old, now);
        (given.iter().copied().map(dated))
            .chain(old.conditions.iter().filter(is_kept).cloned())
            .chain(stalled.as_ref().map(dated))
            .collect()
    }

    /// `lastTransitionTime` moves only when the condition's status changes.
    fn dated(&self, new: &NewCondition, old: &Status, now: &str) -> Condition {
        let unchanged = old.condition(new.kind).filter(|old| old.status == new.status);
        Condition {
            kind: new.kind.to_owned(),
            status: new.status,
            reason: new.reason.to_owned(),
            message: shorten(&new.message, MAX_MESSAGE),
            last_transition_time: unchanged
                .and_then(|old| old.last_transition_time.clone())
                .or_else(|| Some(now.to_owned())),
            observed_generation: self.generation,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64, old: &Status, reason: Reason, message: &str) -> Option<Status> {
        let record = &Record::default();
        let update = StatusUpdate {
            verdict: Some(Verdict { reason, message, is_stalled: reason == Reason::Invalid }),
            is_common: true,
            generation: Some(1),
            record,
            hold: None,
            instance: None,
            unanswered: None,
            last_handled_sync: None,
            drift: &[],
            own_fields: Map::new(),
            conditions: &[],
        };
        update.apply_to(old, Timestamp::from_second(second).unwrap())
    }

    #[test]
    fn same_result_is_not_written_again() {
        let first = at(0, &Status::default(), Reason::Reconciled, "").unwrap();
        assert_eq!(at(1, &first, Reason::Reconciled, ""), None);
    }

    #[test]
    fn transition_time_moves_only_when_ready_flips() {
        let first = at(0, &Status::default(), Reason::Invalid, "").unwrap();
        let second = at(1, &first, Reason::Conflict, "").unwrap();
        let third = at(2, &second, Reason::Reconciled, "").unwrap();
        let flipped = |status: &Status| status.conditions[0].last_transition_time.clone().unwrap();
        assert_eq!(second.last_sync_time.as_deref(), Some("1970-01-01T00:00:01Z"));
        assert_eq!(
            [flipped(&second), flipped(&third)],
            ["1970-01-01T00:00:00Z", "1970-01-01T00:00:02Z"]
        );
    }

    #[test]
    fn stalled_is_there_only_while_it_holds() {
        let stalled = at(0, &Status::default(), Reason::Invalid, "").unwrap();
        let waiting = at(1, &stalled, Reason::Unavailable, "").unwrap();
        assert!(stalled.is_stalled() && waiting.condition(STALLED).is_none());
    }

    #[test]
    fn only_own_fields_that_changed_are_written() {
        let (old, new) = (json!({"a": 1, "b": 1, "c": 2}), json!({"a": 1, "b": null, "c": 2}));
        let stored = Map::from_iter([("a".into(), 1.into()), ("b".into(), 1.into())]);
        let changed = changed_fields(&stored, &old, &new);
        assert_eq!(json!(changed), json!({"b": null, "c": 2}));
    }

    #[test]
    fn long_message_is_cut() {
        let status = at(0, &Status::default(), Reason::Invalid, &"é".repeat(3000)).unwrap();
        assert_eq!(status.message.chars().count(), MAX_MESSAGE);
    }
}
