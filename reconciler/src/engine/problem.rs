//! Why an object is not ready, and when it is worth looking again.

use std::time::Duration;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Annotations, Holder, PREFIX, Reason};
use openstack_sync_openstack::{Error, ErrorKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: Reason,
    /// What is wrong and what to do.
    pub message: String,
    pub conflict: Option<Conflict>,
    pub(crate) retry: Retry,
}

/// The `reason` label of `conflicts_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Conflict {
    Owned,
    ForeignInstance,
    Immutable,
    Overlap,
    Ambiguous,
    Adoption,
    CompetingWriter,
    CloudChanged,
}

/// An edit, a change of its Secret and the resync always bring an object back. This says what
/// else does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    /// Any change to another object of the kind, or to its resource.
    WithSiblings,
    /// Time, more of it after each failure.
    Backoff,
    After(Duration),
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let retry = match reason {
            Reason::Conflict => Retry::WithSiblings,
            Reason::Invalid
            | Reason::Forbidden
            | Reason::Unsupported
            | Reason::CloudChanged
            | Reason::Paused => Retry::Never,
            _ => Retry::Backoff,
        };
        Self { reason, message: message.into(), conflict: None, retry }
    }

    pub fn conflict(conflict: Conflict, message: impl Into<String>) -> Self {
        let reason = match conflict {
            Conflict::CompetingWriter => Reason::CompetingWriter,
            Conflict::CloudChanged => Reason::CloudChanged,
            _ => Reason::Conflict,
        };
        Self { conflict: Some(conflict), ..Self::new(reason, message) }
    }

    /// Another live object has the resource, and wants it otherwise.
    pub(super) fn owned(what: &str, holder: &Holder) -> Self {
        let message =
            format!("{what} belongs to {holder}; delete or change one of the two objects");
        Self::conflict(Conflict::Owned, message)
    }

    pub(super) fn unless_paused(annotations: &Annotations) -> Result<(), Self> {
        let until = match annotations.faults.first() {
            Some((key, why)) => format!("the annotation {} is corrected ({why})", quote(key)),
            None if annotations.is_paused() => format!("{PREFIX}paused is removed"),
            None => return Ok(()),
        };
        Err(Self::new(Reason::Paused, format!("nothing is written to OpenStack until {until}")))
    }

    pub(crate) fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }
}

impl From<Error> for Problem {
    fn from(Error { kind, message, .. }: Error) -> Self {
        match kind {
            ErrorKind::Invalid => Self::new(Reason::Invalid, message),
            ErrorKind::Credentials => Self::new(Reason::CredentialsError, message),
            ErrorKind::Forbidden => Self::new(Reason::Forbidden, message),
            ErrorKind::Unsupported => Self::new(Reason::Unsupported, message),
            // A clash with a sibling is seen in the inventory, so these are with something else.
            ErrorKind::Taken => Self::conflict(Conflict::Owned, message).retry(Retry::Never),
            ErrorKind::Overlap => Self::conflict(Conflict::Overlap, message).retry(Retry::Never),
            ErrorKind::InUse => Self::new(Reason::InUse, message),
            ErrorKind::Gone | ErrorKind::Unavailable => Self::new(Reason::Unavailable, message),
        }
    }
}
