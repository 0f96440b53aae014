//! The objects that are measured, and putting many of them into the cluster.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{Flavors, Ranges, Runbooks};
use openstack_sync_tests::{Fixture, LAB, Objects, Value, World, json, merged, text};
use reqwest::{RequestBuilder, Response};

/// How long a watch may go without an event.
const TIMEOUT: Duration = Duration::from_secs(300);

/// A kind, with specs of the size that sites write.
#[derive(Clone, Copy)]
pub struct Load {
    pub plural: &'static str,
    pub kind: &'static dyn Fixture,
    spec: fn(&str, usize) -> Value,
}

pub const RUNBOOKS: Load = Load { plural: "runbooks", kind: &Runbooks, spec: runbook };
pub const FLAVORS: Load = Load { plural: "flavors", kind: &Flavors, spec: flavor };
pub const RANGES: Load = Load { plural: "ranges", kind: &Ranges, spec: range };

fn runbook(name: &str, _: usize) -> Value {
    let settings = json!([{"name": "ProcTurboMode", "value": "Enabled"}]);
    json!({
        "runbookName": name,
        "description": "Reset the BIOS, then apply the site's settings",
        "public": true,
        "traits": ["CUSTOM_COMPUTE"],
        "steps": [
            {"interface": "bios", "step": "factory_reset", "order": 1},
            {"interface": "bios", "step": "apply_configuration", "order": 2, "args": {"settings": settings}},
        ],
    })
}

/// No two share a profile.
fn flavor(name: &str, _: usize) -> Value {
    let driver = "neutron_understack.l3_router.vrf.Vrf";
    let profile = json!({"driver": driver, "meta_info": {"for": name}});
    json!({"name": name, "description": "A router in the fabric", "service_profiles": [profile]})
}

/// All in one id space, so that each could overlap any other.
fn range(name: &str, n: usize) -> Value {
    json!({"name": name, "network_type": "vxlan", "minimum": n * 100 + 1, "maximum": n * 100 + 100})
}

impl Load {
    pub fn name(self, world: &World, n: usize) -> String {
        format!("{}-{}-{n}", world.name, self.plural)
    }

    pub fn manifest(self, world: &World, n: usize) -> Value {
        let name = self.name(world, n);
        let spec = merged(Objects::using(self.kind.cloud()), (self.spec)(&name, n));
        world.of(self.kind).manifest(&name, &spec)
    }

    /// The create of object `n`, with the annotation that `kubectl apply` adds.
    pub fn create(self, world: &World, n: usize, query: &str) -> RequestBuilder {
        let mut manifest = self.manifest(world, n);
        manifest["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()});
        Kubernetes.request("POST", &format!("{}{query}", world.of(self.kind).path("")), manifest)
    }

    pub fn fill(self, world: &World, count: usize) {
        let creates: Vec<_> = (0..count).map(|n| self.create(world, n, "")).collect();
        LAB.runtime.block_on(futures::stream::iter(creates).for_each_concurrent(
            4,
            async |create| {
                succeed(create).await;
            },
        ));
    }

    /// Starts to watch. Only what happens from now on is seen.
    pub fn watch(self, world: &World) -> Watch {
        let path = world.of(self.kind).path("");
        let list = Kubernetes.get(&format!("{path}?limit=1"));
        let from = text(&list, "/metadata/resourceVersion");
        let path = format!("{path}?watch=true&resourceVersion={from}");
        let request = Kubernetes.request("GET", &path, Value::Null);
        let response = LAB.runtime.block_on(async { request.send().await }).unwrap();
        Watch { response, unread: Vec::new() }
    }
}

/// Sends a request that must succeed, and gives the answer.
pub async fn succeed(request: RequestBuilder) -> String {
    let response = request.send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "{status}: {text}");
    text
}

pub struct Watch {
    response: Response,
    unread: Vec<u8>,
}

impl Watch {
    /// Waits until `count` objects have become ready in their current generation.
    pub fn until_ready(&mut self, count: usize) {
        let mut ready = HashSet::new();
        while ready.len() < count {
            let event = self.next();
            let (metadata, status) = (&event["object"]["metadata"], &event["object"]["status"]);
            assert!(event["type"] == "MODIFIED" && status["syncStatus"] != "Failed", "{event}");
            if status["syncStatus"] == "Synced"
                && status["observedGeneration"] == metadata["generation"]
            {
                ready.insert(text(metadata, "/name").to_owned());
            }
        }
    }

    fn next(&mut self) -> Value {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return serde_json::from_slice(self.unread.drain(..=end).as_slice()).unwrap();
            }
            let chunk = async { tokio::time::timeout(TIMEOUT, self.response.chunk()).await };
            let chunk = LAB.runtime.block_on(chunk).expect("nothing happens").unwrap();
            self.unread.extend(chunk.expect("the watch has ended"));
        }
    }
}
