//! The guides for the daily work.

use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::fixtures::{HOSTS, Ranges, Runbooks, SETTINGS};
use openstack_sync_tests::guide::{Guide, NEW_PASSWORD};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::*;

fn using(cloud: &str) -> Value {
    json!({"cloudCredentialsRef": {"secretName": "openstack", "cloudName": cloud}})
}

/// Creates the range that the guides call `rack-6`, or the one after it. Gives its name and its id.
fn rack(world: &World, n: u32) -> (String, String) {
    let (ranges, name) = (world.of(&Ranges), format!("{}-{n}", world.name));
    let id = ranges.sync(&name, &ranges.spec_with(n, using("admin")));
    (name, id)
}

#[test]
fn review_a_pull_request() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let user = format!("{}-plan", world.name);
    let examples = [("ci-plan", &*user), ("OWNER/REPOSITORY@TAG", "a/b@v1")];
    let mut guide = Guide::new(&world, "review-a-pull-request", &examples);
    guide.store_clouds();
    let baseline = |value| {
        let args = json!({"settings": [{"name": "LogicalProc", "value": value}]});
        let step =
            json!({"interface": "bios", "step": "apply_configuration", "order": 1, "args": args});
        runbooks.spec_with(1, json!({"steps": [step]}))
    };
    let reconciler = world.reconciler(&[]);
    let _ = (rack(&world, 6), runbooks.sync("baseline", &baseline("Enabled")));
    reconciler.stop();
    guide.write("manifests/baseline.yaml", &runbooks.manifest("baseline", &baseline("Disabled")));

    let created: Value = guide.run_until("2.").parse().unwrap();
    let field = |name: &str| created.get(name).unwrap_or(&created[name.to_lowercase()]).clone();
    let by_secret = json!({"application_credential_id": field("ID"), "application_credential_secret": field("Secret")});
    let by_password = json!({"username": user, "password": NEW_PASSWORD, "user_domain_name": "Default", "system_scope": "all"});
    let readers = json!({"ironic-reader": world.cloud(by_password), "neutron-reader": world.cloud(by_secret)});
    guide.write("clouds.yaml", &json!({"clouds": readers}));
    guide.finish();
    assert_contains(&guide.shell("cat plan.md"), "**1 resource will be DELETED.**");
    guide.shell("actionlint .github/workflows/plan.yaml");
    let write = "openstack --os-cloud neutron-reader --os-auth-type v3applicationcredential network create x 2>&1 || true";
    assert_contains(&guide.shell(write), "401");
}

#[test]
fn on_call() {
    let world = World::new();
    let (mut admin, first) = (Admin::create(&world), world.first_id + 60);
    let (user, rack_7) = (format!("user \"{}\"", world.name), format!("{}-7", world.name));
    let bounds = format!("--minimum {first} --maximum {}", first + 5);
    let examples = [
        ("user \"sync\"", &*user),
        ("rack-7", &rack_7),
        ("https://keystone.example.com", &world.keystone.url),
        ("--minimum 150 --maximum 260", &bounds),
    ];
    let mut guide = Guide::new(&world, "on-call", &examples);
    guide.set_clouds(admin.clouds());
    guide.store_clouds();
    let (ranges, _reconciler) = (world.of(&Ranges), world.reconciler(&[]));
    let racks = [6, 7].map(|n| rack(&world, n));
    admin.rotate_password();
    racks.iter().for_each(|(name, _)| {
        drop(ranges.wait_for_message(name, "CredentialsError", "Keystone answered"))
    });
    guide.set_clouds(admin.clouds());
    guide.finish();
    assert_eq!(ranges.resource(&racks[0].1).unwrap()["maximum"], first + 1);
}

#[test]
fn rotate_a_credential() {
    let world = World::new();
    let (admin, mut machine) = (Admin::create(&world), Machine::racked(&world, 12));
    let user = format!("PASSWORD\" {}", world.name);
    let examples =
        [("PASSWORD\" sync", &*user), ("rack7-u12", &machine.name), ("bmc-rack7", &machine.name)];
    let mut guide = Guide::new(&world, "rotate-a-credential", &examples);
    guide.set_clouds(admin.clouds());
    guide.store_clouds();
    let _reconciler = world.reconciler(&[]);
    rack(&world, 6);
    machine.create_node(using("system-admin"));
    machine.nodes().ready(&machine.name);
    guide.finish();
    world
        .ironic
        .wait_for_call(|call| call.has_succeeded() && call.body.to_string().contains(NEW_PASSWORD));
}

#[test]
fn back_up_and_restore() {
    let world = World::new();
    let mut guide = Guide::new(&world, "back-up-and-restore", &[]);
    guide.store_clouds();
    let (ranges, machine) = (world.of(&Ranges), Machine::manageable(&world, 1, DELL));
    let (_webhook, reconciler) = (world.webhook(), world.reconciler(&[]));
    let (name, id) = rack(&world, 6);
    machine.create_host(json!({"firmwarePolicy": "Always"}));
    machine.set_settings(json!({"BootMode": "Bios"}));
    until("the BIOS", || machine.bios()["BootMode"].take(), |it| it == "Bios");
    machine.wait_for_conditions(["True", "False"]);
    machine.wait_for_reason("Reconciled");
    guide.run_until("Restore");

    reconciler.stop();
    for objects in [ranges, world.of(HOSTS), world.of(SETTINGS), world.of(fixtures::SCHEMAS)] {
        for object in objects.all() {
            let name = text(&object, "/metadata/name");
            guide.write(
                &format!("manifests/{}.yaml", objects.label()),
                &objects.manifest(name, &object["spec"]),
            );
            objects.force_delete(name);
        }
    }
    let _ = [world.ironic.take_writes(), world.neutron.take_writes()];
    let _reconciler = world.reconciler(&[]);
    guide.finish();
    assert_eq!(ranges.wait_for_status(&name, "Reconciled")["id"], id);
    assert_eq!(
        machine.settings().get(&machine.name).unwrap()["spec"]["settings"]["BootMode"],
        "Bios"
    );
    assert_eq!([world.ironic.take_writes(), world.neutron.take_writes()], [[""; 0]; 2]);
}
