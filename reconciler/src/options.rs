//! The command line.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use openstack_sync_common::model::InstanceName;
use openstack_sync_common::server;
use openstack_sync_openstack::CALLS_PER_SECOND;

use crate::kinds::KindOptions;
use crate::machines::MachineOptions;
use crate::resources::prune::PruneOptions;

/// Keeps OpenStack equal to openstack-sync's custom resources.
#[derive(Debug, clap::Parser)]
#[command(name = "openstack-sync-reconciler", version)]
pub struct Options {
    /// The name of this installation, such as its site. It goes into every ownership marker,
    /// so choose it once
    #[arg(long, env = "OPENSTACK_SYNC_INSTANCE", value_name = "ID")]
    pub(crate) instance: InstanceName,

    /// Where to serve /metrics, /healthz and /readyz, over HTTP
    #[arg(long, env = "OPENSTACK_SYNC_METRICS_LISTEN", value_name = "ADDR")]
    #[arg(default_value = "127.0.0.1:9092")]
    pub(crate) metrics_listen: SocketAddr,

    /// How often to compare everything with OpenStack
    #[arg(long, env = "OPENSTACK_SYNC_RESYNC", value_name = "TIME", default_value = "5m")]
    #[arg(value_parser = |text: &str| server::at_least(text, Duration::from_millis(100)))]
    pub(crate) resync: Duration,

    #[command(flatten)]
    pub(crate) prune: PruneOptions,

    /// How often to send again the step arguments that Ironic masks, which cannot be compared
    #[arg(long, env = "OPENSTACK_SYNC_RESEND_SECRETS", value_name = "TIME", default_value = "1h")]
    #[arg(value_parser = server::duration)]
    pub(crate) resend_secrets: Duration,

    /// How long OpenStack may take to carry out a request that got no answer. Until then its object
    /// keeps looking for the outcome
    #[arg(
        long,
        env = "OPENSTACK_SYNC_LATE_WRITE_WINDOW",
        value_name = "TIME",
        default_value = "1m"
    )]
    #[arg(value_parser = |text: &str| server::at_least(text, Duration::from_secs(1)))]
    pub(crate) late_write_window: Duration,

    /// How many calls a second one OpenStack endpoint may get, from all objects and credentials
    #[arg(long, env = "OPENSTACK_SYNC_MAX_CALLS_PER_SECOND", value_name = "N")]
    #[arg(default_value_t = CALLS_PER_SECOND)]
    pub(crate) max_calls_per_second: NonZeroU32,

    /// Log what would change; take no Lease and write nothing anywhere
    #[arg(long, env = "OPENSTACK_SYNC_DRY_RUN")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) dry_run: bool,

    /// How long a standby waits for a leader that has gone silent
    #[arg(long, env = "OPENSTACK_SYNC_LEASE_DURATION", value_name = "TIME", default_value = "15s")]
    #[arg(value_parser = |text: &str| server::at_least(text, Duration::from_secs(1)))]
    pub(crate) lease_duration: Duration,

    /// This process's name in the Lease. No two may share one at a time; with the same name, a
    /// restart leads again at once [default: a random one]
    #[arg(long, env = "OPENSTACK_SYNC_LEASE_HOLDER", value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) lease_holder: Option<String>,

    #[command(flatten)]
    pub(crate) machines: MachineOptions,

    #[command(flatten)]
    pub(crate) kinds: KindOptions,

    #[command(flatten)]
    pub(crate) server: server::Options,
}
