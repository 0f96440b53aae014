//! A manifest that the webhook has normalised shows no difference when it is applied again.

use std::process::Command;

use openstack_sync_tests::fixtures::{
    Flavors, INSTANCES, IronicNodes, PROFILES, Pools, Ranges, Rules,
};
use openstack_sync_tests::process::run;
use openstack_sync_tests::rollouts::{component, for_fleet};
use openstack_sync_tests::*;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl me\n";

/// For each kind that has a canonical form, a spec that is not in it.
fn sloppy(world: &World) -> Vec<(Objects<'_>, Value)> {
    let with = |kind, changes| (world.of(kind), world.of(kind).spec_with(1, changes));
    let ports = json!([{"address": "52-54-00-AB-CD-EF"}]);
    vec![
        with(&Ranges, json!({"name": " a ", "network_type": "VXLAN", "physical_network": ""})),
        with(&Flavors, json!({"name": " a "})),
        with(&Pools, json!({"prefixes": ["10.1.0.1/16", "10.1.0.0/16"]})),
        with(&Rules, json!({"uuid": "ABCDEF00-0000-4000-8000-000000000001"})),
        with(&IronicNodes, json!({"conductorGroup": "Rack", "ports": ports})),
        (world.of(PROFILES), for_fleet(json!({"components": [component("BMC", " 2.0 ", "2.0")]}))),
        (world.of(INSTANCES), world.instance_spec("a", json!({"sshKeys": [KEY]}))),
    ]
}

#[test]
fn normalised_manifest_shows_no_difference_to_kubectl_or_helm() {
    for [program, apply, diff] in [
        ["kubectl", "apply -f templates", "diff -f templates"],
        ["kubectl", "apply --server-side -f templates", "diff --server-side -f templates"],
        ["helm", "upgrade --install it .", ""],
        ["helm3", "upgrade --install it .", ""],
    ] {
        let world = World::new();
        let (_webhook, objects) = (world.webhook(), sloppy(&world));
        let chart = world.directory.join("chart");
        std::fs::create_dir_all(chart.join("templates")).unwrap();
        std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: it, version: 0.1.0}")
            .unwrap();
        for (objects, spec) in &objects {
            let path = chart.join(format!("templates/{}.yaml", objects.label()));
            std::fs::write(path, serde_saphyr::to_string(&objects.manifest("a", spec)).unwrap())
                .unwrap();
        }
        let call = |args: &str| {
            run(Command::new(program)
                .current_dir(&chart)
                .args(args.split(' '))
                .args(["-n", &world.name]))
        };
        // A client-side apply moves a time in `managedFields`, and with it the `resourceVersion`.
        let stored =
            || {
                let all = objects.iter().map(|(objects, _)| objects.get("a").unwrap());
                Vec::from_iter(all.map(
                    |it| json!({"spec": it["spec"], "generation": it["metadata"]["generation"]}),
                ))
            };

        call(apply);
        let first = stored();
        objects
            .iter()
            .zip(&first)
            .for_each(|((_, spec), stored)| assert_ne!(*spec, stored["spec"]));
        // It fails if it finds a difference. Helm has no such command.
        if !diff.is_empty() {
            call(diff);
        }
        call(apply);
        assert_eq!(stored(), first, "{program} {apply}");
    }
}
