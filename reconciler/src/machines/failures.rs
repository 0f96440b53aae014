//! What has failed across the fleet, and so may not be sent again. Pure.
//!
//! It is rebuilt from the hosts' statuses. A host lists the values that failed on it, and copies
//! those of other hosts that hold it back, so that deleting a failed host frees no value. A node's
//! own record of its last failure counts too, for a host that has gone or is yet to be applied.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{FailedValue, Values};

use super::gate::Obstacle;

/// How many values one status lists, and how many of deleted hosts are remembered.
const MAX_VALUES: usize = 1000;

/// What one host's status shows.
#[derive(Clone, Default, PartialEq)]
pub struct HostFailures {
    /// The host's name, if its last change failed.
    pub failed: Option<String>,
    pub values: Vec<FailedValue>,
}

pub struct Failures {
    limit: NonZeroUsize,
    /// Every host, by its UID.
    hosts: HashMap<String, HostFailures>,
    /// The names of those whose last change failed, by the UID.
    failed: HashMap<String, String>,
    /// A host may go before any other has copied its values.
    of_deleted_hosts: Vec<FailedValue>,
}

impl Failures {
    pub fn new(limit: NonZeroUsize) -> Self {
        Self { limit, hosts: HashMap::new(), failed: HashMap::new(), of_deleted_hosts: Vec::new() }
    }

    /// Notes what a host's status shows, or that it is gone. Returns whether other hosts may now get
    /// another answer.
    pub fn set(&mut self, uid: &str, new: Option<HostFailures>) -> bool {
        let own = |it: Option<&HostFailures>| {
            let HostFailures { failed, mut values } = it.cloned().unwrap_or_default();
            values.retain(|value| value.uid == uid);
            (failed, values)
        };
        let (before, after) = (own(self.hosts.get(uid)), own(new.as_ref()));
        self.failed.remove(uid);
        self.failed.extend(after.0.clone().map(|name| (uid.to_owned(), name)));
        match new {
            Some(new) => drop(self.hosts.insert(uid.to_owned(), new)),
            None => {
                self.hosts.remove(uid);
                self.of_deleted_hosts.splice(..0, before.1.clone());
                self.of_deleted_hosts.truncate(MAX_VALUES);
            }
        }
        before != after
    }

    /// Forgets the values that failed under an earlier host of this node, and that it now has. Returns
    /// whether there were any.
    pub fn forget_of_deleted(&mut self, node: &str, good: &Values) -> bool {
        let is_good = |it: &FailedValue| it.node == node && is_among(it, good);
        let all = self.hosts.values().flat_map(|it| &it.values).chain(&self.of_deleted_hosts);
        let freed: BTreeSet<_> =
            all.filter(|it| is_good(it) && !self.hosts.contains_key(&it.uid)).cloned().collect();
        if !freed.is_empty() {
            let lists = self
                .hosts
                .values_mut()
                .map(|it| &mut it.values)
                .chain([&mut self.of_deleted_hosts]);
            lists.for_each(|list| list.retain(|it| !freed.contains(it)));
        }
        !freed.is_empty()
    }

