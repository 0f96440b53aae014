//! The guides that change machines.

use openstack_sync_tests::fixtures::{PROFILES, RUNS, Runbooks};
use openstack_sync_tests::guide::{Guide, NEW_PASSWORD};
use openstack_sync_tests::instances::{Network, image};
use openstack_sync_tests::machines::{DELL, Machine, ramdisk};
use openstack_sync_tests::rollouts::{FAR_OFF, component};
use openstack_sync_tests::*;

/// Writes the manifest of a host that has the labels of the guides, and allows anything.
fn write_host(guide: &Guide, machine: &Machine) {
    let spec = json!({"cloudCredentialsRef": {"secretName": "openstack", "cloudName": "system-admin"},
        "node": machine.name, "firmwarePolicy": "Always"});
    let mut manifest = machine.hosts().manifest(&machine.name, &spec);
    manifest["metadata"]["labels"] = json!({"model": "r7615", "rack": "7"});
    manifest["metadata"]["annotations"] =
        json!({"openstack-sync.understack.rackspace.net/allow": "components"});
    guide.write(&format!("manifests/host-{}.yaml", machine.name), &manifest);
}

#[test]
fn enrol_a_rack() {
    let world = World::new();
    let machine = Machine::new(&world, &format!("{}-u12", world.name), DELL);
    machine.set_faults(json!({"password": NEW_PASSWORD}));
    let bmc = machine.node_spec(json!({}))["bmc"].take();
    let (system, images) =
        (text(&bmc, "/systemId"), format!("resourceClass: gp.large\n  driverInfo: {}", ramdisk()));
    let user = format!("username={}", system.rsplit('/').next().unwrap());
    let examples = [
        ("https://bmc.example.com", text(&bmc, "/address")),
        ("/redfish/v1/Systems/1", system),
        ("username=root", &user),
        ("resourceClass: gp.large", &images),
    ];
    let mut guide = Guide::new(&world, "enrol-a-rack", &examples);
    guide.store_clouds();
    let _programs = (world.webhook(), world.reconciler(&[]), machine.nodes(), machine.hosts());
    assert_contains(&guide.run_until("3."), "Lab 1U");
    guide.finish();
    assert_eq!(machine.node()["provision_state"], "available");
    machine.set_faults(json!({"password": null}));
    assert_eq!(machine.bios()["SriovGlobalEnable"], "Disabled");
}

#[test]
fn roll_out_a_baseline() {
    let world = World::new();
    if world.lacks(Feature::Servicing) {
        return;
    }
    let machines =
        [Machine::active(&world, 12), Machine::available(&world, 14), Machine::active(&world, 16)];
    machines.iter().for_each(Machine::add_ramdisk);
    machines[2].set(json!({"protected": true}));
    let file = component("bmc", "7.10.50", "7.10.50");
    let examples = [
        ("rack7-u", "rack7-"),
        ("https://firmware.example.com/idrac-7.10.50.exe", text(&file, "/url")),
        ("7.10.30", "1.00"),
        ("soak: 30m", "soak: 1s"),
        ("0 22 * * Sat", "* * * * *"),
    ];
    let mut guide = Guide::new(&world, "roll-out-a-baseline", &examples);
    guide.store_clouds();
    machines[1..].iter().for_each(|it| write_host(&guide, it));
    let (profiles, _programs) =
        (world.of(PROFILES), (world.webhook(), world.fleet_reconciler(&[])));
    guide.finish();
    profiles.wait_for_hosts("r7615", "FirmwareDrift", json!({"upToDate": 2, "blocked": 1}));
    assert_eq!(machines.each_ref().map(|it| it.flashed().len()), [1, 1, 0]);
    machines[2].set(json!({"protected": false}));
}

#[test]
fn run_a_runbook() {
    let world = World::new();
    if world.lacks(Feature::Runbooks) {
        return;
    }
    let (machine, name) =
        (Machine::available(&world, 12), format!("CUSTOM_{}", world.name.to_uppercase()));
    machine.add_ramdisk();
    let examples =
        [("rack7-u", "rack7-"), ("CUSTOM_BURN_IN", &*name), ("2027-01-10T06:00:00Z", FAR_OFF)];
    let mut guide = Guide::new(&world, "run-a-runbook", &examples);
    guide.store_clouds();
    write_host(&guide, &machine);
    let _programs =
        (world.webhook(), world.fleet_reconciler(&[]), world.of(&Runbooks), world.of(RUNS));
    guide.finish();
    machine.hosts().wait_for_resyncs();
    assert_eq!(machine.burn_ins(), 1);
}

#[test]
fn deploy_a_server() {
    let world = World::new();
    let (network, machine, image) =
        (Network::new(&world), Machine::deployable(&world, 12), image("debian"));
    let (hostname, nic) =
        (format!("hostname: {}", world.hostname("web")), format!("network: {}", world.name));
    let examples = [
        ("rack7-u", "rack7-"),
        ("hostname: web-1", &*hostname),
        ("gp.large", &world.name),
        ("network: provisioning", &nic),
        ("https://images.example.com/debian-13.qcow2", text(&image, "/url")),
        ("https://images.example.com/SHA256SUMS", text(&image, "/checksum")),
    ];
    let mut guide = Guide::new(&world, "deploy-a-server", &examples);
    guide.store_clouds();
    let _programs = (world.webhook(), world.instance_reconciler(&["--undeploy-delay=10m"]));
    guide.run_until("4.");
    guide.run(2);
    machine.assert_untouched();
    guide.finish();
    machine.assert_given_back();
    assert_eq!(network.ports(), [Value::Null; 0]);
}
