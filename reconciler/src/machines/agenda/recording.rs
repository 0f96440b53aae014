//! How a node's attempts change in the patch that copies an operation to it.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::{Phase, Task};

use super::work::Work;
use crate::machines::node::Node;
use crate::machines::operation::Operation;
use crate::machines::rollout::{Attempt, Attempts};

pub struct CopyToNode<'a> {
    pub work: &'a Work,
    pub namespace: &'a str,
    pub node: &'a Node,
    /// The operation in the node's `extra`, the one in the status, and the one to be put into `extra`.
    pub earlier: Option<&'a Operation>,
    pub stored: Option<&'a Operation>,
    pub new: Option<&'a Operation>,
    pub now: Timestamp,
}

impl CopyToNode<'_> {
    pub fn attempts(&self) -> Attempts {
        let mut attempts = Attempts::read(&self.node.extra);
        if let Some((earlier, origin)) =
            self.earlier.and_then(|it| Some((it, it.rollout.as_ref()?)))
            && attempts.of(origin).is_some_and(|it| self.is_taken_back(earlier, &it))
        {
            attempts.set(origin, None, self.now);
        }
        self.stored.inspect(|it| note_end(it, &mut attempts));
        if let Some((new, origin)) = self.new.and_then(|it| Some((it, it.rollout.as_ref()?))) {
            let (known, (name, asked)) =
                (attempts.of(origin), (origin.name.clone(), origin.asked.clone()));
            let run = self.work.rollout.as_ref().and_then(|it| it.run());
            let steps = run.map(|it| it.steps.clone()).unwrap_or_default();
            let begun = Attempt {
                namespace: self.namespace.into(),
                name,
                asked,
                steps,
                at: self.now,
                ..Attempt::default()
            };
            let attempt = match new.task {
                _ if new.is_failure() => self.failed(new.task, known, begun),
                Task::Bios => (new.is_under_way()
                    && new.phase != Phase::Recovering
                    && !origin.asked.is_empty())
                .then_some(begun),
                _ => new.sends_values().then_some(begun),
            };
            attempt.into_iter().for_each(|it| attempts.set(origin, Some(it), self.now));
        }
        attempts
    }

    /// A run keeps what is `known` of it, and never loses its success.
    fn failed(&self, task: Task, known: Option<Attempt>, begun: Attempt) -> Option<Attempt> {
        let since = self.stored.and_then(|it| it.since);
        let attempt = match known {
            Some(run) if task != Task::Bios => Some(run).filter(|it| it.succeeded_at.is_none())?,
            known => Attempt { at: known.map(|it| it.at).or(since).unwrap_or(self.now), ..begun },
        };
        Some(attempt.failed_at(since))
    }

    /// A profile's attempt goes unless it has failed. A run's goes only if its request was never sent.
    fn is_taken_back(&self, earlier: &Operation, attempt: &Attempt) -> bool {
        let has_failed = attempt.failed || self.stored.unwrap_or(earlier).is_failure();
        let was_never_sent = earlier.sends_values()
            && earlier.stamp == self.node.provision_updated_at
            && !self.node.has_failed();
        !has_failed
            && attempt.succeeded_at.is_none()
            && (earlier.task == Task::Bios || was_never_sent)
    }
}

/// A run that has ended without a success has failed, also if a person has interrupted it.
pub fn note_end(operation: &Operation, attempts: &mut Attempts) {
    if let Operation { phase: Phase::Failed, rollout: Some(origin), since: Some(since), .. } =
        operation
    {
        attempts.note_failed_run(origin, *since);
    }
}
