//! What an object is made of: metadata, annotations, spec and status, and its marker in OpenStack.

pub mod refusal;

mod annotations;
mod common_fields;
mod details;
mod id_range;
mod instance;
mod kind;
mod managers;
mod marker;
mod marker_text;
mod object;
mod resyncs;
mod spec;
mod status;

pub use annotations::{Annotations, FINALIZER, PREFIX, PruneSelection, SEND_TO_IRONIC};
pub use common_fields::{CommonFields, CredentialsRef, DeletionPolicy};
pub use details::Details;
pub use id_range::IdRange;
pub use instance::InstanceName;
pub use kind::{Column, KindInfo, Role};
pub(crate) use kind::{IRONIC_GROUP, NEUTRON_GROUP, VERSION};
pub use managers::{HelmRelease, Managers};
pub(crate) use marker::LONGEST_BINDING;
pub use marker::{Binding, EXTRA_KEY, Holder, Marker, Origin, shared_marker};
pub use marker_text::{Mark, without_markers};
pub use object::{Object, Unparsed};
pub use resyncs::{LastResyncs, lease_name};
pub use spec::{
    BootInterface, Meta, NoOtherKinds, NoStatus, OtherKinds, Spec, Summary, UniqueValue,
};
pub use status::{
    Condition, ConditionStatus, MAX_MESSAGE, PRUNE_HELD, PendingWrite, READY, Reason, Record,
    STALLED, SecretStatus, Status, SyncStatus,
};
