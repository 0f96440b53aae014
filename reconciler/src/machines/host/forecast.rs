//! What would be done to a host's BIOS, for `plan`, a dry run and a paused host. It asks the state
//! machine and the gate that the reconciler uses.

use jiff::Timestamp;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Object, Reason};
use openstack_sync_openstack::Listed;
use serde::Serialize;

use super::describe::NO_BIOS;
use super::messages;
use super::task::{BIOS_TASK, consent, goal};
use crate::machines::bios::{BiosDiff, BiosReading};
use crate::machines::fleet::stored_operation;
use crate::machines::gate::{Fleet, Obstacle};
use crate::machines::history::History;
use crate::machines::node::Node;
use crate::machines::operation::{Action, Inputs, Operation, Verb, foresee};
use crate::machines::{enrolment, servicing};
use crate::resources::{Cloud, Diff};
use crate::runtime::Problem;

/// What a change does to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Reboot,
    Erase,
}

#[derive(Default)]
pub struct BiosForecast {
    /// The settings that differ, whether or not they would be changed.
    pub diffs: Vec<Diff>,
    /// The same in words.
    pub summary: String,
    /// Whether they would be changed.
    pub is_applied: bool,
    pub effects: Vec<Effect>,
    /// What would be done to the node, and why nothing more.
    pub notes: Vec<String>,
    /// Whether more would happen if the host has a `retry` that its manifest lacks.
    pub depends_on_retry: bool,
}

impl BiosForecast {
    /// `failures` says what failures elsewhere allow, given the values to send.
    pub async fn new(
        host: &Object<HostSpec>,
        settings: Option<&Object<SettingsSpec>>,
        node: &Node,
        cloud: &Cloud,
        failures: impl FnOnce(&BiosDiff) -> Result<(), Obstacle>,
    ) -> Result<Self, Problem> {
        let empty = Object::unstored(host.key(), &Default::default(), SettingsSpec::default());
        let (Ok(spec), settings) = (&host.spec, settings.unwrap_or(&empty)) else {
            return Ok(Self::default());
        };
        let from_extra = Operation::from_extra(node, BIOS_TASK);
        let in_extra = from_extra.clone().ok().flatten();
        let wants_nothing = spec.firmware.is_none()
            && settings.spec.as_ref().is_ok_and(|it| it.settings.is_empty());
        if wants_nothing && in_extra.is_none() {
            return Ok(Self::default());
        }
        let reading = BiosReading::read(node.id(), &cloud.service).await?;
        if reading.current.is_empty() {
            let why = if node.has_no_bios() {
                NO_BIOS
            } else {
                "Ironic has not read the node's BIOS yet"
            };
            return Err(Problem::new(Reason::FirmwareNotReady, why));
        }
        let diff = BiosDiff::new(spec, settings, &reading);
        if diff.findings.has_faults() {
            return Err(diff.findings.into());
        }

        // A manifest has no status. The node's record is what the status would say.
        let in_status =
            if host.uid().is_empty() { in_extra.clone() } else { stored_operation(host) };
        let history = match node.has_failed() {
            true => History::read(node.id(), &cloud.service).await?,
            false => History::default(),
        };
        let inputs = Inputs {
            in_status: in_status.as_ref(),
            in_extra: in_extra.as_ref(),
            node,
            history: &history,
            consent: consent(host, Some(settings)),
            retry: host.annotations.retry.as_deref(),
            goal: goal(&diff),
            fleet: Fleet {
                failures: failures(&diff),
                slot: from_extra.and(enrolment::check_not_enrolling(node)),
            },
            refusal: None,
            may_still_arrive: false,
            is_repeat: false,
            now: Timestamp::now(),
        };
        let (requests, end) = foresee(&inputs);
        if requests.contains(&Verb::Abort) {
            servicing::check_abort(node, cloud.service.version)?;
        }
        if requests.contains(&Verb::Service) {
            servicing::check_service(node, cloud.service.version)?;
        }
        let is_stuck = matches!(end, Action::Failed(_) | Action::Blocked(_))
            && in_extra.as_ref().is_some_and(|it| !it.is_under_way());
        let mut forecast = Self::of(&diff, &requests, end);
        if is_stuck && host.uid().is_empty() {
            let retried = foresee(&Inputs { retry: Some("a new one"), ..inputs }).0;
            let effects: Vec<_> =
                retried.into_iter().filter_map(|verb| Some(effect(verb)?.1)).collect();
            let then = if effects.is_empty() { "it waits".into() } else { effects.join(", and ") };
            forecast.notes.push(format!(
                "cannot tell whether the host in the cluster has a new retry; if it has, {then}"
            ));
            forecast.depends_on_retry = true;
        }
        Ok(forecast)
    }

    fn of(diff: &BiosDiff, requests: &[Verb], end: Action) -> Self {
        let (mut effects, mut notes): (Vec<_>, Vec<_>) = requests
            .iter()
            .filter_map(|verb| effect(*verb))
            .map(|(effect, note)| (effect, note.to_owned()))
            .unzip();
        effects.dedup();
        let is_applied = matches!(end, Action::Done | Action::LeftManageable);
        notes.extend(match end {
            Action::Blocked(obstacle) => {
                Some(format!("the BIOS is not changed, because {obstacle}"))
            }
            Action::Failed(why) => Some(format!("the BIOS is not changed, because {why}")),
            Action::LeftManageable => Some(messages::left_manageable()),
            _ => None,
        });
        let diffs = diff.changes.iter().map(|it| Diff {
            field: format!("bios.{}", it.name),
            from: it.from.clone().into(),
            to: diff.pending[&it.name].clone().into(),
        });
        Self {
            diffs: diffs.collect(),
            summary: diff.describe(),
            is_applied,
            effects,
            notes,
            depends_on_retry: false,
        }
    }
}

fn effect(verb: Verb) -> Option<(Effect, &'static str)> {
    Some(match verb {
        Verb::Manage => return None,
        Verb::Abort => {
            (Effect::Reboot, "the machine is POWERED ON, to recover it from its failed servicing")
        }
        Verb::Clean => (Effect::Reboot, "the machine is REBOOTED; it has no instance"),
        Verb::Service => (Effect::Reboot, "the machine is active, and is REBOOTED"),
        Verb::Provide => (
            Effect::Erase,
            "its disks are ERASED on its way back to available, if the site cleans automatically",
        ),
    })
}
