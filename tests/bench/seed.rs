//! A fleet that is already synced. One machine of each model is enrolled and synced for real, and the
//! others are copies of its rows in Ironic's database and of its objects.

use std::process::Command;

use futures::StreamExt;
use openstack_sync_common::base::{digest, name_uuid};
use openstack_sync_common::model::Binding;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{HOSTS, NODES, PROFILES, SETTINGS};
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::process::run;
use openstack_sync_tests::{Fixture, LAB, Objects, Value, World, json, merged, repository, text};

use crate::load::succeed;
use crate::programs;

pub const MODELS: usize = 3;
const SETTINGS_PER_HOST: usize = 500;
/// So many have a value for each machine, as serial numbers and addresses do.
const UNIQUE_SETTINGS: usize = 20;
/// So many have the same name in every model, and the profiles set only those.
const COMMON_SETTINGS: usize = 250;
const SETTINGS_PER_PROFILE: usize = 30;
pub const KINDS: [&dyn Fixture; 3] = [NODES, HOSTS, SETTINGS];

/// Pairs of a text of the original, and what stands for it in a copy.
type Replacements = Vec<[String; 2]>;

pub fn setting(model: usize, n: usize) -> String {
    let owner = if n < COMMON_SETTINGS { "Common".into() } else { format!("Model{model}") };
    format!("{owner}ProcessorOption{n:03}")
}

pub fn profile(model: usize) -> Value {
    let settings =
        (0..SETTINGS_PER_PROFILE).map(|n| (setting(model, UNIQUE_SETTINGS + n), "Enabled"));
    json!({
        "selector": {"matchLabels": {"model": model.to_string()}},
        "settings": settings.collect::<Value>(), "rollout": {"policy": "WhenManageable"},
    })
}

fn bios(model: usize, machine: &str) -> Value {
    let choices =
        json!([{"ValueName": "Enabled"}, {"ValueName": "Disabled"}, {"ValueName": "Auto"}]);
    let one = |n| match (setting(model, n), n < UNIQUE_SETTINGS) {
        (name, true) => (
            json!({"AttributeName": name, "Type": "String", "MaxLength": 64}),
            (name, format!("{machine}/{n}")),
        ),
        (name, false) => (
            json!({"AttributeName": name, "Type": "Enumeration", "ReadOnly": false, "Value": choices}),
            (name, "Enabled".into()),
        ),
    };
    let (entries, values): (Vec<_>, Vec<_>) = (0..SETTINGS_PER_HOST).map(one).unzip();
    json!({"Attributes": Value::from_iter(values), "RegistryEntries": entries})
}

/// Fills a world with `size` machines, each with its `IronicNode`, host and settings.
pub fn fleet(world: &World, size: usize) {
    let originals = Vec::from_iter((0..MODELS).map(|model| original(world, model)));
    let reconciler = programs::reconciler(world, &[]);
    for (model, machine) in originals.iter().enumerate() {
        world.of(PROFILES).wait_for_hosts(
            &format!("model-{model}"),
            "Reconciled",
            json!({"upToDate": 1}),
        );
        [NODES, HOSTS].iter().for_each(|kind| drop(world.of(*kind).ready(&machine.name)));
    }
    reconciler.stop();

    let systems = Vec::from_iter(
        originals.iter().map(|it| text(&it.node(), "/driver_info/redfish_username").to_owned()),
    );
    let replacements = |n: usize| -> Replacements {
        let (machine, name) = (&originals[n % MODELS], format!("{}-copy{n:05}", world.name));
        let (uuid, binding) = (name_uuid(&name), |id: &str| {
            Binding::new(id, None).to_string().trim_matches(['[', ']']).to_owned()
        });
        vec![
            [machine.uuid.clone(), uuid.clone()],
            [binding(&machine.uuid), binding(&uuid)],
            [systems[n % MODELS].clone(), name_uuid(&uuid)],
            [machine.name.clone(), name],
        ]
    };
    let copies = Vec::from_iter((MODELS..size).map(replacements));
    let input = world.directory.join("copies.json");
    std::fs::write(&input, json!(copies).to_string()).unwrap();
    run(Command::new(repository("tests/lab/lab"))
        .arg("copy")
        .stdin(std::fs::File::open(input).unwrap()));

    let stored = Vec::from_iter(
        originals.iter().map(|it| KINDS.map(|kind| world.of(kind).get(&it.name).unwrap())),
    );
    let copy = async |(n, mut replacements): (usize, Replacements)| {
        for (kind, object) in KINDS.iter().zip(&stored[n % MODELS]) {
            copy_object(world.of(*kind), object, &mut replacements).await;
        }
    };
    LAB.runtime.block_on(
        futures::stream::iter(copies.into_iter().enumerate()).for_each_concurrent(4, copy),
    );
    // They are to stay in Ironic.
    std::mem::forget(originals);
}

/// Takes every node out of Ironic's database.
pub fn remove_nodes() {
    run(Command::new(repository("tests/lab/lab")).arg("empty"));
}

fn original(world: &World, model: usize) -> Machine<'_> {
    let machine =
        Machine::with_bios(world, model as u32, &bios(model, &format!("{}-{model}", world.name)));
    let node = machine.node_spec(json!({}));
    let bmc = json!({"address": node["bmc"]["address"], "systemId": node["bmc"]["systemId"]});
    let spec = json!({"nodeName": machine.name, "driver": "redfish", "bmc": bmc, "resourceClass": "compute"});
    machine.nodes().create(&machine.name, &merged(Objects::using("system"), spec));
    machine.join_with(json!({"metadata": {"labels": {"model": model.to_string()}}}));
    world.of(PROFILES).create(&format!("model-{model}"), &profile(model));
    machine
}

/// Adds the UIDs to `replacements`, since later objects name them.
async fn copy_object(objects: Objects<'_>, original: &Value, replacements: &mut Replacements) {
    let replaced = |all: &Replacements| -> Value {
        all.iter()
            .fold(original.to_string(), |text, [old, new]| text.replace(old, new))
            .parse()
            .unwrap()
    };
    let mut new = replaced(replacements);
    let fields = new["metadata"].as_object_mut().unwrap();
    fields.retain(|name, _| {
        ["name", "labels", "annotations", "finalizers", "ownerReferences"].contains(&&**name)
    });
    new["status"].take();
    let mut created: Value =
        succeed(Kubernetes.request("POST", &objects.path(""), new)).await.parse().unwrap();
    replacements.push([original, &created].map(|it| text(it, "/metadata/uid").to_owned()));
    created["status"] = replaced(replacements)["status"].take();
    // A stored BIOS is believed only if `nodeVersion` ends in the digest of its values.
    let status = &mut created["status"];
    if let Some((version, _)) = status["nodeVersion"].as_str().and_then(|it| it.rsplit_once('/')) {
        status["nodeVersion"] =
            json!(format!("{version}/{}", digest(&status["settings"].to_string())));
    }
    let path = format!("{}/status", objects.path(text(&created, "/metadata/name")));
    succeed(Kubernetes.request("PUT", &path, created)).await;
}
