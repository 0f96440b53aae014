//! A node's recent history. Any power action erases `last_error`, and the history keeps it.

use jiff::Timestamp;
use openstack_sync_openstack::{Call, Error, ErrorKind, Id, Listed, Microversion, Service};
use reqwest::Method;
use serde::Deserialize;

use super::node::Node;
use crate::resources::or_default;

const HISTORY: Microversion = Microversion(1, 78);

/// The newest entry comes first. Entries echo the arguments of steps, so they may hold secrets.
#[derive(Default, Deserialize)]
pub struct History {
    history: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    created_at: Timestamp,
    #[serde(deserialize_with = "or_default")]
    severity: String,
    #[serde(deserialize_with = "or_default")]
    event_type: String,
    #[serde(deserialize_with = "or_default")]
    event: String,
}

impl History {
    /// Empty if Ironic is too old, or if the token may not read it.
    pub async fn read(node: &Id, service: &Service) -> Result<Self, Error> {
        if service.version < HISTORY {
            return Ok(Self::default());
        }
        let query = vec![("detail", "true"), ("sort_dir", "desc"), ("limit", "20")];
        let call = Call::new(Method::GET, Node::COLLECTION, Some(node));
        match service.send(&Call { below: &["history"], query, ..call }).await {
            Err(Error { kind: ErrorKind::Forbidden, .. }) => Ok(Self::default()),
            reply => reply?.json(),
        }
    }

    /// The latest error of a cleaning or a servicing after the time `stamp`.
    pub fn error_since(&self, stamp: &str) -> Option<&str> {
        self.since(stamp).find(|it| it.is_error()).map(|it| &*it.event)
    }

    /// How many cleanings, servicings and deployments have ended after the time `stamp`.
    pub fn runs_since(&self, stamp: &str) -> usize {
        self.since(stamp).filter(|it| it.event_type.ends_with("_end")).count()
    }

    /// Whether a failed step, and not a person, has put the node in maintenance. A person's reason
    /// replaces Ironic's, and leaves the `fault` as it is.
    pub fn is_maintenance_from_failed_step(&self, node: &Node) -> bool {
        let errors = self.history.iter().filter(|it| it.is_error()).map(|it| &it.event);
        matches!(node.fault.as_deref(), Some("clean failure" | "service failure"))
            && errors.chain(&node.last_error).any(|it| Some(it) == node.maintenance_reason.as_ref())
    }

    fn since(&self, stamp: &str) -> impl Iterator<Item = &Entry> {
        let stamp = stamp.parse::<Timestamp>().ok();
        self.history.iter().filter(move |it| Some(it.created_at) > stamp)
    }
}

impl Entry {
    fn is_error(&self) -> bool {
        self.severity == "ERROR" && ["cleaning", "servicing"].contains(&&*self.event_type)
    }
}
