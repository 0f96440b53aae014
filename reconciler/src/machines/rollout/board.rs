//! All hosts as rollouts see them, and each rollout's last decision. Pure.
//!
//! A host that is told to wait gets the last decision, since thousands may ask. One that would start
//! gets a new one, under the lock that also grants its slot. A host gets a turn only once its stored status
//! does not say that it is blocked or has failed.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::{Origin, RolloutState};

use super::definition::{Rollout, RolloutId};
use super::member::HostView;
use super::turns::{Hold, Member, Situation, decide};

/// While nodes' records hold a rollout back, they are looked at again after this long.
const LOOK_AGAIN_AFTER: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default)]
pub struct Board {
    /// By namespace and name.
    hosts: HashMap<String, BTreeMap<String, HostView>>,
    rollouts: HashMap<RolloutId, Known>,
}

/// What the limit over all hosts has left.
pub struct SlotsLeft {
    pub limit: usize,
    pub free: usize,
    /// By the UID of the host, the origin of each operation that has yet to reach a status.
    pub granted: HashMap<String, Option<Origin>>,
    /// When a slot next expires.
    pub expires_at: Option<Timestamp>,
}

/// What the nodes of one cloud record of a rollout. In a rebuilt cluster, and for a host that was
/// deleted, nothing else tells of a failure.
#[derive(Default)]
pub struct OnNodes {
    /// By the node's UUID. Those for which a host speaks are dropped.
    pub nodes: BTreeMap<String, OnNode>,
    /// Whether a run has begun somewhere with other steps than its runbook has now.
    pub has_other_steps: bool,
    /// When they were looked at.
    pub at: Timestamp,
}

pub struct OnNode {
    pub name: String,
    pub has_failed: bool,
    /// Whether Ironic is still at work on it for the rollout.
    pub is_busy: bool,
    pub succeeded_at: Option<Timestamp>,
    /// Whether another object that asks the same has made the record. Then it counts only if this one
    /// is for the node's host too, as it is in the middle of a renaming.
    pub is_of_sibling: bool,
}

#[derive(Default)]
struct Known {
    /// The [`Rollout::version`] that the rest is about.
    version: String,
    /// By cloud.
    on_nodes: HashMap<String, OnNodes>,
    turns: HashMap<String, Result<(), Hold>>,
    /// What a host is told that was not pending in the last decision. `None` before the first.
    for_newcomer: Option<Hold>,
}

impl Known {
    /// `None` if it takes a new decision.
    fn hold(&self, host: &str) -> Option<Hold> {
        self.turns.get(host).map_or(self.for_newcomer.clone(), |turn| turn.clone().err())
    }

    /// Drops the nodes whose records `members` already take into account, so that nothing counts twice,
    /// and those that only a sibling is for. `hosts` are all of the namespace, in the same order.
    fn drop_nodes_with_hosts<'a>(
        &mut self,
        rollout: &Rollout,
        hosts: impl Iterator<Item = (&'a String, &'a HostView)>,
        members: &[Member],
    ) {
        if self.on_nodes.values().all(|it| it.nodes.is_empty()) {
            return;
        }
        let (mut spoken_for, mut own) = (HashSet::new(), HashSet::new());
        let mut members = members.iter().peekable();
        for (name, view) in hosts {
            let member = members.next_if(|it| it.name == name);
            own.extend(view.node.as_ref().filter(|_| member.is_some()));
            // Pausing writes a host off even after it has left the selector.
            let speaks = member.map_or(view.is_paused, |it| view.speaks_for_node(rollout, it));
            spoken_for.extend(view.node.as_ref().filter(|_| speaks));
        }
        for OnNodes { nodes, .. } in self.on_nodes.values_mut() {
            nodes.retain(|id, it| {
                !spoken_for.contains(id) && (!it.is_of_sibling || own.contains(id))
            });
        }
    }
}

