//! Emulated machines: the Ironic node, its BIOS, and the objects that describe it.

use serde_json::{Value, json};

use crate::Service::Ironic;
use crate::fixtures::{HOSTS, SETTINGS};
use crate::{Answer, LAB, Objects, World, eventually, merged, text, until};

/// Whose BIOS setting names a machine has: the emulator tells by the first digit of its UUID.
pub const DELL: char = 'd';
pub const HPE: char = 'e';
pub const UNKNOWN_VENDOR: char = 'a';

/// An enrolled node. Its host and settings objects have the node's name.
pub struct Machine<'a> {
    world: &'a World,
    pub name: String,
    pub uuid: String,
    redfish: String,
}

impl<'a> Machine<'a> {
    pub fn enrol(world: &'a World, name: &str, vendor: char) -> Self {
        let system = format!(
            "/redfish/v1/Systems/{vendor}0000000-0000-4000-8000-{:012x}",
            fastrand::u64(..1 << 48)
        );
        let url = std::env::var("LAB_REDFISH_URL").unwrap();
        let info = json!({"redfish_address": url, "redfish_system_id": system});
        let node =
            Ironic.post("nodes", json!({"name": name, "driver": "redfish", "driver_info": info}));
        Self { world, name: name.into(), uuid: text(&node, "/uuid").into(), redfish: url + &system }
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

    /// The BIOS settings, read from the emulator and not from Ironic's cache.
    pub fn bios(&self) -> Value {
        LAB.send(LAB.http.get(format!("{}/BIOS", self.redfish))).ok()["Attributes"].take()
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
