//! Deploying and undeploying servers.

use std::time::Instant;

use openstack_sync_common::model::SEND_TO_IRONIC;
use openstack_sync_tests::Service::{Ironic, Neutron};
use openstack_sync_tests::fixtures::{PROFILES, SECRET};
use openstack_sync_tests::instances::{KEY, Network, image, upload_image};
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::{assert_no_secret_shows, cli, list};
use openstack_sync_tests::rollouts::for_fleet;
use openstack_sync_tests::*;

/// Splits user data into its parts, and parses each, as cloud-init does.
const READ_PARTS: &str = "import email, json, sys, yaml
parts = email.message_from_string(sys.argv[1]).get_payload()
print(json.dumps([yaml.safe_load(part.get_payload(decode=True)) for part in parts]))";

#[test]
fn server_gets_its_image_ports_and_config_drive_and_gives_all_back() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    machine
        .set(json!({"automated_clean": true, "instance_info/kernel": "left by an earlier user"}));
    let given = network.create_port("given");
    let key = format!("{KEY} a\"}}], \"runcmd\": [\"reboot\"], \"x\": [{{\"y\": \"' #: é");
    let spec = world.instance_spec(
        "a",
        json!({
            "nics": [{"subnet": world.name, "fixedIP": "192.0.2.15"}, {"port": given}],
            "sshKeys": [key], "users": [{"name": "ops", "sudo": true}],
            "userDataRef": {"secretName": "boot"}, "metaData": {"rack": 7},
        }),
    );
    let user_data = json!({"user-data": format!("#cloud-config\npassword: {SECRET}\n")});
    world.set_secret("boot", user_data.clone());
    let reconciler = world.instance_reconciler(&["--undeploy-delay=1h"]);
    instances.create("a", &spec);
    instances.wait_for_message("a", "CredentialsError", SEND_TO_IRONIC);
    assert_eq!(world.ironic.take_writes(), [""; 0]);
    world.set_secret_for_ironic("boot", user_data);

    let status = instances.wait_for_status("a", "Reconciled");
    assert_eq!(status["id"], machine.node()["allocation_uuid"]);
    assert_eq!([&status["node"], &status["provisionState"]], [&*machine.name, "active"]);
    assert_eq!(status["addresses"][0], json!({"network": world.name, "ip": "192.0.2.15"}));
    assert_eq!(
        (&machine.record()["disk"]["image"], &machine.node()["extra"]),
        (&image("a")["url"], &json!({}))
    );
    let read = |file| machine.config_drive(file).parse::<Value>().unwrap();
    let (meta, network_data) = (read("meta_data.json"), read("network_data.json"));
    assert_eq!(
        json!([meta["hostname"], meta["public_keys"], meta["rack"]]),
        json!([world.hostname("a"), {"0": key}, 7])
    );
    assert_eq!(network_data["links"][0]["ethernet_mac_address"], machine.record()["macs"][0]);
    let first = &network_data["networks"][0];
    assert_eq!(
        [&first["type"], &first["ip_address"], &first["routes"][0]["gateway"]],
        ["ipv4", "192.0.2.15", "192.0.2.1"]
    );
    let mut python = std::process::Command::new(lab::variable("LAB_PYTHON"));
    let parts = process::run(python.args(["-c", READ_PARTS, &machine.config_drive("user_data")]));
    let user = json!({"name": "ops", "groups": ["wheel"], "sudo": "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys": [key]});
    assert_eq!(parts.parse::<Value>().unwrap(), json!([{"password": SECRET}, {"users": [user]}]));

    // The user data has served its purpose.
    world.delete_secret("boot");
    instances.expect_no_writes();
    let (code, plan, _) = cli(
        &world,
        &format!("plan -n {} in.yaml", world.name),
        &list(&[instances.manifest("a", &spec)]),
    );
    assert_eq!(code, 0, "{plan}");
    assert_no_secret_shows(&world, &reconciler);

    instances.delete("a");
    instances.wait_for_message("a", "Deleting", "will be LOST");
    instances.wait_for_resyncs();
    machine.assert_untouched();
    instances.annotate("a", "confirm-prune", "true");
    instances.gone("a");
    machine.assert_given_back();
    assert_eq!((machine.record()["disk"].take(), world.allocations()), (Value::Null, vec![]));
    assert_eq!(Vec::from_iter(network.ports().iter().map(|it| text(it, "/id"))), [&given]);
    for result in ["started", "finished", "undeployed"] {
        reconciler.expect_metric("deployments_total", &[result], 1);
    }
    reconciler.expect_metric("prune_total", &["deleted"], 1);
}

