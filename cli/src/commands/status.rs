//! `status`: reads a cluster's objects and the reconciler's Lease, and says what needs a person.

use std::time::Duration;

use anyhow::{Context, bail};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::ListParams;
use kube::config::KubeConfigOptions;
use kube::{Api, Client, Config};
use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::{Role, Spec};
use openstack_sync_common::server::watch;

use super::options::{Status, StatusFormat};
use crate::report::Exit;
use crate::report::status::{Leader, Row, StatusReport, render};

const TIMEOUT: Duration = Duration::from_secs(30);
const PAGE: u32 = 500;

pub async fn run(options: &Status, out: &mut String) -> anyhow::Result<Exit> {
    let config = match options.context.clone() {
        None => Config::infer().await.map_err(anyhow::Error::from),
        context => {
            let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
            Config::from_kubeconfig(&options).await.map_err(anyhow::Error::from)
        }
    };
    let mut config =
        config.context("cannot find a cluster; set KUBECONFIG, or correct --context")?;
    config.read_timeout = Some(TIMEOUT);
    let namespace = options.namespace.clone().unwrap_or(config.default_namespace.clone());
    let (client, namespace) =
        (Client::try_from(config)?, Some(&*namespace).filter(|_| !options.all_namespaces));

    let mut kinds = Vec::new();
    for rows in for_each_crd!(rows(&client, namespace)) {
        kinds.extend(rows.await?);
    }
    if kinds.is_empty() {
        bail!("this cluster has none of our CRDs; check the context");
    }
    let rows = kinds.into_iter().flatten().collect();
    let leaders = leaders(&client, namespace).await;
    let report =
        StatusReport::new(rows, leaders.as_deref(), options.context.as_deref(), Timestamp::now());
    *out = match options.format {
        StatusFormat::Human => render::human(&report, namespace, options.wide),
        StatusFormat::Json => render::json(&report),
    };
    Ok(match (report.needs_person(), report.knows_leaders || report.rows.is_empty()) {
        (true, _) => Exit::Found,
        (false, true) => Exit::NothingFound,
        (false, false) => Exit::CouldNotRun,
    })
}

/// `None` if the kind has no status, or its CRD is not installed.
fn rows<'a, S: Spec>(
    client: &Client,
    namespace: Option<&str>,
) -> LocalBoxFuture<'a, anyhow::Result<Option<Vec<Row>>>> {
    let api = watch::api::<S>(client, namespace);
    async move {
        if matches!(S::KIND.role, Role::Data { .. }) {
            return Ok(None);
        }
        let (mut rows, mut params) = (Vec::new(), ListParams::default().limit(PAGE));
        loop {
            let page = match api.list(&params).await {
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
                Err(kube::Error::Api(status)) => bail!("{}", status.message),
                page => page.with_context(|| format!("cannot list {}", S::KIND.plural))?,
            };
            rows.extend(page.items.iter().map(Row::of));
            params.continue_token = page.metadata.continue_.filter(|it| !it.is_empty());
            if params.continue_token.is_none() {
                return Ok(Some(rows));
            }
        }
    }
    .boxed_local()
}

/// The reconcilers of the cluster, or if the user may not list those, of the namespace. `None` if that
/// shows none.
async fn leaders(client: &Client, namespace: Option<&str>) -> Option<Vec<Leader>> {
    let list = async |api: Api<Lease>| {
        let params = ListParams::default().fields("metadata.namespace!=kube-node-lease");
        Some(Vec::from_iter(api.list(&params).await.ok()?.iter().filter_map(Leader::of)))
    };
    match list(Api::all(client.clone())).await {
        None => list(Api::namespaced(client.clone(), namespace?)).await.filter(|it| !it.is_empty()),
        all => all,
    }
}
