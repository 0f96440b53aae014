//! The BIOS part of a pass over a host: find what differs, and have it applied.

use std::sync::Arc;

use openstack_sync_common::kinds::firmware::{SettingsSpec, VALID};
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{ConditionStatus, Reason};
use openstack_sync_openstack::Listed;

use super::apply::{Applier, ApplyState};
use super::describe::{self, NO_BIOS};
use super::task::{BiosTask, Source};
use crate::machines::bios::BiosDiff;
use crate::machines::node::Node;
use crate::machines::shared::Shared;
use crate::resources::Cloud;
use crate::runtime::{Abort, Entry, Pass, Problem, Progress, Retry, Wait};

/// After a restart, a ready host stays so through this many passes that find its BIOS unread.
const SILENT_ATTEMPTS: u32 = 4;

/// It is done, with notes for the status, when the BIOS is as it should be.
pub async fn run(
    applier: &Applier,
    pass: &mut Pass<'_, HostSpec>,
    state: &mut ApplyState,
    spec: &HostSpec,
    node: &mut Arc<Node>,
    cloud: &Cloud,
) -> Result<Progress<Vec<String>>, Abort> {
    let shared = &*applier.shared;
    let Some((source, diff)) = source(shared, pass, spec, node).await? else {
        describe::node(pass, node);
        return Ok(without_settings(shared, pass, spec, node));
    };
    pass.writes.depend_on(&shared.settings, &source.settings);
    let was_idle = pass.status.apply.is_none();
    let mut task = BiosTask { source: Some(source), diff };
    let progress = applier.advance(pass, state, &mut task, node, cloud).await;

    let warnings: Vec<_> = task.diff.findings.warnings().map(ToString::to_string).collect();
    let shown = pass.object.status.message.clone();
    for warning in warnings.iter().filter(|it| was_idle && !shown.contains(*it)) {
        pass.warn("SettingOverridden", warning.clone());
    }
    match progress? {
        Progress::Done(_) if task.diff.findings.has_faults() => {
            let message = format!("nothing is applied: {}", task.diff.findings.redacted_faults());
            Err(Problem::new(Reason::Invalid, message).into())
        }
        Progress::Done(notes) => Ok(Progress::Done([notes, warnings].concat())),
        waiting => Ok(waiting),
    }
}

/// `None` until the BIOS has been read. Creates the `HostFirmwareSettings` if there is none.
async fn source<'a>(
    shared: &'a Shared,
    pass: &Pass<'_, HostSpec>,
    host: &'a HostSpec,
    node: &Node,
) -> Result<Option<(Source<'a>, BiosDiff)>, Abort> {
    let (key, is_known) = (pass.object.key(), pass.object.status.record.id.is_some());
    // After a restart the BIOS is about to be read, and the status need not change for that.
    let not_yet = if is_known { Err(Abort::Stale) } else { Ok(None) };
    let Some(Entry { object: settings, .. }) = shared.settings.get(&key) else {
        if !shared.settings.is_listed() {
            return not_yet;
        }
        pass.runtime.cluster.create_for(&pass.object, &key.name, &SettingsSpec::default()).await?;
        return Ok(None);
    };
    let Some(reading) = shared.reading(&key, node.id()) else {
        if !shared.has_tried_reading(&key) {
            return not_yet;
        }
        shared.settings.wake(&key);
        let was_ready =
            pass.object.status.reason() == Some(Reason::Reconciled) && !node.has_no_bios();
        return if was_ready && pass.failures < SILENT_ATTEMPTS { not_yet } else { Ok(None) };
    };
    Ok((!reading.current.is_empty()).then(|| {
        let diff = BiosDiff::new(host, &settings, &reading);
        (Source { shared, host, settings }, diff)
    }))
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
    let wants_nothing = spec.firmware.is_none()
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
    Progress::Waiting(Wait::new(Reason::FirmwareNotReady, message, retry))
}
