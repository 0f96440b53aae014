//! The objects of one kind in a world's namespace: writing them, and waiting for their status.

use openstack_sync_common::model::PREFIX;
use serde_json::{Value, json};

use super::argocd;
use crate::Service::Kubernetes;
use crate::{Answer, Fixture, World, merged, text, until, until_contains};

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

    /// `annotation` is without our prefix. A null value removes it.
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

    /// Deletes an object and removes its finalizers, so that no reconciler gets to act.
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

    /// Waits for a reason that describes the current generation, and gives the status. Argo CD's
    /// health check must agree with the reason, so it runs on every status that a test waits for.
    #[track_caller]
    pub fn wait_for_status(&self, name: &str, reason: &str) -> Value {
        let has_reason = |object: &Value| {
            object["status"]["observedGeneration"] == object["metadata"]["generation"]
                && object["status"]["conditions"][0]["reason"] == reason
                && argocd::healths_for(reason).contains(&argocd::health(object).as_str())
        };
        until(&format!("{name} to have the reason {reason}"), || self.look_at(name), has_reason)["status"].take()
    }

    /// Waits until Argo CD would show this health.
    #[track_caller]
    pub fn expect_health(&self, name: &str, health: &str) {
        let has_health = |object: &Value| !object.is_null() && argocd::health(object) == health;
        until(&format!("{name} to be {health}"), || self.look_at(name), has_health);
    }

    /// The object without its long parts, for the message of a test that fails.
    fn look_at(&self, name: &str) -> Value {
        let shorten = |mut it: Value| {
            (it["spec"], it["metadata"]["managedFields"]) = Default::default();
            it
        };
        self.get(name).map(shorten).unwrap_or_default()
    }

    /// Gives no message, since the first one seen for a reason may not be the last.
    #[track_caller]
    pub fn wait_for_reason(&self, name: &str, reason: &str) {
        self.wait_for_status(name, reason);
    }

    /// Waits for a reason whose message has `part`, and gives the message.
    #[track_caller]
    pub fn wait_for_message(&self, name: &str, reason: &str, part: &str) -> String {
        let look = || text(&self.wait_for_status(name, reason), "/message").to_owned();
        until_contains(look, part)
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
        let status = self.wait_for_status(name, "Reconciled");
        status["id"].as_str().unwrap_or_else(|| panic!("{name} has no id: {status}")).to_owned()
    }

    #[track_caller]
    pub fn gone(&self, name: &str) {
        until(&format!("{name} to go"), || self.get(name), Option::is_none);
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        let path = format!("apis/events.k8s.io/v1/namespaces/{}/events", self.world.name);
        let mut events = Kubernetes.get(&path)["items"].as_array().unwrap().clone();
        // Objects of different kinds may share a name, as a host and its settings do.
        events.retain(|event| {
            event["regarding"]["name"] == name && event["regarding"]["kind"] == self.label()
        });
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
