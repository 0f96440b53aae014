//! A seeded simulation of two profiles and a run over overlapping hosts, with failures, restarts, edits,
//! statuses that lag, and a change of daylight saving time. The limits are stated here without the code
//! that keeps them.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp, ToSpan};
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::kinds::host::{HostRollout, Phase, RolloutState};
use openstack_sync_common::model::{Object, Spec};
use serde_json::{Value, json};

use super::{Board, HostView, Rollout, SlotsLeft};

const ROLLOUTS: usize = 3;
const RUN: usize = 2;
const ZONE: &str = "America/Chicago";
const TICK: SignedDuration = SignedDuration::from_mins(20);
const SOAK: SignedDuration = SignedDuration::from_mins(45);

#[derive(Clone, Copy)]
struct Settings {
    canaries: usize,
    percent: usize,
    max_failures: usize,
    has_topology: bool,
    has_window: bool,
    /// Each edit of a profile's values raises it.
    edition: u32,
}

#[derive(Default)]
struct Host {
    name: String,
    rack: usize,
    is_paused: bool,
    /// The rollout, and the edition that is being sent.
    work: Option<(usize, u32)>,
    /// For each rollout, the edition that last succeeded and when.
    succeeded: [Option<(u32, Timestamp)>; ROLLOUTS],
    failed: Option<(usize, u32)>,
}

struct World {
    rng: Rng,
    now: Timestamp,
    ceiling: usize,
    settings: [Settings; ROLLOUTS],
    rollouts: Vec<Rollout>,
    hosts: Vec<Host>,
    /// What the API server has. It is all that survives a restart.
    statuses: Vec<HostView>,
    board: Board,
    /// How often each thing has happened, so that a seed cannot pass by doing nothing.
    seen: HashMap<&'static str, usize>,
}

fn object<S: Spec>(name: &str, spec: Value, status: Value) -> Arc<Object<S>> {
    let object =
        json!({"metadata": {"namespace": "ns", "name": name}, "spec": spec, "status": status});
    Arc::new(serde_json::from_str(&object.to_string()).unwrap())
}

/// The first profile is for all hosts, the second for every second one, and the run for every third.
fn is_member(host: usize, rollout: usize) -> bool {
    host.is_multiple_of(rollout + 1)
}

/// From 22:00 by the local clock, for six hours of real time.
fn is_window_open(now: Timestamp) -> bool {
    let today = now.in_tz(ZONE).unwrap().date();
    [today, today - 1.day()].iter().any(|day| {
        let opens = day.at(22, 0, 0, 0).in_tz(ZONE).unwrap().timestamp();
        (opens..opens + 6.hours()).contains(&now)
    })
}

impl World {
    fn new(size: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let is_large = size > 1000;
        let settings = std::array::from_fn(|n| Settings {
            canaries: rng.usize(..4),
            percent: if is_large { 25 } else { rng.usize(1..60) },
            max_failures: rng.usize(..3),
            has_topology: if is_large { n == 1 } else { rng.bool() },
            has_window: n == 0 || rng.bool(),
            edition: 0,
        });
        let host = |n| Host { name: format!("h{n:04}"), rack: rng.usize(..4), ..Host::default() };
        let hosts: Vec<_> = (0..size).map(host).collect();
        // The evening before the clocks go forward, or back.
        let now =
            if seed.is_multiple_of(2) { "2027-03-14T03:00:00Z" } else { "2027-11-07T02:00:00Z" };
        let mut world = Self {
            ceiling: rng.usize(size / 8..size / 2),
            rng,
            now: now.parse().unwrap(),
            settings,
            rollouts: Vec::new(),
            statuses: vec![HostView::default(); size],
            hosts,
            board: Board::default(),
            seen: HashMap::new(),
        };
        world.define();
        (0..size).for_each(|n| world.report(n));
        world
    }

    fn define(&mut self) {
        let spec = |n: usize| {
            let it = self.settings[n];
            let window = json!({"schedule": "0 22 * * *", "duration": "6h", "timeZone": ZONE});
            json!({
                "selector": {"matchLabels": {format!("in-{n}"): "yes"}},
                "settings": {format!("Setting{n}"): it.edition},
                "inspect": true,
                "startBefore": "2099-01-01T00:00:00Z",
                "rollout": {
                    "policy": "Always", "canaries": it.canaries, "soak": "45m", "maxFailures": it.max_failures,
                    "maxUnavailable": format!("{}%", it.percent),
                    "topologyKey": it.has_topology.then_some("rack"), "window": it.has_window.then_some(window),
                },
            })
        };
        let members = self.hosts.iter().step_by(RUN + 1).map(|it| &it.name);
        let started = json!({"run": "inspection before 2099-01-01T00:00:00Z", "hosts": Vec::from_iter(members), "steps": ""});
        let profiles = [object("a", spec(0), json!({})), object("b", spec(1), json!({}))];
        let run = object("c", spec(RUN), json!({"started": started}));
        self.rollouts = Rollout::of_namespace(&profiles, &[run], |_| Err(""));
    }

