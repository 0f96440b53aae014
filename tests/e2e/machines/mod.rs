//! The kinds that act on physical machines.

mod bios_changes;
mod bios_settings;
mod failures;
mod fleet;
mod hosts;
mod operations;
mod people;
mod real_bioses;
