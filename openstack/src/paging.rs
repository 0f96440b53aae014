//! Listing a whole collection, however small the server makes its pages.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use openstack_sync_common::base::json::text_values;
use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::Api;
use crate::collection::{Collection, Listed};
use crate::error::{Error, ErrorKind};
use crate::id::Id;
use crate::service::Service;
use crate::transport::{Reply, unreadable_reply};

const PAGE_SIZE: &str = "1000";
/// A listing starts again when the item that a page began after was deleted under it.
const ATTEMPTS: usize = 3;

// The limits of one listing, which keep it within the reconciler's memory.
const MAX_PAGES: usize = 2000;
const MAX_ITEMS: usize = 30_000;
const MAX_KEPT_MIB: usize = 32;
const MAX_ITEM_MIB: usize = 2;
const MAX_VALUES_IN_PAGE: usize = 2_000_000;
/// A listing that passed a limit will pass it again, so it is not repeated at once.
const AFTER_TOO_LARGE: Duration = Duration::from_secs(30);

type Filter<'a> = &'a [(&'static str, &'a str)];

struct Page<'a> {
    items: Vec<&'a RawValue>,
    /// The item that the next page starts after.
    next: Option<Id>,
}

impl Service {
    /// Gives `take` the JSON of each item as it arrives, so that no second copy of a collection is
    /// held. It answers with the bytes that it keeps, or `None` if the item cannot be read. An item
    /// may come twice. Only `Ok` says that none is missing.
    pub async fn list<R: Listed>(
        &self,
        take: impl FnMut(&str) -> Option<usize>,
    ) -> Result<(), Error> {
        self.list_where::<R>(&[], take).await
    }

    /// The items that the service gives for the parameters of `filter`, in the order of their ids.
    pub async fn find<R: Listed>(&self, filter: Filter<'_>) -> Result<Vec<R>, Error> {
        let mut found = BTreeMap::new();
        let take = |json: &str| {
            let item: R = serde_json::from_str(json).ok()?;
            let size = item.size(json.len());
            found.insert(item.id().clone(), item);
            Some(size)
        };
        self.list_where::<R>(filter, take).await?;
        Ok(found.into_values().collect())
    }

    async fn list_where<R: Listed>(
        &self,
        filter: Filter<'_>,
        mut take: impl FnMut(&str) -> Option<usize>,
    ) -> Result<(), Error> {
        for _ in 0..ATTEMPTS {
            if self.try_list::<R>(filter, &mut take).await? {
                return Ok(());
            }
        }
        Err(ErrorKind::Unavailable.error(format!(
            "{}'s pages of {} did not fit together {ATTEMPTS} times; this is tried again",
            self.api,
            R::COLLECTION.plural
        )))
    }

    /// Returns false if the collection changed in a way that may have hidden items.
    async fn try_list<R: Listed>(
        &self,
        filter: Filter<'_>,
        take: &mut impl FnMut(&str) -> Option<usize>,
    ) -> Result<bool, Error> {
        let check = |amount, limit, unit| self.check_limit(R::COLLECTION, amount, limit, unit);
        let mib = |bytes: usize| bytes.div_ceil(1 << 20);
        let (mut markers, mut items, mut kept) = (HashSet::new(), 0, 0);
        let mut marker: Option<Id> = None;
        loop {
            let reply = match (self.page::<R>(filter, marker.as_ref()).await, &marker) {
                // Ironic refuses a paging marker that is gone.
                (Err(_), Some(id)) if self.is_gone::<R>(id).await => return Ok(false),
                (reply, _) => reply?,
            };
            check(text_values(&reply.body), MAX_VALUES_IN_PAGE, "values in a page")?;
            let page = parse_page(R::COLLECTION, &reply.body)
                .ok_or_else(|| unreadable_reply(reply.from))?;
            // If that item is gone, Neutron answers some lists with an empty page, like a true end.
            if let Some(id) = marker.filter(|_| page.items.is_empty() && self.api == Api::Neutron)
                && self.is_gone::<R>(&id).await
            {
                return Ok(false);
            }
            items += page.items.len();
            check(items, MAX_ITEMS, "items")?;
            check(markers.len() + 1, MAX_PAGES, "pages")?;
            // It starts other lists again from the top, so an item may come twice.
            for item in page.items {
                check(mib(item.get().len()), MAX_ITEM_MIB, "MiB in one item")?;
                kept += take(item.get()).ok_or_else(|| unreadable_reply(reply.from))?;
                check(mib(kept), MAX_KEPT_MIB, "MiB")?;
            }
            match page.next {
                None => return Ok(true),
                Some(next) if markers.insert(next.clone()) => marker = Some(next),
                Some(_) => return Ok(false),
            }
        }
    }

