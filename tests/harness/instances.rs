//! Instances on emulated machines, and the networks and images that they use.

use serde_json::{Value, json};

use crate::Service::{Ironic, Neutron};
use crate::fixtures::INSTANCES;
use crate::lab::variable;
use crate::machines::{DELL, Machine};
use crate::rollouts::patched;
use crate::{Answer, LAB, Objects, Process, World, text, until};

pub const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEV4YW1wbGVFeGFtcGxlRXhhbXBsZUV4YW1wbGUh";

/// A whole-disk image of the lab's, with the URL of its checksum.
pub fn image(name: &str) -> Value {
    let url = format!("{}/disk/{name}.raw", variable("LAB_IMAGES_URL"));
    json!({"url": url, "checksum": format!("{url}.sha256")})
}

/// A network with one subnet, both named after the world. They go with their ports when this is dropped.
pub struct Network {
    pub id: String,
}

impl Network {
    /// Its type is one for which no test has a segment range.
    pub fn new(world: &World) -> Self {
        let network = json!({"name": world.name, "provider:network_type": "geneve", "provider:segmentation_id": world.first_id + 9999});
        let id =
            text(&Neutron.post("networks", json!({"network": network})), "/network/id").to_owned();
        let subnet = json!({
            "name": world.name, "network_id": id, "ip_version": 4, "cidr": "192.0.2.0/24",
            "enable_dhcp": false, "dns_nameservers": ["192.0.2.53"],
        });
        Neutron.post("subnets", json!({"subnet": subnet}));
        Self { id }
    }

    /// In the order of their names.
    pub fn ports(&self) -> Vec<Value> {
        let path = format!("ports?network_id={}&sort_key=name&sort_dir=asc", self.id);
        Neutron.get(&path)["ports"].as_array().unwrap().clone()
    }

    pub fn create_port(&self, name: &str) -> String {
        let port = json!({"name": name, "network_id": self.id, "binding:vnic_type": "baremetal"});
        text(&Neutron.post("ports", json!({"port": port})), "/port/id").to_owned()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.ports()
            .iter()
            .for_each(|it| drop(Neutron.delete(&format!("ports/{}", text(it, "/id")))));
        Neutron.delete(&format!("networks/{}", self.id));
    }
}

/// Uploads a public image to Glance, unless it has no `data`. Gives its id.
pub fn upload_image(fields: Value, data: Option<&'static str>) -> String {
    let url = format!("{}/v2/images", variable("LAB_GLANCE_URL"));
    let send = |request: reqwest::RequestBuilder| {
        LAB.send(request.header("X-Auth-Token", LAB.token(false))).ok()
    };
    let fields = patched(
        json!({"disk_format": "raw", "container_format": "bare", "visibility": "public"}),
        fields,
    );
    let id = text(&send(LAB.http.post(&url).json(&fields)), "/id").to_owned();
    if let Some(data) = data {
        send(
            LAB.http
                .put(format!("{url}/{id}/file"))
                .header("Content-Type", "application/octet-stream")
                .body(data),
        );
    }
    id
}

impl World {
    pub fn instances(&self) -> Objects<'_> {
        self.of(INSTANCES)
    }

    /// A reconciler of instances, which undeploys without delay unless `args` give one.
    pub fn instance_reconciler(&self, args: &[&str]) -> Process {
        let has_delay = args.iter().any(|it| it.starts_with("--undeploy-delay"));
        self.instances()
            .reconciler(&[args, if has_delay { &[] } else { &["--undeploy-delay=0s"] }].concat())
    }

    pub fn hostname(&self, name: &str) -> String {
        format!("{}-{name}", self.name)
    }

    /// The spec of a server on [`Network::new`], for any [`Machine::deployable`], with `changes`.
    pub fn instance_spec(&self, name: &str, changes: Value) -> Value {
        let spec = json!({
            "networkCredentialsRef": {"secretName": "clouds", "cloudName": "admin"},
            "hostname": self.hostname(name), "node": {"resourceClass": self.name}, "image": image(name),
            "nics": [{"network": self.name}], "deletionPolicy": "Delete",
        });
        patched(patched(Objects::using("system"), spec), changes)
    }

    pub fn create_instance(&self, name: &str, changes: Value) {
        self.instances().create(name, &self.instance_spec(name, changes));
    }

    pub fn allocations(&self) -> Vec<Value> {
        self.instances().resources()
    }
}

