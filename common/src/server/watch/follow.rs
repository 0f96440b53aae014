//! Following a watch, and starting it again when it has fallen behind.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use backon::ExponentialBuilder;
use futures::StreamExt;
use futures::future::try_join_all;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::ExponentialBackoff;
use kube::{Api, Client};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::listing::{is_crd_missing, list};
use super::scope::api;
use super::updates::{Update, code, updates};
use super::versions::{Delivered, Version};
use crate::model::{Object, Spec};

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(5))
    .without_max_times();
const CHECK_EVERY: Duration = Duration::from_secs(10);
const CHECK_AGAIN_AFTER_ERROR: Duration = Duration::from_secs(2);
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the watch may take to deliver what a listing shows.
const MAX_LAG: Duration = Duration::from_secs(5);
/// How long the watch counts as current while no check can be made.
const MAX_UNCHECKED: Duration = Duration::from_secs(30);

pub struct Watch<S: Spec> {
    /// One for each namespace, or one for all.
    apis: Vec<Api<Object<S>>>,
    /// For each of `apis`. `None` until the objects have been listed.
    delivered: watch::Sender<Option<Vec<Delivered>>>,
    /// When the watch was last seen to be current; `None` if it has since been seen not to be.
    checked_at: watch::Sender<Option<Instant>>,
    has_fallen_behind: Notify,
}

impl<S: Spec> Watch<S> {
    /// Without `namespaces`, it watches all.
    pub fn new(client: &Client, namespaces: &[String]) -> Self {
        let distinct = BTreeSet::from_iter(namespaces).into_iter();
        let everywhere = namespaces.is_empty().then(|| api(client, None));
        let apis = distinct.map(|it| api(client, Some(it))).chain(everywhere).collect();
        let (delivered, has_fallen_behind) = Default::default();
        Self {
            apis,
            delivered,
            checked_at: watch::Sender::new(Some(Instant::now())),
            has_fallen_behind,
        }
    }

    /// Calls `on` for every change, for ever. A kind whose CRD is missing has no objects.
    pub async fn follow<C: Default + Extend<Object<S>> + Send>(
        &self,
        mut on: impl FnMut(Update<S, C>),
    ) {
        loop {
            tokio::select! {
                () = self.deliver(&mut on) => {}
                () = self.check_until_behind() => {}
            }
            warn!(kind = S::KIND.kind, "the watch has fallen behind the API server; listing again");
            self.checked_at.send_replace(None);
            self.delivered.send_replace(None);
        }
    }

    /// Whether a recent check found nothing missing.
    pub fn seems_current(&self) -> bool {
        self.checked_at.borrow().is_some_and(|at| at.elapsed() < MAX_UNCHECKED)
    }

    /// Lists the objects, and waits until the watch has delivered as much. If it does not, this
    /// returns false and the watch starts again.
    pub async fn catch_up(&self) -> kube::Result<bool> {
        // While many objects change, the watch soon passes the listing, and one page is enough.
        let is_current = self.compare(|delivered, listed| delivered <= listed).await?;
        if !is_current {
            self.has_fallen_behind.notify_waiters();
        }
        Ok(is_current)
    }

    async fn deliver<C: Default + Extend<Object<S>> + Send>(
        &self,
        on: &mut impl FnMut(Update<S, C>),
    ) {
        let (kind, mut is_missing) = (S::KIND.kind, false);
        let updates = updates(self.apis.clone()).backoff(ExponentialBackoff::from(BACKOFF));
        let mut updates = std::pin::pin!(updates);
        while let Some(update) = updates.next().await {
            match update {
                Ok(update) => {
                    is_missing = false;
                    on(self.track(update));
                }
                Err(error) if code(&error) == 404 && is_missing => {}
                Err(error) if code(&error) == 404 && is_crd_missing(&self.apis[0]).await => {
                    let remedy = "openstack-sync crds | kubectl apply --server-side -f -";
                    warn!(kind, "the CRD is not installed; to install it, run: {remedy}");
                    is_missing = true;
                    on(self.track(Update::All(Tracked::default())));
                }
                Err(error) => warn!(kind, %error, "the watch failed; trying again"),
            }
        }
    }

