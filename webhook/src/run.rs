//! Starting the webhook, and shutting it down.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use openstack_sync_certs::{ServingCertificate, directory, secret};
use openstack_sync_common::model::Spec;
use openstack_sync_common::server::metrics::Registry;
use openstack_sync_common::server::serve_probes;
use openstack_sync_common::{for_each_crd, server};

use crate::cache::Cache;
use crate::decide::{Handlers, KindHandler};
use crate::options::Options;
use crate::{http, metrics, refusals};

/// How long open requests get to finish at shutdown. The API server gives up on them sooner.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves until SIGTERM.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (client, stop) = server::start(&options.server).await?;
    let serving = Arc::new(ServingCertificate::default());
    if let Some(directory) = options.tls_dir {
        directory::serve(directory, serving.clone()).context("--tls-dir is not usable")?;
    }
    if let Some(secret) = options.tls_secret {
        let (names, configuration) = (options.tls_names, options.webhook_configuration);
        let settings =
            secret::Settings { secret, names, configuration, lifetime: options.tls_lifetime };
        secret::serve(client.clone(), settings, serving.clone());
    }

    let handlers = for_each_crd!(handler(&client, &options.server)).into_iter().flatten().collect();
    let registry = Registry::default();
    let metrics = metrics::Metrics::new(&registry, serving.clone());
    let refusals = refusals::RefusalEvents::new(client);
    let app = Arc::new(http::App { handlers: Handlers(handlers), metrics, refusals });

    let listener = server::listen(options.listen, "--listen")?;
    let probes =
        serve_probes(server::listen(options.metrics_listen, "--metrics-listen")?, registry, {
            let (app, serving, stop) = (app.clone(), serving.clone(), stop.clone());
            move || app.handlers.is_ready() && serving.expiry().is_some() && !stop.is_cancelled()
        });
    // The probes get their own thread, so that slow admission requests cannot make them time out.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::spawn(move || runtime.block_on(probes));

    let handle = axum_server::Handle::new();
    let draining = handle.clone();
    tokio::spawn(async move {
        stop.cancelled().await;
        tokio::time::sleep(options.shutdown_delay).await;
        draining.graceful_shutdown(Some(DRAIN_TIMEOUT));
    });
    let tls = RustlsAcceptor::new(RustlsConfig::from_config(Arc::new(serving.server_config()?)));
    server::http_server(listener)?
        .acceptor(tls.acceptor(axum_server::accept::NoDelayAcceptor::new()))
        .handle(handle)
        .serve(http::routes(app).into_make_service())
        .await
        .context("the HTTPS server failed")
}

/// `None` if the kind is switched off.
fn handler<S: Spec>(
    client: &kube::Client,
    options: &server::Options,
) -> Option<Arc<dyn KindHandler>> {
    options.handles::<S>().then(|| Cache::<S>::watch(client, &options.namespaces) as _)
}
