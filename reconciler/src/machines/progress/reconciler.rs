//! [`Reconciler`] for profiles and for runs.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{ObjectKey, digest};
use openstack_sync_common::kinds::host::{RolloutState, Task};
use openstack_sync_common::model::{Object, Reason, Spec};

use super::kinds::RolloutSpec;
use super::metrics::RolloutGauges;
use super::summary::Summary;
use crate::machines::rollout::{Decision, Hold, HostView, Rollout, RolloutId};
use crate::machines::shared::Shared;
use crate::runtime::{
    Abort, Pass, Problem, Progress, Ready, Reconciler, Retry, Store, StoreEvent, Trigger, Wait,
};

/// Every change of a host asks for a pass. Those within this time share one.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// A pass looks at every host. Over a large fleet, the next one waits this many times as long as that took.
const REST_PER_LOOK: u32 = 30;
/// A host may not take its turn, and yet change nothing in its status.
const WHILE_TURN_IS_OPEN: Duration = Duration::from_secs(2);
/// After a restart, a halt stays through this many passes before any host has looked at the nodes.
const SILENT_PASSES: u32 = 4;

/// `None` if the kind `IronicHost` is switched off.
pub type Hosts = Option<Arc<Shared>>;

pub struct RolloutReconciler<S: Spec> {
    store: Arc<Store<S>>,
    hosts: Hosts,
    gauges: RolloutGauges,
}

#[derive(Default)]
pub struct State {
    next_pass: Option<Instant>,
    /// [`Rollout::version`] when all hosts were last woken.
    version: Option<String>,
    /// What each host was woken to hear, until its status has that. It is not woken twice for the same.
    told: HashMap<String, String>,
    /// The hosts that have ended and those that are running, and since when that has been so.
    progress: Option<(String, Timestamp)>,
}

impl<S: RolloutSpec> RolloutReconciler<S> {
    pub fn new(store: Arc<Store<S>>, hosts: Hosts, gauges: RolloutGauges) -> Self {
        // This and the triggers take two stores' locks in either order. The reconciler has one thread.
        let (shared, shown) = (hosts.clone(), gauges.clone());
        store.subscribe(move |event| {
            let (StoreEvent::Removed(object), Some(shared)) = (event, &shared) else { return };
            let id = RolloutId { kind: S::ROLLOUT_KIND, key: object.key() };
            shown.remove(&id);
            let is_listed = |view: &HostView| {
                view.entries.iter().any(|it| it.kind == id.kind && it.name == id.key.name)
            };
            let hosts: Vec<_> = {
                let board = &mut shared.fleet.lock().board;
                board.forget(&id);
                board
                    .hosts(&id.key.namespace)
                    .filter(|(_, view)| is_listed(view))
                    .map(|it| it.0.clone())
                    .collect()
            };
            hosts
                .iter()
                .for_each(|name| shared.hosts.store.wake(&ObjectKey::new(&id.key.namespace, name)));
        });
        Self { store, hosts, gauges }
    }

    /// Wakes this kind's objects when one of `others` changes: those of its namespace, and perhaps all that wait.
    fn trigger<O: Spec>(&self, others: &Arc<Store<O>>, is_across_namespaces: bool) -> Trigger {
        let store = self.store.clone();
        Trigger::on(others, move |other: &Object<O>| {
            let mut keys = store.keys();
            let is_waiting = |key: &ObjectKey| {
                store.get(key).is_some_and(|it| {
                    matches!(
                        it.object.status.reason(),
                        Some(Reason::RollingOut | Reason::RolloutHalted)
                    )
                })
            };
            keys.retain(|key| {
                Some(&key.namespace) == other.metadata.namespace.as_ref()
                    || is_across_namespaces && is_waiting(key)
            });
            keys
        })
    }
}

impl<S: RolloutSpec> Reconciler for RolloutReconciler<S> {
    type Spec = S;
    type State = State;

    fn store(&self) -> &Arc<Store<S>> {
        &self.store
    }