#[test]
fn images_come_from_glance_and_a_partition_image_gets_its_sizes() {
    let world = World::new();
    let (_network, instances) = (Network::new(&world), world.instances());
    let machines = [1, 2].map(|n| Machine::deployable(&world, n));
    let (name, other_project) = (world.hostname("image:13"), LAB.keystone_id("projects", "tenant"));
    let id = upload_image(json!({"name": name}), Some("a disk"));
    upload_image(
        json!({"name": name, "visibility": "private", "owner": other_project}),
        Some("a tenant's"),
    );
    let _reconciler = world.instance_reconciler(&[]);

    let by_name = json!({"url": null, "checksum": null, "name": name});
    world.create_instance(
        "a",
        json!({"image": by_name, "node": {"candidates": [machines[0].name]}}),
    );
    let file = |name| format!("{}/agent.{name}", lab::variable("LAB_IMAGES_URL"));
    let partition = json!({"kernelUrl": file("kernel"), "ramdiskUrl": file("initramfs")});
    world.create_instance("b", json!({"image": partition, "swapSizeMiB": 1500, "node": {"candidates": [machines[1].uuid]}}));
    instances.wait_for_message("b", "NoNodeAvailable", "set rootSizeGiB");
    Ironic.post("portgroups", json!({"node_uuid": machines[1].uuid}));
    machines[1].set(json!({"properties/local_gb": "100"}));
    ["a", "b"].iter().for_each(|name| drop(instances.ready(name)));

    let [whole, partition] = machines.each_ref().map(|it| it.node()["instance_info"].take());
    assert_eq!(whole["image_source"], id);
    assert_eq!(
        json!([partition["image_type"], partition["root_gb"], partition["swap_mb"]]),
        json!(["partition", 97, 1500])
    );
    machines.iter().for_each(Machine::assert_untouched);
    let has_network_data =
        |it: &Machine| it.requests()[0]["configdrive"]["network_data"].is_object();
    assert_eq!(
        machines.each_ref().map(has_network_data),
        [true, false],
        "a bond is left to Ironic"
    );
}