    fn has_succeeded(&self, host: usize, rollout: usize) -> Option<Timestamp> {
        self.hosts[host].succeeded[rollout]
            .filter(|it| it.0 == self.settings[rollout].edition)
            .map(|it| it.1)
    }

    fn has_failed(&self, host: usize, rollout: usize) -> bool {
        self.hosts[host].failed == Some((rollout, self.settings[rollout].edition))
    }

    fn state(&self, n: usize, rollout: usize) -> RolloutState {
        let host = &self.hosts[n];
        match host.failed {
            _ if host.work.is_some_and(|it| it.0 == rollout) => RolloutState::Running,
            _ if self.has_succeeded(n, rollout).is_some() => RolloutState::Done,
            _ if self.has_failed(n, rollout) => RolloutState::Failed,
            Some((other, _)) if other != rollout => RolloutState::Blocked,
            _ if host.is_paused => RolloutState::Blocked,
            _ => RolloutState::Pending,
        }
    }

    /// A pass over a host, which stores its status.
    fn report(&mut self, n: usize) {
        let (host, own) = (&self.hosts[n], (0..ROLLOUTS).filter(|it| is_member(n, *it)));
        let entry = |r: usize| HostRollout {
            kind: self.rollouts[r].id.kind,
            name: self.rollouts[r].name().into(),
            state: self.state(n, r),
            reason: String::new(),
            message: String::new(),
            revision: self.rollouts[r].revision.clone(),
            terms: self.rollouts[r].terms.clone(),
            succeeded_at: self.has_succeeded(n, r).map(|it| it.to_string()),
        };
        let labels = own.clone().map(|it| (format!("in-{it}"), "yes".into()));
        let operation = host
            .work
            .map(|it| (Phase::Applying, it.0))
            .or(host.failed.map(|it| (Phase::Failed, it.0)));
        self.statuses[n] = HostView {
            uid: host.name.clone(),
            labels: labels.chain([("rack".into(), host.rack.to_string())]).collect(),
            is_paused: host.is_paused,
            is_active: Some(!n.is_multiple_of(5)),
            operation: operation
                .map(|(phase, r)| (phase, Some(self.rollouts[r].origin(Vec::new())))),
            entries: own.map(entry).collect(),
            ..HostView::default()
        };
        self.board.set_host(ObjectKey::new("ns", &host.name), Some(self.statuses[n].clone()));
    }

    fn slots(&self) -> SlotsLeft {
        let free = self.ceiling - self.hosts.iter().filter(|it| it.work.is_some()).count();
        SlotsLeft { limit: self.ceiling, free, granted: HashMap::new(), expires_at: None }
    }

    fn members(&self, rollout: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        (0..self.hosts.len()).step_by(rollout + 1)
    }

    fn failures(&self, rollout: usize) -> impl Iterator<Item = usize> {
        self.members(rollout)
            .filter(move |n| self.has_failed(*n, rollout) && !self.hosts[*n].is_paused)
    }

    /// Starts hosts, and asserts every limit.
    fn start(&mut self, rollout: usize, hosts: &[usize]) {
        let settings = self.settings[rollout];
        for n in hosts {
            assert!(
                is_member(*n, rollout)
                    && self.hosts[*n].work.is_none()
                    && !self.hosts[*n].is_paused
            );
            assert_eq!(self.state(*n, rollout), RolloutState::Pending, "it has been done before");
            (self.hosts[*n].work, self.hosts[*n].failed) =
                (Some((rollout, settings.edition)), None);
            self.report(*n);
        }
        let Some(first) = hosts.first() else { return };
        let (members, is_busy) = (self.members(rollout), |n: &usize| self.hosts[*n].work.is_some());
        let busy: Vec<_> = members.clone().filter(is_busy).collect();
        assert!(
            busy.len() <= (members.clone().count() * settings.percent / 100).max(1),
            "maxUnavailable"
        );
        assert!(
            (0..self.hosts.len()).filter(is_busy).count() <= self.ceiling,
            "--max-firmware-applies"
        );
        assert!(self.failures(rollout).count() <= settings.max_failures, "maxFailures");
        assert!(
            !settings.has_topology
                || busy.iter().all(|n| self.hosts[*n].rack == self.hosts[*first].rack),
            "topology"
        );
        assert!(!settings.has_window || is_window_open(self.now), "the window, at {}", self.now);
        let mut times: Vec<_> = members.filter_map(|n| self.has_succeeded(n, rollout)).collect();
        times.sort();
        let running =
            busy.iter().filter(|n| self.state(**n, rollout) == RolloutState::Running).count();
        let has_soaked = settings.canaries == 0
            || times.get(settings.canaries - 1).is_some_and(|it| *it + SOAK <= self.now);
        assert!(
            has_soaked || times.len() + running <= settings.canaries,
            "the canaries and their soak"
        );
    }

