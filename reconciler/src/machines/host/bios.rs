//! The BIOS part of a pass over a host: find what differs, and advance the operation that changes
//! it.

use std::sync::Arc;
use std::time::Duration;

use openstack_sync_common::base::shorten;
use openstack_sync_common::kinds::firmware::{SettingsSpec, VALID};
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{ConditionStatus, Object, PendingWrite, Reason};
use openstack_sync_openstack::{Error, ErrorKind, Listed, Microversion};
use serde_json::json;

use super::metrics::ApplyCounter;
use super::release::POLL;
use super::support;
use crate::machines::bios::{BiosDiff, BiosReading};
use crate::machines::gate::{Consent, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::{Action, Goal, Operation};
use crate::machines::sender::{Job, Steps, Task};
use crate::machines::shared::{BIOS_TASK, Shared, stored_operation};
use crate::machines::slots::Slot;
use crate::resources::Cloud;
use crate::runtime::{Abort, Entry, Pass, Problem, Progress, Retry, Wait};

/// Ironic 35. An older one accepts `disable_ramdisk` with a BIOS step, and then fails the node.
const BIOS_WITHOUT_RAMDISK: Microversion = Microversion(1, 111);
/// How many passes wait in silence for the first reading after a restart.
const SILENT_ATTEMPTS: u32 = 3;

pub struct BiosPass<'a> {
    pub shared: &'a Shared,
    pub applies: &'a ApplyCounter,
    pub spec: &'a HostSpec,
    pub cloud: &'a Cloud,
}

/// Applying the settings that differ.
struct BiosTask<'a> {
    shared: &'a Shared,
    host: &'a HostSpec,
    settings: Arc<Object<SettingsSpec>>,
    diff: BiosDiff,
}

impl Task for BiosTask<'_> {
    const NAME: &'static str = BIOS_TASK;

    fn goal(&self) -> Goal<'_> {
        Goal { digest: &self.diff.digest, is_pending: !self.diff.changes.is_empty() }
    }

    async fn reread(&mut self, node: &Node, cloud: &Cloud) -> Result<(), Error> {
        let (key, reading) =
            (self.settings.key(), BiosReading::read(node.id(), &cloud.service).await?);
        // Otherwise nothing would seem to differ, and a change under way would count as done.
        if reading.current.is_empty() {
            let message = "Ironic listed no BIOS settings for the node; this is tried again";
            return Err(ErrorKind::Unavailable.error(message));
        }
        self.diff = BiosDiff::new(self.host, &self.settings, &reading);
        if self.shared.save_reading(&key, node.id(), &Arc::new(reading)) {
            self.shared.settings.wake(&key);
        }
        Ok(())
    }

    fn steps(&self, node: &Node, version: Microversion) -> Steps {
        let changes = self.diff.changes.iter();
        let settings: Vec<_> =
            changes.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let args = json!({"settings": settings});
        // Only a Redfish BIOS step runs without the agent.
        let is_redfish = node.bios_interface.as_ref().is_some_and(|name| name.contains("redfish"));
        Steps {
            list: vec![json!({"interface": "bios", "step": "apply_configuration", "args": args})],
            disable_ramdisk: is_redfish && version >= BIOS_WITHOUT_RAMDISK,
        }
    }
}

impl<'a> BiosPass<'a> {
    /// It is done, with notes for the status, when the BIOS is as it should be.
    pub async fn run(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        node: &mut Arc<Node>,
        slot: &mut Option<Arc<Slot>>,
    ) -> Result<Progress<Vec<String>>, Abort> {
        let stored = stored_operation(&pass.object).filter(|_| pass.status.apply.is_some());
        pass.status.apply = stored.as_ref().map(Operation::for_status);
        self.describe_node(pass, node);
        let Some(mut task) = self.task(pass, node).await? else {
            return Ok(self.without_settings(pass, node));
        };

        let object = &*pass.object;
        let policy = self.spec.firmware_policy.unwrap_or_default();
        let consent = Consent { policy, is_paused: object.annotations.is_paused() };
        let may_still_arrive = pass.writes.still_expected() == Some(PendingWrite::StateChange);
        pass.writes.depend_on(&self.shared.settings, &task.settings);
        let job = Job {
            object,
            consent,
            stored: stored.as_ref(),
            may_still_arrive,
            task: &mut task,
            node,
            slot,
        };
        let action = self.shared.sender.advance(job, self.cloud).await;
        self.describe_node(pass, node);
        let action = action?;
        if action != Action::Wait {
            pass.writes.forget_state_change();
        }
        let warnings: Vec<_> = task.diff.findings.warnings().map(ToString::to_string).collect();
        if stored.is_none() {
            warn_of_overrides(pass, &warnings);
        }

        let poll = Retry::After(POLL.min(pass.runtime.config.resync));
        let retry = match action {
            Action::Done if task.diff.findings.has_faults() => {
                let message =
                    format!("nothing is applied: {}", task.diff.findings.redacted_faults());
                return Err(Problem::new(Reason::Invalid, message).into());
            }
            Action::Done => return Ok(Progress::Done(warnings)),
            Action::Blocked(obstacle) => return Err(drift(&task.diff, &obstacle, poll).into()),
            Action::Failed(why) => return Err(failure(&why, stored.as_ref()).into()),
            Action::Wait => poll,
            Action::Send(verb) => {
                let names = task.diff.names(" for ");
                let note = format!("asked Ironic to {verb} node {}{names}", node.id());
                pass.report_change("NodeStateRequested", note);
                poll
            }
            Action::CopyToNode(_) => Retry::After(Duration::ZERO),
            // The next pass acts on it, and only if it has reached the API server.
            Action::Store(new) => {
                self.applies.count(stored.as_ref(), new.as_ref());
                pass.status.apply = new.as_ref().map(Operation::for_status);
                Retry::After(Duration::ZERO)
            }
        };
        let mut message = format!("the node is {}", node.provision_state);
        if pass.writes.still_expected() == Some(PendingWrite::StateChange) && !node.is_moving() {
            message += "; the last request got no answer, and Ironic may still carry it out";
        }
        Ok(Progress::Waiting(Wait::new(Reason::FirmwareApplying, message, retry)))
    }

