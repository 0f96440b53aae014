//! What would be done to a host's machine, for `plan` and a dry run. It asks the agenda, the state
//! machine and the gate that the reconciler uses.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::{HostSpec, RetrySeen, RolloutState, Task, Values};
use openstack_sync_common::model::{Object, Reason};
use openstack_sync_openstack::Listed;
use serde::Serialize;

use super::describe::NO_BIOS;
use super::task::Facts;
use super::{hardware, messages};
use crate::machines::agenda::{Agenda, Work};
use crate::machines::bios::BiosReading;
use crate::machines::fleet::stored_operation;
use crate::machines::gate::{Fleet, Obstacle};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::operation::{Action, Inputs, Operation, Round, Verb, foresee};
use crate::machines::rollout::Rollout;
use crate::machines::sender::check_no_other_record;
use crate::machines::servicing;
use crate::resources::{Cloud, Diff};
use crate::runtime::{Conflict, Problem};

/// What a change does to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Reboot,
    Erase,
}

#[derive(Default)]
pub struct HostForecast {
    pub own: WorkForecast,
    /// One for each rollout that is for the host.
    pub rollouts: Vec<(Arc<Rollout>, WorkForecast)>,
}

#[derive(Default)]
pub struct WorkForecast {
    /// The settings and components that differ, whether or not they would be changed.
    pub diffs: Vec<Diff>,
    /// The same in words.
    pub summary: String,
    /// Whether there is anything to send.
    pub is_pending: bool,
    /// Whether it has failed on this host, and is not tried again.
    pub has_failed: bool,
    /// Why it would not be carried out.
    pub obstacle: Option<String>,
    pub effects: Vec<Effect>,
    /// What would be done to the node.
    pub notes: Vec<String>,
    /// Whether more would happen if the host has a `retry` that its manifest lacks.
    pub depends_on_retry: bool,
}

impl HostForecast {
    /// `failures` says what failures elsewhere allow, given the host's own values to send.
    pub async fn new(
        host: &Object<HostSpec>,
        settings: Option<&Object<SettingsSpec>>,
        rollouts: Vec<Arc<Rollout>>,
        (node, cloud): (&Node, &Cloud),
        failures: impl FnOnce(&Values) -> Result<(), Obstacle>,
    ) -> Result<Self, Problem> {
        let Ok(spec) = &host.spec else { return Ok(Self::default()) };
        let in_extra = Operation::from_extra(node).ok().flatten();
        let needs_bios = spec.firmware.is_some()
            || settings.is_some_and(|it| !it.spec.as_ref().is_ok_and(|it| it.settings.is_empty()))
            || in_extra
                .as_ref()
                .is_some_and(|it| it.task == Task::Bios && Round::first(&it.values) == Round::Rest);
        let mut facts = Facts {
            host: Arc::new(host.clone()),
            settings: settings.cloned().map(Arc::new),
            rollouts,
            // A manifest has no status. The node's record is what the status would say.
            operation: if host.uid().is_empty() {
                in_extra.clone()
            } else {
                stored_operation(host)
            },
            retried_at: RetrySeen::time(host.own_status().retry.as_ref()),
            bios: None,
            components: Vec::new(),
        };
        if needs_bios
            || facts.rollouts.iter().any(|it| it.profile().is_some_and(|it| it.wants_bios()))
                && !node.has_no_bios()
        {
            let reading = BiosReading::read(node, &cloud.service).await?;
            facts.bios = Some(Arc::new(reading)).filter(|it| !it.current.is_empty());
        }
        if needs_bios && facts.bios.is_none() {
            let why = if node.has_no_bios() {
                NO_BIOS
            } else {
                "Ironic has not read the node's BIOS yet"
            };
            return Err(Problem::new(Reason::FirmwareNotReady, why));
        }
        if facts.wants_components() {
            facts.components = hardware::read_components(node, &cloud.service).await?;
        }
        facts.follow_rename();
        let agenda = Agenda::new(facts.sources(node, cloud));
        if agenda.diff.findings.has_faults() {
            return Err(agenda.diff.findings.into());
        }
        if let Some(why) = agenda.diff.conflict {
            return Err(Problem::conflict(
                Conflict::Ambiguous,
                format!("nothing is applied: {why}"),
            ));
        }
        let history = match node.has_failed() && facts.operation.is_some() {
            true => History::read(node.id(), &cloud.service).await?,
            false => History::default(),
        };

        let (mut forecast, mut failures) = (Self::default(), Some(failures));
        let with_operation = agenda.choose(facts.operation.as_ref(), |_| false);
        for (n, work) in agenda.works.iter().enumerate() {
            let held = failures.take().map_or(Ok(()), |check| check(&work.pending));
            let has_failure = agenda.tied.is_some()
                && facts.operation.as_ref().is_some_and(|it| !it.is_under_way());
            let other = if has_failure && n != with_operation {
                Err(Obstacle::OtherFailure)
            } else {
                Ok(())
            };
            // The other pieces of work find the node where that operation will have left it.
            let after =
                facts.operation.as_ref().filter(|it| it.is_under_way() && n != with_operation).map(
                    |it| Node {
                        provision_state: it.from.clone(),
                        target_provision_state: None,
                        ..node.clone()
                    },
                );
            let inputs = Inputs {
                in_status: facts.operation.as_ref().filter(|_| n == with_operation),
                in_extra: in_extra.as_ref().filter(|_| n == with_operation),
                node: after.as_ref().unwrap_or(node),
                history: &history,
                consent: work.consent,
                retry: host.annotations.retry.as_deref(),
                goal: work.goal(),
                fleet: Fleet {
                    failures: work.obstacle.clone().and(held).and(other),
                    slot: check_no_other_record(node),
                    ..Fleet::IDLE
                },
                refusal: None,
                may_still_arrive: false,
                is_repeat: false,
                now: Timestamp::now(),
            };
            let mut of_work = WorkForecast::new(work, &inputs, host, cloud)?;
            of_work.obstacle =
                of_work.obstacle.or(agenda.unfulfilled(work).map(|it| it.to_string()));
            match &work.rollout {
                Some(rollout) => forecast.rollouts.push((rollout.clone(), of_work)),
                None if n == 0 => forecast.own = of_work,
                None => {
                    forecast.own.effects.extend(of_work.effects);
                    forecast.own.notes.extend(of_work.notes.into_iter().chain(of_work.obstacle));
                }
            }
        }
        Ok(forecast)
    }
}

