//! The kinds that act on physical machines.

mod bios_changes;
mod bios_settings;
mod enrolment;
mod enrolment_failures;
mod failures;
mod fleet;
mod hosts;
mod nodes;
mod operations;
mod people;
mod real_bioses;
