//! Finding the pieces of work for a host, and choosing the one that a pass advances.

use std::sync::Arc;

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
use crate::machines::rollout::{RUN, Rollout, Run, RunRecords};
use crate::machines::servicing;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub host: &'a Object<HostSpec>,
    pub settings: Option<&'a Object<SettingsSpec>>,
    /// Those that are for the host, in the catalog's order.
    pub rollouts: &'a [Arc<Rollout>],
    /// The one in the host's status.
    pub operation: Option<&'a Operation>,
    /// Whether the host has had a new value of `retry` since it was created.
    pub is_retried: bool,
    pub node: &'a Node,
    pub current: Current<'a>,
    /// The node's cloud, and its Ironic's version.
    pub cloud: &'a str,
    pub version: Microversion,
}

pub struct Agenda {
    pub diff: BiosDiff,
    /// The host's own values come first, and then the rollouts in their order.
    pub works: Vec<Work>,
    /// The place in `works` of the one that the host's operation ties it to.
    pub tied: Option<usize>,
}

impl Agenda {
    pub fn new(sources: Sources) -> Self {
        let Sources { host, rollouts, node, .. } = sources;
        if let Some(operation) = sources.operation.filter(|_| host.is_deleting()) {
            return Self::of_deleted_host(sources, operation);
        }
        let profiles: Vec<_> =
            rollouts.iter().filter_map(|it| Some((it.name(), it.profile()?))).collect();
        let diff = host.spec.as_ref().map_or_else(
            |_| BiosDiff::default(),
            |spec| BiosDiff::new(spec, sources.settings, &profiles, sources.current),
        );
        let own = sources.values(&diff, &Arc::new(diff.wanted.clone()), None);
        let of_rollouts = rollouts.iter().map(|rollout| match rollout.run() {
            Some(run) => sources.run(rollout, run),
            None => sources.values(&diff, &own.wanted, Some(rollout)),
        });
        let mut works = Vec::from_iter([own.clone()].into_iter().chain(of_rollouts));
        let in_extra = Operation::from_extra(node).ok().flatten();
        let tied = sources.operation.or(in_extra.as_ref()).and_then(|operation| {
            let holds_node =
                sources.operation.is_some() && (operation.is_under_way() || node.has_failed());
            let place = find(&works, operation);
            let would_repeat = |n: &usize| {
                works[*n].goal().lacks_any(&operation.values)
                    && works[*n].goal().wants_all(&operation.values)
            };
            match place {
                Some(n) if holds_node || would_repeat(&n) || node.has_failed() => Some(n),
                None if holds_node => {
                    works.push(sources.left_over(operation, &own));
                    Some(works.len() - 1)
                }
                _ => None,
            }
        });
        Self { diff, works, tied }
    }

    /// Nothing more is sent, and the host's operation is seen to its end.
    fn of_deleted_host(sources: Sources, operation: &Operation) -> Self {
        let nothing = BiosDiff { digest: operation.goal.clone(), ..BiosDiff::default() };
        let mut work =
            sources.left_over(operation, &sources.values(&nothing, &Arc::default(), None));
        if let Some(rollout) =
            sources.rollouts.iter().find(|it| it.is_origin(operation.rollout.as_ref()))
        {
            work.consent.policy = work.consent.policy.min(rollout.limits.policy);
        }
        Self { diff: nothing, works: vec![work], tied: Some(0) }
    }

    /// The work to advance: the one that the host is tied to, or else the first that `may_start`, or else
    /// the one that the host's own `Ready` is to tell of. A run that waits is no fault of the host.
    pub fn choose(
        &self,
        operation: Option<&Operation>,
        mut may_start: impl FnMut(usize) -> bool,
    ) -> usize {
        let pending = || (0..self.works.len()).filter(|n| self.works[*n].is_pending());
        (self.tied.or_else(|| pending().find(|n| may_start(*n))))
            .or_else(|| find(&self.works, operation?))
            .or_else(|| pending().find(|n| self.works[*n].task == Task::Bios))
            .unwrap_or(0)
    }

    /// Whether a profile with nothing to send is still not fulfilled, and why.
    pub fn unfulfilled(&self, work: &Work) -> Option<Obstacle> {
        let name = work.rollout.as_ref().filter(|it| it.profile().is_some())?.name();
        let covered = self.diff.covered.get(name).cloned().map(Obstacle::Covered);
        work.obstacle.clone().err().or(covered)
    }
}

/// A run is known by its id. Values that have failed belong to whoever wants them now.
fn find(works: &[Work], operation: &Operation) -> Option<usize> {
    let is_same_task = |it: &Work| {
        it.task == operation.task && (it.task == Task::Bios || it.digest == operation.goal)
    };
    let has_values = |it: &Work| {
        operation.values.iter().any(|(name, value)| it.pending.get(name) == Some(value))
    };
    let place =
        |is_it: &dyn Fn(&Work) -> bool| works.iter().position(|it| is_same_task(it) && is_it(it));
    let by_origin = place(&|it| it.is_for(operation.rollout.as_ref()));
    match operation.task {
        Task::Bios if operation.is_under_way() => by_origin,
        Task::Bios => by_origin
            .filter(|n| has_values(&works[*n]))
            .or_else(|| place(&has_values))
            .or(by_origin),
        _ => by_origin.or_else(|| place(&|_| true)),
    }
}

impl Sources<'_> {
    /// The work on the settings and components that a profile wants, or the host itself.
    fn values(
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
        Work {
            wanted: wanted.clone(),
            pending: as_values(&changes),
            deferred: as_values(&others),
            changes: changes.into_iter().cloned().collect(),
            ..work
        }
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
            let missing =
                Overrides::read(self.node).missing(self.host.uid(), diff, self.is_retried);
            changes.iter().find_map(|it| {
                Some(format!("{} = {}", quote(&it.name), quote(missing.get(&it.name)?)))
            })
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

    fn run(&self, rollout: &Arc<Rollout>, run: &Run) -> Work {
        let record = RunRecords::read(&self.node.extra).get(&run.id);
        let wanted = Values::from([(RUN.to_owned(), run.id.clone())]);
        let is_pending = record.as_ref().is_none_or(|it| {
            it.is_retried(run) || it.succeeded_at.is_none() && self.is_sending(&wanted)
        });
        Work {
            pending: if is_pending { wanted.clone() } else { Values::new() },
            wanted: Arc::new(wanted),
            record,
            ..self.work(Some(rollout), run.task, run.id.clone(), self.obstacle_to_run(run))
        }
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
    fn left_over(&self, operation: &Operation, own: &Work) -> Work {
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
        let record = RunRecords::read(&self.node.extra).get(&operation.goal);
        let is_open =
            operation.sends_values() && record.as_ref().is_some_and(|it| it.succeeded_at.is_none());
        let pending = if is_open { operation.values.clone() } else { Values::new() };
        Work { wanted: Arc::new(operation.values.clone()), pending, record, ..gone }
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
        let (wanted, pending, deferred, changes, record) = Default::default();
        Work {
            rollout: rollout.cloned(),
            origin: rollout.map(|it| it.origin()),
            task,
            consent: Consent { policy, is_paused: self.host.annotations.is_paused() },
            digest,
            wanted,
            pending,
            deferred,
            changes,
            record,
            obstacle: obstacle.map_or(Ok(()), Err),
        }
    }
}
