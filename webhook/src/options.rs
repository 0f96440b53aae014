//! The command line.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use openstack_sync_common::base::is_object_name;
use openstack_sync_common::server;

/// Refuses bad openstack-sync specs at `kubectl apply`, and corrects their spelling.
#[derive(Debug, clap::Parser)]
#[command(name = "openstack-sync-webhook", version)]
pub struct Options {
    /// Where to serve POST /mutate and POST /validate, over HTTPS
    #[arg(long, env = "OPENSTACK_SYNC_LISTEN", value_name = "ADDR")]
    #[arg(default_value = "127.0.0.1:9443")]
    pub listen: SocketAddr,

    /// Where to serve /metrics, /healthz and /readyz, over HTTP
    #[arg(long, env = "OPENSTACK_SYNC_METRICS_LISTEN", value_name = "ADDR")]
    #[arg(default_value = "127.0.0.1:9091")]
    pub metrics_listen: SocketAddr,

    /// A directory with tls.crt and tls.key; a new pair is served without a restart
    #[arg(long, env = "OPENSTACK_SYNC_TLS_DIR", value_name = "DIR")]
    #[arg(required_unless_present = "tls_secret", conflicts_with = "tls_secret")]
    pub tls_dir: Option<PathBuf>,

    /// Issue and rotate a certificate, and keep it in this Secret of the client's default
    /// namespace
    #[arg(long, env = "OPENSTACK_SYNC_TLS_SECRET", value_name = "NAME", requires = "tls_names")]
    pub tls_secret: Option<String>,

    /// A DNS name or address that the certificate is for; repeat it for more
    #[arg(long = "tls-name", env = "OPENSTACK_SYNC_TLS_NAME", value_name = "HOST")]
    #[arg(value_delimiter = ',', value_parser = host, conflicts_with = "tls_dir")]
    pub tls_names: Vec<String>,

    /// How long an issued certificate lasts; it is replaced half-way
    #[arg(long, env = "OPENSTACK_SYNC_TLS_LIFETIME", value_name = "TIME", default_value = "90d")]
    #[arg(value_parser = |text: &str| server::at_least(text, Duration::from_secs(20)))]
    pub tls_lifetime: Duration,

    /// The mutating and the validating configuration whose caBundle to keep current
    #[arg(long, env = "OPENSTACK_SYNC_WEBHOOK_CONFIGURATION", value_name = "NAME")]
    #[arg(conflicts_with = "tls_dir")]
    pub webhook_configuration: Option<String>,

    /// How long to keep answering after SIGTERM, while the Service forgets this replica
    #[arg(long, env = "OPENSTACK_SYNC_SHUTDOWN_DELAY", value_name = "TIME", default_value = "0s")]
    #[arg(value_parser = server::duration)]
    pub shutdown_delay: Duration,

    #[command(flatten)]
    pub server: server::Options,
}

/// Normalises a host to the form in which it is read from a certificate, so that the two compare
/// equal.
fn host(text: &str) -> Result<String, &'static str> {
    let name = Some(text.to_lowercase()).filter(|name| is_object_name(name));
    let address = text.parse::<IpAddr>().ok().map(|address| address.to_string());
    address.or(name).ok_or("give a DNS name or an IP address, without a port")
}
