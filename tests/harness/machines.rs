//! Emulated machines: the Ironic node, its BIOS, and the objects that describe it.

use serde_json::{Value, json};

use crate::Service::Ironic;
use crate::fixtures::{HOSTS, Runbooks, SECRET, SETTINGS};
use crate::{Answer, Feature, LAB, Objects, World, eventually, merged, text, until};

/// Whose BIOS setting names a machine has: the emulator tells by the first digit of its UUID.
pub const DELL: char = 'd';
pub const HPE: char = 'e';
pub const UNKNOWN_VENDOR: char = 'a';

/// An enrolled node. Its host and settings objects have the node's name.
pub struct Machine<'a> {
    pub(crate) world: &'a World,
    pub name: String,
    pub uuid: String,
    /// The emulator's UUID for the machine.
    pub(crate) system: String,
}

pub(crate) fn redfish(path: &str) -> String {
    format!("{}/{path}", std::env::var("LAB_REDFISH_URL").unwrap())
}

/// The entries of `driver_info` with which Ironic boots the lab's agent.
pub fn ramdisk() -> Value {
    let url = |file| format!("{}/agent.{file}", std::env::var("LAB_IMAGES_URL").unwrap());
    json!({"deploy_kernel": url("kernel"), "deploy_ramdisk": url("initramfs")})
}

impl<'a> Machine<'a> {
    /// A machine that Ironic does not know yet. Until it has a UUID, its name stands for that.
    pub fn new(world: &'a World, name: &str, vendor: char) -> Self {
        let system = format!("{vendor}0000000-0000-4000-8000-{:012x}", fastrand::u64(..1 << 48));
        Self { world, name: name.into(), uuid: name.into(), system }
    }

    pub fn enrol(world: &'a World, name: &str, vendor: char) -> Self {
        let mut machine = Self::new(world, name, vendor);
        let system = &machine.system;
        let info = json!({
            "redfish_address": redfish("").trim_end_matches('/'),
            "redfish_system_id": format!("/redfish/v1/Systems/{system}"),
        });
        // That release fails without a user.
        let user = json!({"redfish_username": system, "redfish_password": "any"});
        let info = if LAB.release == "2024.1" { merged(info, user) } else { info };
        let node =
            Ironic.post("nodes", json!({"name": name, "driver": "redfish", "driver_info": info}));
        machine.uuid = text(&node, "/uuid").into();
        if !Feature::BiosWithoutRamdisk.is_offered() {
            machine.add_ramdisk();
        }
        machine
    }

    /// Gives the node what Ironic needs to boot the agent, unless it has that.
    pub fn add_ramdisk(&self) {
        if self.node()["driver_info"]["deploy_kernel"].is_null() {
            Ironic.post(
                "ports",
                json!({"node_uuid": self.uuid, "address": self.record()["macs"][0]}),
            );
            let fields = ramdisk().as_object().unwrap().clone().into_iter();
            self.set(fields.map(|(key, url)| (format!("driver_info/{key}"), url)).collect());
        }
    }

    /// A manageable machine with these `Attributes` and `RegistryEntries`.
    pub fn with_bios(world: &'a World, n: u32, bios: &Value) -> Self {
        let machine = Self::enrol(world, &format!("{}-{n}", world.name), UNKNOWN_VENDOR);
        LAB.send(LAB.http.put(redfish(&format!("machines/{}/bios", machine.system))).json(bios))
            .ok();
        machine.set(json!({"driver_info/redfish_username": machine.system, "driver_info/redfish_password": "any"}));
        machine.set_provision_state(json!({"target": "manage"}), "manageable");
        machine
    }

    pub fn available(world: &'a World, n: u32) -> Self {
        let machine = Self::manageable(world, n, DELL);
        machine.set_provision_state(json!({"target": "provide"}), "available");
        machine
    }

    pub fn active(world: &'a World, n: u32) -> Self {
        let machine = Self::manageable(world, n, DELL);
        machine.adopt();
        machine
    }

