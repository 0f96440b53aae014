//! The Event by which the webhook tells the reconciler that it refused an object a new name.
//!
//! A Helm release can move a name from one object to another. If the webhook refuses the second
//! object's edit, no object names the resource until the release is corrected. The Event keeps the
//! resource from being deleted or renamed meanwhile.

use std::time::Duration;

use super::annotations::PREFIX;
use super::kind::KindInfo;
use crate::base::digest;

/// How long the Event protects the resource. Kubernetes keeps it for as long, by default.
pub const LIFETIME: Duration = Duration::from_hours(1);

/// The label of the Events about one name in the cloud, as its key and its value.
pub fn label(kind: &KindInfo, name: &str) -> (String, String) {
    (format!("{PREFIX}refused-name"), digest(&format!("{} {}", kind.kind, name.to_lowercase())))
}
