//! How a server starts and ends: logs, signals, listeners and the exit code.

use std::fmt::Display;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::flags::Options;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}; give another address with {2}")]
    Listen(SocketAddr, std::io::Error, &'static str),
    #[error("cannot handle signals: {0}")]
    Signals(std::io::Error),
    #[error("cannot reach Kubernetes: {0}; set KUBECONFIG, or run in a pod")]
    Kubernetes(Box<kube::Error>),
}

/// Sets up logging, and returns a client and a token that SIGTERM and SIGINT cancel.
pub async fn start(options: &Options) -> Result<(kube::Client, CancellationToken), StartError> {
    super::logging::init(options.log_level, options.log_format);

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

/// Listens on the address that `flag` gave, and logs the actual one, since the port may be 0.
pub fn listen(address: SocketAddr, flag: &'static str) -> Result<TcpListener, StartError> {
    let failed = |error| StartError::Listen(address, error, flag);
    // `[::]` takes both families. On a kernel without IPv6, `0.0.0.0` means the same.
    let is_any = address.ip() == Ipv6Addr::UNSPECIFIED;
    let ipv4 = is_any.then(|| SocketAddr::from((Ipv4Addr::UNSPECIFIED, address.port())));
    let choices = Vec::from_iter([address].into_iter().chain(ipv4));
    let listener = TcpListener::bind(&*choices).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    tracing::info!(flag, address = %listener.local_addr().map_err(failed)?, "listening");
    Ok(listener)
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