    /// Makes a manageable machine active, in a way that lets any release that can service it do so.
    pub fn adopt(&self) {
        self.set_provision_state(json!({"target": "adopt"}), "active");
        if !Feature::BiosWithoutRamdisk.is_offered() {
            self.set(json!({"driver_info/fast_track": true}));
        }
    }

    pub fn manageable(world: &'a World, n: u32, vendor: char) -> Self {
        let machine = Self::enrol(world, &format!("{}-{n}", world.name), vendor);
        machine.set_provision_state(json!({"target": "manage"}), "manageable");
        machine
    }

    pub fn node(&self) -> Value {
        Ironic.get(&format!("nodes/{}", self.uuid))
    }

    #[track_caller]
    pub fn set_provision_state(&self, request: Value, state: &str) {
        until(
            "Ironic to agree",
            || {
                Ironic.call(
                    "PUT",
                    &format!("nodes/{}/states/provision", self.uuid),
                    request.clone(),
                )
            },
            Answer::is_ok,
        );
        let look = || {
            json!(
                ["provision_state", "reservation", "last_error"]
                    .map(|field| self.node()[field].take())
            )
        };
        until(state, look, |seen| seen[0] == state && seen[1].is_null());
    }

    /// Changes a setting of a manageable machine through Ironic, as a person would.
    #[track_caller]
    pub fn set_bios_by_hand(&self, name: &str, value: &str) {
        let args = json!({"settings": [{"name": name, "value": value}]});
        let step = json!({"interface": "bios", "step": "apply_configuration", "args": args});
        let without_ramdisk = Feature::BiosWithoutRamdisk.is_offered();
        let request =
            json!({"target": "clean", "disable_ramdisk": without_ramdisk, "clean_steps": [step]});
        self.set_provision_state(request, "manageable");
    }

    /// Resets the BIOS at the BMC, where Ironic does not see it.
    pub fn reset_bios(&self) {
        let path = format!("redfish/v1/Systems/{}/BIOS/Actions/Bios.ResetBios", self.system);
        LAB.send(LAB.http.post(redfish(&path)).json(&json!({}))).ok();
    }

    /// The BIOS settings, read from the emulator and not from Ironic's cache.
    pub fn bios(&self) -> Value {
        let request = LAB.http.get(redfish(&format!("redfish/v1/Systems/{}/BIOS", self.system)));
        LAB.send(request.basic_auth("test", Some(SECRET))).ok()["Attributes"].take()
    }

    /// What the emulator has recorded, such as `boots`, `steps` and `power`.
    pub fn record(&self) -> Value {
        LAB.send(LAB.http.get(redfish(&format!("machines/{}", self.system)))).ok()
    }

    /// Each request to change the BIOS that the BMC has had.
    pub fn runs(&self) -> Vec<String> {
        self.record()["bios_changes"].as_array().unwrap().iter().map(Value::to_string).collect()
    }

    /// Sets the BMC's `password`, or the agent's `failing_step` or `hanging_step`.
    pub fn set_faults(&self, faults: Value) {
        LAB.send(LAB.http.patch(redfish(&format!("machines/{}", self.system))).json(&faults)).ok();
    }

    /// Sets fields of the node, by their paths.
    #[track_caller]
    pub fn set(&self, fields: Value) {
        let set = |(path, value)| json!({"op": "add", "path": format!("/{path}"), "value": value});
        let patch: Value = fields.as_object().unwrap().iter().map(set).collect();
        let send = || Ironic.call("PATCH", &format!("nodes/{}", self.uuid), patch.clone());
        until("the node to be unlocked", send, Answer::is_ok);
    }

    /// Puts the node in maintenance for a reason, or takes it out.
    #[track_caller]
    pub fn set_maintenance(&self, reason: Option<&str>) {
        let (method, body) =
            reason.map_or(("DELETE", Value::Null), |it| ("PUT", json!({"reason": it})));
        let send =
            || Ironic.call(method, &format!("nodes/{}/maintenance", self.uuid), body.clone());
        until("the node to be unlocked", send, Answer::is_ok);
    }