    fn triggers(&self) -> Vec<Trigger> {
        let Some(shared) = &self.hosts else { return Vec::new() };
        // Any host may free a slot.
        let runbooks = shared.catalog.runbooks.get().map(|it| self.trigger(it, false));
        [self.trigger(&shared.hosts.store, true)].into_iter().chain(runbooks).collect()
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, S>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        // Each host says what would be done to it.
        pass.stop_if_dry_run(String::new)?;
        pass.claims_object = true;
        let (object, key) = (pass.object.clone(), pass.object.key());
        let shared = self.hosts.as_ref().ok_or_else(|| {
            Problem::new(
                Reason::Unsupported,
                "it acts through hosts, and the kind IronicHost is switched off; switch it on",
            )
        })?;
        if let Some(next) = state.next_pass {
            tokio::time::sleep_until(next.into()).await;
        }
        if !shared.hosts.store.is_listed()
            || pass.store.get(&key).is_none_or(|it| !object.asks_the_same(&it.object))
        {
            return Err(Abort::Stale);
        }
        let Some(rollout) = shared.catalog.get(&RolloutId { kind: S::ROLLOUT_KIND, key })? else {
            return Err(valid_spec(&object)
                .err()
                .map_or(Abort::Stale, |it| Problem::from(it).into()));
        };

        let (started, was) = (Instant::now(), object.status.reason());
        let was_ready =
            was == Some(Reason::Reconciled) && rollout.run().is_some_and(|it| it.started.is_some());
        let mut look = Look::new(shared, &rollout, state, was_ready);
        state.next_pass = Some(Instant::now() + DEBOUNCE.max(started.elapsed() * REST_PER_LOOK));
        if look.is_to_start {
            shared.hosts.store.catch_up().await?;
            look = Look::new(shared, &rollout, state, was_ready);
        }
        let Look { decision, summary, is_to_start } = look;
        let has_open_turn = decision.turns.iter().any(|it| it.1.is_ok());
        if was == Some(Reason::RolloutHalted)
            && has_open_turn
            && !decision.has_seen_nodes
            && pass.failures < SILENT_PASSES
        {
            return Err(Abort::Stale);
        }
        let (before, now) = (pass.status.clone(), Timestamp::now());
        let starts_with = is_to_start.then(|| decision.states.keys().cloned().collect());
        S::update(&mut pass.status, &object, &rollout, &summary, starts_with);
        self.gauges.show(&rollout.id, &summary, state.note_progress(&decision, &summary, now));
        valid_spec(&object).map_err(Problem::from)?;

        // The hosts act on what the status says of a start or a retry, so they are woken once it is stored.
        let next =
            decision.changes_at.map(|it| it.duration_since(now).try_into().unwrap_or_default());
        let next = next.into_iter().chain(has_open_turn.then_some(WHILE_TURN_IS_OPEN)).min();
        let retry = if pass.status == before {
            next.map_or(Retry::AtResync, Retry::After)
        } else {
            Retry::After(Duration::ZERO)
        };
        let Summary { reason, message, stall, .. } = summary;
        match reason {
            Reason::Reconciled => Ok(Progress::Done(Ready { notes: vec![message], retry })),
            _ => Ok(Progress::Waiting(Wait::new(reason, message, retry).stall(stall))),
        }
    }
}

struct Look {
    decision: Decision,
    summary: Summary,
    /// Whether it is a run whose hosts are to be fixed now.
    is_to_start: bool,
}

impl Look {
    /// Decides anew, and wakes each host whose status no longer says what it would be told.
    fn new(shared: &Shared, rollout: &Rollout, state: &mut State, was_ready: bool) -> Self {
        let (namespace, now) = (&rollout.id.key.namespace, Timestamp::now());
        let mut to_wake = VecDeque::new();
        let look = {
            let fleet = &mut *shared.fleet.lock();
            let decision = fleet.board.decide(rollout, &fleet.slots.left(now), now);
            let views: HashMap<_, _> =
                fleet.board.hosts(namespace).map(|(name, view)| (name.as_str(), view)).collect();
            let turns: HashMap<_, _> =
                decision.turns.iter().map(|(name, turn)| (name.as_str(), turn)).collect();
            // A host may be blocked by any field of the spec, or of the runbook.
            let is_edited = state.version.replace(rollout.version()) != Some(rollout.version());
            let mut woken = HashMap::new();
            for (name, view) in views.iter().filter(|(name, view)| {
                decision.states.contains_key(**name) || view.entry(rollout).is_some()
            }) {
                let hold = turns.get(name).and_then(|it| it.as_ref().err());
                let told = hold.map(Hold::to_string);
                let unheard = told.filter(|told| {
                    view.current_entry(rollout).is_none_or(|it| it.message != *told)
                });
                let is_news = is_edited
                    || unheard.as_ref().is_some_and(|it| state.told.get(*name) != Some(it));
                if turns.get(name) == Some(&&Ok(())) {
                    to_wake.push_front(ObjectKey::new(namespace, name));
                } else if is_news {
                    to_wake.push_back(ObjectKey::new(namespace, name));
                }
                woken.extend(unheard.map(|it| ((*name).to_owned(), it)));
            }
            state.told = woken;
            let is_next = |(name, turn): &(String, Result<(), Hold>)| {
                *turn == Err(Hold::Starting)
                    && views[name.as_str()].current_entry(rollout).is_some()
            };
            let has_begun = decision
                .states
                .values()
                .any(|it| matches!(it, RolloutState::Done | RolloutState::Failed));
            let is_ready = rollout.run().is_some_and(|it| {
                it.started.is_none() && (it.runbook.is_some() || it.task == Task::Inspection)
            });
            let is_to_start = is_ready && (has_begun || decision.turns.iter().any(is_next));
            let summary = Summary::new(
                rollout,
                &decision,
                |name| views.get(name).copied(),
                fleet.failures.is_halted(),
                was_ready,
                now,
            );
            Self { decision, summary, is_to_start }
        };
        to_wake.iter().for_each(|key| shared.hosts.store.wake(key));
        look
    }
}

impl State {
    /// When a host last started or ended, or the rollout was last not meant to move.
    fn note_progress(
        &mut self,
        decision: &Decision,
        summary: &Summary,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let running =
            decision.states.iter().filter(|it| *it.1 == RolloutState::Running).map(|it| it.0);
        let mark =
            digest(&format!("{} {:?}", summary.count(RolloutState::Done), Vec::from_iter(running)));
        let unchanged = self.progress.take().filter(|(last, _)| *last == mark);
        self.progress = summary.should_progress.then(|| unchanged.unwrap_or((mark, now)));
        self.progress.as_ref().map(|it| it.1)
    }
}