impl<'a> Machine<'a> {
    /// An available machine with two NICs, whose resource class is the world's name.
    pub fn deployable(world: &'a World, n: u32) -> Self {
        let machine = Self::enrol(world, &format!("{}-{n}", world.name), DELL);
        machine.add_ramdisk();
        Ironic.post("ports", json!({"node_uuid": machine.uuid, "address": machine.record()["macs"][1], "pxe_enabled": false}));
        machine.set_links("lab");
        machine.set(json!({"resource_class": world.name, "network_interface": "neutron", "deploy_interface": "direct"}));
        machine.set_provision_state(json!({"target": "manage"}), "manageable");
        machine.set_provision_state(json!({"target": "provide"}), "available");
        machine
    }

    /// The lab's switch refuses to bind a port whose link has the `switch_info` REFUSED.
    pub fn set_links(&self, switch_info: &str) {
        let link =
            json!({"switch_id": "02:00:00:00:00:01", "port_id": "1", "switch_info": switch_info});
        for port in self.ports() {
            let patch = json!([{"op": "add", "path": "/local_link_connection", "value": link}]);
            until(
                "the link",
                || Ironic.call("PATCH", &format!("ports/{}", text(&port, "/uuid")), patch.clone()),
                Answer::is_ok,
            );
        }
    }

    /// Deploys as Metalsmith does, with a port that it has created. Gives the allocation's UUID.
    pub fn deploy_by_hand(&self, hostname: &str, network: &Network) -> String {
        let allocation = json!({"name": hostname, "resource_class": self.world.name, "candidate_nodes": [self.uuid]});
        let id = text(&Ironic.post("allocations", allocation), "/uuid").to_owned();
        until(
            "the allocation",
            || self.node(),
            |it| it["instance_uuid"] == id && it["reservation"].is_null(),
        );
        let (port, image) = (network.create_port(hostname), image("by-hand"));
        Ironic.post(&format!("nodes/{}/vifs", self.uuid), json!({"id": port}));
        self.set(json!({
            "instance_info": {"image_source": image["url"], "image_checksum": image["checksum"], "image_disk_format": "raw"},
            "extra/metalsmith_created_ports": [port], "extra/metalsmith_attached_ports": [port],
        }));
        self.set_provision_state(json!({"target": "active"}), "active");
        id
    }

    /// How often the agent has begun to write an image.
    pub fn image_writes(&self) -> usize {
        self.record()["steps"].as_array().unwrap().iter().filter(|it| *it == "write_image").count()
    }

    /// A file of the config drive on the machine's disk.
    pub fn config_drive(&self, file: &str) -> String {
        text(&self.record()["disk"]["configdrive"][file], "").to_owned()
    }

    pub fn vifs(&self) -> Vec<Value> {
        Ironic.get(&format!("nodes/{}/vifs", self.uuid))["vifs"].as_array().unwrap().clone()
    }

    /// Asserts that it has been deployed once, and still runs.
    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!((text(&self.node(), "/provision_state"), self.image_writes()), ("active", 1));
        assert!(self.record()["disk"].is_object() && !self.vifs().is_empty());
    }

    /// Waits until it is available, and asserts that no deployment has left anything on it.
    #[track_caller]
    pub fn assert_given_back(&self) {
        let node = until(
            "the node to be available",
            || self.node(),
            |it| it["provision_state"] == "available",
        );
        assert_eq!(
            json!([node["instance_uuid"], node["instance_info"], self.vifs()]),
            json!([null, {}, []])
        );
    }
}
