//! A profile or a run, in the one form that hosts and the decision use. Pure.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use jiff::Timestamp;
use kube::core::{Selector, SelectorExt};
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{Findings, ObjectKey, digest, quote};
use openstack_sync_common::kinds::host::{Origin, RetrySeen, RolloutKind, Task};
use openstack_sync_common::kinds::profile::ProfileSpec;
use openstack_sync_common::kinds::rollout::{Labels, Limits};
use openstack_sync_common::kinds::run::{RunSpec, Started};
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::model::{Object, Reason, Spec};
use serde_json::json;

use super::turns::Hold;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RolloutId {
    pub kind: RolloutKind,
    pub key: ObjectKey,
}

pub struct Rollout {
    pub id: RolloutId,
    /// A digest of what it asks for. Each revision has canaries of its own.
    pub revision: String,
    /// When its annotation `retry` got its value, unless it was created with that.
    pub retried_at: Option<Timestamp>,
    /// A digest of what else decides whether a host is blocked, or counts as failed.
    pub terms: String,
    pub limits: Limits,
    pub content: Content,
    /// All that [`Origin::asked`] may list.
    asks: BTreeSet<String>,
    /// The names of the others of its kind in its namespace.
    siblings: BTreeSet<String>,
    hosts: Hosts,
    stop: Option<Hold>,
}

pub enum Content {
    Profile(Arc<Object<ProfileSpec>>),
    Run(Box<Run>),
}

pub struct Run {
    pub object: Arc<Object<RunSpec>>,
    /// [`RunSpec::id`].
    pub id: String,
    pub task: Task,
    pub runbook: Option<Arc<Object<RunbookSpec>>>,
    /// A digest of what the runbook does now.
    pub steps: String,
    /// From its status, if that is about this run.
    pub started: Option<Started>,
}

enum Hosts {
    Matching(Option<Selector>),
    Named(BTreeSet<String>),
}

impl Display for RolloutId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", self.kind, self.key.name)
    }
}

impl Rollout {
    /// The profiles of one namespace from the one that wins down, and then its runs. `runbook` gives the
    /// object of a name, or why there is none.
    pub fn of_namespace(
        profiles: &[Arc<Object<ProfileSpec>>],
        runs: &[Arc<Object<RunSpec>>],
        runbook: impl Fn(&str) -> Result<Arc<Object<RunbookSpec>>, &'static str>,
    ) -> Vec<Self> {
        let of_run = |run: &Arc<Object<RunSpec>>| {
            Self::of_run(
                run,
                runbook(run.spec.as_ref().ok()?.runbook.as_deref().unwrap_or_default()),
            )
        };
        let mut runs: Vec<_> = runs.iter().filter_map(of_run).collect();
        runs.sort_by(|a, b| a.name().cmp(b.name()));
        let mut all = Vec::from_iter(Self::of_profiles(profiles).into_iter().chain(runs));
        let ids: Vec<_> = all.iter().map(|it| it.id.clone()).collect();
        for rollout in &mut all {
            let others = ids.iter().filter(|it| it.kind == rollout.id.kind && **it != rollout.id);
            rollout.siblings = others.map(|it| it.key.name.clone()).collect();
        }
        all
    }

    /// Of two profiles that agree on a value, the one with the higher policy carries it out.
    fn of_profiles(objects: &[Arc<Object<ProfileSpec>>]) -> Vec<Self> {
        let mut all: Vec<_> =
            objects.iter().filter_map(|it| Some((it, it.spec.as_ref().ok()?))).collect();
        let policy =
            |spec: &ProfileSpec| spec.rollout.as_ref().and_then(|it| it.policy).unwrap_or_default();
        all.sort_by_key(|(object, spec)| {
            (std::cmp::Reverse((spec.priority.unwrap_or_default(), policy(spec))), object.key())
        });
        let define = |(object, spec): &(&Arc<Object<ProfileSpec>>, &ProfileSpec)| {
            // When one of these goes or changes its selector, it uncovers values that no canary has had.
            let covering = all.iter().filter(|(_, other)| {
                other.priority.unwrap_or_default() > spec.priority.unwrap_or_default()
            });
            let covering =
                covering.filter_map(|(_, other)| Some((&other.selector, other.may_cover(spec)?)));
            let asked =
                json!([spec.firmware, spec.settings, spec.components, Vec::from_iter(covering)]);
            let retried_at = RetrySeen::time(object.own_status().retry.as_ref());
            Self {
                id: RolloutId { kind: RolloutKind::IronicHostProfile, key: object.key() },
                revision: digest(&asked.to_string()),
                retried_at,
                asks: spec.entries().collect(),
                siblings: BTreeSet::new(),
                terms: digest(&json!([policy(spec), spec.priority, retried_at]).to_string()),
                limits: spec.rollout.clone().unwrap_or_default().limits(&mut Findings::default()),
                hosts: Hosts::Matching(spec.selector.compile()),
                stop: stop_of(object),
                content: Content::Profile((*object).clone()),
            }
        };
        all.iter().map(define).collect()
    }

