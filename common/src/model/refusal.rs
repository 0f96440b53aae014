//! The Event by which the webhook tells the reconciler that it refused an object a new name.
//!
//! When a list shifts and one of its edits is refused, a resource seems to have lost its object,
//! though the corrected release will want it. The Event keeps it from being deleted or renamed.

use std::time::Duration;

use super::annotations::PREFIX;
use super::kind::KindInfo;
use crate::base::digest;

/// How long the Event counts. Kubernetes keeps it for as long, by default.
pub const LIFETIME: Duration = Duration::from_hours(1);

/// The label of the Events about one name in the cloud, as its key and its value.
pub fn label(kind: &KindInfo, name: &str) -> (String, String) {
    (format!("{PREFIX}refused-name"), digest(&format!("{} {}", kind.kind, name.to_lowercase())))
}
