//! The part of a pass over a host that is about its machine: find what is asked of it, and advance that.

use std::sync::Arc;

use openstack_sync_common::kinds::firmware::{SettingsSpec, VALID};
use openstack_sync_common::kinds::host::{HostSpec, Task};
use openstack_sync_common::model::{ConditionStatus, Reason};
use openstack_sync_openstack::{Error, Listed};

use super::apply::{Applier, ApplyState};
use super::describe::{self, NO_BIOS};
use super::task::{Facts, HostTask};
use super::{hardware, rollouts};
use crate::machines::agenda::{Agenda, Overrides};
use crate::machines::bios::BiosReading;
use crate::machines::fleet::stored_operation;
use crate::machines::gate::{self, Obstacle};
use crate::machines::node::Node;
use crate::machines::operation::{Operation, Round};
use crate::machines::rollout::Attempts;
use crate::machines::sender;
use crate::machines::settings::helm_metadata;
use crate::machines::shared::Shared;
use crate::resources::{Cloud, release};
use crate::runtime::{Abort, Conflict, Entry, Pass, Problem, Progress, Retry, Stall, Wait};

/// After a restart, a ready host stays so through this many passes that find its BIOS unread.
pub const SILENT_ATTEMPTS: u32 = 4;

/// Brings the hardware and the firmware in the status up to date. After a new `sync`, the firmware and the
/// BIOS are read even if the node has not moved.
pub async fn read_machine(
    shared: &Shared,
    pass: &mut Pass<'_, HostSpec>,
    node: &Node,
    cloud: &Cloud,
) -> Result<(), Error> {
    if pass.is_sync_requested() && !node.is_moving() {
        pass.status.components_read_at = None;
        let key = pass.object.key();
        if shared.reading(&key, node.id()).is_some() {
            let reading = Arc::new(BiosReading::read(node, &cloud.service).await?);
            if shared.save_reading(&key, node.id(), &reading) {
                shared.settings.wake(&key);
            }
        }
    }
    hardware::update(&mut pass.status, node, &cloud.service).await;
    Ok(())
}

/// It is done, with notes for the status, when the machine is as it should be.
pub async fn run(
    applier: &Applier,
    pass: &mut Pass<'_, HostSpec>,
    state: &mut ApplyState,
    spec: &HostSpec,
    node: &mut Arc<Node>,
    cloud: &Cloud,
) -> Result<Progress<Vec<String>>, Abort> {
    let shared = &*applier.shared;
    let Some(facts) = facts(shared, pass, node).await? else {
        describe::node(pass, node);
        return Ok(without_settings(shared, pass, spec, node));
    };
    facts.settings.iter().for_each(|settings| pass.writes.depend_on(&shared.settings, settings));
    let agenda = Agenda::new(facts.sources(node, cloud));
    update_records(pass, &facts, &agenda, node, cloud).await?;
    let chosen = agenda.choose(facts.operation.as_ref(), |n| {
        rollouts::may_start(shared, pass, &agenda.works[n], node, cloud).is_ok()
    });
    agenda.works[chosen].rollout.iter().for_each(|it| shared.catalog.depend_on(pass, it));
    let was_idle = pass.status.apply.is_none();
    let mut task = HostTask { shared, facts, agenda, chosen };
    let progress = applier.advance(pass, state, &mut task, node, cloud).await;

    let diff = &task.agenda.diff;
    let warnings: Vec<_> = diff.findings.warnings().map(ToString::to_string).collect();
    let shown = pass.object.status.message.clone();
    for warning in warnings.iter().filter(|it| was_idle && !shown.contains(*it)) {
        pass.warn("SettingOverridden", warning.clone());
    }
    let is_quiet = pass.status.apply.is_none();
    let misfit = task.agenda.works.iter().find_map(|it| match &it.obstacle {
        Err(Obstacle::Invalid(why)) => Some(why),
        _ => None,
    });
    match progress {
        Ok(Progress::Done(_))
        | Err(Abort::Problem(Problem { reason: Reason::FirmwareDrift, .. }))
            if is_quiet && diff.findings.has_faults() =>
        {
            let message = format!("nothing is applied: {}", diff.findings.redacted_faults());
            Err(Problem::new(Reason::Invalid, message).into())
        }
        Ok(Progress::Done(_))
        | Err(Abort::Problem(Problem { reason: Reason::FirmwareDrift, .. }))
            if is_quiet && let Some(why) = &diff.conflict =>
        {
            Err(Problem::conflict(Conflict::Ambiguous, format!("nothing is applied: {why}"))
                .retry(Retry::AtResync)
                .into())
        }
        Ok(Progress::Done(_)) if diff.findings.has_faults() || misfit.is_some() => {
            Err(Problem::new(
                Reason::Invalid,
                misfit.cloned().unwrap_or_else(|| diff.findings.redacted_faults()),
            )
            .into())
        }
        Ok(Progress::Done(_)) if task.facts.bios.is_none() => {
            Ok(without_settings(shared, pass, spec, node))
        }
        Ok(Progress::Done(notes)) => Ok(Progress::Done(
            [notes, warnings, rollouts::missed_runs(shared, &pass.object)?].concat(),
        )),
        other => other,
    }
}

