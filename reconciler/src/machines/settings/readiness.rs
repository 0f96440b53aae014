//! What `Ready` says of settings that are not met. The host applies them, so it depends on that. Pure.

use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Object, Reason};

use crate::machines::bios::{BiosDiff, BiosReading, Current};
use crate::runtime::{Retry, Stall, Wait};

const DIFFERS: &str = "the BIOS differs; see the status of the IronicHost of this name";
const OVERRIDDEN: &str =
    "spec.firmware of the IronicHost overrides a setting; remove one of the two";

/// For valid settings that differ from `bios`.
pub fn while_differing(
    settings: &Object<SettingsSpec>,
    host: Option<&Object<HostSpec>>,
    bios: &BiosReading,
    retry: Retry,
) -> Wait {
    let current = Current { bios: Some(bios), components: &[] };
    let has_nothing_to_send = |spec| {
        let diff = BiosDiff::new(spec, Some(settings), &[], current);
        diff.changes.is_empty() && !diff.findings.has_faults()
    };
    if host.is_some_and(|it| it.spec.as_ref().is_ok_and(has_nothing_to_send)) {
        return Wait::new(Reason::FirmwareDrift, OVERRIDDEN, retry);
    }
    let is_paused = settings.annotations.is_paused() || host.is_some_and(is_paused);
    match is_paused {
        true => Wait::new(Reason::Paused, DIFFERS, retry),
        false => Wait::new(Reason::FirmwareDrift, DIFFERS, retry).stall(stall_with(host)),
    }
}

/// Settings that wait for their host stall with it, or if there is none.
pub fn stall_with(host: Option<&Object<HostSpec>>) -> Stall {
    if host.is_none_or(|it| it.status.is_stalled()) { Stall::IfItLasts } else { Stall::No }
}

/// Whether the stored `Ready` of `settings` may be outdated by this version of their host.
pub fn lags_behind(settings: &Object<SettingsSpec>, host: &Object<HostSpec>) -> bool {
    let status = &settings.status;
    match status.reason() {
        None | Some(Reason::Reconciled | Reason::Invalid) => false,
        Some(reason) => {
            status.is_stalled() != host.status.is_stalled()
                || (reason == Reason::Paused) != is_paused(host)
        }
    }
}

fn is_paused(host: &Object<HostSpec>) -> bool {
    host.annotations.is_paused()
}
