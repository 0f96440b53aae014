//! The work that a pass over a host advances, with what it takes to find that again from fresh reads.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::{Component, HostSpec, Phase, Request, Task as TaskKind};
use openstack_sync_common::model::Object;
use openstack_sync_openstack::{Error, ErrorKind, Listed};

use super::hardware;
use crate::machines::agenda::{Agenda, Sources, Work};
use crate::machines::bios::{BiosReading, Current};
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::operation::Operation;
use crate::machines::rollout::Rollout;
use crate::machines::sender::Task;
use crate::machines::shared::Shared;
use crate::resources::Cloud;

/// A host's objects, and what is known of its machine.
pub struct Facts {
    pub host: Arc<Object<HostSpec>>,
    pub settings: Option<Arc<Object<SettingsSpec>>>,
    pub rollouts: Vec<Arc<Rollout>>,
    /// The one in its status.
    pub operation: Option<Operation>,
    /// When its `retry` got its value, unless it was created with that.
    pub retried_at: Option<Timestamp>,
    /// `None` if Ironic has no BIOS settings for the node.
    pub bios: Option<Arc<BiosReading>>,
    pub components: Vec<Component>,
}

impl Facts {
    pub fn sources<'a>(&'a self, node: &'a Node, cloud: &'a Cloud) -> Sources<'a> {
        Sources {
            host: &self.host,
            settings: self.settings.as_deref(),
            rollouts: &self.rollouts,
            operation: self.operation.as_ref(),
            retried_at: self.retried_at,
            now: Timestamp::now(),
            node,
            current: Current { bios: self.bios.as_deref(), components: &self.components },
            cloud: cloud.service.cloud.as_str(),
            version: cloud.service.version,
        }
    }

    /// Gives the operation to the profile or the run that its own has been renamed to.
    pub fn follow_rename(&mut self) {
        let Some(origin) = self.operation.as_mut().and_then(|it| it.rollout.as_mut()) else {
            return;
        };
        let is_heir = |it: &&Arc<Rollout>| {
            it.id.kind == origin.kind && it.has_asked(&origin.name, &origin.asked)
        };
        if let Some(heir) = self.rollouts.iter().find(is_heir) {
            origin.name = heir.name().to_owned();
        }
    }

    pub fn wants_components(&self) -> bool {
        self.rollouts.iter().filter_map(|it| it.profile()).any(|it| !it.components().is_empty())
    }
}

pub struct HostTask<'a> {
    pub shared: &'a Shared,
    pub facts: Facts,
    pub agenda: Agenda,
    /// The place in the agenda of the work to advance.
    pub chosen: usize,
}

impl Task for HostTask<'_> {
    fn work(&self) -> &Work {
        &self.agenda.works[self.chosen]
    }

    async fn reread(&mut self, node: &Node, cloud: &Cloud) -> Result<(), Error> {
        let (facts, shared) = (&mut self.facts, self.shared);
        // The operation began with a fresh read. That holds until the node moves, or is asked to.
        let is_unsent = |it: &Operation| it.is_under_way() && it.request != Some(Request::Sent);
        let is_current = |bios: &Arc<BiosReading>| {
            facts.operation.as_ref().is_some_and(is_unsent)
                && !node.is_moving()
                && bios.node_version == node.bios_version()
        };
        if facts.bios.as_ref().is_some_and(|bios| !is_current(bios)) {
            let (key, reading) =
                (facts.host.key(), Arc::new(BiosReading::read(node, &cloud.service).await?));
            // Otherwise nothing would seem to differ, and a change under way would count as done.
            if reading.current.is_empty() {
                let message = "Ironic listed no BIOS settings for the node; this is tried again";
                return Err(ErrorKind::Unavailable.error(message));
            }
            if shared.save_reading(&key, node.id(), &reading) {
                shared.settings.wake(&key);
            }
            facts.bios = Some(reading);
        }
        if facts.wants_components() && !facts.host.is_deleting() && !node.is_moving() {
            facts.components = hardware::read_components(node, &cloud.service).await?;
        }
        let agenda = Agenda::new(facts.sources(node, cloud));
        // The node records an operation that the cache did not show.
        if agenda.tied.is_some_and(|tied| tied != self.chosen)
            || agenda.works.len() != self.agenda.works.len()
        {
            return Err(ErrorKind::Outdated.error("the node has changed"));
        }
        self.agenda = agenda;
        Ok(())
    }

    fn check_return(&self, node: &Node) -> Result<(), Obstacle> {
        match &self.facts.operation {
            Some(it)
                if it.task == TaskKind::Inspection
                    && it.phase == Phase::Returning
                    && !node.is_moving() =>
            {
                self.shared.node_objects.check_applied(node)
            }
            _ => Ok(()),
        }
    }
}