    /// Each rollout decides, and then the hosts whose turn it is act. Some act only after others have
    /// made that decision stale, and so must ask again. Returns when time next changes an answer.
    fn give_turns(&mut self) -> Option<Timestamp> {
        let (mut late, mut changes_at) = (Vec::new(), Vec::new());
        for rollout in 0..ROLLOUTS {
            let slots = self.slots();
            let decision = self.board.decide(&self.rollouts[rollout], &slots, self.now);
            // The run's `startBefore` is no time to wait for.
            changes_at.extend(decision.changes_at.filter(|it| *it < self.now + 48.hours()));
            let turns = decision
                .turns
                .iter()
                .filter(|it| it.1.is_ok())
                .map(|it| it.0[1..].parse::<usize>().unwrap());
            let (mut starts, stale): (Vec<_>, Vec<_>) =
                turns.partition(|n| self.state(*n, rollout) == RolloutState::Pending);
            stale.into_iter().for_each(|n| self.report(n));
            let slow =
                self.rng.usize(..=starts.len().min(if self.hosts.len() > 1000 { 1 } else { 9 }));
            late.extend(starts.drain(..slow).map(|n| (rollout, n)));
            self.start(rollout, &starts);
        }
        self.end_some_work(10);
        for (rollout, n) in late {
            let (slots, may_ask) = (
                self.slots(),
                self.hosts[n].work.is_none() && self.state(n, rollout) == RolloutState::Pending,
            );
            if may_ask
                && self
                    .board
                    .ask(&self.rollouts[rollout], &self.hosts[n].name, || slots, self.now)
                    .is_ok()
            {
                self.start(rollout, &[n]);
            }
        }
        changes_at.into_iter().min()
    }

    fn end_some_work(&mut self, percent: u8) {
        for n in 0..self.hosts.len() {
            let Some((rollout, edition)) =
                self.hosts[n].work.take_if(|_| self.rng.u8(..100) < percent)
            else {
                continue;
            };
            // The first profile's first values are bad. After that, about four hosts of a rollout fail.
            if (rollout, edition) == (0, 0) || self.rng.usize(..self.hosts.len()) < 4 {
                self.hosts[n].failed = Some((rollout, edition));
                self.note("failure");
            } else {
                self.hosts[n].succeeded[rollout] = Some((edition, self.now));
            }
            self.report(n);
        }
    }

    fn note(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    /// No host has seen the edit yet.
    fn edit(&mut self, rollout: usize) {
        self.settings[rollout].edition += 1;
        self.define();
        self.note("edit");
    }

    fn restart(&mut self) {
        self.board = Board::default();
        for (host, status) in self.hosts.iter().zip(&self.statuses) {
            self.board.set_host(ObjectKey::new("ns", &host.name), Some(status.clone()));
        }
        self.note("restart");
    }

    /// What a person does about a halt: mends the bad values, or writes the failed hosts off.
    fn end_halts(&mut self) {
        for rollout in 0..ROLLOUTS {
            let failed: Vec<_> = self.failures(rollout).collect();
            if failed.len() <= self.settings[rollout].max_failures || self.rng.bool() {
                continue;
            }
            self.note("halt");
            if (rollout, self.settings[rollout].edition) == (0, 0) {
                self.edit(rollout);
                continue;
            }
            for n in failed {
                self.hosts[n].is_paused = true;
                self.report(n);
            }
        }
    }

    fn is_finished(&self) -> bool {
        let is_open = |n, rollout| {
            matches!(self.state(n, rollout), RolloutState::Pending | RolloutState::Running)
        };
        !(0..ROLLOUTS).any(|rollout| self.members(rollout).any(|n| is_open(n, rollout)))
    }

    fn run(mut self) -> HashMap<&'static str, usize> {
        let offset = self.now.in_tz(ZONE).unwrap().offset();
        for tick in 0..3000 {
            if self.is_finished() {
                if self.now.in_tz(ZONE).unwrap().offset() != offset {
                    self.note("change of the clocks");
                }
                return self.seen;
            }
            match tick {
                9 => self.edit(1),
                _ if tick % 25 == 5 => self.restart(),
                _ => {}
            }
            self.end_some_work(90);
            self.end_halts();
            // The hosts that an edit concerns get their passes in their own time.
            for n in 0..self.hosts.len() {
                let is_stale =
                    |it: &HostRollout| self.rollouts.iter().all(|now| now.revision != it.revision);
                if self.statuses[n].entries.iter().any(is_stale) && self.rng.bool() {
                    self.report(n);
                }
            }
            let changes_at = self.give_turns();
            let is_quiet = self.hosts.iter().all(|it| it.work.is_none()) && self.rng.bool();
            self.now = changes_at.filter(|_| is_quiet).unwrap_or(self.now + TICK);
        }
        panic!("it has not finished, though it may");
    }
}

#[test]
fn rollouts_over_5000_hosts_keep_every_limit_and_finish() {
    let seen = World::new(5000, 2).run();
    assert!(
        ["failure", "halt", "edit", "restart", "change of the clocks"]
            .iter()
            .all(|it| seen.contains_key(it)),
        "{seen:?}"
    );
}

#[test]
fn rollouts_with_any_limits_keep_them_and_finish() {
    for seed in 0..60 {
        println!("seed {seed}");
        World::new(30, seed).run();
    }
}
