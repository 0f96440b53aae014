//! `/metrics`, `/healthz` and `/readyz`, on a listener of their own.

use std::io;
use std::net::TcpListener;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;

use super::http::http_server;
use super::metrics::Registry;

/// Serves until the process ends. `is_ready` decides what `/readyz` says.
pub async fn serve_probes(
    listener: TcpListener,
    registry: Registry,
    is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static,
) -> io::Result<()> {
    let metrics =
        async move || ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], registry.text());
    let ready = async move || match is_ready() {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    };
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready));
    http_server(listener)?.serve(routes.into_make_service()).await
}