/// `None` until the BIOS has been read. Creates the `HostFirmwareSettings` if there is none.
async fn facts(
    shared: &Shared,
    pass: &mut Pass<'_, HostSpec>,
    node: &Node,
) -> Result<Option<Facts>, Abort> {
    let (key, is_known) = (pass.object.key(), pass.object.status.record.id.is_some());
    // After a restart the BIOS is about to be read, and the status need not change for that.
    let not_yet = if is_known { Err(Abort::Stale) } else { Ok(None) };
    let Some(Entry { object: settings, .. }) = shared.settings.get(&key) else {
        if !shared.settings.is_listed() {
            return not_yet;
        }
        let (metadata, empty) =
            (helm_metadata(&pass.object).unwrap_or_default(), SettingsSpec::default());
        pass.runtime.cluster.create_for(&pass.object, &key.name, metadata, &empty).await?;
        return Ok(None);
    };
    let reading = shared.reading(&key, node.id());
    if reading.is_none() {
        if !shared.has_tried_reading(&key) {
            return not_yet;
        }
        shared.settings.wake(&key);
        let was_ready = pass.object.status.reason() == Some(Reason::Reconciled);
        if !node.has_no_bios() {
            return if was_ready && pass.failures < SILENT_ATTEMPTS { not_yet } else { Ok(None) };
        }
    }
    let (bios, operation) = (
        reading.filter(|it| !it.current.is_empty()),
        stored_operation(&pass.object).filter(|_| pass.status.apply.is_some()),
    );
    // Firmware and runs need no BIOS. How settings have fared cannot be told without one.
    let has_settings =
        |it: &Operation| it.task == Task::Bios && Round::first(&it.values) == Round::Rest;
    if bios.is_none()
        && operation.iter().chain(&Operation::from_extra(node).ok().flatten()).any(has_settings)
    {
        return Ok(None);
    }
    let mut facts = Facts {
        retried_at: describe::retry(pass),
        rollouts: shared.catalog.of_host(&pass.object)?,
        host: pass.object.clone(),
        settings: Some(settings),
        operation,
        bios,
        components: pass.status.components.clone(),
    };
    facts.follow_rename();
    pass.status.apply = facts.operation.as_ref().map(Operation::for_status);
    Ok(Some(facts))
}

/// Keeps the node's records of overrides and of failures current, whenever Ironic would take a patch.
async fn update_records(
    pass: &Pass<'_, HostSpec>,
    facts: &Facts,
    agenda: &Agenda,
    node: &mut Arc<Node>,
    cloud: &Cloud,
) -> Result<(), Abort> {
    let is_known = facts.bios.is_some() && !agenda.diff.findings.has_faults() || node.has_no_bios();
    let changes = |node: &Node| {
        let overrides = Overrides::read(node).updated(
            facts.host.uid(),
            &agenda.diff,
            facts.retried_at.is_some(),
        );
        let mut attempts = Attempts::read(&node.extra);
        let before = attempts.clone();
        attempts.forget_ended(facts.rollouts.iter().map(Arc::as_ref), facts.retried_at);
        (overrides.filter(|_| is_known), (attempts != before).then_some(attempts))
    };
    // The cache may show a lock that has long ended.
    let is_idle =
        !node.is_moving() && !facts.operation.as_ref().is_some_and(Operation::is_under_way);
    if !is_idle || matches!(changes(node), (None, None)) || pass.is_namespace_deleted().await? {
        return Ok(());
    }
    let locked = release::lock_and_reread(&**node, cloud).await?;
    if gate::check_idle(&locked.resource).is_err() {
        return Ok(());
    }
    let (overrides, attempts) = changes(&locked.resource);
    let edit = |extra: &mut _| {
        overrides.inspect(|it| it.write(extra));
        attempts.inspect(|it| it.write(extra));
    };
    *node = sender::edit_extra(&locked.resource, &locked.cloud, edit).await?;
    Ok(())
}

/// A node that has no BIOS interface is ready if nothing is asked of it. Any other waits.
fn without_settings(
    shared: &Shared,
    pass: &Pass<'_, HostSpec>,
    spec: &HostSpec,
    node: &Node,
) -> Progress<Vec<String>> {
    let key = pass.object.key();
    let settings = shared.settings.get(&key).map(|entry| entry.object);
    let rollouts = shared.catalog.of_host(&pass.object).unwrap_or_default();
    let wants_nothing = spec.firmware.is_none()
        && !rollouts.iter().any(|it| it.profile().is_some_and(|it| it.wants_bios()))
        && settings
            .as_ref()
            .is_none_or(|it| it.spec.as_ref().is_ok_and(|spec| spec.settings.is_empty()));
    let valid = settings.as_ref().and_then(|it| it.status.condition(VALID));
    let message = match valid.filter(|it| it.status == ConditionStatus::Unknown) {
        _ if node.has_no_bios() && wants_nothing => return Progress::Done(Vec::new()),
        _ if node.has_no_bios() => NO_BIOS.into(),
        Some(unknown) => format!("waiting for the HostFirmwareSettings: {}", unknown.message),
        None => "waiting for the BIOS to be read".into(),
    };
    // Once there is a reading, a change of it or of the settings wakes the host.
    let retry =
        if shared.reading(&key, node.id()).is_some() { Retry::AtResync } else { Retry::Backoff };
    let stall = if node.has_no_bios() { Stall::IfItLasts } else { Stall::No };
    Progress::Waiting(Wait::new(Reason::FirmwareNotReady, message, retry).stall(stall))
}
