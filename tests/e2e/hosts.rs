//! Hosts and their BIOS, on the real Ironic and the lab's Redfish emulator.

use openstack_sync_common::kinds::firmware::{SchemaSpec, SettingsSpec};
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::Spec;
use openstack_sync_tests::Service::{Ironic, Kubernetes};
use openstack_sync_tests::*;

const DELL: char = 'd';
const HPE: char = 'e';

/// An enrolled node, and its objects' name.
pub struct Machine<'a> {
    world: &'a World,
    name: String,
    uuid: String,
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

    fn manageable(world: &'a World, n: u32, vendor: char) -> Self {
        let machine = Self::enrol(world, &format!("{}-{n}", world.name), vendor);
        machine.go(json!({"target": "manage"}), "manageable");
        machine
    }

    fn node(&self) -> Value {
        Ironic.get(&format!("nodes/{}", self.uuid))
    }

    #[track_caller]
    pub fn go(&self, request: Value, state: &str) {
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

    /// As the machine itself has it.
    fn bios(&self) -> Value {
        LAB.send(LAB.http.get(format!("{}/BIOS", self.redfish))).ok()["Attributes"].take()
    }

    fn hosts(&self) -> Objects<'a> {
        self.world.of(&HOSTS)
    }

    fn settings(&self) -> Objects<'a> {
        self.world.of(&SETTINGS)
    }

    fn create_host(&self, fields: Value) {
        self.hosts().create(
            &self.name,
            &merged(merged(Objects::using("system"), json!({"node": self.name})), fields),
        );
    }

    #[track_caller]
    fn says(&self, reason: &str) -> String {
        self.hosts().says(&self.name, reason)
    }

    /// The message follows the node and the fleet while the reason stays, so it is waited for too.
    #[track_caller]
    fn drifts(&self, why: &str) {
        until(why, || self.says("FirmwareDrift"), |said| said.contains(why));
    }

    /// Waits for `Valid` and `ChangeDetected`, and gives the status of the settings.
    #[track_caller]
    fn conditions(&self, wanted: [&str; 2]) -> Value {
        let is_it = |object: &Value| {
            (0..2).all(|at| {
                let condition = &object["status"]["conditions"][at];
                condition["status"] == wanted[at]
                    && condition["observedGeneration"] == object["metadata"]["generation"]
            })
        };
        until("the conditions", || self.settings().get(&self.name).unwrap_or_default(), is_it)["status"].take()
    }

    fn want(&self, settings: Value) {
        eventually("the settings object", || self.settings().get(&self.name).is_some());
        self.settings().edit(&self.name, json!({"settings": settings}));
    }

    /// The state changes that the reconciler has asked for.
    fn requests(&self) -> Vec<Value> {
        let calls = self.world.ironic.calls().into_iter();
        calls
            .filter(|call| call.path.ends_with(&format!("{}/states/provision", self.uuid)))
            .map(|call| call.body)
            .collect()
    }

    fn targets(&self) -> Vec<String> {
        self.requests().iter().map(|body| text(body, "/target").to_owned()).collect()
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        Ironic.call("PUT", &format!("nodes/{}/maintenance", self.uuid), json!({}));
        Ironic.delete(&format!("nodes/{}", self.uuid));
    }
}

static HOSTS: fixtures::Plain = fixtures::Plain(HostSpec::KIND);
static SETTINGS: fixtures::Plain = fixtures::Plain(SettingsSpec::KIND);
static SCHEMAS: fixtures::Plain = fixtures::Plain(SchemaSpec::KIND);

fn reconciler(world: &World, flags: &[&str]) -> Process {
    world.of(&HOSTS).reconciler(flags)
}

