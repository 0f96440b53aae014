//! The events of a kind in all watched namespaces, from their first listing on.

use futures::future::select_all;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use kube::Api;
use kube::runtime::watcher::{self, Event};
use tracing::{info, warn};

use super::scope::is_namespace_deleted;
use crate::model::{Object, Spec};

/// Small, since parsing a page takes several times its size in memory.
const PAGE_SIZE: u32 = 100;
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

type Events<S> = BoxStream<'static, watcher::Result<Event<Object<S>>>>;

/// kube's events, with the listings of all `apis` gathered into one update. If one watch has to list
/// again, all do. Only a listing that completes yields anything, so one that keeps failing does not
/// reset the back-off.
pub(super) fn updates<S: Spec, C: Default + Extend<Object<S>> + Send>(
    apis: Vec<Api<Object<S>>>,
) -> impl Stream<Item = watcher::Result<Update<S, C>>> {
    stream::unfold((apis, Vec::new()), |(apis, mut watches)| async move {
        let update = loop {
            if watches.is_empty() {
                let mut listed = C::default();
                break list(&apis, &mut listed).await.map(|started| {
                    watches = started;
                    Update::All(listed)
                });
            }
            let (event, index, _) = select_all(watches.iter_mut().map(StreamExt::next)).await;
            match event? {
                Ok(Event::Apply(object)) => break Ok(Update::Changed(object)),
                Ok(Event::Delete(object)) => break Ok(Update::Gone(object)),
                Ok(Event::Init | Event::InitApply(_) | Event::InitDone) => watches.clear(),
                Err(error) => {
                    // If the CRD is installed again, the watch cannot resume where it was.
                    if code(&error) == 404 || is_namespace_deleted(&apis[index], code(&error)).await
                    {
                        watches.clear();
                    }
                    break Err(error);
                }
            }
        };
        Some((update, (apis, watches)))
    })
}

/// Puts every object into `listed`, and gives a watch of what follows for each of `apis`.
async fn list<S: Spec>(
    apis: &[Api<Object<S>>],
    listed: &mut impl Extend<Object<S>>,
) -> watcher::Result<Vec<Events<S>>> {
    let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(REQUEST_SECONDS);
    let (mut watches, mut objects) = (Vec::new(), 0_usize);
    for api in apis {
        let mut events = watcher::watcher(api.clone(), config.clone()).boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::InitApply(object)) => {
                    listed.extend([object]);
                    objects += 1;
                }
                Ok(Event::InitDone) => break,
                Ok(_) => {}
                Err(error) if is_namespace_deleted(api, code(&error)).await => {
                    warn!(
                        kind = S::KIND.kind,
                        namespace = api.namespace(),
                        "the namespace is deleted"
                    );
                    events = stream::pending().boxed();
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        watches.push(events);
    }
    info!(kind = S::KIND.kind, objects, "watching");
    Ok(watches)
}

/// The API server's status code, or 0 if it gave none.
pub(super) fn code(error: &watcher::Error) -> u16 {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => status.code,
        _ => 0,
    }
}