#[test]
fn all_that_is_missing_is_named_at_once_before_a_node_is_taken() {
    let world = World::new();
    let (network, _machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let [taken, _] = ["twice", "twice"].map(|it| network.create_port(&world.hostname(it)));
    let address =
        Neutron.get(&format!("ports/{taken}"))["port"]["fixed_ips"][0]["ip_address"].take();
    let nics = json!([
        {"network": "none&name=provisioning"}, {"network": "provisioning", "subnet": world.name},
        {"network": network.id, "fixedIP": "198.51.100.1"}, {"network": world.name, "fixedIP": address},
        {"port": world.hostname("twice")}, {"port": "none&name=provisioning"},
    ]);
    let tenants = json!({"name": "none&name=provisioning", "network_id": network.id, "project_id": LAB.keystone_id("projects", "tenant")});
    Neutron.post("ports", json!({"port": tenants}));
    let _reconciler = world.instance_reconciler(&[]);
    let glance = |id| json!({"url": null, "checksum": null, "id": id});
    world.create_instance(
        "a",
        json!({"nics": nics, "image": glance(upload_image(json!({}), None))}),
    );
    let message = instances.wait_for_message("a", "Invalid", "and not active");
    for part in [
        "nics[0].network: this credential sees no",
        "has no subnet",
        "none of the subnets",
        "is taken by",
        "2 ports are named",
        "sees no port",
    ] {
        assert_contains(&message, part);
    }
    instances
        .edit("a", json!({"nics": [{"network": world.name}], "image": glance(network.id.clone())}));
    instances.wait_for_message("a", "Invalid", "spec.image.id: there is no image");
    instances.edit("a", json!({"networkCredentialsRef": null}));
    instances.wait_for_message("a", "Forbidden", "spec.networkCredentialsRef");
    assert_eq!([world.ironic.take_writes(), world.neutron.take_writes()], [[""; 0]; 2]);
}

#[test]
fn ten_instances_share_five_nodes_within_the_limit_and_take_no_tenants() {
    let world = World::new();
    let (network, instances) = (Network::new(&world), world.instances());
    let machines = [1, 2, 3, 4, 5].map(|n| Machine::deployable(&world, n));
    let (tenants, project) =
        ([6, 7].map(|n| Machine::deployable(&world, n)), LAB.keystone_id("projects", "tenant"));
    tenants[0].set(json!({"owner": project}));
    tenants[1].set(json!({"lessee": project}));
    machines.iter().for_each(|it| it.set_faults(json!({"hanging_step": "write_image"})));
    (0..10).for_each(|n| world.create_instance(&format!("i{n}"), json!({})));
    let with = |part: &str| {
        Vec::from_iter(
            instances.all().into_iter().filter(|it| it["status"].to_string().contains(part)),
        )
    };
    let start = || world.instance_reconciler(&["--max-deploying=3", "--resync=5s"]);

    let reconciler = start();
    eventually("three to write", || machines.iter().map(Machine::image_writes).sum::<usize>() == 3);
    eventually("seven to wait", || with("--max-deploying").len() == 7);
    drop(reconciler);
    let _reconciler = start();
    instances.wait_for_resyncs();
    assert_eq!(world.allocations().len(), 3);
    machines.iter().for_each(|it| it.set_faults(json!({"hanging_step": null})));
    eventually("five to run", || {
        with("Reconciled").len() == 5 && with("set node.owner").len() == 5
    });
    machines.iter().for_each(Machine::assert_untouched);
    assert_eq!((world.allocations().len(), network.ports().len()), (5, 5));

    let [leaving, owners] =
        ["Reconciled", "NoNodeAvailable"].map(|it| text(&with(it)[0], "/metadata/name").to_owned());
    instances.edit(&owners, json!({"node": {"owner": project}}));
    assert_eq!(instances.wait_for_status(&owners, "Reconciled")["node"], tenants[0].name);
    instances.delete(&leaving);
    instances.gone(&leaving);
    eventually("another to get its node", || with("Reconciled").len() == 6);
    assert_eq!(
        (tenants[1].requests(), &tenants[1].node()["instance_uuid"]),
        (vec![], &Value::Null)
    );
}

#[test]
fn instances_that_wait_share_one_listing_and_one_starts_when_a_node_appears() {
    let world = World::new();
    let (_network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let names = ["a", "b", "c", "d", "e", "f"];
    names
        .iter()
        .for_each(|it| world.create_instance(it, json!({"node": {"traits": ["CUSTOM_FAST"]}})));
    let _reconciler = world.instance_reconciler(&["--resync=1h"]);
    names.iter().for_each(|it| {
        drop(instances.wait_for_message(it, "NoNodeAvailable", "none has the trait CUSTOM_FAST"))
    });
    let (since, _) = (Instant::now(), [&world.ironic, &world.neutron].map(Proxy::take_calls));
    world.ironic.wait_for_call(|_| true);
    Ironic
        .call("PUT", &format!("nodes/{}/traits", machine.uuid), json!({"traits": ["CUSTOM_FAST"]}))
        .ok();

    let first = world.ironic.wait_for_call(proxy::Call::is_write);
    let before = |it: &proxy::Call| it.at < first.at;
    let polls = (first.at - since).as_secs() as usize / 20 + 1;
    // The one that starts reads its node and its VIFs too.
    assert!(world.ironic.count(before) <= polls + 2, "{:#?}", world.ironic.calls());
    eventually("one to run", || {
        instances.all().iter().any(|it| it["status"]["syncStatus"] == "Synced")
    });
    assert_eq!(machine.node()["instance_info"]["traits"], json!(["CUSTOM_FAST"]));
}

#[test]
fn profile_and_deployment_never_take_a_node_from_each_other() {
    let world = World::new();
    let (_network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let profile = |value| {
        for_fleet(json!({"settings": {"SerialNumber": value}, "rollout": {"policy": "WhenIdle"}}))
    };
    let _reconciler = world.reconciler(&["--kind=ihost,ihp,iin"]);
    machine.join();
    machine.wait_for_reason("Reconciled");

    // The profile's operation is on the node, which is still available.
    world.ironic.fault(Fault::status(503), |call| call.path.ends_with("states/provision"));
    world.of(PROFILES).create("p", &profile("A"));
    world.ironic.wait_for_call(|call| call.path.ends_with("states/provision"));
    world.create_instance("a", json!({}));
    instances.wait_for_message("a", "NoNodeAvailable", "work by an IronicHost");
    world.neutron.fault(Fault::status(503), proxy::Call::is_write);
    world.ironic.clear_faults();
    world.neutron.wait_for_call(proxy::Call::is_write);
    assert_eq!(machine.bios()["SerialNumber"], "A");

    world.ironic.take_calls();
    world.of(PROFILES).edit("p", profile("B"));
    machine.wait_for_turn("p", "Allocated");
    world.neutron.clear_faults();
    instances.ready("a");
    assert_eq!((machine.requested_targets(), machine.runs().len()), (vec!["active".into()], 1));
}