impl WorkForecast {
    fn new(
        work: &Work,
        inputs: &Inputs,
        host: &Object<HostSpec>,
        cloud: &Cloud,
    ) -> Result<Self, Problem> {
        let ((requests, end), version) = (foresee(inputs), cloud.service.version);
        let sends = |verb| requests.contains(&verb);
        if sends(Verb::Abort) {
            servicing::check_abort(inputs.node, version)?;
        }
        if sends(Verb::Service) {
            servicing::check_service(inputs.node, version)?;
        }
        let (mut effects, mut notes): (Vec<_>, Vec<_>) = requests
            .iter()
            .filter_map(effect)
            .map(|(effect, note)| (effect, note.to_owned()))
            .unzip();
        effects.dedup();
        notes.dedup();
        notes.extend((end == Action::LeftManageable).then(messages::left_manageable));
        let has_failed = work.has_failed;
        let obstacle = match end {
            Action::Blocked(obstacle) => Some(work.explain(obstacle).to_string()),
            Action::Failed(why) => Some(why),
            _ => has_failed.then(|| "the node records that it began, and no success".into()),
        };
        let depends_on_retry = obstacle.is_some()
            && inputs.in_extra.is_some_and(|it| !it.is_under_way())
            && host.uid().is_empty();
        if depends_on_retry {
            let retried = foresee(&Inputs { retry: Some("a new one"), ..inputs.clone() }).0;
            let effects: Vec<_> = retried.iter().filter_map(|it| Some(effect(it)?.1)).collect();
            let then = if effects.is_empty() { "it waits".into() } else { effects.join(", and ") };
            notes.push(format!(
                "cannot tell whether the host in the cluster has a new retry; if it has, {then}"
            ));
        }
        let diffs = work
            .changes
            .iter()
            .map(|it| Diff::new(it.field(), it.from.clone().into(), it.to.clone().into()));
        Ok(Self {
            diffs: diffs.collect(),
            summary: work.describe(),
            is_pending: work.is_pending(),
            has_failed,
            obstacle,
            effects,
            notes,
            depends_on_retry,
        })
    }

    pub fn state(&self) -> RolloutState {
        match self.obstacle {
            _ if self.has_failed => RolloutState::Failed,
            Some(_) => RolloutState::Blocked,
            None if self.is_pending || !self.effects.is_empty() => RolloutState::Pending,
            None => RolloutState::Done,
        }
    }

    /// For a host's own values: what would be done to the node, and why nothing more.
    pub fn all_notes(&self) -> Vec<String> {
        let why_not =
            self.obstacle.iter().map(|why| format!("the BIOS is not changed, because {why}"));
        let mut notes = self.notes.clone();
        let at = notes.len() - usize::from(self.depends_on_retry);
        notes.splice(at..at, why_not);
        notes
    }
}

fn effect(verb: &Verb) -> Option<(Effect, &'static str)> {
    Some(match verb {
        Verb::Manage => return None,
        Verb::Abort => {
            (Effect::Reboot, "the machine is POWERED ON, to recover it from its failed servicing")
        }
        Verb::Clean | Verb::Inspect => {
            (Effect::Reboot, "the machine is REBOOTED; it has no instance")
        }
        Verb::Service => (Effect::Reboot, "the machine is active, and is REBOOTED"),
        Verb::Provide => (
            Effect::Erase,
            "its disks are ERASED on its way back to available, if the site cleans automatically",
        ),
    })
}
