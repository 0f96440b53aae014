//! Asking the API server which objects of a kind it has now.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::Api;
use kube::api::ListParams;
use serde::Deserialize;

use super::scope::is_namespace_deleted;
use super::versions::{Listing, Version};
use crate::model::{Object, Spec};

/// Small, since the metadata of one object can take several kB.
const PAGE_SIZE: u32 = 100;

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
struct Item {
    metadata: ItemMeta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ItemMeta {
    uid: String,
    resource_version: String,
}

/// Lists the objects' metadata. After each page, `wants_more` is given the listing's revision. A
/// kind whose CRD is missing has no objects.
pub(super) async fn list<S: Spec>(
    api: &Api<Object<S>>,
    wants_more: impl Fn(u64) -> bool,
) -> kube::Result<Listing> {
    let (client, mut params) = (api.clone().into_client(), ListParams::default().limit(PAGE_SIZE));
    let mut objects = Vec::new();
    loop {
        let request = kube::core::Request::new(api.resource_url()).list_metadata(&params);
        let page = client.request(request.map_err(kube::Error::BuildRequest)?).await;
        let Page { metadata, items } = match page {
            Err(kube::Error::Api(status))
                if status.code == 404 && is_crd_missing(api).await
                    || is_namespace_deleted(api, status.code).await =>
            {
                return Ok(Listing { revision: u64::MAX, objects: Vec::new(), total: Some(0) });
            }
            page => page?,
        };
        let items = items.into_iter().flatten().map(|item| item.metadata);
        objects.extend(items.map(|it| Version::new(&it.uid, &it.resource_version)));
        params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
        let revision = metadata.resource_version.and_then(|it| it.parse().ok()).unwrap_or(0);
        let remaining = match params.continue_token {
            Some(_) if wants_more(revision) => continue,
            Some(_) => metadata.remaining_item_count.and_then(|it| usize::try_from(it).ok()),
            None => Some(0),
        };
        return Ok(Listing { revision, total: remaining.map(|it| it + objects.len()), objects });
    }
}

/// Asks discovery, because the 404 for a missing CRD looks like a load balancer's.
pub(super) async fn is_crd_missing<S: Spec>(api: &Api<Object<S>>) -> bool {
    let (client, version) = (api.clone().into_client(), S::KIND.api_version());
    let Ok(groups) = client.list_api_groups().await else { return false };
    let mut versions = groups.groups.iter().flat_map(|group| &group.versions);
    if !versions.any(|it| it.group_version == version) {
        return !groups.groups.is_empty();
    }
    let served = client.list_api_group_resources(&version).await;
    served.is_ok_and(|served| served.resources.iter().all(|it| it.name != S::KIND.plural))
}