#[test]
fn report_shows_drift_and_never_changes_a_node() {
    let world = World::new();
    let machine = Machine::enrol(&world, &world.name, DELL);
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"firmware": {"sriovEnabled": false}}));
    machine.conditions(["Unknown", "Unknown"]);
    until(
        "the cause",
        || machine.says("FirmwareNotReady"),
        |why| why.contains("no BIOS settings for the node yet"),
    );

    machine.go(json!({"target": "manage"}), "manageable");
    let status = machine.conditions(["True", "False"]);
    assert_eq!(
        (&status["settings"]["QuietBoot"], &status["settings"]["SysPassword"]),
        (&json!("false"), &Value::Null)
    );
    machine.drifts("\"SriovGlobalEnable\", and the node is manageable, which takes firmwarePolicy");
    reconciler.expect_metric("resources", &["IronicHost", "FirmwareDrift"], 1);

    // Someone else makes the change, through Ironic.
    let step = json!({"interface": "bios", "step": "apply_configuration", "args": {"settings": [{"name": "SriovGlobalEnable", "value": "Disabled"}]}});
    machine.go(
        json!({"target": "clean", "disable_ramdisk": true, "clean_steps": [step]}),
        "manageable",
    );
    machine.says("Reconciled");
    assert_eq!(machine.conditions(["True", "False"])["settings"]["SriovGlobalEnable"], "Disabled");
    machine.hosts().expect_silence();

    let first = machine.settings().get(&machine.name).unwrap()["metadata"]["uid"].take();
    machine.settings().delete(&machine.name);
    until(
        "new settings",
        || machine.settings().get(&machine.name),
        |it| it.as_ref().is_some_and(|it| it["metadata"]["uid"] != first),
    );
    let before = machine.node();
    machine.hosts().edit(&machine.name, json!({"deletionPolicy": "Delete"}));
    machine.hosts().delete(&machine.name);
    machine.hosts().gone(&machine.name);
    let after = machine.node();
    assert_eq!(
        (&after["extra"], &after["provision_updated_at"]),
        (&json!({}), &before["provision_updated_at"])
    );
    assert!(machine.targets().is_empty() && !world.logs().contains("bios-password"));
}

#[test]
fn arguments_in_ironics_last_error_are_not_repeated() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (uuid, secret) = (machine.uuid.clone(), fixtures::SECRET);
    // The lab has no automated cleaning, so a step of the site's is put into the real failure.
    let with_step = Fault::edit(move |reply| {
        let listed = reply.body["nodes"]
            .as_array()
            .and_then(|all| all.iter().position(|it| it["uuid"] == uuid));
        let node = match listed {
            Some(place) => &mut reply.body["nodes"][place],
            None => &mut reply.body,
        };
        if let Some(error) = node["last_error"].as_str() {
            let step = format!("{{'step': 'site_login', 'args': {{'pin': '{secret}'}}}}");
            node["last_error"] = format!("failed step {step}: {secret} is wrong. {error}").into();
        }
    });
    world.ironic.fault(with_step, |call| !call.is_write() && call.path.contains("/nodes"));
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"firmwarePolicy": "WhenManageable"}));
    machine.want(json!({"SerialNumber": "REFUSED"}));
    assert_contains(&machine.says("FirmwareFailed"), "*** is wrong");
    machine.hosts().expect_event(&machine.name, "FirmwareFailed");
    assert!(!json!(machine.hosts().all()).to_string().contains(secret));
    crate::secrets::assert_no_secret_shows(&world, &reconciler);
}

#[test]
fn bad_setting_stops_all_and_is_refused_once_the_schema_is_known() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let (_webhook, name) = (world.webhook(), &machine.name);
    let early =
        machine.settings().try_create(name, &json!({"settings": {"BootMode": "Bios", "Nope": 1}}));
    assert_contains(&early.warnings(), "cannot be checked until");
    let _reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"firmwarePolicy": "Always"}));
    assert_contains(
        text(&machine.conditions(["False", "True"]), "/conditions/0/message"),
        "spec.settings.Nope: this host has no such",
    );
    assert_contains(&machine.says("Invalid"), "nothing is applied");
    machine.settings().expect_event(name, "ValidationFailed");

    let bad = json!({"settings": {"Nope": null, "BootMod": "Bios", "EmbeddedSata": "raid", "NumCores": 16, "QuietBoot": 1,
        "SerialNumber": "x".repeat(17), "SysPassword": "hunter2"}});
    let refusal = until(
        "the schema",
        || machine.settings().try_edit(name, bad.clone()).refusal(),
        |it| it.contains("BootMod"),
    );
    for part in [
        "did you mean BootMode?",
        "give one of \"Ata\"",
        "NumCores: is read-only",
        "\"true\" or \"false\"",
        "up to 16 bytes",
        "is a password",
    ] {
        assert_contains(&refusal, part);
    }
    assert!(machine.targets().is_empty() && !refusal.contains("hunter2"));
}

