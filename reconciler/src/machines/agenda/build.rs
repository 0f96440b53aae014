//! A host's pieces of work, and choosing the one that a pass advances.

use std::sync::Arc;

use openstack_sync_common::kinds::host::Task;

use super::sources::Sources;
use super::work::Work;
use crate::machines::bios::BiosDiff;
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::operation::Operation;

pub struct Agenda {
    pub diff: BiosDiff,
    /// The host's own values come first, and then the rollouts in their order.
    pub works: Vec<Work>,
    /// The place in `works` of the only one that the host may advance: that of an operation which is under
    /// way, has left the node failed, or would fail again.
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
        let tied = match (sources.operation, Operation::from_extra(node)) {
            (Some(operation), _) if operation.is_under_way() || node.has_failed() => {
                find(&works, operation).or_else(|| {
                    works.push(sources.left_over(operation, &own));
                    Some(works.len() - 1)
                })
            }
            (Some(operation), _) => {
                find(&works, operation).filter(|n| would_repeat(&works[*n], operation))
            }
            (None, Ok(Some(recorded))) => {
                find(&works, &recorded).filter(|n| is_to_be_restored(&works[*n], &recorded, node))
            }
            (None, _) => None,
        };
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

fn would_repeat(work: &Work, failed: &Operation) -> bool {
    work.goal().lacks_any(&failed.values) && work.goal().wants_all(&failed.values)
}

/// For an operation that only the node records. Values that nothing asks for may be yet to be applied.
fn is_to_be_restored(work: &Work, recorded: &Operation, node: &Node) -> bool {
    work.task != Task::Bios || node.has_failed() || would_repeat(work, recorded)
}

/// The work that an operation is for. A run is known by its id. Values that have failed belong to whoever wants them now.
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
