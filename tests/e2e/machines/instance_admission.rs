//! What the webhook, `plan`, a dry run and `import` say of instances.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::instances::Network;
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

#[test]
fn each_erase_is_announced_and_a_running_server_takes_no_edit() {
    let world = World::new();
    let (_network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let (_webhook, spec) = (world.webhook(), world.instance_spec("a", json!({})));
    let plan = |specs: &[&Value]| {
        let manifests: Vec<_> = specs.iter().map(|it| instances.manifest("a", it)).collect();
        cli(&world, &format!("plan --instance {0} -n {0} in.yaml", world.name), &list(&manifests)).1
    };
    assert_contains(
        &plan(&[&spec]),
        &format!("its disk is ERASED; today that would be \"{}\"", machine.name),
    );
    assert_contains(
        &plan(&[&world.instance_spec("a", json!({"nics": [{"network": "none"}]}))]),
        "sees no network",
    );
    assert_contains(&instances.try_create("a", &spec).warnings(), "will OVERWRITE the disk");
    let dry_run = world.instance_reconciler(&["--dry-run"]);
    dry_run.wait_for_log("OVERWRITE its disk");
    dry_run.stop();
    assert_eq!([world.ironic.take_writes(), world.neutron.take_writes()], [[""; 0]; 2]);

    let reconciler = world.instance_reconciler(&[]);
    instances.ready("a");
    let edit = json!({"image": {"checksum": "0".repeat(64)}, "keepOnFailure": true});
    let refusal = instances.try_edit("a", edit.clone()).refusal();
    ["spec.image: cannot change", "spec.keepOnFailure"]
        .iter()
        .for_each(|it| assert_contains(&refusal, it));
    let edited = world.instance_spec("a", edit);
    assert_contains(&plan(&[&edited]), "was deployed from another spec");
    let host = merged(Objects::using("system"), json!({"node": machine.name}));
    let both = list(&[instances.manifest("a", &edited), machine.hosts().manifest("h", &host)]);
    let args = format!("plan --instance {0} -n {0} in.yaml", world.name);
    assert_contains(&cli(&world, &args, &both).1, "was deployed from another spec");
    let removal = plan(&[]);
    ["the server is UNDEPLOYED", "1 machine may be ERASED"]
        .iter()
        .for_each(|it| assert_contains(&removal, it));
    let deletion = || Kubernetes.delete(&format!("{}?dryRun=All", instances.path("a"))).warnings();
    assert_contains(&deletion(), "its data will be LOST");
    instances.edit("a", json!({"deletionPolicy": "Orphan"}));
    instances.ready("a");
    assert_eq!((deletion(), plan(&[]).contains("will be released")), (String::new(), true));

    machine.set_provision_state(json!({"target": "deleted"}), "available");
    instances.wait_for_reason("a", "InstanceLost");
    reconciler.stop();
    assert_contains(
        &instances.try_annotate("a", "retry", "1").warnings(),
        "deploy the server again",
    );
}

#[test]
fn import_adopts_metalsmiths_server_and_never_deploys_it() {
    let world = World::new();
    let (network, machine, instances) =
        (Network::new(&world), Machine::deployable(&world, 1), world.instances());
    let (id, spare) =
        (machine.deploy_by_hand(&world.hostname("a"), &network), Machine::deployable(&world, 2));
    let _reconciler = world.instance_reconciler(&[]);
    world.create_instance("namesake", json!({"hostname": world.hostname("a")}));
    instances.wait_for_message("namesake", "Conflict", &format!("set allocationUUID: {id}"));
    instances.delete("namesake");
    instances.gone("namesake");

    let (_, printed, _) = cli(&world, "import --kind iin --secret clouds", "");
    let all: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    let spec = &all.iter().find(|it| it["spec"]["allocationUUID"] == id).unwrap()["spec"];
    assert_eq!(
        (text(spec, "/hostname"), text(spec, "/deletionPolicy")),
        (&*world.hostname("a"), "Orphan")
    );
    instances.create("a", spec);
    instances.wait_for_message("a", "Reconciled", "spec.networkCredentialsRef");
    instances.edit("a", json!({"networkCredentialsRef": {"secretName": "clouds", "cloudName": "admin"}, "deletionPolicy": "Delete"}));
    let status = instances.wait_for_status("a", "Reconciled");
    assert_eq!(status["addresses"][0]["ip"], network.ports()[0]["fixed_ips"][0]["ip_address"]);
    assert!(world.ironic.calls().iter().all(|it| !it.is_write() || it.path.contains(&id)));
    machine.assert_untouched();

    instances.delete("a");
    instances.gone("a");
    machine.assert_given_back();
    assert_eq!((network.ports(), &machine.node()["extra"]), (vec![], &json!({})));
    world.create_instance("a", json!({"allocationUUID": id}));
    instances.annotate("a", "retry", "1");
    instances.wait_for_message("a", "InstanceLost", "never deployed again");
    assert_eq!((machine.image_writes(), spare.image_writes(), world.allocations()), (1, 0, vec![]));
}
