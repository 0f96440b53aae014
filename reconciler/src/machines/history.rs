//! A node's recent history. Any power action erases `last_error`, and the history keeps it.

use jiff::Timestamp;
use openstack_sync_openstack::{Call, Error, ErrorKind, Id, Listed, Microversion, Service};
use reqwest::Method;
use serde::Deserialize;

use super::node::Node;
use crate::resources::or_default;

const HISTORY: Microversion = Microversion(1, 78);
/// Ironic 29. An older one refuses `sort_dir`, and gives the oldest entries first.
const SORTING: Microversion = Microversion(1, 96);
const MAX_ENTRIES: usize = 20;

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
        let (is_sorted, limit) = (service.version >= SORTING, MAX_ENTRIES.to_string());
        let mut query = vec![("detail", "true")];
        if is_sorted {
            query.extend([("sort_dir", "desc"), ("limit", &limit)]);
        }
        let call = Call::new(Method::GET, Node::COLLECTION, Some(node));
        let Self { mut history } =
            match service.send(&Call { below: &["history"], query, ..call }).await {
                Err(Error { kind: ErrorKind::Forbidden, .. }) => Self::default(),
                reply => reply?.json()?,
            };
        if !is_sorted {
            history.reverse();
            history.truncate(MAX_ENTRIES);
        }
        Ok(Self { history })
    }

    /// The latest error of a cleaning or a servicing after the time `stamp`.
    pub fn error_since(&self, stamp: &str) -> Option<&str> {
        self.since(stamp).find(|it| it.is_error()).map(|it| &*it.event)
    }

    /// The same for any kind of work.
    pub fn any_error_since(&self, stamp: &str) -> Option<&str> {
        self.since(stamp).find(|it| it.severity == "ERROR").map(|it| &*it.event)
    }

    /// The same, apart from the entry that only says at which step the work was given up.
    pub fn cause_since(&self, stamp: &str) -> Option<&str> {
        self.since(stamp)
            .find(|it| it.severity == "ERROR" && !it.event_type.ends_with("_end"))
            .map(|it| &*it.event)
    }

    /// Whether a deployment has succeeded after the time `stamp`. Ironic 29 and older do not record that.
    pub fn has_deployed_since(&self, stamp: &str) -> bool {
        self.since(stamp).any(|it| it.event_type == "deployment_end" && it.severity != "ERROR")
    }

    /// Whether the work that `node` shows has failed since the node was read. The history is read
    /// later, and MySQL keeps whole seconds.
    pub fn is_ahead_of(&self, node: &Node) -> bool {
        let last_move = node.provision_updated_at.parse::<Timestamp>().ok();
        node.is_moving()
            && self.history.iter().any(|it| it.is_error() && Some(it.created_at) >= last_move)
    }

    /// How many cleanings, servicings and deployments have ended after the time `stamp`. Ironic 29 and
    /// older do not record that.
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
        // Ironic files the failure of a service step in the ramdisk under deployments.
        let is_misfiled = || self.event.to_lowercase().contains("service step");
        self.severity == "ERROR"
            && (["cleaning", "servicing"].contains(&&*self.event_type) || is_misfiled())
    }
}