    fn of_run(
        object: &Arc<Object<RunSpec>>,
        runbook: Result<Arc<Object<RunbookSpec>>, &str>,
    ) -> Option<Self> {
        let spec = object.spec.as_ref().ok()?;
        let (id, started) = (spec.id(), object.own_status().started);
        let started = started.filter(|it| it.run == id);
        let not_ready = spec.runbook.as_ref().and_then(|name| {
            let why = match &runbook {
                Err(why) => why,
                // A manifest has no status.
                Ok(it) if it.uid().is_empty() || is_ready(it) => return None,
                Ok(_) => "is not Ready; see its status",
            };
            Some(Hold::RunbookNotReady(format!("the IronicRunbook {} {why}", quote(name))))
        });
        let runbook = runbook.ok().filter(|_| spec.runbook.is_some());
        let steps = runbook.as_ref().and_then(|it| it.spec.as_ref().ok());
        let steps = steps.map(|it| {
            digest(&json!([it.steps, it.disable_ramdisk.unwrap_or_default()]).to_string())
        });
        let is_edited = started
            .as_ref()
            .zip(steps.as_ref())
            .is_some_and(|(started, now)| started.steps != *now);
        let retried_at = RetrySeen::time(object.own_status().retry.as_ref());
        let traits = runbook.as_ref().and_then(|it| Some(it.spec.as_ref().ok()?.traits()));
        Some(Self {
            id: RolloutId { kind: RolloutKind::IronicHostRun, key: object.key() },
            revision: digest(&id),
            terms: digest(&json!([spec.rollout.policy, traits, retried_at]).to_string()),
            retried_at,
            asks: [id.clone()].into(),
            siblings: BTreeSet::new(),
            limits: spec.rollout.limits(&mut Findings::default()),
            hosts: match &started {
                Some(started) => Hosts::Named(started.hosts.iter().cloned().collect()),
                None => Hosts::Matching(spec.selector.compile()),
            },
            stop: is_edited.then_some(Hold::RunbookEdited).or(stop_of(object)).or(not_ready),
            content: Content::Run(Box::new(Run {
                object: object.clone(),
                id,
                task: if spec.runbook.is_some() { Task::Runbook } else { Task::Inspection },
                runbook,
                steps: steps.unwrap_or_default(),
                started,
            })),
        })
    }

    pub fn includes(&self, host: &str, labels: &Labels) -> bool {
        match &self.hosts {
            Hosts::Matching(selector) => selector.as_ref().is_some_and(|it| it.matches(labels)),
            Hosts::Named(names) => names.contains(host),
        }
    }

    /// Whether it is an open run whose selector matches the host, and whose hosts were fixed without it.
    pub fn has_left_out(&self, host: &str, labels: &Labels, now: Timestamp) -> bool {
        let selector = || self.run()?.object.spec.as_ref().ok()?.selector.compile();
        !self.includes(host, labels)
            && self.deadline().is_some_and(|it| it > now)
            && selector().is_some_and(|it| it.matches(labels))
    }

    /// What the object itself has against any start.
    pub fn stop(&self, now: Timestamp) -> Option<Hold> {
        let hard = self.stop.clone().filter(Hold::stops_work_under_way);
        let expired = self.deadline().filter(|it| *it <= now).map(|_| Hold::Expired);
        hard.or(expired).or_else(|| self.stop.clone())
    }

    /// Whether it still asks for all that a rollout of this name has `asked`. One that is gone may have
    /// been renamed to this one.
    pub fn has_asked(&self, name: &str, asked: &[String]) -> bool {
        self.asks_the_same(name, asked) && !self.siblings.contains(name)
    }

    /// The same, even if the other still exists.
    pub fn asks_the_same(&self, name: &str, asked: &[String]) -> bool {
        asked.iter().all(|it| self.asks.contains(it)) && (name == self.name() || !asked.is_empty())
    }

    /// Changes whenever a host might judge the rollout differently.
    pub fn version(&self) -> String {
        let objects = match &self.content {
            Content::Profile(object) => object.revision(),
            Content::Run(run) => {
                let runbook = run.runbook.as_ref().map(|it| (it.revision(), &it.status.record.id));
                format!("{} {runbook:?} {}", run.object.revision(), run.started.is_some())
            }
        };
        format!("{objects} {} {} {:?} {:?}", self.revision, self.terms, self.stop, self.siblings)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        RunSpec::deadline_of(&self.run()?.id)
    }

    pub fn profile(&self) -> Option<&ProfileSpec> {
        if let Content::Profile(object) = &self.content { object.spec.as_ref().ok() } else { None }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Content::Run(run) = &self.content { Some(run) } else { None }
    }

    pub fn name(&self) -> &str {
        &self.id.key.name
    }

    pub fn is(&self, kind: RolloutKind, name: &str) -> bool {
        self.id.kind == kind && self.name() == name
    }

    pub fn is_origin(&self, origin: Option<&Origin>) -> bool {
        origin.is_some_and(|it| self.is(it.kind, &it.name))
    }

    pub fn origin(&self, asked: Vec<String>) -> Origin {
        let retry = self.retried_at.map(|it| it.to_string());
        Origin { kind: self.id.kind, name: self.name().to_owned(), asked, retry }
    }
}

/// An invalid profile keeps its values. Otherwise a slip in it would uncover those of others.
fn stop_of<S: Spec>(object: &Object<S>) -> Option<Hold> {
    let invalid = valid_spec(object).err().map(|_| Hold::Invalid);
    invalid.or((object.annotations.is_paused() || object.is_deleting()).then_some(Hold::Paused))
}

fn is_ready(runbook: &Object<RunbookSpec>) -> bool {
    runbook.status.reason() == Some(Reason::Reconciled)
        && runbook.status.observed_generation == runbook.metadata.generation
        && !runbook.is_deleting()
}
