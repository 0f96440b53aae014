//! What profiles and runs would do: to which hosts, and in which order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::{HostSpec, RolloutKind, RolloutState};
use openstack_sync_common::kinds::profile::ProfileSpec;
use openstack_sync_common::kinds::rollout::Limits;
use openstack_sync_common::kinds::run::RunSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::model::{Object, Spec};
use openstack_sync_openstack::Id;
use parking_lot::Mutex;
use serde::Serialize;

use crate::machines::host::{Effect, WorkForecast};
use crate::machines::rollout::{Hold, Member, Rollout, RolloutId, Situation, decide};
use crate::resources::Diff;
use crate::runtime::timestamp;

/// The manifests of profiles and runs, and what the planning of hosts has found for them.
#[derive(Default)]
pub struct Rollouts {
    all: Vec<Arc<Rollout>>,
    found: Mutex<HashMap<(RolloutId, String), Found>>,
}

struct Found {
    node: Id,
    state: String,
    work: WorkForecast,
}

pub struct PlannedRollout {
    pub kind: RolloutKind,
    pub key: ObjectKey,
    /// Those that would start come first, in their order. Those with nothing to do are left out.
    pub hosts: Vec<PlannedHost>,
    /// Whether a host could not be planned.
    pub is_incomplete: bool,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct PlannedHost {
    pub host: String,
    pub id: Option<Id>,
    /// Its node's provision state.
    pub state: Option<String>,
    /// From 1. Hosts of one wave may be worked on at once. `None` for a host that would not start.
    pub wave: Option<usize>,
    pub canary: bool,
    pub changes: Vec<Diff>,
    pub effects: Vec<Effect>,
    /// Why it would not start.
    pub blocked: Option<String>,
}

impl Rollouts {
    pub fn new(
        profiles: &[Object<ProfileSpec>],
        runs: &[Object<RunSpec>],
        runbooks: &[Object<RunbookSpec>],
    ) -> Self {
        fn within<S: Spec>(objects: &[Object<S>], namespace: &str) -> Vec<Arc<Object<S>>> {
            objects
                .iter()
                .filter(|it| it.key().namespace == namespace)
                .cloned()
                .map(Arc::new)
                .collect()
        }
        let namespaces = profiles.iter().map(Object::key).chain(runs.iter().map(Object::key));
        let namespaces: BTreeSet<_> = namespaces.map(|it| it.namespace).collect();
        let all = namespaces.iter().flat_map(|namespace| {
            Rollout::of_namespace(&within(profiles, namespace), &within(runs, namespace), |name| {
                let runbook =
                    runbooks.iter().find(|it| it.key() == ObjectKey::new(namespace, name));
                runbook.cloned().map(Arc::new).ok_or("is not among the manifests")
            })
        });
        Self { all: all.map(Arc::new).collect(), found: Mutex::default() }
    }

    pub(super) fn of_host(&self, host: &Object<HostSpec>) -> Vec<Arc<Rollout>> {
        self.all.iter().filter(|it| includes(it, host)).cloned().collect()
    }

    pub(super) fn note(
        &self,
        host: &str,
        node: &Id,
        state: &str,
        works: Vec<(Arc<Rollout>, WorkForecast)>,
    ) {
        let found = works.into_iter().map(|(rollout, work)| {
            (
                (rollout.id.clone(), host.to_owned()),
                Found { node: node.clone(), state: state.to_owned(), work },
            )
        });
        self.found.lock().extend(found);
    }