pub struct Decision {
    /// Every host of the rollout, by name.
    pub states: BTreeMap<String, RolloutState>,
    /// The pending ones in their order, and whether each may start.
    pub turns: Vec<(String, Result<(), Hold>)>,
    /// The nodes on which it has failed, and whose hosts do not say so.
    pub failed_nodes: Vec<String>,
    /// Whether any node has been looked at for this.
    pub has_seen_nodes: bool,
    pub stop: Option<Hold>,
    pub changes_at: Option<Timestamp>,
}

impl Board {
    pub fn set_host(&mut self, ObjectKey { namespace, name }: ObjectKey, view: Option<HostView>) {
        let hosts = self.hosts.entry(namespace).or_default();
        match view {
            Some(view) => hosts.insert(name, view),
            None => hosts.remove(&name),
        };
    }

    pub fn forget(&mut self, id: &RolloutId) {
        self.rollouts.remove(id);
    }

    pub fn hosts(&self, namespace: &str) -> impl Iterator<Item = (&String, &HostView)> {
        self.hosts.get(namespace).into_iter().flatten()
    }

    /// Whether the last decision of any rollout lets the host start.
    pub fn has_turn(&self, host: &ObjectKey) -> bool {
        let mut known = self.rollouts.iter().filter(|(id, _)| id.key.namespace == host.namespace);
        known.any(|(_, known)| known.turns.get(&host.name) == Some(&Ok(())))
    }

    /// Whether the answer to `host` would rest on what the nodes record.
    pub fn needs_nodes(
        &mut self,
        rollout: &Rollout,
        host: &str,
        cloud: &str,
        now: Timestamp,
    ) -> bool {
        let known = known(&mut self.rollouts, rollout);
        let holds_back = |it: &OnNodes| {
            (it.has_other_steps || it.nodes.values().any(|it| it.has_failed || it.is_busy))
                && now.duration_since(it.at).abs() > LOOK_AGAIN_AFTER
        };
        known.hold(host).is_none() || known.on_nodes.get(cloud).is_none_or(holds_back)
    }

    pub fn set_on_nodes(&mut self, rollout: &Rollout, cloud: &str, on_nodes: OnNodes) {
        let known = known(&mut self.rollouts, rollout);
        known.on_nodes.insert(cloud.to_owned(), on_nodes);
        (known.turns, known.for_newcomer) = Default::default();
    }

    /// Whether `host`, which has work to do and nothing else in its way, may start.
    pub fn ask(
        &mut self,
        rollout: &Rollout,
        host: &str,
        slots: impl FnOnce() -> SlotsLeft,
        now: Timestamp,
    ) -> Result<(), Hold> {
        if known(&mut self.rollouts, rollout).hold(host).is_none() {
            self.decide(rollout, &slots(), now);
        }
        known(&mut self.rollouts, rollout).hold(host).map_or(Ok(()), Err)
    }