    fn track<C>(&self, update: Update<S, Tracked<C>>) -> Update<S, C> {
        let change = |object: &Object<S>, apply: fn(&mut Delivered, Version)| {
            let index = self.index_of(object.metadata.namespace.as_deref());
            self.delivered.send_modify(|all| {
                all.iter_mut().for_each(|all| apply(&mut all[index], version(object)));
            });
        };
        match update {
            Update::All(Tracked(objects, versions)) => {
                let mut delivered = Vec::from_iter(self.apis.iter().map(|_| Delivered::default()));
                for (namespace, versions) in versions {
                    let index = self.index_of(namespace.as_deref());
                    versions.into_iter().for_each(|it| delivered[index].put(it));
                }
                self.delivered.send_replace(Some(delivered));
                // After a stall a listing proves nothing about the watch, so only a check counts.
                self.checked_at.send_modify(|at| *at = at.map(|_| Instant::now()));
                Update::All(objects)
            }
            Update::Changed(object) => {
                change(&object, Delivered::put);
                Update::Changed(object)
            }
            Update::Gone(object) => {
                change(&object, Delivered::remove);
                Update::Gone(object)
            }
        }
    }

    async fn check_until_behind(&self) {
        let _ = self.delivered.subscribe().wait_for(Option::is_some).await.map(drop);
        let check = async {
            let mut pause = CHECK_EVERY;
            loop {
                sleep(pause).await;
                pause = match timeout(CHECK_TIMEOUT, self.compare(|_, _| false)).await {
                    Ok(Ok(false)) => return,
                    Ok(Ok(true)) => {
                        self.checked_at.send_replace(Some(Instant::now()));
                        CHECK_EVERY
                    }
                    failed => {
                        debug!(kind = S::KIND.kind, ?failed, "cannot check the watch");
                        CHECK_AGAIN_AFTER_ERROR
                    }
                };
            }
        };
        tokio::select! {
            () = check => {}
            () = self.has_fallen_behind.notified() => {}
        }
    }

    /// Which of `apis` delivers the objects of a namespace.
    fn index_of(&self, namespace: Option<&str>) -> usize {
        self.apis.iter().position(|api| api.namespace() == namespace).unwrap_or(0)
    }

    /// `wants_more_pages` is given the revisions of the watch and of the listing.
    async fn compare(&self, wants_more_pages: fn(u64, u64) -> bool) -> kube::Result<bool> {
        let compare = |index: usize| async move {
            let revision = || self.delivered.borrow().as_ref().map_or(0, |it| it[index].revision);
            let (mut delivered, before) = (self.delivered.subscribe(), revision());
            let listing =
                list(&self.apis[index], |listed| wants_more_pages(revision(), listed)).await?;
            let covered = delivered
                .wait_for(|it| it.as_ref().is_some_and(|it| it[index].covers(&listing, before)));
            Ok::<_, kube::Error>(timeout(MAX_LAG, covered).await.is_ok())
        };
        Ok(try_join_all((0..self.apis.len()).map(compare)).await?.into_iter().all(|it| it))
    }
}

/// A listing as it is collected, with the version of each object by its namespace.
#[derive(Default)]
struct Tracked<C>(C, BTreeMap<Option<String>, Vec<Version>>);

impl<S: Spec, C: Extend<Object<S>>> Extend<Object<S>> for Tracked<C> {
    fn extend<I: IntoIterator<Item = Object<S>>>(&mut self, objects: I) {
        self.0.extend(objects.into_iter().inspect(|object| {
            self.1.entry(object.metadata.namespace.clone()).or_default().push(version(object));
        }));
    }
}

fn version<S: Spec>(object: &Object<S>) -> Version {
    Version::new(object.uid(), object.metadata.resource_version.as_deref().unwrap_or_default())
}