    /// Call this once the `hosts` have been planned.
    pub fn plan(&self, hosts: &[Object<HostSpec>]) -> Vec<PlannedRollout> {
        let found = self.found.lock();
        let plan = |rollout: &Arc<Rollout>| {
            let mut own: Vec<_> = hosts
                .iter()
                .filter(|it| includes(rollout, it))
                .map(|it| (it.key().name, it))
                .collect();
            own.sort_by(|a, b| a.0.cmp(&b.0));
            let own: Vec<_> = own
                .iter()
                .map(|(name, host)| {
                    (name.as_str(), *host, found.get(&(rollout.id.clone(), name.clone())))
                })
                .collect();
            plan(rollout, &own, Timestamp::now())
        };
        self.all.iter().map(plan).collect()
    }
}

fn includes(rollout: &Rollout, host: &Object<HostSpec>) -> bool {
    let ObjectKey { namespace, name } = host.key();
    rollout.id.key.namespace == namespace && rollout.includes(&name, host.labels())
}

fn plan(
    rollout: &Rollout,
    hosts: &[(&str, &Object<HostSpec>, Option<&Found>)],
    now: Timestamp,
) -> PlannedRollout {
    let limits = &rollout.limits;
    let members = hosts.iter().map(|(name, host, found)| Member {
        name,
        state: match found.map(|it| it.work.state()) {
            Some(RolloutState::Failed) if host.annotations.is_paused() => RolloutState::Blocked,
            state => state.unwrap_or(RolloutState::Blocked),
        },
        is_busy: false,
        is_retried: found.is_some_and(|it| it.state.ends_with("failed")),
        is_active: found.map(|it| it.state == "active" || it.state.starts_with("servic")),
        topology: limits
            .topology_key
            .as_ref()
            .and_then(|key| host.labels().get(key))
            .map(String::as_str),
        succeeded_at: None,
    });
    let mut members: Vec<_> = members.collect();
    let (count, states) = (
        |state| members.iter().filter(|it| it.state == state).count(),
        Vec::from_iter(members.iter().map(|it| it.state)),
    );
    let (done, pending) = (count(RolloutState::Done), count(RolloutState::Pending));
    // The runbook may be in the cluster, and then the run starts.
    let (unknown, stop): (Vec<_>, Vec<_>) =
        rollout.stop(now).into_iter().partition(|it| matches!(it, Hold::RunbookNotReady(_)));
    let (order, stop) = waves(limits, &mut members, stop.into_iter().next(), now);

    let describe = |n: usize, wave: Option<usize>, canary| {
        let (name, _, found) = hosts[n];
        let work = found.map(|it| &it.work);
        let blocked = match work {
            _ if wave.is_some() => None,
            Some(work) => work.obstacle.clone().or(stop.as_ref().map(Hold::to_string)),
            None => Some("the IronicHost cannot be planned; see its own entry".into()),
        };
        PlannedHost {
            host: name.to_owned(),
            id: found.map(|it| it.node.clone()),
            state: found.map(|it| it.state.clone()),
            wave,
            canary,
            changes: work.map(|it| it.diffs.clone()).unwrap_or_default(),
            effects: work
                .filter(|_| wave.is_some())
                .map(|it| it.effects.clone())
                .unwrap_or_default(),
            blocked,
        }
    };
    let starting = order
        .iter()
        .enumerate()
        .map(|(place, (n, wave))| describe(*n, Some(*wave), place < limits.canaries));
    let left = (0..hosts.len())
        .filter(|n| states[*n] != RolloutState::Done && members[*n].state != RolloutState::Done);
    let planned: Vec<_> = starting.chain(left.map(|n| describe(n, None, false))).collect();

    let mut notes =
        Vec::from_iter(unknown.iter().map(|it| format!("cannot tell what it runs, because {it}")));
    if hosts.is_empty() {
        notes.push("it matches no IronicHost among the manifests".into());
    } else if !planned.is_empty() {
        let (matched, verb) = (
            hosts.len(),
            if rollout.run().is_some() { "have succeeded" } else { "are up to date" },
        );
        notes.push(format!(
            "{done} of {matched} hosts {verb}; {} would start, and {} would not",
            order.len(),
            planned.len() - order.len()
        ));
    }
    if !order.is_empty() {
        notes.extend(pace(limits, hosts.len(), pending, now));
    }
    let is_incomplete = !unknown.is_empty()
        || hosts.iter().any(|(.., found)| found.is_none_or(|it| it.work.depends_on_retry));
    PlannedRollout {
        kind: rollout.id.kind,
        key: rollout.id.key.clone(),
        hosts: planned,
        is_incomplete,
        notes,
    }
}

/// Lets every host that starts succeed, with the window open. Gives each such host and its wave, and why
/// the rest do not start.
fn waves(
    limits: &Limits,
    members: &mut [Member],
    stop: Option<Hold>,
    now: Timestamp,
) -> (Vec<(usize, usize)>, Option<Hold>) {
    let (limits, mut order) = (&limits.without_window(), Vec::new());
    for wave in 1.. {
        let (ceiling, free_slots, stop) = (usize::MAX, usize::MAX, stop.clone());
        let turns = decide(&Situation {
            limits,
            members,
            failed_elsewhere: 0,
            succeeded_elsewhere: &[],
            stop,
            ceiling,
            free_slots,
            now,
        });
        let starts: Vec<_> =
            turns.pending.iter().filter(|it| it.1.is_ok()).map(|it| it.0).collect();
        if starts.is_empty() {
            return (order, turns.stop);
        }
        for n in starts {
            (members[n].state, members[n].succeeded_at) =
                (RolloutState::Done, Some(Timestamp::UNIX_EPOCH));
            order.push((n, wave));
        }
    }
    (order, None)
}

fn pace(limits: &Limits, matched: usize, pending: usize, now: Timestamp) -> Vec<String> {
    let at_once = limits.max_unavailable(matched);
    let soak = (!limits.soak.is_zero() && (1..pending).contains(&limits.canaries))
        .then(|| format!("the rest wait {:#} after the canaries", limits.soak));
    let ceiling = (at_once > 1)
        .then(|| format!("up to {at_once} go at once, if --max-firmware-applies allows as many"));
    let window = limits.window.as_ref().map(|window| match window.closed_until(now) {
        Some(time) => format!("hosts start only in the window, which opens at {}", timestamp(time)),
        None => "hosts start only in the window, which is open now".into(),
    });
    [soak, ceiling, window].into_iter().flatten().collect()
}
