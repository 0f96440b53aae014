//! `HostFirmwareSettings`: reporting a host's current BIOS, and whether the wanted values fit it.
//! The host's reconciler applies them.

mod reconciler;
mod schemas;

pub use reconciler::SettingsReconciler;
