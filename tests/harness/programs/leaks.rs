//! Searching all that the servers show for secrets.

use crate::Service::Kubernetes;
use crate::fixtures::{self, SECRET};
use crate::lab::PASSWORD;
use crate::{LAB, Process, World};

/// Searches the logs, which are at `trace`, and every status, Event and metric.
pub fn assert_no_secret_shows(world: &World, reconciler: &Process) {
    let objects = fixtures::all().flat_map(|kind| world.of(kind).all());
    let statuses: String = objects.map(|object| object["status"].to_string()).collect();
    let events = Kubernetes.get(&format!("api/v1/namespaces/{}/events", world.name)).to_string();
    for shown in [world.logs(), statuses, events, reconciler.probe("/metrics").text] {
        // Every Keystone token starts with "gAAAAA", and the emulated BIOS has "bios-password".
        for secret in [SECRET, PASSWORD, &LAB.kubernetes_token, "gAAAAA", "bios-password"] {
            let line = shown.lines().find(|line| line.contains(secret));
            assert_eq!(line, None, "{secret} shows");
        }
    }
}
