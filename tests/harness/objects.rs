//! The objects of one kind in a world, and their resources.

use openstack_sync_common::model;
use openstack_sync_common::model::PREFIX;
use serde_json::{Value, json};

use crate::Service::Kubernetes;
use crate::proxy::Call;
use crate::{Answer, Fixture, Process, Proxy, World, eventually, merged, text, until};

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub world: &'a World,
    pub kind: &'static dyn Fixture,
}

impl World {
    pub fn of(&self, kind: &'static dyn Fixture) -> Objects<'_> {
        self.kinds.lock().insert(kind.info().kind, kind);
        Objects { world: self, kind }
    }
}

/// In Kubernetes.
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

/// In OpenStack.
impl Objects<'_> {
    pub fn proxy(&self) -> &Proxy {
        self.world.proxy(self.kind.service())
    }

    /// A reconciler of this kind alone.
    pub fn reconciler(&self, args: &[&str]) -> Process {
        self.world.reconciler(&[&["--kind", self.label()], args].concat())
    }

    pub fn resource(&self, id: &str) -> Option<Value> {
        let answer = self.kind.service().call(
            "GET",
            &format!("{}/{id}", self.kind.collection()),
            Value::Null,
        );
        (answer.status != 404).then(|| self.unwrapped(answer.ok()))
    }

    /// Every resource with this world's name in its own.
    pub fn resources(&self) -> Vec<Value> {
        let collection = self.kind.collection();
        let query = if self.kind.service() == crate::Service::Ironic { "?detail=true" } else { "" };
        let mut all = self.kind.service().get(&format!("{collection}{query}"))[collection]
            .as_array()
            .unwrap()
            .clone();
        all.retain(|resource| text(resource, "/name").to_lowercase().contains(&self.world.name));
        all
    }

    pub fn id_of(resource: &Value) -> String {
        resource.get("uuid").unwrap_or(&resource["id"]).as_str().unwrap().to_owned()
    }

    /// The text that holds a resource's marker.
    pub fn marker(&self, id: &str) -> String {
        let resource = self.resource(id).expect("the resource is gone");
        let marker = text(&resource, "/extra/_openstack_sync");
        if resource.get("extra").is_some() { marker } else { text(&resource, "/description") }
            .to_owned()
    }

    /// A resource without its marker, and without what each write changes.
    pub fn contents(&self, id: &str) -> Value {
        let mut resource = self.resource(id).expect("the resource is gone");
        resource["description"] = model::unmarked(text(&resource, "/description")).into();
        resource["extra"][model::EXTRA_KEY].take();
        merged(resource, json!({"updated_at": null, "revision_number": null}))
    }

    /// Takes the writes so far. Gives those to any of `ids` that do more than change a marker.
    pub fn take_writes_beyond_markers(&self, ids: &[String]) -> Vec<Call> {
        let is_marker = |body: &Value| match body {
            Value::Array(patch) => patch.iter().all(|it| it["path"] == "/extra/_openstack_sync"),
            _ => self
                .unwrapped(body.clone())
                .as_object()
                .is_some_and(|it| it.keys().eq(["description"])),
        };
        let mut calls = self.proxy().take_calls();
        calls.retain(|call| {
            call.is_write() && ids.iter().any(|id| call.path.contains(id)) && !is_marker(&call.body)
        });
        calls
    }

    /// The marker, without its binding, that this world's instance gives the resource of `name`.
    pub fn marker_for(&self, name: &str, origin: &str) -> String {
        format!("[openstack-sync/v1 {0} {0}/{name} {origin}]", self.world.name)
    }

    /// Creates resource number `n` as a person would, with a marker unless that is empty.
    pub fn by_hand(&self, n: u32, marker: &str) -> String {
        self.post(self.kind.body(self.world, n, marker))
    }

    pub fn post(&self, body: Value) -> String {
        Self::id_of(&self.unwrapped(self.try_post(body).ok()))
    }

    pub fn try_post(&self, body: Value) -> Answer {
        self.kind.service().call("POST", self.kind.collection(), self.wrapped(body))
    }

    /// Changes fields of a resource behind the reconciler's back.
    pub fn tamper(&self, id: &str, fields: Value) {
        let path = format!("{}/{id}", self.kind.collection());
        let set = |(key, value): (&String, &Value)| json!({"op": "add", "path": format!("/{key}"), "value": value});
        match self.kind.service() {
            crate::Service::Ironic => self.kind.service().call(
                "PATCH",
                &path,
                fields.as_object().unwrap().iter().map(set).collect(),
            ),
            service => service.call("PUT", &path, self.wrapped(fields)),
        }
        .ok();
    }

    /// Gives a resource another marker, behind the reconciler's back.
    pub fn set_marker(&self, id: &str, marker: &str) {
        let is_ironic = self.kind.service() == crate::Service::Ironic;
        self.tamper(
            id,
            json!({if is_ironic { "extra/_openstack_sync" } else { "description" }: marker}),
        );
    }

    pub fn remove(&self, id: &str) -> Answer {
        self.kind.service().delete(&format!("{}/{id}", self.kind.collection()))
    }

    /// Waits until two whole resyncs have run, as told by the start of a third.
    #[track_caller]
    pub fn resyncs(&self) {
        let path = format!("/{}?", self.kind.collection());
        let starts = || {
            self.proxy().count(|c: &Call| {
                c.is_listing() && c.path.contains(&path) && !c.path.contains("marker=")
            })
        };
        let before = starts();
        eventually("three resyncs to start", || starts() >= before + 3);
    }

    /// Asserts that resyncs write nothing, to OpenStack or to the API server.
    #[track_caller]
    pub fn expect_silence(&self) {
        self.resyncs();
        self.proxy().take_writes();
        self.world.kubernetes.take_writes();
        self.resyncs();
        assert_eq!(self.proxy().take_writes(), [""; 0], "writes to OpenStack");
        let mut writes = self.world.kubernetes.calls();
        writes.retain(|call| call.is_write() && !call.path.contains("/leases"));
        assert!(writes.is_empty(), "writes to the API server: {writes:#?}");
    }

    /// Removes every object and resource, without the reconciler.
    pub fn purge(&self) {
        for object in self.all() {
            self.force_delete(text(&object, "/metadata/name"));
        }
        for resource in self.resources() {
            self.remove(&Self::id_of(&resource));
        }
        for path in self.kind.leftovers(self.world) {
            self.kind.service().delete(&path);
        }
    }

    fn singular(&self) -> Option<&str> {
        (self.kind.service() == crate::Service::Neutron)
            .then(|| self.kind.collection().trim_end_matches('s'))
    }

    fn wrapped(&self, body: Value) -> Value {
        self.singular().map_or(body.clone(), |key| json!({key: body}))
    }

    pub fn unwrapped(&self, body: Value) -> Value {
        self.singular().map_or(body.clone(), |key| body[key].clone())
    }
}
