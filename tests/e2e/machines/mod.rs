//! The kinds that act on physical machines.

mod bios_changes;
mod bios_settings;
mod hosts;
mod operations;
