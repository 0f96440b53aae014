//! The flags that single kinds need.

use super::subnet_pool::NautobotOptions;

/// A kind gets its own part through `AsRef`.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "of_kinds")]
pub struct KindOptions {
    #[command(flatten)]
    pub nautobot: NautobotOptions,
}

impl AsRef<()> for KindOptions {
    fn as_ref(&self) -> &() {
        &()
    }
}

impl AsRef<NautobotOptions> for KindOptions {
    fn as_ref(&self) -> &NautobotOptions {
        &self.nautobot
    }
}