    /// From now on, `provide` boots the agent and erases the disks.
    pub fn erase_on_provide(&self) {
        self.add_ramdisk();
        self.set(json!({"automated_clean": true}));
    }

    /// From now on, `provide` runs this step, as a site's automated cleaning might. Only the newest
    /// release can give one node steps of its own.
    pub fn run_on_provide(&self, step: Value) {
        let (name, steps) = (
            format!("CUSTOM_{}", self.world.name.to_uppercase()),
            [merged(step, json!({"order": 1}))],
        );
        self.world.of(&Runbooks).post(json!({"name": name, "steps": steps}));
        self.erase_on_provide();
        self.set(json!({"driver_info/cleaning_runbook": name}));
    }

    pub fn hosts(&self) -> Objects<'a> {
        self.world.of(HOSTS)
    }

    pub fn settings(&self) -> Objects<'a> {
        self.world.of(SETTINGS)
    }

    pub fn create_host(&self, fields: Value) {
        self.hosts().create(
            &self.name,
            &merged(merged(Objects::using("system"), json!({"node": self.name})), fields),
        );
    }

    /// The host's status.
    pub fn status(&self) -> Value {
        self.hosts().get(&self.name).unwrap_or_default()["status"].take()
    }

    pub fn retry(&self, value: &str) {
        self.hosts().annotate(&self.name, "retry", value);
    }

    /// Sets `retry` on a host whose servicing has failed. An Ironic that cannot abort that must be
    /// `Unsupported`, and then the node is serviced by hand, as the status says.
    #[track_caller]
    pub fn recover_from_servicing(&self, retry: &str) {
        self.retry(retry);
        if !Feature::AbortOfFailedServicing.is_offered() {
            self.wait_for_message("Unsupported", "openstack baremetal node service");
            self.set_maintenance(None);
            let step = json!({"interface": "deploy", "step": "burnin_cpu"});
            self.set_provision_state(
                json!({"target": "service", "service_steps": [step]}),
                "active",
            );
        }
    }

    /// Waits for a reason of the host's `Ready`.
    #[track_caller]
    pub fn wait_for_reason(&self, reason: &str) {
        self.hosts().wait_for_reason(&self.name, reason);
    }

    #[track_caller]
    pub fn wait_for_message(&self, reason: &str, part: &str) {
        self.hosts().wait_for_message(&self.name, reason, part);
    }

    /// Waits for these values of `Valid` and `ChangeDetected`, and gives the status of the settings.
    #[track_caller]
    pub fn wait_for_conditions(&self, wanted: [&str; 2]) -> Value {
        let is_it = |object: &Value| {
            (0..2).all(|at| {
                let condition = &object["status"]["conditions"][at];
                condition["status"] == wanted[at]
                    && condition["observedGeneration"] == object["metadata"]["generation"]
            })
        };
        until("the conditions", || self.settings().get(&self.name).unwrap_or_default(), is_it)["status"].take()
    }

    pub fn set_settings(&self, settings: Value) {
        eventually("the settings object", || self.settings().get(&self.name).is_some());
        self.settings().edit(&self.name, json!({"settings": settings}));
    }

    /// Creates the settings, and then a host that may do anything to apply them.
    pub fn ask_for(&self, settings: Value) {
        self.settings().create(&self.name, &json!({"settings": settings}));
        self.create_host(json!({"firmwarePolicy": "Always"}));
    }

    /// The state changes that the reconciler has asked for.
    pub fn requests(&self) -> Vec<Value> {
        let calls = self.world.ironic.calls().into_iter();
        calls
            .filter(|call| call.path.ends_with(&format!("{}/states/provision", self.uuid)))
            .map(|call| call.body)
            .collect()
    }

    pub fn requested_targets(&self) -> Vec<String> {
        self.requests().iter().map(|body| text(body, "/target").to_owned()).collect()
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        Ironic.call("PUT", &format!("nodes/{}/maintenance", self.uuid), json!({}));
        Ironic.delete(&format!("nodes/{}", self.uuid));
    }
}