#[test]
fn schema_is_shared_by_a_model_and_collected_with_its_last_host() {
    let world = World::new();
    let machines =
        [(1, DELL), (2, DELL), (3, HPE)].map(|(n, vendor)| Machine::manageable(&world, n, vendor));
    let _reconciler = reconciler(&world, &[]);
    machines.iter().for_each(|machine| machine.create_host(json!({})));
    let [a, b, other] = machines
        .each_ref()
        .map(|it| text(&it.conditions(["True", "False"]), "/schema/name").to_owned());
    assert!(a == b && a != other);
    let owners = || {
        world
            .of(&SCHEMAS)
            .get(&a)
            .map(|it| it["metadata"]["ownerReferences"].as_array().unwrap().len())
    };
    assert_eq!(owners(), Some(2));
    for (machine, left) in machines.iter().zip([Some(1), None]) {
        machine.hosts().delete(&machine.name);
        until("the garbage collector", owners, |now| *now == left);
    }
    assert!(world.of(&SCHEMAS).get(&other).is_some());
}

#[test]
fn only_differing_settings_are_sent_typed_and_once() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, HPE);
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"firmware": {"simultaneousMultithreadingEnabled": false}}));
    machine.want(json!({"QuietBoot": "true", "BootMode": "Uefi", "ProcHyperthreading": "Enabled"}));
    machine.conditions(["True", "True"]);
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "WhenManageable"}));
    assert_contains(
        &machine.says("Reconciled"),
        "wins over the \"Enabled\" in HostFirmwareSettings",
    );
    machine.hosts().resyncs();

    let sent = json!([{"name": "ProcHyperthreading", "value": "Disabled"}, {"name": "QuietBoot", "value": true}]);
    assert_eq!(
        machine
            .requests()
            .iter()
            .map(|body| &body["clean_steps"][0]["args"]["settings"])
            .collect::<Vec<_>>(),
        [&sent]
    );
    assert_eq!(
        (&machine.bios()["ProcHyperthreading"], &machine.bios()["QuietBoot"]),
        (&json!("Disabled"), &json!(true))
    );
    reconciler.expect_metric("firmware_applies_total", &["finished"], 1);
}

#[test]
fn apply_survives_a_kill_before_and_after_each_request() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    machine.go(json!({"target": "provide"}), "available");
    machine.create_host(
        json!({"firmwarePolicy": "WhenIdle", "firmware": {"virtualizationEnabled": false}}),
    );
    for target in ["manage", "clean", "provide"] {
        // First the request never reaches Ironic; then it does, and its answer never returns.
        for (fault, count) in [(Fault::Hang, 1), (Fault::HoldReply, 2)] {
            world.ironic.fault(fault, move |call| call.body["target"] == target);
            let _killed = reconciler(&world, &[]);
            let sent = until(
                target,
                || machine.targets(),
                |sent| sent.iter().filter(|it| *it == target).count() == count,
            );
            assert_eq!(sent.last().unwrap(), target);
        }
        world.ironic.mend();
    }
    let _reconciler = reconciler(&world, &[]);
    assert_eq!(machine.hosts().reason(&machine.name, "Reconciled")["provisionState"], "available");
    assert_eq!(machine.targets(), ["manage", "manage", "clean", "clean", "provide", "provide"]);
    assert_eq!(machine.bios()["ProcVirtualization"], "Disabled");
}

#[test]
fn hosts_are_changed_one_at_a_time_and_not_in_maintenance() {
    let world = World::new();
    let machines = [1, 2, 3].map(|n| Machine::manageable(&world, n, DELL));
    Ironic.call("PUT", &format!("nodes/{}/maintenance", machines[2].uuid), json!({})).ok();
    machines.iter().for_each(|it| {
        it.create_host(json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}}))
    });
    world.ironic.fault(Fault::Hang, |call| call.body["target"] == "clean");
    let first = reconciler(&world, &[]);
    let waiting = || {
        machines
            .iter()
            .filter(|it| {
                it.hosts().get(&it.name).unwrap().to_string().contains("being changed first")
            })
            .count()
    };
    eventually("one to go and one to wait", || {
        waiting() == 1 && machines.iter().any(|it| !it.targets().is_empty())
    });
    assert_contains(&machines[2].says("FirmwareDrift"), "in maintenance");

    // The limit holds across a restart too.
    drop(first);
    let _second = reconciler(&world, &[]);
    machines[0].hosts().resyncs();
    assert_eq!(machines.iter().filter(|it| !it.targets().is_empty()).count(), 1);
    world.ironic.mend();
    for machine in &machines[..2] {
        machine.says("Reconciled");
    }
    assert_eq!(
        machines.each_ref().map(|it| it.bios()["SriovGlobalEnable"].take()),
        ["Disabled", "Disabled", "Enabled"]
    );
}

