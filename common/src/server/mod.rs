//! What the webhook and the reconciler share as servers: flags, logs, probes and signals.

pub mod metrics;

mod http;
mod logging;
mod probes;

use std::fmt::Display;
use std::net::{SocketAddr, TcpListener};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub use http::{CLIENT_TIMEOUT, http_server};
pub use logging::LogFormat;
pub use probes::serve_probes;

use crate::kinds;
use crate::spec::{KindInfo, Role, Spec};
use crate::text::is_dns_label;

/// The flags of both servers.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "server")]
pub struct Options {
    /// The one namespace to watch [default: all]
    #[arg(long, env = "OPENSTACK_SYNC_NAMESPACE", value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,

    /// A kind to handle; repeat it for more [default: all]
    #[arg(long = "kind", env = "OPENSTACK_SYNC_KIND", value_name = "KIND", value_delimiter = ',')]
    #[arg(value_parser = kinds::by_name)]
    pub kinds: Vec<&'static KindInfo>,

    /// The least severe level to log: error, warn, info, debug or trace
    #[arg(long, env = "OPENSTACK_SYNC_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,

    /// How log lines are written
    #[arg(long, env = "OPENSTACK_SYNC_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

impl Options {
    pub fn handles<S: Spec>(&self) -> bool {
        let name = match S::ROLE {
            Role::Synced => S::KIND.kind,
            Role::Part { of } | Role::Data { of } => of,
        };
        self.kinds.is_empty() || self.kinds.iter().any(|chosen| chosen.kind == name)
    }
}

/// Reads a namespace's name from a command line.
pub fn namespace(name: &str) -> Result<String, &'static str> {
    let remedy = "not a namespace; use 1 to 63 of a-z, 0-9 and inner hyphens";
    if is_dns_label(name) { Ok(name.to_owned()) } else { Err(remedy) }
}

/// Reads a time such as `90s` or `5m` from a command line.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEARS_20: Duration = Duration::from_hours(20 * 365 * 24);
    let time = humantime::parse_duration(text).ok().filter(|time| *time <= YEARS_20);
    time.ok_or("give a number and a unit, such as 500ms, 30s, 5m or 90d, up to 20 years")
}

/// Reads a time that has a lower bound.
pub fn at_least(text: &str, least: Duration) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| *time >= least).ok_or(format!("give at least {least:?}"))
}

/// Reports how a server ended.
pub fn exit_code(result: Result<(), impl Display>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}; give another address with {2}")]
    Listen(SocketAddr, std::io::Error, &'static str),
    #[error("cannot handle signals: {0}")]
    Signals(std::io::Error),
    #[error("cannot reach Kubernetes: {0}; set KUBECONFIG, or run in a pod")]
    Kubernetes(Box<kube::Error>),
}

/// `ring`, which the first call makes the provider of all TLS in this process.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
pub fn crypto() -> Arc<CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    // An error only says that it is installed already.
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

/// Sets up logs and TLS. Gives a client, and a token that SIGTERM and SIGINT cancel.
pub async fn start(options: &Options) -> Result<(kube::Client, CancellationToken), StartError> {
    logging::init(options.log_level, options.log_format);
    crypto();

    let mut terminate = signal(SignalKind::terminate()).map_err(StartError::Signals)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(StartError::Signals)?;
    let stop = CancellationToken::new();
    let cancel = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("asked to stop; draining");
        cancel.cancel();
    });

    let client = kube::Client::try_default().await;
    Ok((client.map_err(|error| StartError::Kubernetes(error.into()))?, stop))
}

/// Listens on the address that `flag` gave, and logs which port that came to.
pub fn listen(address: SocketAddr, flag: &'static str) -> Result<TcpListener, StartError> {
    let failed = |error| StartError::Listen(address, error, flag);
    let listener = TcpListener::bind(address).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    tracing::info!(flag, address = %listener.local_addr().map_err(failed)?, "listening");
    Ok(listener)
}
