//! One piece of work on a host, and the request that carries it out.

use std::sync::Arc;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::host::{Origin, Task, Values};
use openstack_sync_openstack::Microversion;
use serde_json::{Value, json};

use crate::machines::bios::Change;
use crate::machines::gate::{Consent, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::{Goal, Round, Verb, component_in};
use crate::machines::rollout::{Attempt, Rollout};

/// Ironic 35. An older one accepts `disable_ramdisk` with a BIOS step, and then fails the node.
const BIOS_WITHOUT_RAMDISK: Microversion = Microversion(1, 111);
/// How many changes a message lists.
const MAX_SHOWN: usize = 12;

#[derive(Clone)]
pub struct Work {
    /// `None` for the host's own values, and for a rollout that has gone.
    pub rollout: Option<Arc<Rollout>>,
    /// `None` for the host's own values.
    pub origin: Option<Origin>,
    pub task: Task,
    /// With the lower of the host's policy and the rollout's.
    pub consent: Consent,
    // These four are the fields of its [`Goal`].
    pub digest: String,
    pub wanted: Arc<Values>,
    pub pending: Values,
    pub deferred: Values,
    /// The pending settings and components, in the order in which they are sent.
    pub changes: Vec<Change>,
    /// What the node records of it.
    pub attempt: Option<Attempt>,
    /// Whether it has failed on this host, and no `retry` or edit has ended that.
    pub has_failed: bool,
    /// As [`Goal::is_mended`].
    pub is_mended: bool,
    /// Why it may not be sent to this host, whatever its turn.
    pub obstacle: Result<(), Obstacle>,
}

impl Work {
    pub fn goal(&self) -> Goal<'_> {
        let Self { digest, wanted, pending, deferred, task, .. } = self;
        Goal {
            digest,
            wanted,
            pending,
            deferred,
            task: *task,
            rollout: self.origin.as_ref(),
            is_mended: self.is_mended,
        }
    }

    pub fn is_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn is_for(&self, origin: Option<&Origin>) -> bool {
        self.origin.as_ref().map(|it| (it.kind, &it.name)) == origin.map(|it| (it.kind, &it.name))
    }

    /// The gate does not know whose policy it was given.
    pub fn explain(&self, obstacle: Obstacle) -> Obstacle {
        match (obstacle, &self.rollout) {
            (Obstacle::Policy { state, needed, given }, Some(rollout))
                if rollout.limits.policy == given =>
            {
                Obstacle::RolloutPolicy { state, needed, rollout: rollout.id.clone(), given }
            }
            (obstacle, _) => obstacle,
        }
    }

    /// The changes with their old and new values, such as `"BootMode" from "Uefi" to "Bios"`.
    pub fn describe(&self) -> String {
        describe(&self.changes)
    }

    /// The changes that the next request sends.
    pub fn next_changes(&self) -> &[Change] {
        &self.changes[..self.goal().next_values().len().min(self.changes.len())]
    }

    /// The body of a request to move the node.
    pub fn request(&self, verb: Verb, node: &Node, version: Microversion) -> Value {
        let mut body = json!({"target": verb.to_string()});
        if !matches!(verb, Verb::Clean | Verb::Service) {
            return body;
        }
        if let Some(runbook) = self.rollout.as_ref().and_then(|it| it.run()?.runbook.as_ref()) {
            body["runbook"] = json!(runbook.status.record.id);
            return body;
        }
        let args =
            json!({"settings": Vec::from_iter(self.next_changes().iter().map(|it| &it.entry))});
        let is_firmware = Round::first(&self.pending) != Round::Rest;
        let (interface, step) =
            if is_firmware { ("firmware", "update") } else { ("bios", "apply_configuration") };
        body[format!("{verb}_steps")] =
            json!([{"interface": interface, "step": step, "args": args}]);
        // Only a Redfish BIOS step runs without the agent.
        let is_redfish = node.bios_interface.as_ref().is_some_and(|name| name.contains("redfish"));
        if !is_firmware && is_redfish && version >= BIOS_WITHOUT_RAMDISK {
            body["disable_ramdisk"] = true.into();
        }
        body
    }
}

pub fn describe(changes: &[Change]) -> String {
    let describe = |Change { name, from, to, .. }: &Change| {
        let name = component_in(name)
            .map_or_else(|| quote(name), |it| format!("the firmware of {}", quote(it)));
        format!("{name} from {} to {}", quote(from.as_deref().unwrap_or_default()), quote(to))
    };
    let mut parts: Vec<_> = changes.iter().take(MAX_SHOWN).map(describe).collect();
    if changes.len() > MAX_SHOWN {
        parts.push(format!("{} more", changes.len() - MAX_SHOWN));
    }
    parts.join(", ")
}
