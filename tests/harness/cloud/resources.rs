//! The resources of one kind in OpenStack, read and changed without the reconciler.

use openstack_sync_common::model;
use serde_json::{Value, json};

use crate::proxy::Call;
use crate::{Answer, Objects, Proxy, Service, eventually, merged, text, until};

impl Objects<'_> {
    pub fn proxy(&self) -> &Proxy {
        self.world.proxy(self.kind.service())
    }

    pub fn resource(&self, id: &str) -> Option<Value> {
        let answer = self.kind.service().call(
            "GET",
            &format!("{}/{id}", self.kind.collection()),
            Value::Null,
        );
        (answer.status != 404).then(|| self.unwrapped(answer.ok()))
    }

    /// Every resource of this world.
    pub fn resources(&self) -> Vec<Value> {
        let collection = self.kind.collection();
        if self.kind.needs().is_some_and(|feature| !feature.is_offered()) {
            return Vec::new();
        }
        let query = if self.kind.service() == Service::Ironic && collection != "allocations" {
            "?detail=true"
        } else {
            ""
        };
        let mut all = self.kind.service().get(&format!("{collection}{query}"))[collection]
            .as_array()
            .unwrap()
            .clone();
        all.retain(|resource| self.kind.is_of(self.world, resource));
        all
    }

    pub fn id_of(resource: &Value) -> String {
        resource.get("uuid").unwrap_or(&resource["id"]).as_str().unwrap().to_owned()
    }

    /// The text that holds a resource's marker.
    pub fn marker(&self, id: &str) -> String {
        let resource = self.resource(id).expect("the resource is gone");
        text(&resource, &format!("/{}", self.kind.marker_path())).to_owned()
    }

    /// A resource without its marker, and without the fields that change on every write.
    pub fn contents(&self, id: &str) -> Value {
        let mut resource = self.resource(id).expect("the resource is gone");
        resource["description"] = model::without_markers(text(&resource, "/description")).into();
        if let Some(extra) = resource["extra"].as_object_mut() {
            extra.retain(|key, _| !key.starts_with(model::EXTRA_KEY));
        }
        merged(resource, json!({"updated_at": null, "revision_number": null}))
    }

    /// Whether a call writes no field but the one that holds the marker.
    pub fn writes_only_marker(&self, call: &Call) -> bool {
        match &call.body {
            Value::Array(patch) => {
                let path = format!("/{}", self.kind.marker_path());
                patch.iter().all(|it| it["path"] == path || it["path"] == format!("{path}_entries"))
            }
            body => self
                .unwrapped(body.clone())
                .as_object()
                .is_some_and(|it| it.keys().eq(["description"])),
        }
    }

    /// Takes the writes so far. Gives those to any of `ids` that do more than change a marker.
    pub fn take_writes_beyond_markers(&self, ids: &[String]) -> Vec<Call> {
        let mut calls = self.proxy().take_calls();
        calls.retain(|call| {
            call.is_write()
                && ids.iter().any(|id| call.path.contains(id))
                && !self.writes_only_marker(call)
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

    /// Changes fields of a resource directly in OpenStack.
    pub fn edit_resource(&self, id: &str, fields: Value) {
        let path = format!("{}/{id}", self.kind.collection());
        let set = |(key, value): (&String, &Value)| json!({"op": "add", "path": format!("/{key}"), "value": value});
        match self.kind.service() {
            Service::Ironic => self.kind.service().call(
                "PATCH",
                &path,
                fields.as_object().unwrap().iter().map(set).collect(),
            ),
            service => service.call("PUT", &path, self.wrapped(fields)),
        }
        .ok();
    }

    /// Replaces a resource's marker directly in OpenStack.
    pub fn set_marker(&self, id: &str, marker: &str) {
        self.edit_resource(id, json!({self.kind.marker_path(): marker}));
    }

    pub fn remove(&self, id: &str) -> Answer {
        self.kind.service().delete(&format!("{}/{id}", self.kind.collection()))
    }

    /// Waits until two whole resyncs have run, by counting the listings that start three.
    #[track_caller]
    pub fn wait_for_resyncs(&self) {
        let path = format!("/{}?", self.kind.collection());
        let starts = || {
            self.proxy().count(|c: &Call| {
                c.is_listing() && c.path.contains(&path) && !c.path.contains("marker=")
            })
        };
        let before = starts();
        eventually("three resyncs to start", || starts() >= before + 3);
    }

    /// Waits until no object that is ready expects a late write.
    #[track_caller]
    pub fn wait_for_last_looks(&self) {
        let expects = |it: &Value| {
            it["status"]["syncStatus"] == "Synced" && it["status"]["unanswered"].is_string()
        };
        until("the last looks", || self.all().into_iter().find(expects), Option::is_none);
    }

    /// Whether a call creates resource number `n`.
    pub fn is_create_of(&self, n: u32) -> impl Fn(&Call) -> bool + Clone + Send + use<> {
        let name = format!("{}\"", text(&self.spec(n)[self.kind.info().name_field], ""));
        move |call| call.method == "POST" && call.body.to_string().contains(&name)
    }

    /// Asserts that resyncs write nothing, to OpenStack or to the API server.
    #[track_caller]
    pub fn expect_no_writes(&self) {
        self.wait_for_last_looks();
        self.wait_for_resyncs();
        self.proxy().take_writes();
        self.world.kubernetes.take_writes();
        self.wait_for_resyncs();
        assert_eq!(self.proxy().take_writes(), [""; 0], "writes to OpenStack");
        let mut writes = self.world.kubernetes.calls();
        writes.retain(|call| call.is_write() && !call.path.contains("/leases"));
        assert!(writes.is_empty(), "writes to the API server: {writes:#?}");
    }

    fn singular(&self) -> Option<&str> {
        (self.kind.service() == Service::Neutron)
            .then(|| self.kind.collection().trim_end_matches('s'))
    }

    fn wrapped(&self, body: Value) -> Value {
        self.singular().map_or(body.clone(), |key| json!({key: body}))
    }

    pub fn unwrapped(&self, body: Value) -> Value {
        self.singular().map_or(body.clone(), |key| body[key].clone())
    }
}
