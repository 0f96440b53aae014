use openstack_sync_common::kinds::instance::InstanceSpec;

use super::*;

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 me";
const UUID: &str = "a110c000-0000-4000-8000-000000000000";

fn instance(name: &str, changes: Value) -> Value {
    let base = json!({"hostname": name, "node": {"resourceClass": "gp"}, "image": {"name": "debian"}, "deletionPolicy": "Delete"});
    manifest(name, base, changes)
}

#[test]
fn each_fault_names_its_field_and_all_are_reported_at_once() {
    let url = |changes: Value| {
        let mut image = json!({"url": "https://example.com/a", "checksum": "A".repeat(64)});
        json_patch::merge(&mut image, &changes);
        image
    };
    for (changes, expected) in [
        (
            json!({"image": url(json!({})), "sshKeys": [format!("{KEY}\r\n")], "hostname": "Web-1.example.com"}),
            &[][..],
        ),
        (json!({"image": {"url": "file:///images/a"}, "sshKeys": [format!("no-pty {KEY}")]}), &[]),
        (json!({"allocationUUID": UUID, "hostname": "a_b", "node": null, "image": null}), &[]),
        (
            json!({"deletionPolicy": null, "node": null, "image": null, "hostname": "a_b"}),
            &[
                ("spec.deletionPolicy", "LOST"),
                ("spec.hostname", "not a host name"),
                ("spec.node", "missing"),
                ("spec.image", "missing"),
            ],
        ),
        (json!({"hostname": "a\nruncmd: [reboot]"}), &[("spec.hostname", "U+000A")]),
        (
            json!({"hostname": UUID, "allocationUUID": "web"}),
            &[("spec.hostname", "a UUID"), ("spec.allocationUUID", "not a UUID")],
        ),
        (
            json!({"image": {"name": "a", "id": "b", "checksum": "c"}}),
            &[
                ("spec.image", "exactly one"),
                ("spec.image.id", "UUID"),
                ("spec.image.checksum", "by url"),
            ],
        ),
        (
            json!({"image": url(json!({"url": "https://me:hunter2@example.com/a"}))}),
            &[("spec.image.url", "a password")],
        ),
        (
            json!({"image": url(json!({"checksum": null, "kernelUrl": "k"}))}),
            &[
                ("spec.image.kernelUrl", "not a URL"),
                ("spec.image.ramdiskUrl", "both"),
                ("spec.image.checksum", "missing"),
            ],
        ),
        (
            json!({"image": url(json!({"checksum": "sha256:ab"})), "swapSizeMiB": 1, "rootSizeGiB": 0}),
            &[
                ("spec.image.checksum", "alone"),
                ("spec.rootSizeGiB", "from 1"),
                ("spec.swapSizeMiB", "partition"),
            ],
        ),
        (
            json!({"node": {"resourceClass": "", "traits": ["fast"], "capabilities": {"a": "b,c"}, "candidates": []}}),
            &[
                ("spec.node.resourceClass", "empty"),
                ("spec.node.traits[0]", "not a trait"),
                ("spec.node.capabilities.a", "','"),
                ("spec.node.candidates", "empty"),
            ],
        ),
        (
            json!({"nics": [{}, {"port": "p", "network": "n"}, {"network": "n", "fixedIP": "10.0.0.1/24"}, {"port": "p"}]}),
            &[
                ("spec.nics[0]", "needs"),
                ("spec.nics[1]", "only port"),
                ("spec.nics[2].fixedIP", "prefix"),
                ("spec.nics[3].port", "nics[1]"),
            ],
        ),
        (
            json!({"sshKeys": [format!("{KEY}\n{KEY}"), format!("{KEY}\u{2028}x"), "-----BEGIN OPENSSH PRIVATE KEY----- hunter2", "hunter2"]}),
            &[
                ("spec.sshKeys[0]", "line break"),
                ("spec.sshKeys[1]", "line break"),
                ("spec.sshKeys[2]", "private"),
                ("spec.sshKeys[3]", ".pub"),
            ],
        ),
        (
            json!({"users": [{"name": "a ALL=(ALL)"}, {"name": "-o"}, {"name": "b"}, {"name": "b"}]}),
            &[
                ("spec.users[0].name", "use only"),
                ("spec.users[1].name", "start"),
                ("spec.users[3].name", "twice"),
            ],
        ),
        (
            json!({"networkCredentialsRef": {"secretName": "a", "cloudName": ""}, "userDataRef": {"secretName": "../a"}, "metaData": {"public_keys": {}}}),
            &[
                ("spec.networkCredentialsRef.cloudName", "empty"),
                ("spec.userDataRef.secretName", "Secret's name"),
                ("spec.metaData.public_keys", "sshKeys"),
            ],
        ),
    ] {
        let findings = findings_of::<InstanceSpec>(&instance("a", changes), None, &[]);
        assert_found(findings.faults(), expected);
        assert!(findings.iter().all(|it| !it.message().contains("hunter2")));
    }
}

#[test]
fn two_objects_share_no_hostname_address_port_or_allocation() {
    let shared = json!({"nics": [{"network": "n", "fixedIP": "2001:DB8::1"}, {"port": "p"}], "allocationUUID": UUID});
    let findings = findings_of::<InstanceSpec>(
        &instance("a", shared.clone()),
        None,
        &[instance("b", shared), instance("c", json!({"hostname": "A"}))],
    );
    let fields =
        ["spec.hostname", "spec.allocationUUID", "spec.nics[0].fixedIP", "spec.nics[1].port"];
    assert_found(findings.faults(), &fields.map(|it| (it, "is taken by")));
}

#[test]
fn only_a_server_that_holds_a_node_and_has_not_failed_takes_no_edit() {
    let credentials = json!({"secretName": "s", "cloudName": "other"});
    let harmless = instance(
        "a",
        json!({"deletionPolicy": "Orphan", "networkCredentialsRef": credentials, "users": []}),
    );
    let edited = instance("a", json!({"hostname": "b", "metaData": {"a": 1}}));
    for (phase, is_fixed) in
        [("Deploying", true), ("Active", true), ("Failed", false), ("Lost", false)]
    {
        let mut old = instance("a", json!({}));
        old["status"] =
            json!({"id": UUID, "deployment": {"allocation": UUID, "node": UUID, "phase": phase}});
        assert_found(findings_of::<InstanceSpec>(&harmless, Some(&old), &[]).faults(), &[]);
        let refused = [("spec.hostname", "cannot change"), ("spec.metaData", "cannot change")];
        assert_found(
            findings_of::<InstanceSpec>(&edited, Some(&old), &[]).faults(),
            if is_fixed { &refused } else { &[] },
        );
    }
}
