//! The flags that steer prune.

use std::time::Duration;

use openstack_sync_common::server;

use super::limit::PruneLimit;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "prune")]
pub struct PruneOptions {
    /// How long a deletion or a rename waits, so that another object can claim the resource, and
    /// deletions that come together are counted together. A conflict or a missing Secret counts as
    /// stalled only after this time too
    #[arg(id = "prune_delay", long = "prune-delay", env = "OPENSTACK_SYNC_PRUNE_DELAY")]
    #[arg(value_name = "TIME", default_value = "10s", value_parser = server::duration)]
    pub delay: Duration,

    /// Hold deletions when more resources of a kind than this would go in ten minutes; `off`
    /// never holds
    #[arg(id = "prune_limit", long = "prune-limit", env = "OPENSTACK_SYNC_PRUNE_LIMIT")]
    #[arg(value_name = "N", default_value = "10")]
    pub limit: PruneLimit,

    /// Delete resources that this instance created and that no object names
    #[arg(id = "prune_orphans", long = "prune-orphans", env = "OPENSTACK_SYNC_PRUNE_ORPHANS")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    pub orphans: bool,
}
