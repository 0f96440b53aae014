//! Ironic's well-known steps, as Ironic 39 and its agent 13 define them.
//!
//! Drivers and agents differ, and agents add steps of their own. So only an argument that is
//! missing or of the wrong shape is a fault, and the rest warns.

use serde_json::Value;

use super::action::Interface::{Bios, Deploy, Firmware, Management, Raid, Vendor};
use super::action::{Action, Interface, Usage};
use crate::base::json::Map;
use crate::base::{Findings, Path, closest_match, quote};
use crate::rules::shape::Shape::{
    Any, AtLeast, Boolean, Closed, Custom, List, NonEmptyList, NonEmptyText, OneOf, Open, Text,
};
use crate::rules::shape::{Field, Shape, check_fields, optional, required, unexpected};
use Ramdisk::{Needed, NeededUnlessIdrac, NotNeeded};

#[derive(Clone, Copy, PartialEq)]
enum Ramdisk {
    Needed,
    NeededUnlessIdrac,
    NotNeeded,
}

struct KnownStep {
    interface: Interface,
    step: &'static str,
    /// Whether the step needs the ramdisk during cleaning, or `None` if it is not a clean step.
    clean: Option<Ramdisk>,
    args: &'static [Field],
    is_deploy_step: bool,
}

impl KnownStep {
    /// Marks the step as a deploy step too.
    const fn also_deploy_step(self) -> Self {
        Self { is_deploy_step: true, ..self }
    }
}

const fn step(
    interface: Interface,
    step: &'static str,
    clean: Option<Ramdisk>,
    args: &'static [Field],
) -> KnownStep {
    KnownStep { interface, step, clean, args, is_deploy_step: false }
}

const BIOS_SETTINGS: &[Field] =
    &[required("settings", List(&Open(&[required("name", NonEmptyText), required("value", Any)])))];

const FIRMWARE_SETTINGS: &[Field] = &[required(
    "settings",
    NonEmptyList(&Closed(&[
        required("component", Custom("bios, bmc, or nic: and an id", is_component)),
        required("url", NonEmptyText),
        optional("wait", AtLeast(1)),
    ])),
)];

const FIRMWARE_IMAGES: &[Field] = &[required(
    "firmware_images",
    List(&Closed(&[
        required("url", NonEmptyText),
        required("checksum", NonEmptyText),
        optional("wait", AtLeast(1)),
        optional("source", OneOf(&["http", "local", "swift"])),
    ])),
)];

const LOGICAL_DISK: Shape = Closed(&[
    required("raid_level", OneOf(&["JBOD", "0", "1", "2", "5", "6", "1+0", "5+0", "6+0"])),
    required("size_gb", Custom("a whole number from 0, or MAX", is_disk_size)),
    optional("volume_name", Text),
    optional("is_root_volume", Boolean),
    optional("share_physical_disks", Boolean),
    optional("disk_type", OneOf(&["hdd", "ssd"])),
    optional("interface_type", OneOf(&["sata", "scsi", "sas"])),
    optional("number_of_physical_disks", AtLeast(1)),
    optional("controller", Text),
    Field {
        needs: Some("controller"),
        ..optional("physical_disks", Custom("a list of names, or of two or more hints", is_disks))
    },
]);

/// `apply_configuration` takes all of these, and `create_configuration` all but the first.
const RAID: &[Field] = &[
    required("raid_config", Closed(&[required("logical_disks", NonEmptyList(&LOGICAL_DISK))])),
    optional("create_root_volume", Boolean),
    optional("create_nonroot_volumes", Boolean),
    optional("delete_existing", Boolean),
];

const BMC_CLOCK: &[Field] =
    &[optional("target_datetime", Text), optional("datetime_local_offset", Text)];

const FILES: &[Field] = &[optional("files", List(&Any)), optional("verify_ca", Boolean)];

