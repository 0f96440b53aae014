//! The kinds that act on physical machines.

mod bios_changes;
mod bios_settings;
mod costs;
mod enrolment;
mod enrolment_failures;
mod failures;
mod fleet;
mod hosts;
mod instance_admission;
mod instance_failures;
mod instance_survival;
mod instances;
mod nodes;
mod operations;
mod people;
mod profile_firmware;
mod profiles;
mod real_bioses;
mod rollout_admission;
mod rollout_replay;
mod runs;