#[test]
fn paused_host_is_named_and_deleted_one_keeps_its_turn_while_its_node_is_busy() {
    let world = World::new();
    let [first, second] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let spec = json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}});
    let (proxy, id) = (&world.ironic, first.uuid.clone());
    proxy.fault(Fault::Hang, |call| call.body["target"] == "clean");
    first.create_host(spec.clone());
    let killed = reconciler(&world, &[]);
    eventually("the request", || !first.targets().is_empty());
    drop(killed);
    proxy.mend();

    // The emulator cleans too quickly to be caught at it.
    let busy = Fault::edit(move |reply| {
        let nodes = match reply.body.get_mut("nodes").and_then(Value::as_array_mut) {
            Some(nodes) => nodes.iter_mut().collect(),
            None => vec![&mut reply.body],
        };
        for node in nodes.into_iter().filter(|node| node["uuid"] == id) {
            node["target_provision_state"] = "manageable".into();
        }
    });
    proxy.fault(busy, |call| call.path.contains("/nodes"));
    first.hosts().annotate(&first.name, "paused", "true");
    second.create_host(spec);
    let _reconciler = reconciler(&world, &[]);
    until(
        "the holder",
        || second.says("FirmwareDrift"),
        |why| why.contains(&format!("{} holds a turn and is Paused", first.name)),
    );

    first.hosts().delete(&first.name);
    first.hosts().annotate(&first.name, "paused", "false");
    until("the wait", || first.says("FirmwareApplying"), |why| why.contains("let go"));
    // Nor does a new name for the host end its turn.
    first.hosts().create("renamed", &merged(Objects::using("system"), json!({"node": first.name})));
    assert_contains(&first.hosts().says("renamed", "FirmwareApplying"), "let go");
    second.hosts().resyncs();
    assert!(second.targets().is_empty());
    proxy.mend();
    first.hosts().gone(&first.name);
    first.hosts().ready("renamed");
    second.says("Reconciled");
}

#[test]
fn request_that_keeps_failing_is_shown_and_an_older_ironic_boots_its_ramdisk() {
    let world = World::new();
    let [first, second] = [1, 2].map(|n| Machine::manageable(&world, n, DELL));
    let spec = json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": false}});
    world.offer_ironic_up_to("1.109");
    let _reconciler = reconciler(&world, &[]);
    first.create_host(json!({}));
    first.says("Reconciled");

    let no_conductor = json!({"error_message": {"faultstring": "No valid host was found"}});
    let fault = Fault::Answer(404, Vec::new(), no_conductor.to_string());
    world.ironic.fault(fault, |call| call.path.ends_with("/provision"));
    first.hosts().edit(&first.name, spec.clone());
    assert_contains(&first.says("Unavailable"), "No valid host");
    assert_eq!(first.requests()[0].get("disable_ramdisk"), None);
    second.create_host(spec);
    second.drifts(&format!("{} holds a turn", first.name));
}

