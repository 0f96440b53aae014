//! Errors, grouped by what it takes to fix them.

use std::time::Duration;

use crate::api::Peer;
use crate::cached::CachedError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The service refuses the values; the spec must change.
    Invalid,
    /// The login failed, or `clouds.yaml` is wrong.
    Credentials,
    /// The entry of `clouds.yaml`, or its catalog, does not have the service at all.
    NoService,
    /// The token lacks the role or the scope.
    Forbidden,
    /// The service is too old, or lacks an extension.
    Unsupported,
    /// Another resource has the name.
    Taken,
    /// Another resource has some of the ids or addresses.
    Overlap,
    /// Something still uses the resource.
    InUse,
    /// The service says that this very resource does not exist.
    Gone,
    /// Trying again later may help. If the call was a write, it may or may not have happened.
    Unavailable,
    /// The write was not sent, because what it was decided from has changed.
    Outdated,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// Free of secrets, and the same for the same fault, so that a status that shows it is stable.
    pub message: String,
    pub retry_after: Option<Duration>,
    /// The request was sent, and nothing shows that the service has finished with it.
    pub is_unanswered: bool,
    /// Set if a server has failed, or has refused the credential.
    pub endpoint: Option<Box<Endpoint>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub service: Peer,
    /// Without a user or a password.
    pub url: String,
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> Error {
        let message = message.into();
        Error { kind: self, message, retry_after: None, is_unanswered: false, endpoint: None }
    }
}

impl Error {
    pub(crate) fn unanswered(message: String) -> Self {
        Self { is_unanswered: true, ..ErrorKind::Unavailable.error(message) }
    }
}

impl CachedError for Error {
    fn cache_for(&self, repeats: u32) -> Duration {
        match self.kind {
            // These take a person to correct.
            ErrorKind::Credentials => Duration::from_secs((2_u64 << repeats.min(8)).min(300)),
            _ => self.retry_after.unwrap_or_default().max(Duration::from_secs(1)),
        }
    }
}