const KNOWN_STEPS: &[KnownStep] = &[
    step(Bios, "apply_configuration", Some(NotNeeded), BIOS_SETTINGS).also_deploy_step(),
    step(Bios, "factory_reset", Some(NotNeeded), &[]).also_deploy_step(),
    step(Raid, "create_configuration", Some(NeededUnlessIdrac), RAID.split_at(1).1),
    step(Raid, "delete_configuration", Some(NeededUnlessIdrac), &[]).also_deploy_step(),
    step(Raid, "apply_configuration", None, RAID).also_deploy_step(),
    step(Firmware, "update", Some(Needed), FIRMWARE_SETTINGS).also_deploy_step(),
    step(Management, "update_firmware", Some(Needed), FIRMWARE_IMAGES),
    step(Management, "set_bmc_clock", Some(Needed), BMC_CLOCK),
    step(Management, "clear_secure_boot_keys", Some(Needed), &[]).also_deploy_step(),
    step(Management, "reset_secure_boot_keys_to_default", Some(Needed), &[]).also_deploy_step(),
    step(Management, "clear_job_queue", Some(NotNeeded), &[]),
    step(Management, "reset_idrac", Some(NotNeeded), &[]),
    step(Management, "known_good_state", Some(NotNeeded), &[]),
    step(Vendor, "send_raw", Some(NotNeeded), &[required("raw_bytes", Text)]).also_deploy_step(),
    step(Deploy, "erase_devices", Some(Needed), &[]),
    step(Deploy, "erase_devices_express", Some(Needed), &[]),
    step(Deploy, "erase_devices_metadata", Some(Needed), &[]).also_deploy_step(),
    step(Deploy, "erase_pstore", Some(Needed), &[]),
    step(Deploy, "burnin_cpu", Some(Needed), &[]),
    step(Deploy, "burnin_disk", Some(Needed), &[]),
    step(Deploy, "burnin_gpu", Some(Needed), &[]),
    step(Deploy, "burnin_memory", Some(Needed), &[]),
    step(Deploy, "burnin_network", Some(Needed), &[]),
    step(Deploy, "clean_uefi_nvram", Some(Needed), &[optional("match_patterns", List(&Any))])
        .also_deploy_step(),
    step(Deploy, "inject_files", None, FILES).also_deploy_step(),
];

fn is_component(value: &Value) -> bool {
    value.as_str().is_some_and(|name| matches!(name, "bios" | "bmc") || name.starts_with("nic:"))
}

fn is_disk_size(value: &Value) -> bool {
    value.is_u64() || value == "MAX"
}

fn is_disks(value: &Value) -> bool {
    value.as_array().is_some_and(|disks| {
        disks.iter().all(Value::is_string) || disks.len() >= 2 && disks.iter().all(Value::is_object)
    })
}

pub(super) fn check(path: &Path, action: &Action, usage: Usage, findings: &mut Findings) {
    let title = action.title();
    // A disabled step never runs, and needs no arguments.
    if usage == (Usage::Deploy { is_disabled: true }) {
        return;
    }
    let is_same_step =
        |known: &&KnownStep| known.interface == action.interface && known.step == action.step;
    let Some(known) = KNOWN_STEPS.iter().find(is_same_step) else {
        return warn_of_misspelling(path, action, findings);
    };

    let no_args = Map::new();
    let args = action.args.as_ref().unwrap_or(&no_args);
    check_fields(&path.key("args"), known.args, args, findings);
    for (name, hint) in unexpected(known.args, args) {
        let text =
            format!("{title} has no such argument, and Ironic fails a run that passes it{hint}");
        findings.warn(path.key("args").key(name), text);
    }

    let Usage::Runbook { disable_ramdisk } = usage else {
        if !known.is_deploy_step {
            findings.warn(
                path.key("step"),
                format!("{title} is not a deploy step, so a deployment fails"),
            );
        }
        return;
    };
    match known.clean {
        None => {
            let text = format!("{title} is not a clean step: a cleaning fails, a servicing works");
            findings.warn(path.key("step"), text);
        }
        Some(ramdisk @ (Needed | NeededUnlessIdrac)) if disable_ramdisk => {
            let unless = if ramdisk == Needed { "" } else { " except on iDRAC" };
            let text = format!(
                "{title} needs the ramdisk{unless}, so a cleaning with disableRamdisk fails"
            );
            findings.warn(path.key("step"), text);
        }
        Some(_) => {}
    }
}

fn warn_of_misspelling(path: &Path, action: &Action, findings: &mut Findings) {
    let on_interface = || KNOWN_STEPS.iter().filter(|known| known.interface == action.interface);
    let meant = closest_match(&action.step, on_interface().map(|known| known.step))
        .and_then(|step| on_interface().find(|known| known.step == step))
        .or_else(|| KNOWN_STEPS.iter().find(|known| known.step == action.step));
    if let Some(KnownStep { interface, step, .. }) = meant {
        let text = format!(
            "{} is not a well-known step of {}, and a run fails on a step that the node lacks; \
             did you mean {interface}.{step}?",
            quote(&action.step),
            action.interface
        );
        findings.warn(path.key("step"), text);
    }
}
