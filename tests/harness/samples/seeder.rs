//! Puts the samples into the real services and the API server.

use serde_json::{Value, json};

use super::format::{self, Placeholders, Sample, fixture_of};
use crate::Service::{Ironic, Kubernetes, Neutron};
use crate::fixtures::SECRET;
use crate::machines::{DELL, Machine};
use crate::{Feature, Objects, World, merged, text};

/// A sample as it now exists in a world.
pub struct Seeded<'a> {
    pub name: String,
    /// Of the resource or node.
    pub id: String,
    /// As in the sample, with the placeholders filled in.
    pub objects: Vec<(Objects<'a>, Value)>,
    pub machine: Option<Machine<'a>>,
}

pub fn seed(world: &World) -> Vec<Seeded<'_>> {
    let mut placeholders = Placeholders::of(world);
    let mut samples = format::load();
    if world.lacks(Feature::RunbookTraits) {
        samples.retain(|sample| fixture_of(&sample.objects[0]).collection() != "runbooks");
    }
    samples.iter().map(|sample| seed_one(world, sample, &mut placeholders)).collect()
}

fn seed_one<'a>(world: &'a World, sample: &Sample, placeholders: &mut Placeholders) -> Seeded<'a> {
    let (objects, resource) =
        (world.of(fixture_of(&sample.objects[0])), placeholders.fill(&sample.resource));
    let is_node = objects.kind.collection() == "nodes";
    let machine = is_node.then(|| enrol(objects, sample, &resource, placeholders));
    let id =
        machine.as_ref().map_or_else(|| create_resource(objects, &resource), |it| it.uuid.clone());
    placeholders.set(&format!("id:{}", sample.name), &id);
    let objects = sample.objects.iter().map(|object| {
        let objects = world.of(fixture_of(object));
        (objects, create_object(objects, object, placeholders))
    });
    Seeded { name: sample.name.clone(), id, objects: objects.collect(), machine }
}

fn create_resource(objects: Objects, resource: &Value) -> String {
    let unmasked: Value = resource.to_string().replace("******", SECRET).parse().unwrap();
    // Each of these takes a call of its own.
    let id = objects
        .post(merged(unmasked, json!({"traits": null, "tags": null, "service_profiles": null})));
    let path = format!("{}/{id}", objects.kind.collection());
    if let Some(traits) = resource.get("traits") {
        Ironic.call("PUT", &format!("{path}/traits"), json!({"traits": traits})).ok();
    }
    if let Some(tags) = resource.get("tags") {
        Neutron.call("PUT", &format!("{path}/tags"), json!({"tags": tags})).ok();
    }
    for profile in resource["service_profiles"].as_array().into_iter().flatten() {
        // Flavors share a profile with the same contents.
        let all = Neutron.get("service_profiles")["service_profiles"].take();
        let same = all.as_array().unwrap().iter().find(|it| it["metainfo"] == profile["metainfo"]);
        let create = || {
            Neutron.post("service_profiles", json!({"service_profile": profile}))["service_profile"]
                .take()
        };
        let binding =
            json!({"service_profile": {"id": same.cloned().unwrap_or_else(create)["id"]}});
        Neutron.post(&format!("{path}/service_profiles"), binding);
    }
    id
}

/// Enrols a node, and sends Ironic the requests that it had accepted from the earlier release.
fn enrol<'a>(
    hosts: Objects<'a>,
    sample: &Sample,
    node: &Value,
    placeholders: &mut Placeholders,
) -> Machine<'a> {
    let machine = Machine::enrol(hosts.world, text(node, "/name"), DELL);
    hosts.edit_resource(&machine.uuid, node.clone());
    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    placeholders.set_stamp(&sample.name, 0, &machine.node());
    for (sent, request) in (1..).zip(&sample.requests) {
        let outcome =
            if request.to_string().contains("REFUSED") { "clean failed" } else { "manageable" };
        let ramdisk = json!({"disable_ramdisk": Feature::BiosWithoutRamdisk.is_offered()});
        machine.set_provision_state(merged(request.clone(), ramdisk), outcome);
        placeholders.set_stamp(&sample.name, sent, &machine.node());
    }
    machine
}

/// Gives the object as the sample has it, with the placeholders filled in.
fn create_object(objects: Objects, sample: &Value, placeholders: &mut Placeholders) -> Value {
    // The status may hold the object's own UID, which it does not have yet.
    let mut object = placeholders.fill(&merged(sample.clone(), json!({"status": null})));
    let (path, spec) = (objects.path(text(&object, "/metadata/name")), object["spec"].clone());
    // Only an edit raises the generation, and only settings were edited.
    if object["metadata"]["generation"] == 2 {
        object["spec"] = json!({"settings": {}});
    }
    placeholders.set_uid(&Kubernetes.post(&objects.path(""), object));
    Kubernetes.call("PATCH", &path, json!({"spec": spec})).ok();
    let object = placeholders.fill(sample);
    if let Some(status) = object.get("status") {
        Kubernetes.call("PATCH", &format!("{path}/status"), json!({"status": status})).ok();
    }
    object
}
