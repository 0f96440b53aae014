//! Making a piece of work of each thing that is asked of a host, and finding what keeps it from this one.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::{FirmwarePolicy, HostSpec, Task, Values};
use openstack_sync_common::model::Object;
use openstack_sync_openstack::Microversion;

use super::overrides::Overrides;
use super::work::Work;
use crate::machines::bios::{BiosDiff, Change, Current};
use crate::machines::gate::{Consent, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::{Operation, Round, component_in};
use crate::machines::rollout::{Attempts, Rollout, Run};
use crate::machines::servicing;

/// The values of a run have its id under this name.
const RUN: &str = "run";

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub host: &'a Object<HostSpec>,
    pub settings: Option<&'a Object<SettingsSpec>>,
    /// Those that are for the host, in the catalog's order.
    pub rollouts: &'a [Arc<Rollout>],
    /// The one in the host's status.
    pub operation: Option<&'a Operation>,
    /// When the host's `retry` got its value, unless it was created with that.
    pub retried_at: Option<Timestamp>,
    pub node: &'a Node,
    pub current: Current<'a>,
    /// The node's cloud, and its Ironic's version.
    pub cloud: &'a str,
    pub version: Microversion,
    pub now: Timestamp,
}

impl Sources<'_> {
    /// The work on the settings and components that a profile wants, or the host itself.
    pub(super) fn values(
        &self,
        diff: &BiosDiff,
        wanted: &Arc<Values>,
        rollout: Option<&Arc<Rollout>>,
    ) -> Work {
        let is_own = |it: &&Change| it.profile.as_deref() == rollout.map(|it| it.name());
        let (mut changes, others): (Vec<_>, Vec<_>) = diff.changes.iter().partition(is_own);
        changes.sort_by_key(|it| Round::of(&it.name));
        let as_values = |changes: &[&Change]| {
            changes.iter().map(|it| (it.name.clone(), it.value.clone())).collect()
        };
        let conflict = diff.conflict.clone().map(Obstacle::Conflict);
        let obstacle = conflict.or_else(|| self.obstacle_to_profile(rollout?, diff, &changes));
        let mut work = self.work(rollout, Task::Bios, diff.digest.clone(), obstacle);
        work.consent.is_paused |= self.settings.is_some_and(|it| it.annotations.is_paused());
        let mut work = Work {
            wanted: wanted.clone(),
            pending: as_values(&changes),
            deferred: as_values(&others),
            changes: changes.into_iter().cloned().collect(),
            ..work
        };
        let Some(rollout) = rollout else { return work };
        let asked: BTreeSet<_> =
            work.next_changes().iter().flat_map(|it| it.asked.clone()).collect();
        work.origin = Some(rollout.origin(asked.into_iter().collect()));
        self.note_failure(&mut work, rollout);
        let failed = self
            .operation
            .and_then(|it| it.rollout.as_ref())
            .filter(|it| rollout.is_origin(Some(it)));
        work.is_mended = work.obstacle.is_ok()
            && failed.is_some_and(|it| !rollout.has_asked(&it.name, &it.asked));
        if work.has_failed {
            work.obstacle = Err(Obstacle::FailedBefore);
        }
        work
    }

    /// The one place that decides whether a rollout has failed on this host. The operation in the status
    /// tells first, and the node's attempt lasts longer.
    fn note_failure(&self, work: &mut Work, rollout: &Rollout) {
        // A host's `retry` never repeats a run, and after `startBefore` nothing does.
        let (host_retry, retried_at) = match rollout.deadline() {
            None => {
                (self.host.annotations.retry.as_deref(), rollout.retried_at.max(self.retried_at))
            }
            Some(deadline) => (None, rollout.retried_at.filter(|_| self.now < deadline)),
        };
        let own = self.operation.filter(|it| work.is_for(it.rollout.as_ref()));
        let by_operation = own.is_some_and(|it| {
            it.is_failure()
                && it.rollout.as_ref().is_some_and(|it| rollout.has_asked(&it.name, &it.asked))
                && !it.is_retried_by(
                    host_retry,
                    work.origin.as_ref().filter(|_| retried_at.is_some()),
                )
        });
        work.attempt = Attempts::read(&self.node.extra).for_rollout(rollout);
        let is_under_way = match work.task {
            // The attempt may be that of another profile, which asks the same.
            Task::Bios => self.operation.is_some_and(|it| {
                let has_made_it =
                    work.attempt.as_ref().is_some_and(|made| made.is_by(it.rollout.as_ref()));
                // One that was stopped or interrupted is about to take its attempt back.
                (own.is_some() || has_made_it) && (it.is_under_way() || !it.is_failure())
            }),
            _ => self.is_sending(&work.wanted),
        };
        let by_attempt = work
            .attempt
            .as_ref()
            .is_some_and(|it| it.stands(retried_at) && (it.failed || !is_under_way));
        work.has_failed = by_operation || by_attempt;
    }

    fn obstacle_to_profile(
        &self,
        rollout: &Rollout,
        diff: &BiosDiff,
        changes: &[&Change],
    ) -> Option<Obstacle> {
        let components: Vec<_> =
            changes.iter().filter_map(|it| Some((component_in(&it.name)?, &it.from))).collect();
        let missing = || {
            Overrides::read(self.node).missing(
                self.host.uid(),
                diff,
                changes,
                self.retried_at.is_some(),
            )
        };
        if diff.findings.has_faults() {
            Some(Obstacle::Invalid("the host's own settings have a fault; see its status".into()))
        } else if let Some((name, _)) = components.iter().find(|(_, from)| from.is_none()) {
            Some(Obstacle::Unsupported(format!(
                "Ironic lists no firmware {} for the node, so an update could not be read back; that takes Ironic \
                 API 1.86, the firmware interface redfish, and a node that has been manageable",
                quote(name)
            )))
        } else if !components.is_empty() && !self.host.annotations.allows("components") {
            Some(Obstacle::NotAllowed("components"))
        } else if self.current.bios.is_none() && rollout.profile()?.wants_bios() {
            Some(Obstacle::FirmwareNotReady)
        // New firmware may bring the setting that does not fit yet.
        } else if let Some(faults) =
            diff.misfits.get(rollout.name()).filter(|_| components.is_empty())
        {
            Some(Obstacle::Invalid(format!("{} does not fit this host: {faults}", rollout.id)))
        } else if changes.is_empty() {
            None
        // A manifest has no UID, and is planned as the object that the cluster already has.
        } else if let Some(value) = missing().filter(|_| !self.host.uid().is_empty()) {
            Some(Obstacle::OverrideMissing(value))
        } else {
            self.obstacle_to_servicing()
        }
    }

    pub(super) fn run(&self, rollout: &Arc<Rollout>, run: &Run) -> Work {
        let mut work = Work {
            origin: Some(rollout.origin(vec![run.id.clone()])),
            wanted: Arc::new([(RUN.to_owned(), run.id.clone())].into()),
            ..self.work(Some(rollout), run.task, run.id.clone(), self.obstacle_to_run(run))
        };
        self.note_failure(&mut work, rollout);
        if work.attempt.as_ref().is_none_or(|it| it.succeeded_at.is_none() && !work.has_failed) {
            work.pending = (*work.wanted).clone();
        }
        work
    }

    fn obstacle_to_run(&self, run: &Run) -> Option<Obstacle> {
        let (runbook, unsupported) =
            (run.runbook.as_ref(), |why: &str| Some(Obstacle::Unsupported(why.into())));
        let traits = runbook.and_then(|it| it.spec.as_ref().ok()).map(|it| it.traits());
        let record = runbook.map(|it| &it.status.record);
        if !self.host.annotations.allows("runs") {
            Some(Obstacle::NotAllowed("runs"))
        } else if run.task == Task::Inspection && self.node.provision_state == "active" {
            unsupported("an active node cannot be inspected")
        } else if run.task == Task::Inspection
            && self.node.inspect_interface.as_deref() == Some("no-inspect")
        {
            unsupported("the node's inspect interface is no-inspect; give it another")
        } else if let Some(traits) =
            traits.filter(|it| !it.iter().any(|it| self.node.traits.contains(it)))
        {
            Some(Obstacle::LacksTraits(traits.join(", ")))
        } else if record.and_then(|it| it.cloud.as_deref()).is_some_and(|it| it != self.cloud) {
            unsupported(
                "the runbook is in another cloud than the node; give both the same credentials",
            )
        } else if run.task == Task::Runbook
            && record.is_none_or(|it| it.id.is_none())
            && self.operation.is_some_and(Operation::is_under_way)
        {
            unsupported("the runbook has been deleted")
        } else {
            self.obstacle_to_servicing()
        }
    }

    fn obstacle_to_servicing(&self) -> Option<Obstacle> {
        let problem = servicing::check_service(self.node, self.version).err();
        problem
            .filter(|_| self.node.provision_state == "active")
            .map(|it| Obstacle::Unsupported(it.message))
    }

    /// Whether the node's record of a run is that of the operation under way.
    fn is_sending(&self, values: &Values) -> bool {
        self.operation.is_some_and(|it| it.sends_values() && it.values == *values)
    }

    /// The work of an operation that nothing asks for any more. A run's success is still recorded.
    pub(super) fn left_over(&self, operation: &Operation, own: &Work) -> Work {
        let gone = Work {
            origin: operation.rollout.clone(),
            ..self.work(None, operation.task, operation.goal.clone(), Some(Obstacle::RolloutGone))
        };
        if operation.task == Task::Bios {
            let deferred = own.pending.clone().into_iter().chain(own.deferred.clone()).collect();
            return Work {
                digest: own.digest.clone(),
                wanted: own.wanted.clone(),
                deferred,
                consent: own.consent,
                ..gone
            };
        }
        let attempt =
            operation.rollout.as_ref().and_then(|it| Attempts::read(&self.node.extra).of(it));
        let is_open = operation.sends_values()
            && attempt.as_ref().is_some_and(|it| it.succeeded_at.is_none());
        let pending = if is_open { operation.values.clone() } else { Values::new() };
        Work { wanted: Arc::new(operation.values.clone()), pending, attempt, ..gone }
    }

    /// Work with nothing to send.
    fn work(
        &self,
        rollout: Option<&Arc<Rollout>>,
        task: Task,
        digest: String,
        obstacle: Option<Obstacle>,
    ) -> Work {
        let policy =
            self.host.spec.as_ref().ok().and_then(|it| it.firmware_policy).unwrap_or_default();
        let policy = policy.min(rollout.map_or(FirmwarePolicy::Always, |it| it.limits.policy));
        let (wanted, pending, deferred, changes, attempt) = Default::default();
        Work {
            rollout: rollout.cloned(),
            origin: None,
            task,
            consent: Consent { policy, is_paused: self.host.annotations.is_paused() },
            digest,
            wanted,
            pending,
            deferred,
            changes,
            attempt,
            has_failed: false,
            is_mended: false,
            obstacle: obstacle.map_or(Ok(()), Err),
        }
    }
}
