//! Enrolling an emulated machine by an `IronicNode`, which has the machine's name.

use openstack_sync_common::model::SEND_TO_IRONIC;
use serde_json::{Value, json};

use crate::Service::{Ironic, Kubernetes};
use crate::fixtures::{NODES, SECRET};
use crate::machines::{DELL, Machine, ramdisk, redfish};
use crate::{Objects, World, merged, text, until};

impl World {
    /// Creates or changes a Secret that may be sent to Ironic.
    pub fn set_secret_for_ironic(&self, name: &str, keys: Value) {
        let path = format!("api/v1/namespaces/{}/secrets", self.name);
        let secret = json!({"metadata": {"name": name, "labels": {SEND_TO_IRONIC: "true"}}, "stringData": keys});
        if !Kubernetes.call("PUT", &format!("{path}/{name}"), secret.clone()).is_ok() {
            Kubernetes.post(&path, secret);
        }
    }
}

impl<'a> Machine<'a> {
    /// One whose BMC has the password [`SECRET`], as the Secret of its name does.
    pub fn racked(world: &'a World, n: u32) -> Self {
        let machine = Self::new(world, &format!("{}-{n}", world.name), DELL);
        machine.set_faults(json!({"password": SECRET}));
        machine.set_password_in_secret(SECRET);
        machine
    }

    pub fn set_password_in_secret(&self, password: &str) {
        self.world.set_secret_for_ironic(
            &self.name,
            json!({"username": self.system, "password": password}),
        );
    }

    pub fn nodes(&self) -> Objects<'a> {
        self.world.of(NODES)
    }

    /// The spec of its `IronicNode`, with `changes`.
    pub fn node_spec(&self, changes: Value) -> Value {
        let bmc = json!({
            "address": redfish("").trim_end_matches('/'),
            "systemId": format!("/redfish/v1/Systems/{}", self.system),
            "credentialsRef": {"secretName": self.name},
        });
        let spec = json!({
            "nodeName": self.name, "driver": "redfish", "bmc": bmc, "interfaces": {"inspect": "redfish"},
            "ports": [{"address": self.record()["macs"][0], "pxeEnabled": true}], "driverInfo": ramdisk(),
        });
        merged(merged(Objects::using("system"), spec), changes)
    }

    /// Creates its `IronicNode`, and waits until that has a node.
    #[track_caller]
    pub fn create_node(&mut self, changes: Value) {
        self.nodes().create(&self.name, &self.node_spec(changes));
        let status = until("the node", || self.node_status(), |status| status["id"].is_string());
        self.uuid = text(&status, "/id").into();
    }

    /// As [`Self::create_node`] with `enrollUntil: Available`, at a site that erases disks.
    #[track_caller]
    pub fn create_node_to_erase(&mut self, changes: Value) {
        self.create_node(changes);
        self.nodes().ready(&self.name);
        self.set(json!({"automated_clean": true}));
        self.nodes().edit(&self.name, json!({"enrollUntil": "Available"}));
    }

    /// The status of its `IronicNode`.
    pub fn node_status(&self) -> Value {
        self.nodes().get(&self.name).unwrap_or_default()["status"].take()
    }

    /// How often the agent has begun to erase the disks.
    pub fn erasures(&self) -> usize {
        self.record()["steps"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| text(it, "").ends_with("erase_devices"))
            .count()
    }

    /// In the order of their addresses.
    pub fn ports(&self) -> Vec<Value> {
        Ironic.get(&format!("ports?node_uuid={}&detail=true&sort_key=address", self.uuid))["ports"]
            .as_array()
            .unwrap()
            .clone()
    }
}
