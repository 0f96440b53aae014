//! Which steps a node would be taken through, for `plan` and a dry run. It asks the reconciler's rules.

use openstack_sync_common::kinds::node::{Enrolment, Level, NodeSpec, Phase, Step};
use openstack_sync_common::model::{Holder, Object};
use serde_json::json;

use super::resource::WholeNode;
use super::{messages, status};
use crate::machines::enrolment::{self, Action, Inputs};
use crate::machines::history::History;
use crate::machines::host::Effect;
use crate::resources::{Diff, Resource};

#[derive(Default)]
pub struct StepsForecast {
    /// From which level to which, if the node would be moved.
    pub diff: Option<Diff>,
    pub effects: Vec<Effect>,
    pub notes: Vec<String>,
    /// Whether more would happen if the object has a `retry` or a Secret that a manifest does not show.
    pub depends_on_retry: bool,
}

impl StepsForecast {
    /// `found` is `None` for a node that is yet to be created.
    pub fn new(object: &Object<NodeSpec>, spec: &NodeSpec, found: Option<&WholeNode>) -> Self {
        let Some(whole @ WholeNode { node, .. }) = found else {
            return Self::of_steps(spec, Level::Enrolled);
        };
        // A manifest has no status. If its object has the node, the node's record is what that would say.
        let is_manifest = object.uid().is_empty();
        let is_holder =
            whole.mark().marker().is_some_and(|it| it.holder == Holder::from(&object.key()));
        let stored = if is_manifest {
            enrolment::from_extra(node).filter(|_| is_holder)
        } else {
            status::stored(object)
        };
        let (status, stored) =
            (object.own_status(), stored.filter(|it| it.node == node.uuid.as_str()));
        let action = enrolment::decide(&Inputs {
            spec,
            stored: stored.as_ref(),
            node,
            had_left_enroll: status.reached > Some(Level::Enrolled),
            history: &History::default(),
            retry: object.annotations.retry.as_deref(),
            login: status
                .login
                .as_ref()
                .and_then(|it| it.secret_versions.values().next())
                .map(String::as_str),
            is_applied: !is_manifest || stored.as_ref().is_none_or(|it| it.step.is_none()),
            obstacle: Ok(()),
            host: Ok(()),
            slot: Ok(()),
            refusal: None,
            may_still_arrive: false,
        });
        let reached = stored.as_ref().map_or(Level::Enrolled, |it| it.reached);
        let only = |note| Self { notes: vec![note], ..Self::default() };
        match action {
            _ if stored.as_ref().is_some_and(Enrolment::is_under_way) => {
                Self::of_steps(spec, reached)
            }
            Action::Done => Self::default(),
            Action::Stay => only(messages::stays(node, spec.level())),
            Action::Failed(_) if is_manifest => {
                let then =
                    Self::of_steps(spec, reached).notes.into_iter().map(|it| format!(", and {it}"));
                let note = "a step has failed; cannot tell whether a change or a new retry starts it again. If so, it is sent once more";
                Self { depends_on_retry: true, ..only(note.to_owned() + &String::from_iter(then)) }
            }
            Action::Failed(failed) => only(messages::failed(&failed, node)),
            Action::Store(Enrolment { phase: Phase::Resting, .. }) => Self::default(),
            Action::Store(restored) if !restored.is_under_way() => {
                only(messages::failed(&restored, node))
            }
            // What is in the way may be gone by the time that the manifest is merged.
            Action::Blocked(obstacle) => {
                let mut forecast = Self::of_steps(spec, reached);
                forecast.notes.push(messages::blocked(&obstacle, spec.level()));
                forecast
            }
            _ => Self::of_steps(spec, reached),
        }
    }

    fn of_steps(spec: &NodeSpec, reached: Level) -> Self {
        let mut forecast = Self::default();
        for step in enrolment::steps(spec, reached) {
            forecast.diff = Some(Diff::new("reached", json!(reached), json!(spec.level())));
            let (effects, note): (&[_], _) = match step {
                Step::Manage => continue,
                Step::Inspect => {
                    (&[Effect::Reboot], "the machine is inspected, and may be REBOOTED for that")
                }
                Step::Provide => (
                    &[Effect::Reboot, Effect::Erase],
                    "its disks are ERASED on its way to available, if the site cleans automatically",
                ),
            };
            forecast.effects.extend(effects);
            forecast.notes.push(note.into());
        }
        forecast.effects.dedup();
        forecast
    }
}
