//! Searching all that the servers show for secrets.

use crate::Service::Kubernetes;
use crate::fixtures::{self, SECRET};
use crate::lab::PASSWORD;
use crate::{LAB, Process, World};

/// The programs of a world log at `trace`.
pub fn assert_no_secret_shows(world: &World, reconciler: &Process) {
    let objects = fixtures::RESOURCES.iter().flat_map(|kind| world.of(*kind).all());
    let statuses: String = objects.map(|object| object["status"].to_string()).collect();
    let events = Kubernetes.get(&format!("api/v1/namespaces/{}/events", world.name)).to_string();
    for shown in [world.logs(), statuses, events, reconciler.probe("/metrics").text] {
        // The last is how each of Keystone's tokens starts.
        for secret in [SECRET, PASSWORD, &LAB.kubernetes_token, "gAAAAA"] {
            let line = shown.lines().find(|line| line.contains(secret));
            assert_eq!(line, None, "{secret} shows");
        }
    }
}
