//! An Ironic without Keystone, as Bifrost and Metal3 run it.

use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::fixtures::{HOSTS, Runbooks, Templates};
use openstack_sync_tests::lab::{PASSWORD, variable};
use openstack_sync_tests::process::binary;
use openstack_sync_tests::programs::run_in;
use openstack_sync_tests::*;

fn call(method: &str, path: &str, body: Value) -> Answer {
    let request = LAB
        .http
        .request(method.parse().unwrap(), format!("{}/v1/{path}", variable("LAB_STANDALONE_URL")));
    let request = request.header("X-OpenStack-Ironic-API-Version", "latest");
    LAB.send(if body.is_null() { request } else { request.json(&body) })
}

fn open() -> Value {
    json!({"auth_type": "none", "auth": {"endpoint": variable("LAB_STANDALONE_URL")}})
}

fn guarded(password: &str) -> Value {
    json!({"auth_type": "http_basic", "auth": {"username": "ironic", "password": password},
        "baremetal_endpoint_override": format!("{}/basic", variable("LAB_STANDALONE_URL"))})
}

/// Enrols a machine of the emulator, and makes it manageable.
fn enrol(name: &str) -> String {
    let (redfish, id) = (
        variable("LAB_REDFISH_URL"),
        format!("d0000000-0000-4000-8000-{:012x}", fastrand::u64(..1 << 48)),
    );
    let system = format!("/redfish/v1/Systems/{id}");
    let info = json!({"redfish_address": redfish, "redfish_system_id": system, "redfish_username": id,
        "redfish_password": "any"});
    let info = merged(info, machines::ramdisk());
    let node =
        call("POST", "nodes", json!({"name": name, "driver": "redfish", "driver_info": info})).ok();
    let machine = LAB.send(LAB.http.get(format!("{redfish}/machines/{id}"))).ok();
    call("POST", "ports", json!({"node_uuid": node["uuid"], "address": machine["macs"][0]})).ok();
    call("PUT", &format!("nodes/{name}/states/provision"), json!({"target": "manage"})).ok();
    format!("{redfish}{system}/BIOS")
}

fn syncs_every_ironic_kind(entry: Value) {
    let world = World::new();
    world.set_clouds(json!({"system": entry}));
    let reconciler = world.reconciler(&[]);
    for objects in [world.offered(&Runbooks), world.offered(&Templates)].into_iter().flatten() {
        objects.create("a", &objects.spec(1));
        let id = text(&objects.wait_for_status("a", "Reconciled"), "/id").to_owned();
        let path = format!("{}/{id}", objects.kind.collection());
        objects.edit("a", objects.variant(1, 1));
        objects.wait_for_reason("a", "Reconciled");
        assert!(
            objects.kind.matches(&objects.variant(1, 1), &call("GET", &path, Value::Null).ok())
        );
        objects.delete("a");
        objects.gone("a");
        assert_eq!(call("GET", &path, Value::Null).status, 404);
    }

    let (bios, hosts) = (enrol(&world.name), world.of(HOSTS));
    let spec = json!({"node": world.name, "firmwarePolicy": "WhenManageable", "firmware": {"sriovEnabled": false}});
    hosts.create("a", &merged(Objects::using("system"), spec));
    hosts.wait_for_reason("a", "Reconciled");
    assert_eq!(LAB.send(LAB.http.get(bios)).ok()["Attributes"]["SriovGlobalEnable"], "Disabled");
    assert!(world.keystone.calls().is_empty() && !world.logs().contains(PASSWORD));
    drop(reconciler);

    std::fs::write(
        world.directory.join("clouds.yaml"),
        json!({"clouds": {"bifrost": entry}}).to_string(),
    )
    .unwrap();
    let (_, printed, notes) = run_in(&world, binary("openstack-sync"), "import --secret s", "");
    assert_contains(&printed, &format!("node: {}", world.name));
    assert_contains(
        &notes,
        "NeutronSegmentRange is not imported: this entry of clouds.yaml has no Neutron",
    );
}

#[test]
fn every_ironic_kind_works_without_authentication() {
    syncs_every_ironic_kind(open());
}

#[test]
fn every_ironic_kind_works_with_http_basic() {
    syncs_every_ironic_kind(guarded(PASSWORD));
}

#[test]
fn wrong_password_is_named_and_another_url_is_another_cloud() {
    let world = World::new();
    let templates = world.of(&Templates);
    world.set_clouds(json!({"system": guarded("wrong")}));
    let _reconciler = templates.reconciler(&[]);
    templates.create("a", &templates.spec(1));
    templates.wait_for_message("a", "CredentialsError", "check auth_type, username and password");
    world.set_clouds(json!({"system": guarded(PASSWORD)}));
    let before = templates.wait_for_status("a", "Reconciled");

    world.set_clouds(json!({"system": open()}));
    let cloud = format!("{}/v1", variable("LAB_STANDALONE_URL"));
    templates.wait_for_message("a", "CloudChanged", &format!("{PREFIX}accept-cloud={cloud}"));
    templates.annotate("a", "accept-cloud", &cloud);
    let after = templates.wait_for_status("a", "Reconciled");
    assert_eq!((&after["id"], &after["cloud"]), (&before["id"], &json!(cloud)));
}
