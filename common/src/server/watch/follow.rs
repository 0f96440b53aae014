//! Following a watch, and starting it again when it has fallen behind.

use std::time::{Duration, Instant};

use backon::ExponentialBuilder;
use futures::StreamExt;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::ExponentialBackoff;
use kube::{Api, Client};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::listing::{is_crd_missing, list};
use super::updates::{Update, is_not_found, updates};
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

/// The objects of one kind in one namespace, or in all.
pub fn api<S: Spec>(client: &Client, namespace: Option<&str>) -> Api<Object<S>> {
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

pub struct Watch<S: Spec> {
    api: Api<Object<S>>,
    /// `None` until the objects have been listed.
    delivered: watch::Sender<Option<Delivered>>,
    /// When the watch was last seen to be current; `None` if it has since been seen not to be.
    checked_at: watch::Sender<Option<Instant>>,
    has_fallen_behind: Notify,
}

impl<S: Spec> Watch<S> {
    pub fn new(api: Api<Object<S>>) -> Self {
        let (delivered, has_fallen_behind) = Default::default();
        Self {
            api,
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
        let is_current = self.compare(|listed| self.revision() <= listed).await?;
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
        let updates = updates(self.api.clone()).backoff(ExponentialBackoff::from(BACKOFF));
        let mut updates = std::pin::pin!(updates);
        while let Some(update) = updates.next().await {
            match update {
                Ok(update) => {
                    is_missing = false;
                    on(self.track(update));
                }
                Err(error) if is_not_found(&error) && is_missing => {}
                Err(error) if is_not_found(&error) && is_crd_missing(&self.api).await => {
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
            self.delivered.send_modify(|all| apply(all.get_or_insert_default(), version(object)));
        };
        match update {
            Update::All(Tracked(objects, delivered)) => {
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
                pause = match timeout(CHECK_TIMEOUT, self.compare(|_| false)).await {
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

    fn revision(&self) -> u64 {
        self.delivered.borrow().as_ref().map_or(0, |it| it.revision)
    }

    async fn compare(&self, wants_more_pages: impl Fn(u64) -> bool) -> kube::Result<bool> {
        let (mut delivered, before) = (self.delivered.subscribe(), self.revision());
        let listing = list(&self.api, wants_more_pages).await?;
        let covered =
            delivered.wait_for(|it| it.as_ref().is_some_and(|it| it.covers(&listing, before)));
        Ok(timeout(MAX_LAG, covered).await.is_ok())
    }
}

/// A listing as it is collected, with the version of each object.
#[derive(Default)]
struct Tracked<C>(C, Delivered);

impl<S: Spec, C: Extend<Object<S>>> Extend<Object<S>> for Tracked<C> {
    fn extend<I: IntoIterator<Item = Object<S>>>(&mut self, objects: I) {
        self.0.extend(objects.into_iter().inspect(|object| self.1.put(version(object))));
    }
}

fn version<S: Spec>(object: &Object<S>) -> Version {
    Version::new(object.uid(), object.metadata.resource_version.as_deref().unwrap_or_default())
}
