use openstack_sync_common::kinds::node::NodeSpec;

use super::*;

fn node(name: &str, changes: Value) -> Value {
    let bmc = json!({"address": format!("https://bmc-{name}")});
    manifest(name, json!({"nodeName": name, "driver": "redfish", "bmc": bmc}), changes)
}

#[test]
fn every_fault_is_reported_at_once() {
    let changes = json!({
        "bmc": {"address": "https://root:hunter2@bmc", "systemId": "1"},
        "ports": [{"address": "52:54"}],
        "interfaces": {"boot_interface": "pxe"},
        "driverInfo": {"redfish_address": "a", "ssh_password": "hunter2"},
        "properties": {"local_gb": "large"},
        "extra": {"_openstack_sync_node": "", "a/b": 1},
    });
    let findings = findings_of::<NodeSpec>(&node("a", changes), None, &[]);
    let mut fields: Vec<_> = findings.faults().map(|it| it.path.to_string()).collect();
    fields.sort();
    let all = fields.join(" ");
    for field in [
        "bmc.address",
        "bmc.systemId",
        "ports[0].address",
        "boot_interface",
        "redfish_address",
        "ssh_password",
        "local_gb",
        "_openstack_sync_node",
        "a/b",
    ] {
        assert!(all.contains(field), "{field} is not in {all}");
    }
    assert!(findings.faults().all(|it| !it.message().contains("hunter2")));
}

#[test]
fn bmc_or_mac_address_of_another_object_is_refused_however_it_is_spelt() {
    let other = node("a", json!({"ports": [{"address": "52:54:00:00:00:0a"}]}));
    let twin = node(
        "b",
        json!({"bmc": {"address": "BMC-A:443/"}, "ports": [{"address": "5254.0000.000A"}]}),
    );
    assert_found(
        findings_of::<NodeSpec>(&twin, None, &[other]).faults(),
        &[("spec.bmc", "ns/a"), ("spec.ports[0].address", "ns/a")],
    );
}

#[test]
fn bmc_is_fixed_once_the_node_has_left_enroll() {
    for (state, allow, is_refused) in
        [("enroll", "conflict", false), ("active", "conflict", true), ("active", "new-bmc", false)]
    {
        let (mut old, mut new) =
            (node("a", json!({})), node("a", json!({"bmc": {"address": "b"}})));
        old["status"] = json!({"id": "i", "provisionState": state});
        new["metadata"]["annotations"] =
            json!({"openstack-sync.understack.rackspace.net/allow": allow});
        assert_eq!(
            findings_of::<NodeSpec>(&new, Some(&old), &[]).has_faults(),
            is_refused,
            "{state} {allow}"
        );
    }
}
