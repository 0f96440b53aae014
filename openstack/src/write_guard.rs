//! Lets the caller stop a write at the last moment, and tells it of a write that got no answer.

use std::pin::Pin;

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// An update or a delete. Repeating it does no harm.
    Change,
    /// Repeating it may make a second resource.
    Create,
    /// A request to move a node. Repeating it may reboot the machine again.
    StateChange,
}

pub type Permission<'a> = Pin<Box<dyn Future<Output = Result<(), Error>> + Send + 'a>>;

pub trait WriteGuard: Send + Sync {
    /// Called after every wait for a rate limit or a login. The write is sent as soon as this
    /// succeeds, and not at all if it fails.
    fn permit(&self, write: WriteKind) -> Permission<'_>;

    /// The write was sent, and the service may carry it out at any time from now on.
    fn unanswered(&self, write: WriteKind);
}
