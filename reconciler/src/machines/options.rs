//! The flags that limit work on machines.

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "machines")]
pub struct MachineOptions {
    /// How many hosts may have their BIOS changed at once
    #[arg(long, env = "OPENSTACK_SYNC_MAX_FIRMWARE_APPLIES", value_name = "N")]
    #[arg(default_value = "1")]
    pub max_firmware_applies: usize,
}
