//! The objects of one kind in a world's namespace: writing them, and waiting for their status.

use openstack_sync_common::model::PREFIX;
use serde_json::{Value, json};

use crate::Service::Kubernetes;
use crate::{Answer, Fixture, World, merged, text, until};

/// One kind in one world, from [`World::of`]. The methods for its resources are in `cloud`.
#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub world: &'a World,
    pub kind: &'static dyn Fixture,
}

impl Objects<'_> {
    /// The `kind` label of the metrics.
    pub fn label(&self) -> &'static str {
        self.kind.info().kind
    }

    pub fn path(&self, name: &str) -> String {
        let (kind, namespace) = (self.kind.info(), &self.world.name);
        let path =
            format!("apis/{}/namespaces/{namespace}/{}/{name}", kind.api_version(), kind.plural);
        path.trim_end_matches('/').to_owned()
    }

    /// The spec of this world's resource number `n`.
    pub fn spec(&self, n: u32) -> Value {
        self.variant(n, 0)
    }

    /// The same resource with other contents, for each `variant` up to 3.
    pub fn variant(&self, n: u32, variant: u32) -> Value {
        merged(Self::using(self.kind.cloud()), self.kind.spec(self.world, n, variant))
    }

    pub fn spec_with(&self, n: u32, changes: Value) -> Value {
        merged(self.spec(n), changes)
    }

    /// The part of a spec that names a cloud of the Secret `clouds`.
    pub fn using(cloud: &str) -> Value {
        json!({"cloudCredentialsRef": {"secretName": "clouds", "cloudName": cloud}})
    }

    pub fn manifest(&self, name: &str, spec: &Value) -> Value {
        let kind = self.kind.info();
        json!({"apiVersion": kind.api_version(), "kind": kind.kind, "metadata": {"name": name}, "spec": spec})
    }

    pub fn try_create(&self, name: &str, spec: &Value) -> Answer {
        Kubernetes.call("POST", &self.path(""), self.manifest(name, spec))
    }

    pub fn dry_run(&self, name: &str, spec: &Value) -> Answer {
        Kubernetes.call("POST", &format!("{}?dryRun=All", self.path("")), self.manifest(name, spec))
    }

    #[track_caller]
    pub fn create(&self, name: &str, spec: &Value) {
        self.try_create(name, spec).ok();
    }

    /// Creates an object, waits until it is ready, and gives its resource's id.
    #[track_caller]
    pub fn sync(&self, name: &str, spec: &Value) -> String {
        self.create(name, spec);
        self.ready(name)
    }

    /// A merge patch of the spec.
    pub fn try_edit(&self, name: &str, changes: Value) -> Answer {
        Kubernetes.call("PATCH", &self.path(name), json!({"spec": changes}))
    }

    #[track_caller]
    pub fn edit(&self, name: &str, changes: Value) {
        self.try_edit(name, changes).ok();
    }

    /// A null removes it.
    pub fn try_annotate(&self, name: &str, annotation: &str, value: impl Into<Value>) -> Answer {
        let annotations = json!({format!("{PREFIX}{annotation}"): value.into()});
        Kubernetes.call(
            "PATCH",
            &self.path(name),
            json!({"metadata": {"annotations": annotations}}),
        )
    }

    #[track_caller]
    pub fn annotate(&self, name: &str, annotation: &str, value: &str) {
        self.try_annotate(name, annotation, value).ok();
    }

    pub fn delete(&self, name: &str) {
        Kubernetes.delete(&self.path(name)).ok();
    }

    /// Removes an object past its finalizer.
    pub fn force_delete(&self, name: &str) {
        Kubernetes.delete(&self.path(name));
        Kubernetes.call("PATCH", &self.path(name), json!({"metadata": {"finalizers": null}}));
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        Some(Kubernetes.call("GET", &self.path(name), Value::Null))
            .filter(|a| a.status != 404)
            .map(|a| a.ok())
    }

    pub fn all(&self) -> Vec<Value> {
        let list = Kubernetes.call("GET", &self.path(""), Value::Null).json();
        list["items"].as_array().cloned().unwrap_or_default()
    }

    /// Waits for a reason that describes the current generation, and gives the status.
    #[track_caller]
    pub fn reason(&self, name: &str, reason: &str) -> Value {
        let look =
            || self.get(name).map(|o| (o["metadata"]["generation"].clone(), o["status"].clone()));
        let says_it = |(generation, status): &(Value, Value)| {
            status["observedGeneration"] == *generation
                && status["conditions"][0]["reason"] == reason
        };
        until(&format!("{name} to say {reason}"), look, |seen| seen.as_ref().is_some_and(says_it))
            .unwrap()
            .1
    }

    /// Waits for a reason, and gives its message.
    #[track_caller]
    pub fn says(&self, name: &str, reason: &str) -> String {
        text(&self.reason(name, reason), "/message").to_owned()
    }

    /// Waits for a reason whose message has `part`.
    #[track_caller]
    pub fn expect(&self, name: &str, reason: &str, part: &str) {
        until(part, || self.says(name, reason), |message| message.contains(part));
    }

    /// Creates an object for each name, with the resources from number 1 on. Gives their ids.
    #[track_caller]
    pub fn sync_all<const N: usize>(&self, names: [&str; N]) -> [String; N] {
        for (n, name) in (1..).zip(names) {
            self.create(name, &self.spec(n));
        }
        names.map(|name| self.ready(name))
    }

    /// Waits for `Ready`, and gives the resource's id.
    #[track_caller]
    pub fn ready(&self, name: &str) -> String {
        text(&self.reason(name, "Reconciled"), "/id").to_owned()
    }

    #[track_caller]
    pub fn gone(&self, name: &str) {
        until(&format!("{name} to go"), || self.get(name), Option::is_none);
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        let path = format!("apis/events.k8s.io/v1/namespaces/{}/events", self.world.name);
        let mut events = Kubernetes.get(&path)["items"].as_array().unwrap().clone();
        events.retain(|event| event["regarding"]["name"] == name);
        events
    }

    #[track_caller]
    pub fn expect_event(&self, name: &str, reason: &str) {
        until(
            reason,
            || self.events(name),
            |all| all.iter().any(|event| event["reason"] == reason),
        );
    }
}
