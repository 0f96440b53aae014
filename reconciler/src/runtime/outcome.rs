//! How a pass can end: done, in progress, or aborted.

use std::time::Duration;

use openstack_sync_common::base::{Findings, quote};
use openstack_sync_common::model::{Annotations, PREFIX, Reason};
use openstack_sync_openstack::{Error, ErrorKind};

use super::cluster::ClusterError;
use super::stall::Stall;

/// Waiting is a normal result, and not an error.
#[derive(Debug, PartialEq, Eq)]
pub enum Progress<T> {
    Done(T),
    Waiting(Wait),
}

/// The object equals its spec.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ready {
    /// What a person should know, though nothing is wrong.
    pub notes: Vec<String>,
    pub retry: Retry,
}

/// What an object in progress waits for, and when to look again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub reason: Reason,
    pub message: String,
    pub retry: Retry,
    pub stall: Stall,
}

impl Wait {
    pub fn new(reason: Reason, message: impl Into<String>, retry: Retry) -> Self {
        Self { reason, message: message.into(), retry, stall: reason.into() }
    }

    pub fn stall(self, stall: Stall) -> Self {
        Self { stall, ..self }
    }

    /// `None` unless the annotations pause the object.
    pub fn if_paused(annotations: &Annotations) -> Option<Self> {
        let until = match annotations.faults.first() {
            Some((key, why)) => format!("the annotation {} is corrected ({why})", quote(key)),
            None if annotations.is_paused() => format!("{PREFIX}paused is removed"),
            None => return None,
        };
        let message = format!("nothing is written to OpenStack until {until}");
        Some(Self::new(Reason::Paused, message, Retry::AtResync))
    }
}

/// What became of a resource that its object no longer wants.
#[derive(Debug, PartialEq, Eq)]
pub enum PruneResult {
    /// With the resource's name and id.
    Deleted(String),
    /// With the reason.
    Kept(String),
    NoResource,
}

/// When to reconcile an object again. An edit, a change of its Secret and the resync always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Retry {
    #[default]
    AtResync,
    /// When another object of the kind, or its resource, changes.
    WhenSiblingChanges,
    /// After a delay that doubles with each pass that asks for this.
    Backoff,
    /// After that delay, and once another object of the kind has changed too.
    BackoffAndSiblingChange,
    After(Duration),
}

/// Why a pass stopped early.
#[derive(Debug)]
pub enum Abort {
    Problem(Problem),
    /// The object or its resource changed during the pass. Nothing is reported, and it is retried.
    Stale,
    /// The object belongs to another instance, so its status must not be written.
    Foreign(Problem),
    /// A dry run reached a write, which the text describes. An empty text is not logged.
    DryRun(String),
}

/// Why an object is not ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: Reason,
    /// What is wrong and what to do.
    pub message: String,
    pub conflict: Option<Conflict>,
    pub retry: Retry,
    pub stall: Stall,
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

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let retry = match reason {
            Reason::Conflict => Retry::WhenSiblingChanges,
            Reason::Invalid | Reason::Forbidden | Reason::Unsupported | Reason::CloudChanged => {
                Retry::AtResync
            }
            _ => Retry::Backoff,
        };
        Self { reason, message: message.into(), conflict: None, retry, stall: reason.into() }
    }

    pub fn conflict(conflict: Conflict, message: impl Into<String>) -> Self {
        let reason = match conflict {
            Conflict::CompetingWriter => Reason::CompetingWriter,
            Conflict::CloudChanged => Reason::CloudChanged,
            _ => Reason::Conflict,
        };
        Self { conflict: Some(conflict), ..Self::new(reason, message) }
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub fn stall(self, stall: Stall) -> Self {
        Self { stall, ..self }
    }
}

/// The faults of a spec.
impl From<Findings> for Problem {
    fn from(faults: Findings) -> Self {
        Self::new(Reason::Invalid, faults.redacted_faults())
    }
}

impl From<Error> for Problem {
    fn from(Error { kind, message, .. }: Error) -> Self {
        match kind {
            ErrorKind::Invalid => Self::new(Reason::Invalid, message),
            ErrorKind::Credentials | ErrorKind::NoService => {
                Self::new(Reason::CredentialsError, message)
            }
            ErrorKind::Forbidden => Self::new(Reason::Forbidden, message),
            ErrorKind::Unsupported => Self::new(Reason::Unsupported, message),
            // Only another refused write can show whether the clash is still there.
            ErrorKind::Taken | ErrorKind::Overlap => {
                let conflict =
                    if kind == ErrorKind::Taken { Conflict::Owned } else { Conflict::Overlap };
                Self::conflict(conflict, message).retry(Retry::BackoffAndSiblingChange)
            }
            ErrorKind::InUse => Self::new(Reason::InUse, message),
            ErrorKind::Gone | ErrorKind::Unavailable | ErrorKind::Outdated => {
                Self::new(Reason::Unavailable, message)
            }
        }
    }
}

impl From<Problem> for Abort {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        if error.kind == ErrorKind::Outdated { Self::Stale } else { Self::Problem(error.into()) }
    }
}

impl From<ClusterError> for Abort {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Stale => Self::Stale,
            other => Error::from(other).into(),
        }
    }
}
