//! The next status of an object. Pure.

use jiff::Timestamp;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::shorten;
use openstack_sync_common::model::{
    Condition, MAX_MESSAGE, PRUNE_HELD, READY, Reason, Record, Status, Truth,
};

/// What a pass has to say.
pub struct Verdict<'a> {
    pub reason: Reason,
    pub message: &'a str,
    pub generation: Option<i64>,
    pub record: &'a Record,
    /// The message of a hold, which outlasts other reasons.
    pub hold: Option<&'a str>,
    /// The instance that claims the object, if this one does.
    pub instance: Option<&'a str>,
    /// The kind's own fields. A null goes, and those that are not given stay.
    pub details: Map,
    /// Likewise its own conditions.
    pub conditions: Vec<NewCondition>,
}

/// A condition, before it is dated.
pub struct NewCondition {
    pub kind: &'static str,
    pub status: Truth,
    pub reason: &'static str,
    pub message: String,
}

pub fn timestamp(now: Timestamp) -> String {
    now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Its time moves only when its status flips.
pub fn condition(
    old: &Status,
    new: &NewCondition,
    generation: Option<i64>,
    now: &str,
) -> Condition {
    let unflipped = old.condition(new.kind).filter(|old| old.status == new.status);
    Condition {
        kind: new.kind.to_owned(),
        status: new.status,
        reason: new.reason.to_owned(),
        message: shorten(&new.message, MAX_MESSAGE),
        last_transition_time: unflipped
            .and_then(|old| old.last_transition_time.clone())
            .or_else(|| Some(now.to_owned())),
        observed_generation: generation,
    }
}

/// `None` if `old` already says it.
pub fn next(old: &Status, verdict: &Verdict, now: Timestamp) -> Option<Status> {
    let (now, reason, message) = (timestamp(now), verdict.reason, verdict.message);
    let ready = NewCondition {
        kind: READY,
        status: (reason == Reason::Reconciled).into(),
        reason: reason.into(),
        message: message.into(),
    };
    let held = verdict.hold.map(|why| NewCondition {
        kind: PRUNE_HELD,
        status: Truth::True,
        reason: PRUNE_HELD,
        message: why.into(),
    });
    let given = [&ready].into_iter().chain(&held).chain(&verdict.conditions);
    let mut conditions: Vec<_> =
        given.map(|new| condition(old, new, verdict.generation, &now)).collect();
    let is_other = |other: &&Condition| {
        other.kind != PRUNE_HELD && conditions.iter().all(|own| own.kind != other.kind)
    };
    conditions.extend(old.conditions.iter().filter(is_other).cloned().collect::<Vec<_>>());
    let mut details = old.details.clone();
    details.extend(verdict.details.clone());
    details.retain(|_, value| !value.is_null());
    let new = Status {
        sync_status: Some(reason.sync_status()),
        message: shorten(message, MAX_MESSAGE),
        observed_generation: verdict.generation,
        last_sync_time: old.last_sync_time.clone(),
        conditions,
        instance: verdict.instance.map(str::to_owned).or_else(|| old.instance.clone()),
        record: verdict.record.clone(),
        details,
    };
    (new != *old).then_some(Status { last_sync_time: Some(now), ..new })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64, old: &Status, reason: Reason, message: &str) -> Option<Status> {
        let record = &Record::default();
        let verdict = Verdict {
            reason,
            message,
            generation: Some(1),
            record,
            hold: None,
            instance: None,
            details: Map::new(),
            conditions: Vec::new(),
        };
        next(old, &verdict, Timestamp::from_second(second).unwrap())
    }

    #[test]
    fn same_verdict_is_not_written_again() {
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
    fn long_message_is_cut() {
        let status = at(0, &Status::default(), Reason::Invalid, &"é".repeat(3000)).unwrap();
        assert_eq!(status.message.chars().count(), MAX_MESSAGE);
    }
}
