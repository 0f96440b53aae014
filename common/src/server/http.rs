//! An HTTP server that does not wait for a client for ever.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum_server::Server;
use hyper_util::rt::TokioTimer;

/// How long a client may take over the head of a request, and again over its body. A connection
/// that is idle for as long is closed.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(25);

pub fn http_server(listener: TcpListener) -> io::Result<Server<SocketAddr>> {
    let mut server = axum_server::from_tcp(listener)?.http1_only();
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(CLIENT_TIMEOUT);
    Ok(server)
}