    fn describe_node(&self, pass: &mut Pass<'_, HostSpec>, node: &Node) {
        pass.status.provision_state = Some(node.provision_state.clone());
        pass.status.agent_version =
            node.driver_internal_info.agent_version.as_str().map(str::to_owned);
        pass.conditions = vec![support::agent(self.spec, node), support::driver(node)];
    }

    /// `None` until the BIOS has been read, and the `HostFirmwareSettings` checked against it.
    /// Creates that object if there is none.
    async fn task(
        &self,
        pass: &Pass<'_, HostSpec>,
        node: &Node,
    ) -> Result<Option<BiosTask<'a>>, Abort> {
        let (shared, key) = (self.shared, pass.object.key());
        let Some(Entry { object: settings, .. }) = shared.settings.get(&key) else {
            if shared.settings.is_listed() {
                let empty = SettingsSpec::default();
                pass.runtime.cluster.create_for(&pass.object, &key.name, &empty).await?;
            }
            return Ok(None);
        };
        let valid =
            settings.status.condition(VALID).filter(|it| it.status != ConditionStatus::Unknown);
        let Some((_, reading)) = shared.reading(&key).filter(|(id, _)| id == node.id()) else {
            shared.settings.wake(&key);
            // After a restart the BIOS is about to be read, and the status need not change for
            // that.
            let is_silent = valid.is_some() && pass.failures < SILENT_ATTEMPTS;
            return if is_silent { Err(Abort::Stale) } else { Ok(None) };
        };
        let is_checked =
            valid.is_some_and(|it| it.observed_generation == settings.metadata.generation);
        Ok((is_checked && !reading.current.is_empty()).then(|| {
            let diff = BiosDiff::new(self.spec, &settings, &reading);
            BiosTask { shared, host: self.spec, settings, diff }
        }))
    }

    /// A node that has no BIOS interface is ready if nothing is asked of it. Any other waits.
    fn without_settings(&self, pass: &Pass<'_, HostSpec>, node: &Node) -> Progress<Vec<String>> {
        let key = pass.object.key();
        let settings = self.shared.settings.get(&key).map(|entry| entry.object);
        let wants_nothing = self.spec.firmware.is_none()
            && (settings.as_ref())
                .is_none_or(|it| it.spec.as_ref().is_ok_and(|spec| spec.settings.is_empty()));
        if wants_nothing && node.bios_interface.as_deref() == Some("no-bios") {
            return Progress::Done(Vec::new());
        }
        let valid = settings.as_ref().and_then(|it| it.status.condition(VALID));
        let why = (valid.filter(|it| it.status == ConditionStatus::Unknown))
            .map_or("they have not been checked yet", |it| &it.message);
        // Once there is a reading, a change of it or of the settings wakes the host.
        let retry =
            if self.shared.reading(&key).is_some() { Retry::AtResync } else { Retry::Backoff };
        let message = format!("waiting for the HostFirmwareSettings: {why}");
        Progress::Waiting(Wait::new(Reason::FirmwareNotReady, message, retry))
    }
}

fn drift(diff: &BiosDiff, obstacle: &Obstacle, poll: Retry) -> Problem {
    let retry = match obstacle {
        Obstacle::NoSlot(_) => Retry::WhenSiblingChanges,
        Obstacle::Locked => poll,
        _ => Retry::AtResync,
    };
    let warnings: String = diff.findings.warnings().map(|it| format!("; {it}")).collect();
    let message = format!("{}, and {obstacle}{warnings}", diff.names("the BIOS differs in "));
    Problem::new(Reason::FirmwareDrift, message).retry(retry)
}

fn failure(why: &str, operation: Option<&Operation>) -> Problem {
    let remedy = match operation.is_some_and(Operation::is_restored) {
        true => "this host is deleted and created again",
        false => "the node is recovered",
    };
    let why = shorten(why, 1500);
    let message = format!("{why}; this is not tried again until the settings change, or {remedy}");
    Problem::new(Reason::FirmwareFailed, message).retry(Retry::AtResync)
}

/// Publishes an Event for each warning that the status does not show yet.
fn warn_of_overrides(pass: &mut Pass<'_, HostSpec>, warnings: &[String]) {
    let object = pass.object.clone();
    for warning in warnings.iter().filter(|it| !object.status.message.contains(*it)) {
        pass.warn("SettingOverridden", warning.clone());
    }
}
