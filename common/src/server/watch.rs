//! Watching the objects of one kind, whether or not its CRD is installed yet.

use std::time::Duration;

use backon::ExponentialBuilder;
use futures::{Stream, StreamExt, stream};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, ExponentialBackoff};
use kube::{Api, Client};
use tracing::{info, warn};

use crate::model::{Object, Spec};

/// Small, since parsing a page takes several times its size in memory.
const PAGE_SIZE: u32 = 200;
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(5))
    .without_max_times();

/// A change to the objects of a kind. `C` collects a listing as it arrives, and may keep only part
/// of each object.
pub enum Update<S, C = Vec<Object<S>>> {
    /// Every object, at the start and whenever the watch had to begin again.
    All(C),
    Changed(Object<S>),
    Gone(Object<S>),
}

/// The objects of one kind in one namespace, or in all.
pub fn api<S: Spec>(client: &Client, namespace: Option<&str>) -> Api<Object<S>> {
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

/// Calls `on` for every change, for ever. A kind whose CRD is missing counts as having no objects.
pub async fn follow<S: Spec, C: Default + Extend<Object<S>> + Send>(
    api: Api<Object<S>>,
    mut on: impl FnMut(Update<S, C>),
) {
    let (kind, mut is_missing) = (S::KIND.kind, false);
    let mut updates = std::pin::pin!(updates(api).backoff(ExponentialBackoff::from(BACKOFF)));
    while let Some(update) = updates.next().await {
        match update {
            Ok(update) => {
                is_missing = false;
                on(update);
            }
            Err(error) if !is_not_found(&error) => {
                warn!(kind, %error, "the watch failed; trying again");
            }
            Err(_) if is_missing => {}
            Err(_) => {
                let remedy = "openstack-sync crds | kubectl apply --server-side -f -";
                warn!(kind, "the CRD is not installed; to install it, run: {remedy}");
                is_missing = true;
                on(Update::All(C::default()));
            }
        }
    }
}

/// kube's events, with each listing gathered into one update. Only a listing that completes
/// yields anything, so one that keeps failing does not reset the back-off.
fn updates<S: Spec, C: Default + Extend<Object<S>> + Send>(
    api: Api<Object<S>>,
) -> impl Stream<Item = watcher::Result<Update<S, C>>> {
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let start = move || watcher::watcher(api.clone(), config.clone()).boxed();
    let first = (start(), start, C::default(), 0_usize);
    stream::unfold(first, |(mut events, start, mut listed, mut objects)| async move {
        let update = loop {
            match events.next().await? {
                Ok(Event::Init) => (listed, objects) = (C::default(), 0),
                Ok(Event::InitApply(object)) => {
                    listed.extend([object]);
                    objects += 1;
                }
                Ok(Event::InitDone) => {
                    info!(kind = S::KIND.kind, objects, "watching");
                    break Ok(Update::All(std::mem::take(&mut listed)));
                }
                Ok(Event::Apply(object)) => break Ok(Update::Changed(object)),
                Ok(Event::Delete(object)) => break Ok(Update::Gone(object)),
                Err(error) => {
                    // If the CRD is installed again, the watch cannot resume where it was.
                    if is_not_found(&error) {
                        events = start();
                    }
                    break Err(error);
                }
            }
        };
        Some((update, (events, start, listed, objects)))
    })
}

fn is_not_found(error: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => status.code == 404,
        _ => false,
    }
}
