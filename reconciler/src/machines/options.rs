//! The flags that limit work on machines.

use std::num::NonZeroUsize;
use std::time::Duration;

use openstack_sync_common::server;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "machines")]
pub struct MachineOptions {
    /// How many nodes may be verified, inspected or cleaned at once, on their way to enrollUntil
    #[arg(long, env = "OPENSTACK_SYNC_MAX_ENROLLING", value_name = "N", default_value = "50")]
    pub max_enrolling: usize,

    /// How many hosts may be changed at once, whatever their profiles and runs allow
    #[arg(long, env = "OPENSTACK_SYNC_MAX_FIRMWARE_APPLIES", value_name = "N")]
    #[arg(default_value = "1")]
    pub max_firmware_applies: usize,

    /// No change of a host starts while this many hosts have a failed one
    #[arg(long, env = "OPENSTACK_SYNC_MAX_FIRMWARE_FAILURES", value_name = "N")]
    #[arg(default_value = "3")]
    pub max_firmware_failures: NonZeroUsize,

    /// Every host's BIOS is read once in this time, even if its node has not changed
    #[arg(long, env = "OPENSTACK_SYNC_BIOS_SWEEP", value_name = "TIME", default_value = "7d")]
    #[arg(value_parser = |text: &str| server::at_least(text, Duration::from_secs(1)))]
    pub bios_sweep: Duration,

    /// How many instances may be deployed at once
    #[arg(long, env = "OPENSTACK_SYNC_MAX_DEPLOYING", value_name = "N", default_value = "20")]
    pub max_deploying: usize,

    /// How long a server keeps running after its object is deleted, unless that has confirm-prune
    #[arg(long, env = "OPENSTACK_SYNC_UNDEPLOY_DELAY", value_name = "TIME", default_value = "10m")]
    #[arg(value_parser = server::duration)]
    pub undeploy_delay: Duration,
}
