//! The file of samples, and the placeholders in it for what differs from run to run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Service::Keystone;
use crate::{Fixture, LAB, World, fixtures, repository, text};

const FILE: &str = "tests/data/upgrade-063d867.json";

const ABOUT: &[&str] = &[
    "What the reconciler of commit 063d867 wrote on the lab, under that commit's CRDs.",
    "tests/harness/samples/recorder.rs made it; do not edit it by hand.",
    "${...} stands for a value that differs from run to run, and ****** for a masked argument.",
];

/// One resource or node, and the objects that describe it.
pub(super) struct Sample {
    pub name: String,
    /// As the service shows it, without its id and the other fields that the service fills in.
    /// A flavor has its profiles in place of their ids.
    pub resource: Value,
    /// For a node: the provision requests that Ironic accepted after it became manageable.
    pub requests: Vec<Value>,
    /// The resource's own object first. Each comes after its owner.
    pub objects: Vec<Value>,
}

pub(super) fn fixture_of(object: &Value) -> &'static dyn Fixture {
    fixtures::all().find(|kind| object["kind"] == kind.info().kind).unwrap()
}

pub(super) fn load() -> Vec<Sample> {
    let file: Value = std::fs::read_to_string(repository(FILE)).unwrap().parse().unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let sample = |it: &Value| Sample {
        name: text(it, "/name").to_owned(),
        resource: it["resource"].clone(),
        requests: list(&it["requests"]),
        objects: list(&it["objects"]),
    };
    list(&file["samples"]).iter().map(sample).collect()
}

/// Each resource and object gets one line.
pub(super) fn save(samples: &[Sample], placeholders: &Placeholders) {
    let lines = |values: &[Value]| {
        values.iter().map(|value| format!("\n    {value}")).collect::<Vec<_>>().join(",")
    };
    let entry = |Sample { name, resource, requests, objects }: &Sample| {
        let (requests, objects) = (lines(requests), lines(objects));
        format!(
            "{{\"name\": \"{name}\",\n  \"resource\": {resource},\n  \"requests\": [{requests}],\n  \"objects\": [{objects}]}}"
        )
    };
    let entries = samples.iter().map(entry).collect::<Vec<_>>().join(",\n");
    let file = format!("{{\"about\": {:#},\n\"samples\": [\n{entries}\n]}}\n", json!(ABOUT));
    std::fs::write(repository(FILE), placeholders.put_in(file)).unwrap();
}

/// Each placeholder, with its value in this run.
pub(super) struct Placeholders(BTreeMap<String, String>);

impl Placeholders {
    pub fn of(world: &World) -> Self {
        let mut this = Self(BTreeMap::new());
        this.set("world", &world.name);
        this.set("WORLD", &world.name.to_uppercase());
        this.set("project", &LAB.keystone_id("projects", "admin"));
        for service in ["baremetal", "network"] {
            let found = Keystone.get(&format!("services?type={service}"));
            this.set(&format!("service:{service}"), text(&found, "/services/0/id"));
        }
        this
    }

    pub fn set(&mut self, name: &str, value: &str) {
        assert!(!value.is_empty(), "{name} has no value");
        self.0.insert(format!("${{{name}}}"), value.to_owned());
    }

    pub fn set_uid(&mut self, object: &Value) {
        let name =
            text(object, "/metadata/name").trim_start_matches(&format!("{}-", self.0["${world}"]));
        self.set(&format!("uid:{}/{name}", text(object, "/kind")), text(object, "/metadata/uid"));
    }

    /// Notes the node's `provision_updated_at` after this many of the sample's requests.
    pub fn set_stamp(&mut self, sample: &str, requests: usize, node: &Value) {
        self.set(&format!("stamp:{sample}/{requests}"), text(node, "/provision_updated_at"));
    }

    fn put_in(&self, text: String) -> String {
        self.0.iter().fold(text, |text, (name, value)| text.replace(value, name))
    }

    #[track_caller]
    pub fn fill(&self, value: &Value) -> Value {
        let text =
            self.0.iter().fold(value.to_string(), |text, (name, value)| text.replace(name, value));
        assert!(!text.contains("${"), "a placeholder has no value yet: {text}");
        text.parse().unwrap()
    }
}