    /// Whether the host with this UID may be sent `values`. Its `retry` overrides the values that had
    /// failed by then, and never a halt. `on_nodes` are those that other nodes record.
    pub fn check(
        &self,
        uid: &str,
        values: &Values,
        on_nodes: &[FailedValue],
        retried_at: Option<Timestamp>,
    ) -> Result<(), Obstacle> {
        let listed = self.hosts.iter().flat_map(|(lister, it)| {
            // While the host that it failed on exists, only that one's word counts. A copy of a
            // node's record has no UID, and only the record counts.
            it.values.iter().filter(move |it| {
                it.uid == *lister || !it.uid.is_empty() && !self.hosts.contains_key(&it.uid)
            })
        });
        let mut known: Vec<_> =
            listed.chain(&self.of_deleted_hosts).filter(|it| is_among(it, values)).collect();
        for recorded in on_nodes.iter().filter(|it| is_among(it, values)) {
            if !known
                .iter()
                .any(|it| (&it.node, &it.setting) == (&recorded.node, &recorded.setting))
            {
                known.push(recorded);
            }
        }
        let in_the_way = known.into_iter().filter(|it| {
            retried_at.is_none_or(|retried| it.at.parse().is_ok_and(|at: Timestamp| at >= retried))
        });
        // A host that has corrected one of its failed values may try the rest of them itself.
        let own = self.hosts.get(uid).into_iter().flat_map(|it| &it.values);
        let corrected: BTreeSet<_> =
            own.filter(|it| it.uid == uid && !is_among(it, values)).map(|it| &it.at).collect();
        let in_the_way: BTreeSet<_> =
            in_the_way.filter(|it| it.uid != uid || !corrected.contains(&it.at)).collect();
        if !in_the_way.is_empty() {
            return Err(Obstacle::FailedValues(in_the_way.into_iter().cloned().collect()));
        }
        self.check_not_halted(uid)
    }

    /// Whether so many other hosts have failed that nothing may be sent.
    pub fn check_not_halted(&self, uid: &str) -> Result<(), Obstacle> {
        let others = self.failed.iter().filter(|(other, _)| *other != uid);
        let failed: BTreeSet<_> = others.map(|(_, name)| name.clone()).collect();
        match failed.len() < self.limit.get() {
            true => Ok(()),
            false => Err(Obstacle::Halted(failed.into_iter().collect())),
        }
    }

    pub fn is_halted(&self) -> bool {
        self.failed.len() >= self.limit.get()
    }
}

/// One host's `status.failedValues`.
pub struct FailedList<'a> {
    pub list: &'a mut Vec<FailedValue>,
    pub host: String,
    pub uid: &'a str,
    pub node: &'a str,
}

impl FailedList<'_> {
    /// Ironic does not say which of the values was the bad one, so all are listed.
    pub fn add(&mut self, values: &Values, now: Timestamp) {
        self.list.retain(|it| it.uid != self.uid || !is_among(it, values));
        let failed = values.clone().into_iter().map(|(setting, value)| FailedValue {
            setting,
            value,
            at: now.to_string(),
            host: self.host.clone(),
            uid: self.uid.to_owned(),
            node: self.node.to_owned(),
        });
        self.list.splice(..0, failed);
        self.list.truncate(MAX_VALUES);
    }

    /// Forgets the values that the machine now has.
    pub fn forget(&mut self, good: &Values) {
        self.list.retain(|it| it.uid != self.uid || !is_among(it, good));
    }

    /// Replaces the copies of other hosts' values by those that are in the way now.
    pub fn copy(&mut self, failures: &Result<(), Obstacle>) {
        self.list.retain(|it| it.uid == self.uid);
        if let Err(Obstacle::FailedValues(values)) = failures {
            self.list.extend(values.iter().filter(|it| it.uid != self.uid).cloned());
            self.list.truncate(MAX_VALUES);
        }
    }
}

