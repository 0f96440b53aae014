//! `HostFirmwareSettings`: reporting a host's current BIOS, and whether the wanted values fit it.
//! The host's reconciler applies them.

mod metadata;
mod readiness;
mod reconciler;
mod schemas;
mod source;
mod sweep;

pub use metadata::helm_metadata;
pub use reconciler::SettingsReconciler;