    fn check_limit(
        &self,
        collection: &Collection,
        amount: usize,
        limit: usize,
        unit: &str,
    ) -> Result<(), Error> {
        if amount <= limit {
            return Ok(());
        }
        let message = format!(
            "{}'s listing of {} is over the limit of {limit} {unit}; remove some, or use a \
             credential that sees fewer",
            self.api, collection.plural
        );
        Err(Error { retry_after: Some(AFTER_TOO_LARGE), ..ErrorKind::Unavailable.error(message) })
    }

    /// A failed read counts as gone, which only restarts the listing. Neutron's paging marker can
    /// be an item that this token may not see, which proves that it exists.
    async fn is_gone<R: Listed>(&self, id: &Id) -> bool {
        !matches!(
            self.get_if_visible::<R>(id).await,
            Ok(Some(_)) | Err(Error { kind: ErrorKind::Forbidden, .. })
        )
    }

    async fn page<R: Listed>(
        &self,
        filter: Filter<'_>,
        marker: Option<&Id>,
    ) -> Result<Reply, Error> {
        let mut call = R::COLLECTION.call(Method::GET, None);
        call.query.push(("limit", PAGE_SIZE));
        call.query.extend(filter);
        let flags = R::COLLECTION.list_flags.iter().filter(|(_, since)| self.version >= *since);
        call.query.extend(flags.map(|(flag, _)| (*flag, "true")));
        call.query.extend(marker.map(|id| ("marker", id.as_str())));
        self.send(&call).await
    }
}

/// Only the paging marker is taken from a `next` link, so a token never follows one to another
/// host.
fn parse_page<'a>(collection: &Collection, body: &'a [u8]) -> Option<Page<'a>> {
    #[derive(Deserialize)]
    struct Link {
        rel: String,
        href: String,
    }
    let parts: HashMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
    let part = |key: &str| parts.get(key).map_or("null", |raw| raw.get());
    let link = match collection.api {
        Api::Ironic | Api::Glance => serde_json::from_str::<Option<String>>(part("next")).ok()?,
        Api::Neutron => {
            let links = part(&format!("{}_links", collection.plural));
            let links: Option<Vec<Link>> = serde_json::from_str(links).ok()?;
            links.into_iter().flatten().find(|link| link.rel == "next").map(|link| link.href)
        }
    };
    let next = match link {
        None => None,
        Some(link) => {
            let mut query = url::form_urlencoded::parse(link.split_once('?')?.1.as_bytes());
            Some(Id::parse(&query.find(|(key, _)| key == "marker")?.1)?)
        }
    };
    Some(Page { items: serde_json::from_str(part(collection.plural)).ok()?, next })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const ID: &str = "0b5e55ed-0000-4000-8000-00000000000a";

    fn parse(body: Value) -> Option<(usize, Option<Id>)> {
        let body = body.to_string();
        let page = parse_page(&Collection::neutron("things", "thing"), body.as_bytes());
        page.map(|page| (page.items.len(), page.next))
    }

    #[test]
    fn next_link_gives_its_marker_alone() {
        let link = |rel, query| json!({"rel": rel, "href": format!("http://elsewhere/?{query}")});
        let links = [link("previous", "marker=x".into()), link("next", format!("a=b&marker={ID}"))];
        assert_eq!(parse(json!({"things": [ID], "things_links": links})), Some((1, Id::parse(ID))));
        assert_eq!(parse(json!({"things": []})), Some((0, None)));
    }

    #[test]
    fn odd_page_is_no_page() {
        let no_marker = json!([{"rel": "next", "href": "http://n/?limit=2"}]);
        for body in
            [json!({}), json!({"things": 7}), json!({"things": [], "things_links": no_marker})]
        {
            assert_eq!(parse(body), None);
        }
    }
}
