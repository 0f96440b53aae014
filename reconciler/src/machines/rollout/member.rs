//! Where a host stands in a rollout, going by its stored status. Pure.
//!
//! The status that ends an operation also says how it ended, so no turn is freed before a failure counts.

use openstack_sync_common::kinds::host::{
    HostRollout, HostSpec, Origin, Phase, Request, RolloutState,
};
use openstack_sync_common::kinds::rollout::Labels;
use openstack_sync_common::model::{Object, PendingWrite};

use super::definition::Rollout;
use super::turns::Member;

/// What rollouts must know of a host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostView {
    pub uid: String,
    pub labels: Labels,
    pub is_paused: bool,
    pub is_deleting: bool,
    /// Its node's UUID.
    pub node: Option<String>,
    pub is_active: Option<bool>,
    /// The phase of its operation, and the rollout that it is for.
    pub operation: Option<(Phase, Option<Origin>)>,
    /// Whether Ironic may be at work on that.
    pub is_sent: bool,
    pub entries: Vec<HostRollout>,
}

impl HostView {
    pub fn of(host: &Object<HostSpec>) -> Self {
        let status = host.own_status();
        let state = status.apply.as_ref().map(|it| &it.from).or(status.provision_state.as_ref());
        Self {
            uid: host.uid().to_owned(),
            labels: host.labels().clone(),
            is_paused: host.annotations.is_paused(),
            is_deleting: host.is_deleting(),
            node: host.status.record.id.clone(),
            is_active: state.map(|it| it == "active"),
            is_sent: host.status.unanswered == Some(PendingWrite::StateChange)
                || status
                    .apply
                    .as_ref()
                    .is_some_and(|it| matches!(it.request, Some(Request::Sent) | None)),
            operation: status.apply.map(|it| (it.phase, it.rollout)),
            entries: status.rollouts,
        }
    }

    /// What the host has last said of the rollout, perhaps of an earlier revision.
    pub fn entry(&self, rollout: &Rollout) -> Option<&HostRollout> {
        self.entries.iter().find(|it| rollout.is(it.kind, &it.name))
    }

    /// The same, if the host has seen the rollout as it is now.
    pub fn current_entry(&self, rollout: &Rollout) -> Option<&HostRollout> {
        self.entry(rollout)
            .filter(|it| it.revision == rollout.revision && it.terms == rollout.terms)
    }

    /// A host that is being taken out of the rollout stays in it until its operation has ended.
    pub fn is_in(&self, name: &str, rollout: &Rollout) -> bool {
        let is_running = self.operation.as_ref().is_some_and(|(phase, origin)| {
            *phase != Phase::Failed && rollout.is_origin(origin.as_ref())
        });
        is_running || rollout.includes(name, &self.labels)
    }

    /// `granted` is the origin of an operation that has a slot, and has yet to reach the status.
    pub fn member<'a>(
        &'a self,
        name: &'a str,
        rollout: &Rollout,
        granted: Option<Option<&Origin>>,
    ) -> Member<'a> {
        use RolloutState::*;
        let operation = self
            .operation
            .as_ref()
            .map(|(phase, origin)| (*phase == Phase::Failed, origin.as_ref()));
        // A paused host is written off, unless a step may be running on it.
        let is_written_off = self.is_paused && !self.is_sent;
        let under_way = granted
            .or(operation.filter(|(has_ended, _)| !has_ended && !is_written_off).map(|it| it.1));
        let says_failed = self.entry(rollout).is_some_and(|it| it.state == Failed);
        let has_ended_badly =
            operation.is_some_and(|(has_ended, origin)| has_ended && rollout.is_origin(origin));
        let same_revision = self.entry(rollout).filter(|it| it.revision == rollout.revision);
        let said = same_revision.map(|it| it.state);
        let state = match self.current_entry(rollout).map(|it| it.state) {
            // It may have failed and still be on its way back.
            _ if under_way.is_some_and(|origin| rollout.is_origin(origin)) && !says_failed => {
                Running
            }
            _ if said == Some(Done) && (rollout.run().is_some() || !self.is_paused) => Done,
            _ if self.is_paused => Blocked,
            // It counts until the host has judged its failure by the present values.
            None | Some(Running) if has_ended_badly || says_failed => Failed,
            None | Some(Running | Pending) if self.is_deleting => Blocked,
            None | Some(Running) => Pending,
            Some(state) => state,
        };
        let topology = rollout.limits.topology_key.as_ref().and_then(|key| self.labels.get(key));
        Member {
            name,
            state,
            is_busy: under_way.is_some(),
            is_retried: has_ended_badly,
            is_active: self.is_active,
            topology: topology.map(String::as_str),
            succeeded_at: same_revision.and_then(|it| it.succeeded_at.as_ref()?.parse().ok()),
        }
    }

    /// Whether the host's `member` takes its node's record into account.
    pub fn speaks_for_node(&self, rollout: &Rollout, member: &Member) -> bool {
        match member.state {
            _ if member.succeeded_at.is_some() && rollout.run().is_some() => true,
            RolloutState::Failed | RolloutState::Running => true,
            RolloutState::Blocked => self.is_paused,
            RolloutState::Done | RolloutState::Pending => self.current_entry(rollout).is_some(),
        }
    }
}