#[test]
fn child_node_is_found_and_a_missing_crd_is_named() {
    let world = World::new();
    let [parent, child] =
        [1, 2].map(|n| Machine::enrol(&world, &format!("{}-{n}", world.name), DELL));
    child.hosts().tamper(&child.uuid, json!({"parent_node": parent.uuid}));
    let not_found =
        json!({"kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404});
    world.kubernetes.fault(Fault::Answer(404, Vec::new(), not_found.to_string()), |call| {
        call.is_write() && call.path.contains("/hostfirmwaresettings")
    });
    let _reconciler = reconciler(&world, &[]);
    child.create_host(json!({}));
    assert_contains(&child.says("Unavailable"), "the CRD of HostFirmwareSettings is not installed");
    assert_contains(
        &child.hosts().marker(&child.uuid),
        &child.hosts().marker_for(&child.name, "adopted"),
    );
}

#[test]
fn failed_cleaning_waits_for_a_person() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"firmwarePolicy": "WhenManageable"}));
    machine.want(json!({"SerialNumber": "REFUSED"}));
    assert_contains(&machine.says("FirmwareFailed"), "the BIOS refuses this serial number");
    machine.want(json!({"SerialNumber": "FINE"}));
    machine.hosts().resyncs();
    reconciler.expect_metric("firmware_applies_total", &["failed"], 1);
    assert_eq!(machine.targets(), ["clean"]);

    Ironic.delete(&format!("nodes/{}/maintenance", machine.uuid)).ok();
    machine.go(json!({"target": "manage"}), "manageable");
    machine.says("Reconciled");
    assert_eq!(machine.bios()["SerialNumber"], "FINE");
}

#[test]
fn active_node_is_serviced_only_under_always_and_keeps_its_boot_interface() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, DELL);
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"shard": "cell-1", "bootInterface": "redfish-https"}));
    machine.says("Reconciled");
    assert_eq!(
        (&machine.node()["shard"], &machine.node()["boot_interface"]),
        (&json!("cell-1"), &json!("redfish-https"))
    );
    machine.hosts().edit(&machine.name, json!({"bootInterface": "redfish-virtual-media"}));
    machine.says("Reconciled");

    machine.go(json!({"target": "adopt"}), "active");
    machine.hosts().edit(
        &machine.name,
        json!({"firmwarePolicy": "WhenIdle", "firmware": {"sriovEnabled": false}}),
    );
    machine.drifts("takes firmwarePolicy Always");
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": "Always"}));
    machine.says("Reconciled");
    assert_eq!(
        (machine.targets(), machine.bios()["SriovGlobalEnable"].take()),
        (vec!["service".into()], json!("Disabled"))
    );

    machine.hosts().edit(&machine.name, json!({"bootInterface": "redfish-https"}));
    assert_contains(&machine.says("InUse"), "while the node is active");
    machine.hosts().expect_silence();
    reconciler.stop();
}

#[test]
fn second_host_is_a_conflict_and_old_parts_only_warn() {
    let world = World::new();
    let machine = Machine::manageable(&world, 1, 'a');
    // No agent boots in the lab, and today's Ironic has no retired driver.
    let age = |node: &mut Value| {
        if node.get("driver").is_some() {
            (node["driver_internal_info"], node["power_interface"]) =
                (json!({"agent_version": "9.9.1.dev5"}), json!("idrac-wsman"));
        }
    };
    let aged = Fault::edit(move |reply| {
        reply
            .body
            .get_mut("nodes")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(age);
        age(&mut reply.body);
    });
    world.ironic.fault(aged, |call| call.path.contains("/nodes"));
    let reconciler = reconciler(&world, &[]);
    machine.create_host(json!({"minimumAgentVersion": "9.10"}));
    let status = machine.hosts().reason(&machine.name, "Reconciled");
    assert_eq!(
        (&status["agentVersion"], &status["conditions"][1]["reason"]),
        (&json!("9.9.1.dev5"), &json!("TooOld"))
    );
    assert_contains(
        text(&status, "/conditions/2/message"),
        "power interface idrac-wsman; use redfish",
    );
    for gauge in ["hosts_with_old_agent", "hosts_with_retired_driver"] {
        reconciler.expect_metric(gauge, &[], 1);
    }

    let hosts = machine.hosts();
    hosts.create("second", &merged(Objects::using("system"), json!({"node": machine.uuid})));
    assert_contains(
        &hosts.says("second", "Conflict"),
        &format!("belongs to {}/{}", world.name, machine.name),
    );
    hosts.create("missing", &merged(Objects::using("system"), json!({"node": "nowhere"})));
    assert_contains(&hosts.says("missing", "Invalid"), "sees no node \"nowhere\"");
    hosts.edit(&machine.name, json!({"firmware": {"sriovEnabled": true}}));
    assert_contains(
        &machine.says("Invalid"),
        "spec.firmware.sriovEnabled: no setting of this host matches",
    );
    assert!(Kubernetes.get(&machine.settings().path(""))["items"].as_array().unwrap().len() == 1);
}