fn is_among(failed: &FailedValue, values: &Values) -> bool {
    values.get(&failed.setting) == Some(&failed.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Values {
        text.split(' ')
            .flat_map(|it| it.split_once('='))
            .map(|(k, v)| (k.into(), v.into()))
            .collect()
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// The status of host `a`, after `sent` failed on it and with `wanted` in its spec.
    fn failed(sent: &str, wanted: &str, has_all: bool) -> Option<HostFailures> {
        let mut list = Vec::new();
        let mut own = FailedList { list: &mut list, host: "ns/a".into(), uid: "a", node: "1" };
        own.add(&values(sent), at(5));
        own.forget(&values(if has_all { wanted } else { "" }));
        Some(HostFailures { failed: None, values: list })
    }

    #[test]
    fn failed_value_is_held_back_until_it_proves_good_or_a_later_retry() {
        for (wanted_by_a, has_all, for_b, retry, is_sent) in [
            ("x=bad y=1", false, "x=bad", None, false),
            ("x=bad y=1", false, "y=1 z=1", None, false),
            ("x=bad y=1", false, "x=good", None, true),
            ("x=bad y=1", false, "x=bad", Some(4), false),
            ("x=bad y=1", false, "x=bad", Some(6), true),
            ("x=bad y=1", true, "x=bad", None, true),
            // The manifest of `a` has been edited, perhaps on a wrong guess.
            ("x=bad y=2", false, "x=bad y=2", None, false),
            ("x=good y=1", true, "x=good y=1", None, true),
            ("x=good y=1", true, "x=bad y=1", None, false),
            ("", true, "y=1", None, false),
        ] {
            let mut failures = Failures::new(NonZeroUsize::MAX);
            assert!(failures.set("a", failed("x=bad y=1", wanted_by_a, has_all)) || has_all);
            let verdict = failures.check("b", &values(for_b), &[], retry.map(at));
            assert_eq!(verdict.is_ok(), is_sent, "{wanted_by_a}; {for_b}; {retry:?}");
        }
    }

    #[test]
    fn host_may_try_its_own_values_again_once_one_is_corrected() {
        let mut failures = Failures::new(NonZeroUsize::MAX);
        failures.set("a", failed("x=bad y=1", "", false));
        let is_sent = |text| failures.check("a", &values(text), &[], None).is_ok();
        assert!(is_sent("x=good y=1") && !is_sent("x=bad y=1 z=1"));
    }

    #[test]
    fn value_outlives_its_host_and_a_restart() {
        let (mut failures, bad) = (Failures::new(NonZeroUsize::MAX), values("x=bad"));
        failures.set("a", failed("x=bad", "x=bad", false));
        failures.set("a", None);
        let mut copies = Vec::new();
        FailedList { list: &mut copies, host: "ns/b".into(), uid: "b", node: "2" }
            .copy(&failures.check("b", &bad, &[], None));

        let mut restarted = Failures::new(NonZeroUsize::MAX);
        restarted.set("b", Some(HostFailures { failed: None, values: copies }));
        assert!(restarted.check("c", &bad, &[], None).is_err());
        restarted.set("a", Some(HostFailures::default()));
        assert!(restarted.check("c", &bad, &[], None).is_ok());
    }

    #[test]
    fn value_of_a_deleted_host_is_held_by_its_nodes_record_and_freed_by_its_nodes_next_host() {
        let (mut failures, recorded) =
            (Failures::new(NonZeroUsize::MAX), failed("x=bad y=1", "", false));
        let on_nodes = recorded.clone().unwrap().values;
        assert!(failures.check("b", &values("x=bad"), &on_nodes, None).is_err());
        assert!(failures.check("b", &values("x=bad"), &on_nodes, Some(at(6))).is_ok());

        failures.set("a", recorded);
        assert!(!failures.forget_of_deleted("1", &values("y=1")));
        failures.set("a", None);
        assert!(!failures.forget_of_deleted("2", &values("y=1")));
        assert!(failures.forget_of_deleted("1", &values("x=good y=1")));
        let is_sent = |text| failures.check("b", &values(text), &[], None).is_ok();
        assert!(is_sent("y=1") && !is_sent("x=bad"));
    }

    #[test]
    fn failed_hosts_halt_all_others_whatever_the_values() {
        let mut failures = Failures::new(2.try_into().unwrap());
        for (host, is_halted) in [("a", false), ("b", true)] {
            failures
                .set(host, Some(HostFailures { failed: Some(host.into()), values: Vec::new() }));
            let verdict = failures.check("c", &values("z=1"), &[], Some(at(9)));
            assert_eq!([failures.is_halted(), verdict.is_err()], [is_halted; 2]);
        }
        assert!(failures.check("a", &values("z=1"), &[], None).is_ok());
    }
}