    pub fn decide(&mut self, rollout: &Rollout, slots: &SlotsLeft, now: Timestamp) -> Decision {
        let all = self.hosts.get(&rollout.id.key.namespace).into_iter().flatten();
        let hosts = all.clone().filter(|(name, view)| view.is_in(name, rollout));
        let granted = |view: &HostView| slots.granted.get(&view.uid).map(Option::as_ref);
        let members: Vec<_> =
            hosts.map(|(name, view)| view.member(name, rollout, granted(view))).collect();

        let known = known(&mut self.rollouts, rollout);
        known.drop_nodes_with_hosts(rollout, all, &members);
        let nodes = known.on_nodes.values().flat_map(|it| it.nodes.values());
        let failed_nodes: Vec<_> =
            nodes.clone().filter(|it| it.has_failed).map(|it| it.name.clone()).collect();
        let is_busy = nodes.clone().any(|it| it.is_busy);
        let is_edited = known.on_nodes.values().any(|it| it.has_other_steps);
        let turns = decide(&Situation {
            limits: &rollout.limits,
            members: &members,
            failed_elsewhere: failed_nodes.len(),
            succeeded_elsewhere: &Vec::from_iter(nodes.clone().filter_map(|it| it.succeeded_at)),
            stop: is_edited
                .then_some(Hold::RunbookEdited)
                .or(rollout.stop(now))
                .or(is_busy.then_some(Hold::BusyNode)),
            ceiling: slots.limit,
            free_slots: slots.free,
            now,
        });

        // A run's hosts are stored before any starts.
        let has_started = rollout.run().is_none_or(|run| run.started.is_some());
        let start = if has_started { Ok(()) } else { Err(Hold::Starting) };
        let named = |(n, turn): (usize, Result<(), Hold>)| {
            (members[n].name.to_owned(), turn.and(start.clone()))
        };
        let pending: Vec<_> = turns.pending.into_iter().map(named).collect();
        known.turns = pending.iter().cloned().collect();
        known.for_newcomer = Some(turns.stop.clone().unwrap_or(Hold::Queued));
        let deadline = rollout.deadline().filter(|it| *it > now);
        Decision {
            states: members.iter().map(|it| (it.name.to_owned(), it.state)).collect(),
            turns: pending,
            failed_nodes,
            has_seen_nodes: !known.on_nodes.is_empty(),
            stop: turns.stop,
            changes_at: [turns.changes_at, deadline, slots.expires_at].into_iter().flatten().min(),
        }
    }
}

fn known<'a>(all: &'a mut HashMap<RolloutId, Known>, rollout: &Rollout) -> &'a mut Known {
    let known = all.entry(rollout.id.clone()).or_default();
    let version = rollout.version();
    if known.version != version {
        *known = Known { version, ..Known::default() };
    }
    known
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use openstack_sync_common::kinds::host::HostRollout;
    use serde_json::json;

    use super::*;

    #[test]
    fn canary_of_a_run_counts_once_though_its_host_has_yet_to_see_an_edit() {
        let (deadline, at) = ("2099-01-01T00:00:00Z", Timestamp::UNIX_EPOCH);
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "inspect": true, "startBefore": deadline, "rollout": {"policy": "Always", "canaries": 2, "maxUnavailable": 3}});
        let started = json!({"run": format!("inspection before {deadline}"), "hosts": ["a", "b", "c"], "steps": "", "at": at});
        let run = json!({"metadata": {"namespace": "ns", "name": "r"}, "spec": spec, "status": {"started": started}});
        let run = Arc::new(serde_json::from_str(&run.to_string()).unwrap());
        let run = Rollout::of_namespace(&[], &[run], |_| Err("")).remove(0);

        let mut board = Board::default();
        for name in ["a", "b", "c"] {
            let done = HostRollout {
                kind: run.id.kind,
                name: "r".into(),
                state: RolloutState::Done,
                reason: String::new(),
                message: String::new(),
                revision: run.revision.clone(),
                terms: "from before the edit".into(),
                succeeded_at: Some(at.to_string()),
            };
            let entries = Vec::from_iter((name == "a").then_some(done));
            let view = HostView { node: Some(name.into()), entries, ..HostView::default() };
            board.set_host(ObjectKey { namespace: "ns".into(), name: name.into() }, Some(view));
        }
        let canary = OnNode {
            name: "a".into(),
            has_failed: false,
            is_busy: false,
            succeeded_at: Some(at),
            is_of_sibling: false,
        };
        let nodes = [("a".to_owned(), canary)].into();
        board.set_on_nodes(&run, "cloud", OnNodes { nodes, ..OnNodes::default() });

        let slots = SlotsLeft { limit: 9, free: 9, granted: HashMap::new(), expires_at: None };
        let turns = board.decide(&run, &slots, at).turns;
        assert_eq!(turns.iter().filter(|(_, turn)| turn.is_ok()).count(), 1, "{turns:?}");
    }
}
