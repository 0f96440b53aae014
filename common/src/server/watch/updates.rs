//! The events of one watch, from its first listing on.

use futures::{Stream, StreamExt, stream};
use kube::Api;
use kube::runtime::watcher::{self, Event};
use tracing::info;

use crate::model::{Object, Spec};

/// Small, since parsing a page takes several times its size in memory.
const PAGE_SIZE: u32 = 200;
/// Each request is then replaced, so a connection that has silently died is soon left.
const REQUEST_SECONDS: u32 = 20;

/// A change to the objects of a kind. `C` collects a listing as it arrives, and may keep only part
/// of each object.
pub enum Update<S, C = Vec<Object<S>>> {
    /// Every object, at the start and whenever the watch had to begin again.
    All(C),
    Changed(Object<S>),
    Gone(Object<S>),
}

/// kube's events, with each listing gathered into one update. Only a listing that completes
/// yields anything, so one that keeps failing does not reset the back-off.
pub(super) fn updates<S: Spec, C: Default + Extend<Object<S>> + Send>(
    api: Api<Object<S>>,
) -> impl Stream<Item = watcher::Result<Update<S, C>>> {
    let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(REQUEST_SECONDS);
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

pub(super) fn is_not_found(error: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => status.code == 404,
        _ => false,
    }
}
